/* From a JPEG's coefficients to its pixels, in C that CUDA C can include too. These are the bytes
 * of libjpeg-turbo's defaults, and every faster way must give them.
 *
 * Coefficients that no picture has overflow differently in each version of libjpeg-turbo's inverse
 * DCT. Here they wrap and saturate as they do in its x86-64 code, on every processor. */
#ifndef STOKER_KERNELS_JPEG_PIXEL_H
#define STOKER_KERNELS_JPEG_PIXEL_H

#include "kernels/jpeg/description.h"

/* The factors of Loeffler, Ligtenberg and Moschytz's algorithm, in 13 bits, merged so that each
 * product has one input. EVEN_2_6 is what input 6 gives to the sum that is built on input 2. SUM_73
 * is the sum of inputs 7 and 3, and SUM_15 that of inputs 1 and 5. */
enum {
    IDCT_ONE = 8192,
    IDCT_EVEN_2_2 = 10703,
    IDCT_EVEN_2_6 = 4433,
    IDCT_EVEN_6_6 = -10704,
    IDCT_SUM_73_73 = -6436,
    IDCT_SUM_73_15 = 9633,
    IDCT_SUM_15_15 = 6437,
    IDCT_ODD_7_7 = -4927,
    IDCT_ODD_7_1 = -7373,
    IDCT_ODD_1_1 = 4926,
    IDCT_ODD_5_5 = -4176,
    IDCT_ODD_5_3 = -20995,
    IDCT_ODD_3_3 = 4177,
    IDCT_COLUMN_SHIFT = 11,
    IDCT_ROW_SHIFT = 18,
    /* A coefficient of the first row, dequantised, that is this large overflows after a column. */
    IDCT_OVERFLOW = 8192
};

/* For a line of half or a quarter of the size, each of whose samples is the mean of those that it
 * stands for: what each input gives to a half's outer and inner samples, or to a quarter's. */
enum {
    HALF_EVEN_2 = 15137,
    HALF_EVEN_6 = -6270,
    HALF_OUTER_1 = 20995,
    HALF_OUTER_3 = 7373,
    HALF_OUTER_5 = -4926,
    HALF_OUTER_7 = -4176,
    HALF_INNER_1 = 8697,
    HALF_INNER_3 = -17799,
    HALF_INNER_5 = 11893,
    HALF_INNER_7 = -1730,
    QUARTER_1 = 29692,
    QUARTER_3 = -10426,
    QUARTER_5 = 6967,
    QUARTER_7 = -5906
};

/* JFIF's conversion to RGB, in 16 bits. */
enum { RED_CR = 91881, GREEN_CB = -22554, GREEN_CR = -46802, BLUE_CB = 116130, JPEG_CENTRE = 128 };

JPEG_FUNCTION int jpeg_clamp(int value, int low, int high)
{
    return value < low ? low : value > high ? high : value;
}

/* Where the coefficient of a row and a column lies in the zigzag. */
JPEG_FUNCTION int jpeg_zigzag(int row, int column)
{
    int diagonal = row + column, along = diagonal % 2 ? row : column;
    if (diagonal < JPEG_BLOCK_SIZE)
        return diagonal * (diagonal + 1) / 2 + along;
    return JPEG_LAST - (14 - diagonal) * (15 - diagonal) / 2 - (7 - along);
}

JPEG_FUNCTION int16_t jpeg_descale(uint32_t sum, int shift)
{
    return (int16_t)jpeg_clamp((int32_t)(sum + (1U << (shift - 1))) >> shift, INT16_MIN, INT16_MAX);
}

/* Transforms, in place, eight values that are `step` apart. */
JPEG_FUNCTION void jpeg_idct_line(int16_t *line, ptrdiff_t step, int shift)
{
    int in1 = line[step], in2 = line[2 * step], in3 = line[3 * step], in5 = line[5 * step];
    int in6 = line[6 * step], in7 = line[7 * step];
    int sum = (int16_t)(line[0] + line[4 * step]) * IDCT_ONE;
    int difference = (int16_t)(line[0] - line[4 * step]) * IDCT_ONE;
    int from2 = in2 * IDCT_EVEN_2_2 + in6 * IDCT_EVEN_2_6;
    int from6 = in2 * IDCT_EVEN_2_6 + in6 * IDCT_EVEN_6_6;
    int sum73 = (int16_t)(in7 + in3), sum15 = (int16_t)(in1 + in5);
    int from73 = sum73 * IDCT_SUM_73_73 + sum15 * IDCT_SUM_73_15;
    int from15 = sum73 * IDCT_SUM_73_15 + sum15 * IDCT_SUM_15_15;
    const int even[4] = {sum + from2, difference + from6, difference - from6, sum - from2};
    const int odd[4] = {from15 + in7 * IDCT_ODD_7_1 + in1 * IDCT_ODD_1_1,
                        from73 + in5 * IDCT_ODD_5_3 + in3 * IDCT_ODD_3_3,
                        from15 + in5 * IDCT_ODD_5_5 + in3 * IDCT_ODD_5_3,
                        from73 + in7 * IDCT_ODD_7_7 + in1 * IDCT_ODD_7_1};
    JPEG_UNROLLED
    for (int i = 0; i < 4; i++) {
        line[i * step] = jpeg_descale((uint32_t)even[i] + (uint32_t)odd[i], shift);
        line[(7 - i) * step] = jpeg_descale((uint32_t)even[i] - (uint32_t)odd[i], shift);
    }
}

