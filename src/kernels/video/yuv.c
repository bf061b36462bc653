/* Converts planar Y'CbCr to packed RGB: the matrices and the scalar references. */
#include "kernels/video/yuv.h"

#include <math.h>

#include "base/checked.h"
#include "kernels/kernels.h"
#include "kernels/video/yuv_pixel.h"

enum { FACTOR_ONE = 1 << 13, BLACK = 16, LUMA_LEVELS = 219, CHROMA_LEVELS = 224 };

yuv_matrix yuv_matrix_for(const yuv_format *format)
{
    int unit = 1 << (format->depth - 8), top = (1 << format->depth) - 1;
    double luma = format->full_range ? top : LUMA_LEVELS * unit;
    double chroma = format->full_range ? top : CHROMA_LEVELS * unit;
    double red = format->red_weight, blue = format->blue_weight, green = 1 - red - blue;
    const double factors[YUV_FACTORS] = {
        [YUV_LUMA] = 1 / luma,
        [YUV_RED_FROM_CR] = 2 * (1 - red) / chroma,
        [YUV_GREEN_FROM_CB] = -2 * (1 - blue) * blue / green / chroma,
        [YUV_GREEN_FROM_CR] = -2 * (1 - red) * red / green / chroma,
        [YUV_BLUE_FROM_CB] = 2 * (1 - blue) / chroma,
    };
    yuv_matrix matrix = {.depth = format->depth,
                         .column_shift = format->column_shift,
                         .black = (int16_t)(format->full_range ? 0 : BLACK * unit),
                         .grey = (int16_t)(1 << (format->depth - 1))};
    for (int i = 0; i < YUV_FACTORS; i++) {
        matrix.fixed[i] = (int16_t)lround(factors[i] * UINT8_MAX * unit * FACTOR_ONE);
        matrix.precise[i] = factors[i] * UINT16_MAX;
    }
    return matrix;
}

static void yuv_to_rgb8(const uint8_t *const rows[3], int64_t count, const yuv_matrix *matrix,
                        uint8_t *target)
{
    const yuv_matrix with = *matrix;
    for (int64_t x = 0; x < count; x++, target += 3) {
        int64_t shared = x >> with.column_shift;
        yuv_pixel(&with, yuv_sample(rows[0], x, with.depth),
                  yuv_sample(rows[1], shared, with.depth), yuv_sample(rows[2], shared, with.depth),
                  target);
    }
}

static uint16_t to_word(double sum)
{
    return (uint16_t)minimum(maximum((int64_t)sum, 0), UINT16_MAX);
}

void yuv_to_rgb16(const uint8_t *const rows[3], int64_t count, const yuv_matrix *matrix,
                  uint8_t *target)
{
    const double *factors = matrix->precise;
    uint16_t *pixel = (uint16_t *)target;
    for (int64_t x = 0; x < count; x++, pixel += 3) {
        int64_t shared = x >> matrix->column_shift;
        int cb = yuv_sample(rows[1], shared, matrix->depth) - matrix->grey;
        int cr = yuv_sample(rows[2], shared, matrix->depth) - matrix->grey;
        double luma =
            (yuv_sample(rows[0], x, matrix->depth) - matrix->black) * factors[YUV_LUMA] + 0.5;
        pixel[0] = to_word(luma + cr * factors[YUV_RED_FROM_CR]);
        pixel[1] =
            to_word(luma + cb * factors[YUV_GREEN_FROM_CB] + cr * factors[YUV_GREEN_FROM_CR]);
        pixel[2] = to_word(luma + cb * factors[YUV_BLUE_FROM_CB]);
    }
}

void fill_yuv(kernels *table)
{
    table->yuv_to_rgb8 = yuv_to_rgb8;
}
