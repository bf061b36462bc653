/* Converts planar Y'CbCr to packed RGB. Each pixel takes the chroma sample that covers it. */
#ifndef STOKER_KERNELS_VIDEO_YUV_H
#define STOKER_KERNELS_VIDEO_YUV_H

#include <stdbool.h>
#include <stdint.h>

/* How values are stored, and what they mean. */
typedef struct yuv_format {
    int depth; /* 8 for bytes; up to YUV_MOST_DEPTH in the low bits of a uint16_t. */
    int column_shift, row_shift; /* 1 where chroma has half the samples, or else 0. */
    bool full_range;
    double red_weight, blue_weight; /* In luma. */
} yuv_format;

enum {
    YUV_MOST_DEPTH = 14,
    /* A value is widened to 15 bits and a factor has 13 below its point, so a product's high half
     * has this many. */
    YUV_FRACTION_BITS = 5
};

typedef enum yuv_factor {
    YUV_LUMA,
    YUV_RED_FROM_CR,
    YUV_GREEN_FROM_CB,
    YUV_GREEN_FROM_CR,
    YUV_BLUE_FROM_CB,
    YUV_FACTORS
} yuv_factor;

typedef struct yuv_matrix {
    int depth, column_shift;
    int16_t black, grey;         /* The luma of black, and the chroma of no colour. */
    int16_t fixed[YUV_FACTORS];  /* To 8 bits, for widened values. */
    double precise[YUV_FACTORS]; /* To 16 bits. */
} yuv_matrix;

yuv_matrix yuv_matrix_for(const yuv_format *format);

/* `rows` are Y', Cb and Cr, from a pixel that starts a chroma sample. Touches nothing past
 * `count` pixels. */
typedef void (*yuv_kernel)(const uint8_t *const rows[3], int64_t count, const yuv_matrix *matrix,
                           uint8_t *target);

/* The table's yuv_to_rgb8 is under 0.6 of a level from the real number. */
void yuv_to_rgb16(const uint8_t *const rows[3], int64_t count, const yuv_matrix *matrix,
                  uint8_t *target);

#endif
