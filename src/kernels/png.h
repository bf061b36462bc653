/* Undoes the filters of PNG's rows. */
#ifndef STOKER_KERNELS_PNG_H
#define STOKER_KERNELS_PNG_H

#include <stdint.h>

typedef enum png_filter {
    PNG_UNFILTERED,
    PNG_SUB,
    PNG_UP,
    PNG_AVERAGE,
    PNG_PAETH,
    PNG_FILTERS
} png_filter;

/* A kernel may read this many bytes on either side of any row, and spoil those of a target row. */
enum { PNG_MARGIN = 64 };

typedef struct png_band {
    const uint8_t *filtered; /* Each row starts with its png_filter. */
    uint8_t *target;         /* The row above it is unfiltered already, or all zeros. */
    int64_t filtered_stride, target_stride;
    int64_t rows;
    int64_t bytes;   /* To make of each row: whole pixels. */
    int pixel_bytes; /* From 1 to 8. */
} png_band;

#endif
