/* Changes to the values of one channel of a volume, in float32. */
#include "kernels/tensor/intensity.h"

#include <math.h>
#include <string.h>

#include "base/checked.h"

enum { LANES = 16, BLOCK = 64 * LANES, MOST_RADIUS = 3 * MOST_BLUR_SIGMA };

typedef struct lanes {
    float lowest[LANES], highest[LANES], sums[LANES], squares[LANES];
} lanes;

static inline void fold(lanes *totals, const float *values, int64_t count, float centre)
{
    /* Left as a loop, this is one that the compiler vectorises. */
#pragma GCC unroll 1
    for (int64_t i = 0; i < count; i++) {
        float value = values[i], apart = value - centre;
        totals->lowest[i] = value < totals->lowest[i] ? value : totals->lowest[i];
        totals->highest[i] = value > totals->highest[i] ? value : totals->highest[i];
        totals->sums[i] += apart;
        totals->squares[i] += apart * apart;
    }
}

/* Each block is summed in float32 about its first value, and blocks are joined in float64. */
intensities intensities_of(const float *values, int64_t count)
{
    intensities found = {.lowest = INFINITY, .highest = -INFINITY};
    double sum = 0, squares = 0;
    for (int64_t first = 0; first < count; first += BLOCK) {
        const int64_t end = minimum(first + BLOCK, count);
        lanes totals = {0};
        for (int lane = 0; lane < LANES; lane++)
            totals.lowest[lane] = totals.highest[lane] = values[first];
        int64_t i = first;
        for (; i + LANES <= end; i += LANES)
            fold(&totals, values + i, LANES, values[first]);
        fold(&totals, values + i, end - i, values[first]);
        const double shift = (double)values[first] - values[0];
        sum += shift * (double)(end - first);
        squares += shift * shift * (double)(end - first);
        for (int lane = 0; lane < LANES; lane++) {
            found.lowest = totals.lowest[lane] < found.lowest ? totals.lowest[lane] : found.lowest;
            found.highest =
                totals.highest[lane] > found.highest ? totals.highest[lane] : found.highest;
            sum += totals.sums[lane];
            squares += totals.squares[lane] + 2 * shift * totals.sums[lane];
        }
    }
    const double mean = sum / (double)count;
    found.mean = values[0] + mean;
    found.deviation = sqrt(fmax(squares / (double)count - mean * mean, 0));
    return found;
}

bool intensities_are_finite(const float *values, int64_t count)
{
    int finite = 1;
    for (int64_t i = 0; i < count; i++)
        finite &= fabsf(values[i]) < INFINITY;
    return finite;
}

void intensity_map(const float *source, int64_t count, intensity_line line, float *target)
{
    for (int64_t i = 0; i < count; i++) {
        float value = (source[i] - line.centre) * line.factor + line.offset;
        value = value < line.lowest ? line.lowest : value;
        target[i] = value > line.highest ? line.highest : value;
    }
}

/* For a base in 0..1, within 3e-7. Unlike powf(), it vectorises. */
static inline float unit_power(float base, float exponent)
{
    enum { FRACTION_BITS = 23, ONE = 127 << FRACTION_BITS, ROOT_OF_HALF = 0x3f3504f3 };
    const float rounder = 0x1.8p23F;
    int32_t bits;
    float fraction, scale;
    memcpy(&bits, &base, sizeof bits);
    int32_t octave = ((bits & INT32_MAX) - ROOT_OF_HALF) >> FRACTION_BITS;
    bits = (bits & INT32_MAX) - octave * (1 << FRACTION_BITS);
    memcpy(&fraction, &bits, sizeof bits);
    /* The series of 2 atanh(s) is the logarithm of the fraction. */
    float s = (fraction - 1) / (fraction + 1), square = s * s;
    float logarithm = s * (2 + square * (2.F / 3 + square * (2.F / 5 + square * (2.F / 7))));
    float power = exponent * ((float)octave + logarithm * (float)M_LOG2E);
    power = power > -126 ? power : -126;
    power = power < 1 ? power : 1;
    float whole = (float)(power + rounder) - rounder, x = (power - whole) * (float)M_LN2;
    float high = 1.F / 24 + x * (1.F / 120 + x * (1.F / 720));
    bits = ONE + (int32_t)whole * (1 << FRACTION_BITS);
    memcpy(&scale, &bits, sizeof bits);
    float result = scale * (1 + x * (1 + x * (1.F / 2 + x * (1.F / 6 + x * high))));
    return base > 0 ? result : base;
}

void intensity_gamma(const float *source, int64_t count, float start, float end, float gamma,
                     float *target)
{
    const float range = end - start, factor = range != 0 ? 1 / range : 0;
    for (int64_t i = 0; i < count; i++)
        target[i] = unit_power((source[i] - start) * factor, gamma) * range + start;
}

typedef struct gaussian {
    int64_t radius;
    float weights[MOST_RADIUS + 1]; /* From the middle outwards. */
} gaussian;

static gaussian gaussian_of(double sigma)
{
    gaussian made = {.radius = (int64_t)floor(3 * sigma + 0.5)};
    double total = 1, weights[MOST_RADIUS + 1] = {1};
    for (int64_t i = 1; i <= made.radius; i++) {
        weights[i] = exp(-0.5 * (double)(i * i) / (sigma * sigma));
        total += 2 * weights[i];
    }
    for (int64_t i = 0; i <= made.radius; i++)
        made.weights[i] = (float)(weights[i] / total);
    return made;
}

static int64_t reflected(int64_t place, int64_t extent)
{
    while (extent > 1 && (place < 0 || place >= extent))
        place = place < 0 ? -place : 2 * (extent - 1) - place;
    return extent > 1 ? place : 0;
}

/* Line `place` of the result, from `extent` lines that are `stride` apart and `count` long. */
static void blur_line(const gaussian *filter, const float *lines, int64_t place, int64_t extent,
                      int64_t stride, int64_t count, float *restrict target)
{
    const float *middle = lines + place * stride;
    for (int64_t i = 0; i < count; i++)
        target[i] = middle[i] * filter->weights[0];
    for (int64_t tap = 1; tap <= filter->radius; tap++) {
        const float *before = lines + reflected(place - tap, extent) * stride;
        const float *after = lines + reflected(place + tap, extent) * stride;
        for (int64_t i = 0; i < count; i++)
            target[i] += (before[i] + after[i]) * filter->weights[tap];
    }
}

size_t intensity_blur_scratch(const int64_t size[3])
{
    return size_of_array((size[1] + 1) * size[2] + (int64_t)2 * MOST_RADIUS, sizeof(float));
}

void intensity_blur(const float *source, const int64_t size[3], const double sigmas[3],
                    float *target, void *scratch)
{
    const int64_t height = size[1], width = size[2], area = height * width;
    const gaussian deep = gaussian_of(sigmas[0]), high = gaussian_of(sigmas[1]),
                   wide = gaussian_of(sigmas[2]);
    float *plane = scratch, *padded = plane + area, *row = padded + wide.radius;
    for (int64_t z = 0; z < size[0]; z++) {
        blur_line(&deep, source, z, size[0], area, area, plane);
        for (int64_t y = 0; y < height; y++, target += width) {
            blur_line(&high, plane, y, height, width, width, row);
            for (int64_t x = 1; x <= wide.radius; x++) {
                row[-x] = row[reflected(-x, width)];
                row[width - 1 + x] = row[reflected(width - 1 + x, width)];
            }
            blur_line(&wide, padded, wide.radius, 2 * wide.radius + 1, 1, width, target);
        }
    }
}