JPEG_FUNCTION uint8_t jpeg_level_shift(int value)
{
    return (uint8_t)jpeg_clamp(value + JPEG_CENTRE, 0, UINT8_MAX);
}

/* Every sample of a block that has no AC coefficient. */
JPEG_FUNCTION uint8_t jpeg_idct_flat(int16_t dc, uint16_t quantisation)
{
    return jpeg_level_shift(((int16_t)((uint32_t)dc * quantisation * 4) + 16) >> 5);
}

/* Gives the coefficients row by row, and whether any lies below the first row. */
JPEG_FUNCTION bool jpeg_dequantise(const int16_t *block, const uint16_t *quantisation,
                                   int16_t values[JPEG_BLOCK_VALUES])
{
    int below = 0;
    JPEG_UNROLLED
    for (int i = 0; i < JPEG_BLOCK_VALUES; i++) {
        int place = jpeg_zigzag(i / JPEG_BLOCK_SIZE, i % JPEG_BLOCK_SIZE);
        values[i] = (int16_t)(block[place] * quantisation[place]);
        below |= i < JPEG_BLOCK_SIZE ? 0 : block[place];
    }
    return below != 0;
}

JPEG_FUNCTION void jpeg_idct(const int16_t *block, const uint16_t *quantisation, uint8_t *samples,
                             ptrdiff_t stride)
{
    int16_t values[JPEG_BLOCK_VALUES];
    if (jpeg_dequantise(block, quantisation, values)) {
        for (int column = 0; column < JPEG_BLOCK_SIZE; column++)
            jpeg_idct_line(values + column, JPEG_BLOCK_SIZE, IDCT_COLUMN_SHIFT);
    } else {
        for (int i = JPEG_LAST; i >= 0; i--)
            values[i] = (int16_t)(values[i % JPEG_BLOCK_SIZE] * 4);
    }
    for (ptrdiff_t row = 0; row < JPEG_BLOCK_SIZE; row++) {
        int16_t *line = values + row * JPEG_BLOCK_SIZE;
        jpeg_idct_line(line, 1, IDCT_ROW_SHIFT);
        for (int column = 0; column < JPEG_BLOCK_SIZE; column++)
            samples[row * stride + column] = jpeg_level_shift(line[column]);
    }
}

/* Of the samples along one axis, the one that is second nearest to a pixel, when there are two
 * pixels to a sample. */
JPEG_FUNCTION int jpeg_further_sample(int pixel, int samples)
{
    return jpeg_clamp(pixel / 2 + (pixel % 2 ? 1 : -1), 0, samples - 1);
}

/* What is added before a sum of sixteenths is rounded down. It alternates, so as to have no bias.
 */
JPEG_FUNCTION int jpeg_upsampling_bias(const jpeg_component *component, int row, int column)
{
    if (component->h_ratio == 2 && component->v_ratio == 2)
        return column % 2 ? 7 : 8;
    return (component->h_ratio == 2 ? column : row) % 2 ? 8 : 4;
}

JPEG_FUNCTION uint8_t jpeg_interpolate(int nearest, int beside, int above, int diagonal, int bias)
{
    return (uint8_t)((9 * nearest + 3 * (beside + above) + diagonal + bias) >> 4);
}

/* A component's value at a pixel. Its sample of row y and column x is `samples[origin + y * stride
 * + x]`, of which only those within one of the pixel's own are read. */
JPEG_FUNCTION uint8_t jpeg_upsample(const jpeg_component *component, const uint8_t *samples,
                                    ptrdiff_t origin, ptrdiff_t stride, int row, int column)
{
    int y = row / component->v_ratio, x = column / component->h_ratio;
    if (!component->interpolated)
        return samples[origin + y * stride + x];
    int other_y = component->v_ratio == 2 ? jpeg_further_sample(row, component->height) : y;
    int other_x = component->h_ratio == 2 ? jpeg_further_sample(column, component->width) : x;
    ptrdiff_t near = origin + y * stride, far = origin + other_y * stride;
    return jpeg_interpolate(samples[near + x], samples[near + other_x], samples[far + x],
                            samples[far + other_x], jpeg_upsampling_bias(component, row, column));
}

JPEG_FUNCTION void jpeg_ycbcr_to_rgb(int luma, int cb, int cr, uint8_t rgb[3])
{
    enum { HALF = 1 << 15 };
    cb -= JPEG_CENTRE;
    cr -= JPEG_CENTRE;
    rgb[0] = (uint8_t)jpeg_clamp(luma + ((RED_CR * cr + HALF) >> 16), 0, UINT8_MAX);
    rgb[1] =
        (uint8_t)jpeg_clamp(luma + ((GREEN_CB * cb + GREEN_CR * cr + HALF) >> 16), 0, UINT8_MAX);
    rgb[2] = (uint8_t)jpeg_clamp(luma + ((BLUE_CB * cb + HALF) >> 16), 0, UINT8_MAX);
}

/* Turns a pixel's components into grey, RGB, or CMYK as files hold it. */
JPEG_FUNCTION void jpeg_convert_colour(jpeg_colour colour, uint8_t *values)
{
    if (colour == JPEG_YCBCR || colour == JPEG_YCCK)
        jpeg_ycbcr_to_rgb(values[0], values[1], values[2], values);
    for (int i = 0; colour == JPEG_YCCK && i < 3; i++)
        values[i] = (uint8_t)(UINT8_MAX - values[i]);
}

#endif
