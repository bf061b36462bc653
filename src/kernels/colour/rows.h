/* The loops of colour changes, filters and noise. Outside a tile, none goes past its `count`. */
#ifndef STOKER_KERNELS_COLOUR_ROWS_H
#define STOKER_KERNELS_COLOUR_ROWS_H

#include <stdint.h>

#include "kernels/colour/pixel.h"

enum { TILE_PIXELS = 1024, YCBCR_BITS = 6, NOISE_LANES = 8, NOISE_GROUP = 2 * NOISE_LANES };

/* A run of pixels with their channels apart, small enough for the first-level cache. */
typedef struct tile {
    _Alignas(32) uint8_t planes[4][TILE_PIXELS];
} tile;

/* Eight xoshiro128++ generators side by side. */
typedef struct noise_source {
    uint32_t state[4][NOISE_LANES];
} noise_source;

enum { HSV_HUES = 180 };

typedef struct hsv_gains {
    int16_t hue;             /* Added; from 0, and under HSV_HUES. */
    float saturation, value; /* Factors from 0 to 100. */
} hsv_gains;

/* These change the first three planes in place. They may work on the whole tile. */
typedef void (*tile_kernel)(tile *pixels, int count);

typedef struct colour_kernels {
    void (*split)(const uint8_t *source, int count, int channels, tile *target);
    void (*merge)(const tile *source, int count, int channels, uint8_t *target);
    /* Exchanges the first and third of 3 or 4 packed channels. May work in place. */
    void (*swap_outer)(const uint8_t *source, int64_t count, int channels, uint8_t *target);
    /* The target is as long as a plane, and may be one. */
    void (*luma)(const tile *source, int count, uint8_t *target);
    tile_kernel to_hsv, from_hsv, to_ycbcr, from_ycbcr;
    /* base + factor * (value - base) in float32, clipped and rounded down. May work in place. */
    void (*blend)(const uint8_t *base, const uint8_t *values, float factor, int64_t count,
                  uint8_t *target);
    /* Adds modulo 256, in place. */
    void (*add)(uint8_t *values, int count, uint8_t amount);
    /* May work in place. */
    void (*look_up)(const uint8_t *source, int64_t count, const uint8_t *table, uint8_t *target);
    /* (value & keep) ^ flip, which some tables come to. May work in place. */
    void (*change_bits)(const uint8_t *source, int64_t count, uint8_t keep, uint8_t flip,
                        uint8_t *target);
    /* As `blend` with a base of 0. May work in place. */
    void (*multiply)(const uint8_t *source, int64_t count, float factor, uint8_t *target);
    uint32_t (*sum)(const uint8_t *values, int count);
    /* Widens {lowest, highest} to hold the values. */
    void (*extremes)(const uint8_t *values, int count, uint8_t range[2]);
    /* Changes the first three planes of the whole tile. */
    void (*scale_hsv)(tile *pixels, const hsv_gains *gains);

    /* Pillow's SMOOTH around each value of `middle`, whose neighbours are `pixel` and `row` away.
     */
    void (*smooth)(const uint8_t *middle, int64_t pixel, int64_t row, int64_t count,
                   uint8_t *target);
    /* The two passes of a symmetric filter: rows 2i and 2i + 1 share weight i. */
    void (*fold_bytes)(const uint8_t *const *rows, const int16_t *weights, int pairs, int64_t count,
                       int16_t *target);
    void (*fold_words)(const int16_t *const *rows, const int16_t *weights, int pairs, int64_t count,
                       uint8_t *target);
    /* Adds the products in order, starting from 0. */
    void (*weighted_sum)(const float *const *rows, const float *weights, int64_t row_count,
                         int64_t count, float *target);
    void (*to_floats)(const uint8_t *source, int64_t count, float *target);
    /* Rounds to nearest, ties to even, and saturates; NaN gives 0. */
    void (*to_bytes)(const float *source, int64_t count, uint8_t *target);

    /* For both, `count` is a multiple of NOISE_GROUP. */
    void (*random_words)(noise_source *source, int64_t count, uint32_t *target);
    void (*random_normals)(noise_source *source, int64_t count, float *target);
    /* values + (noise * scale + offset), into `noise`. */
    void (*add_noise)(const float *values, float scale, float offset, int64_t count, float *noise);
} colour_kernels;

/* The factors of Pillow's conversions, times 1 << YCBCR_BITS. Each product is rounded alone. */
static const float ycbcr_of_rgb[3][3] = {{0.299F * 64, 0.587F * 64, 0.114F * 64},
                                         {-0.16874F * 64, -0.33126F * 64, 0.5F * 64},
                                         {0.5F * 64, -0.41869F * 64, -0.08131F * 64}};
static const float rgb_of_chroma[3][2] = {
    {0, 1.402F * 64}, {-0.34414F * 64, -0.71414F * 64}, {1.772F * 64, 0}};

/* Series in x squared, the highest power first: atanh(x) / x, sin(x) / x and cos(x). */
enum { SERIES_TERMS = 5 };
extern const float atanh_series[SERIES_TERMS], sine_series[SERIES_TERMS],
    cosine_series[SERIES_TERMS];

#endif
