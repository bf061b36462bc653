/* The scalar reference for every row kernel. */
#include <string.h>

#include "kernels/element.h"
#include "kernels/kernels.h"
#include "kernels/taps.h"

static uint8_t clip(int32_t sum, int shift)
{
    return sum < 0 ? 0 : sum >> shift > UINT8_MAX ? UINT8_MAX : (uint8_t)(sum >> shift);
}

static bool prepare_row(taps *table, int channels, arena *scratch)
{
    (void)table, (void)channels, (void)scratch;
    return true;
}

static int32_t weighted_sum(const uint8_t *values, int64_t step, const int16_t *weights, int count)
{
    int32_t sum = 0;
    for (int64_t tap = 0; tap < count; tap++)
        sum += values[tap * step] * weights[tap];
    return sum;
}

static void filter_row(const uint8_t *source, const taps *table, int channels, uint8_t *target)
{
    const int width = table->width, shift = table->shift;
    for (int64_t x = 0; x < table->count; x++) {
        const uint8_t *pixels = source + (int64_t)table->first[x] * channels;
        const int16_t *weights = table->weights + x * width;
        for (int channel = 0; channel < channels; channel++) {
            int32_t sum = weighted_sum(pixels + channel, channels, weights, width);
            if (table->fine)
                sum += weighted_sum(pixels + channel, channels, table->fine + x * width, width) >>
                       FINE_BITS;
            *target++ = clip(sum + (1 << (shift - 1)), shift);
        }
    }
}

static void blend_rows(const uint8_t *const *rows, const int16_t *weights, int row_count, int shift,
                       int64_t count, uint8_t *target)
{
    for (int64_t i = 0; i < count; i++) {
        int32_t sum = 1 << (shift - 1);
        for (int row = 0; row < row_count; row++)
            sum += rows[row][i] * weights[row];
        target[i] = clip(sum, shift);
    }
}

static void split_row(const uint8_t *source, int64_t pixels, int channels, uint8_t *target,
                      int64_t plane_stride)
{
    for (int channel = 0; channel < channels; channel++) {
        for (int64_t x = 0; x < pixels; x++)
            target[channel * plane_stride + x] = source[x * channels + channel];
    }
}

/* With a constant size, the copy of a pixel is a move or two and not a call. */
static inline void mirror_pixels(const uint8_t *source, int64_t pixels, int64_t bytes,
                                 uint8_t *target)
{
    for (int64_t x = 0; x < pixels; x++)
        memcpy(target + x * bytes, source + (pixels - 1 - x) * bytes, bytes);
}

static void mirror_row(const uint8_t *source, int64_t pixels, int64_t bytes, uint8_t *target)
{
    if (bytes == 1)
        mirror_pixels(source, pixels, 1, target);
    else if (bytes == 3)
        mirror_pixels(source, pixels, 3, target);
    else if (bytes == 4)
        mirror_pixels(source, pixels, 4, target);
    else
        mirror_pixels(source, pixels, bytes, target);
}

static void convert_row(const uint8_t *source, int64_t count, const pattern *map, void *target)
{
    for (int64_t i = 0; i < count; i++) {
        float value =
            (float)source[i] * map->scale[i % PATTERN_LENGTH] + map->offset[i % PATTERN_LENGTH];
        if (map->dtype == STOKER_FLOAT32)
            ((float *)target)[i] = value;
        else
            ((uint16_t *)target)[i] =
                map->dtype == STOKER_FLOAT16 ? float_to_float16(value) : float_to_bfloat16(value);
    }
}

void fill_rows(kernels *table)
{
    table->rows =
        (row_kernels){prepare_row, filter_row, blend_rows, split_row, mirror_row, convert_row};
}
