/* The inner loops of spectrograms. Every instruction set gives the same bytes. */
#ifndef STOKER_KERNELS_AUDIO_KERNELS_H
#define STOKER_KERNELS_AUDIO_KERNELS_H

#include <stdint.h>

/* Frames go through in groups. A group holds one bin of all its frames, then the next bin, which
 * lets a filter work on all of them at once and gives rows of the result without a transpose. */
enum { GROUP_FRAMES = 8 };
enum { SUM_LANES = 16 };

/* A weighted sum of neighbouring bins. */
typedef struct band {
    int64_t first, count;
    const float *weights;
} band;

typedef struct audio_kernels {
    void (*multiply)(const float *left, const float *right, int64_t count, float *target);
    /* The squared magnitudes of GROUP_FRAMES spectra, `stride` floats apart, as a group. Spectra
     * and group have room for `bins` rounded up to a multiple of 4. */
    void (*square)(const float *spectra, int64_t stride, int64_t bins, float *group);
    /* Gives GROUP_FRAMES values of each band, in rows that are `stride` floats apart. */
    void (*weigh)(const float *group, const band *bands, int64_t count, float *target,
                  int64_t stride);
    /* Passes over NaN, and gives at least 0. */
    float (*largest)(const float *values, int64_t count);
    /* log2(max(value, least)) * scale + offset, where `least` is a positive normal number. NaN and
     * infinity stay as they are. */
    void (*logarithm)(const float *values, int64_t count, float least, float scale, float offset,
                      float *target);
    /* Adds every SUM_LANES-th value to one sum, those sums in order, and then the rest. */
    float (*sum)(const float *values, int64_t count);
    /* Subtracts the mean, then a part of the value before (for the first, of itself), and
     * multiplies by the window. `count` is at least 1. */
    void (*emphasize)(const float *values, float mean, float part, const float *window,
                      int64_t count, float *target);
    /* Gives the first `frames` of a group as rows of `bins` values, `stride` floats apart. */
    void (*ungroup)(const float *group, int64_t bins, int64_t frames, float *target,
                    int64_t stride);
} audio_kernels;

/* A logarithm splits its argument into a power of two and an m between sqrt(1/2) and sqrt(2). With
 * r = (m - 1) / (m + 1), log2(m) is 2 / ln(2) * (r + r^3 / 3 + r^5 / 5 + r^7 / 7) within 5e-8. */
enum { ROOT_OF_HALF_BITS = 0x3f3504f3, FRACTION_BITS = 23, FRACTION_MASK = 0x7fffff };
#define LOG2_TERM(power) ((float)(2.8853900817779268 / (power)))

#endif
