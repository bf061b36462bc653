/* Draws that operators of several families make. */
#include "operators/draws.h"

#include <math.h>

double draw_between(stoker_sample *sample, double low, double high)
{
    return low + (high - low) * stoker_random_uniform(sample);
}

/* Marsaglia and Tsang's method. As a logarithm, since draws for a small shape underflow. */
static double draw_log_gamma(stoker_sample *sample, double shape)
{
    double boost = shape < 1 ? log(1 - stoker_random_uniform(sample)) / shape : 0;
    double mode = shape + (shape < 1) - 1.0 / 3;
    for (;;) {
        double normal = stoker_random_normal(sample), root = 1 + normal / sqrt(9 * mode);
        if (root <= 0)
            continue;
        double cube = root * root * root;
        if (log(1 - stoker_random_uniform(sample)) <
            normal * normal / 2 + mode * (1 - cube + log(cube)))
            return log(mode * cube) + boost;
    }
}

double draw_beta(stoker_sample *sample, double alpha, double beta)
{
    double first = draw_log_gamma(sample, alpha);
    return 1 / (1 + exp(draw_log_gamma(sample, beta) - first));
}

int64_t draw_weighted(const double *totals, int64_t count, double fraction)
{
    const double target = fraction * totals[count - 1];
    int64_t low = 0, high = count - 1;
    while (low < high) {
        int64_t middle = low + (high - low) / 2;
        if (totals[middle] > target)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

stoker_filter draw_smooth_filter(stoker_sample *sample)
{
    return stoker_random_integer(sample, 0, 2) ? STOKER_FILTER_BICUBIC : STOKER_FILTER_BILINEAR;
}
