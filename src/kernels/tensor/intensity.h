/* Changes to the values of one channel of a volume, in float32. Source and target may be the same.
 */
#ifndef STOKER_KERNELS_TENSOR_INTENSITY_H
#define STOKER_KERNELS_TENSOR_INTENSITY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct intensities {
    float lowest, highest;
    double mean, deviation;
} intensities;

/* `count` is at least 1. */
intensities intensities_of(const float *values, int64_t count);
bool intensities_are_finite(const float *values, int64_t count);

/* (value - centre) * factor + offset, kept between two bounds. */
typedef struct intensity_line {
    float centre, factor, offset, lowest, highest;
} intensity_line;

void intensity_map(const float *source, int64_t count, intensity_line line, float *target);
/* With t going from 0 at `start` to 1 at `end`, each value moves from t to t ** gamma. */
void intensity_gamma(const float *source, int64_t count, float start, float end, float gamma,
                     float *target);

enum { MOST_BLUR_SIGMA = 40 };
/* The bytes of `scratch` below. */
size_t intensity_blur_scratch(const int64_t size[3]);
/* A Gaussian of three sigmas to each side, over a border that is reflected without repeating the
 * edge. Here source and target must differ. */
void intensity_blur(const float *source, const int64_t size[3], const double sigmas[3],
                    float *target, void *scratch);

#endif
