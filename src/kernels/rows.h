/* The loops over rows of uint8 pixels. All may read MEMORY_ALIGNMENT bytes past a source. */
#ifndef STOKER_KERNELS_ROWS_H
#define STOKER_KERNELS_ROWS_H

#include <stoker/stoker.h>

#include "base/memory.h"

struct taps;

enum {
    CACHE_LINE_BYTES = 64,
    ROW_SLACK_BYTES = 64,
    PATTERN_LENGTH = 24 /* Whole pixels of 1 to 4 channels, and whole vectors of 8 floats. */
};

/* Value i of a row becomes value * scale[i % PATTERN_LENGTH] + offset[i % PATTERN_LENGTH]. */
typedef struct pattern {
    float scale[PATTERN_LENGTH], offset[PATTERN_LENGTH];
    stoker_dtype dtype; /* float32, float16 or bfloat16. */
    bool streams;       /* The target is whole cache lines, which may be written past the caches. */
} pattern;

typedef struct row_kernels {
    /* Called once for a table, before filter_row. False without memory. */
    bool (*prepare_row)(struct taps *table, int channels, arena *scratch);
    /* Resamples along a row of packed pixels. May write ROW_SLACK_BYTES past the end. */
    void (*filter_row)(const uint8_t *source, const struct taps *table, int channels,
                       uint8_t *target);
    /* The weighted sum of `count` bytes of several rows. */
    void (*blend_rows)(const uint8_t *const *rows, const int16_t *weights, int row_count, int shift,
                       int64_t count, uint8_t *target);
    /* Packed pixels to planes that are `plane_stride` bytes apart. */
    void (*split_row)(const uint8_t *source, int64_t pixels, int channels, uint8_t *target,
                      int64_t plane_stride);
    /* Packed pixels of any dtype, and of `bytes` each, in the opposite order. */
    void (*mirror_row)(const uint8_t *source, int64_t pixels, int64_t bytes, uint8_t *target);
    void (*convert_row)(const uint8_t *source, int64_t count, const pattern *map, void *target);
} row_kernels;

#endif
