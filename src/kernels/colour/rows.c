/* The scalar references of the colour loops. */
#include "kernels/colour/rows.h"

#include <stdbool.h>

#include "base/checked.h"
#include "kernels/kernels.h"

static void split(const uint8_t *source, int count, int channels, tile *target)
{
    for (int channel = 0; channel < channels; channel++) {
        for (int x = 0; x < count; x++)
            target->planes[channel][x] = source[x * channels + channel];
    }
}

static void merge(const tile *source, int count, int channels, uint8_t *target)
{
    for (int channel = 0; channel < channels; channel++) {
        for (int x = 0; x < count; x++)
            target[x * channels + channel] = source->planes[channel][x];
    }
}

static void swap_outer(const uint8_t *source, int64_t count, int channels, uint8_t *target)
{
    for (int64_t x = 0; x < count; x++, source += channels, target += channels) {
        const uint8_t first = source[0];
        target[0] = source[2];
        target[1] = source[1];
        target[2] = first;
        if (channels == 4)
            target[3] = source[3];
    }
}

static void luma(const tile *source, int count, uint8_t *target)
{
    for (int x = 0; x < count; x++)
        target[x] = luma_level(source->planes[0][x], source->planes[1][x], source->planes[2][x]);
}

static void to_hsv(tile *pixels, int count)
{
    for (int x = 0; x < count; x++) {
        uint8_t hsv[3];
        hsv_levels(pixels->planes[0][x], pixels->planes[1][x], pixels->planes[2][x], hsv);
        for (int channel = 0; channel < 3; channel++)
            pixels->planes[channel][x] = hsv[channel];
    }
}

static void from_hsv(tile *pixels, int count)
{
    for (int x = 0; x < count; x++) {
        uint8_t rgb[3];
        rgb_levels(pixels->planes[0][x], pixels->planes[1][x], pixels->planes[2][x], rgb);
        for (int channel = 0; channel < 3; channel++)
            pixels->planes[channel][x] = rgb[channel];
    }
}

static int product(int value, float factor)
{
    return (int)((float)value * factor + 0.5F);
}

static void to_ycbcr(tile *pixels, int count)
{
    for (int x = 0; x < count; x++) {
        int red = pixels->planes[0][x], green = pixels->planes[1][x], blue = pixels->planes[2][x];
        for (int channel = 0; channel < 3; channel++) {
            const float *row = ycbcr_of_rgb[channel];
            int sum = product(red, row[0]) + product(green, row[1]) + product(blue, row[2]);
            pixels->planes[channel][x] = clip_level((sum >> YCBCR_BITS) + (channel ? 128 : 0));
        }
    }
}

static void from_ycbcr(tile *pixels, int count)
{
    for (int x = 0; x < count; x++) {
        int grey = pixels->planes[0][x];
        int blue = pixels->planes[1][x] - 128, red = pixels->planes[2][x] - 128;
        for (int channel = 0; channel < 3; channel++) {
            const float *row = rgb_of_chroma[channel];
            int sum = product(blue, row[0]) + product(red, row[1]);
            pixels->planes[channel][x] = clip_level(grey + (sum >> YCBCR_BITS));
        }
    }
}

static void blend(const uint8_t *base, const uint8_t *values, float factor, int64_t count,
                  uint8_t *target)
{
    for (int64_t i = 0; i < count; i++)
        target[i] = blend_level(base[i], values[i], factor);
}

static void add(uint8_t *values, int count, uint8_t amount)
{
    for (int i = 0; i < count; i++)
        values[i] += amount;
}

static void look_up(const uint8_t *source, int64_t count, const uint8_t *table, uint8_t *target)
{
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; i++)
        target[i] = table[source[i]];
}

static void change_bits(const uint8_t *source, int64_t count, uint8_t keep, uint8_t flip,
                        uint8_t *target)
{
    for (int64_t i = 0; i < count; i++)
        target[i] = (source[i] & keep) ^ flip;
}

static void multiply(const uint8_t *source, int64_t count, float factor, uint8_t *target)
{
    for (int64_t i = 0; i < count; i++)
        target[i] = blend_level(0, source[i], factor);
}

static uint32_t sum(const uint8_t *values, int count)
{
    uint32_t total = 0;
    for (int i = 0; i < count; i++)
        total += values[i];
    return total;
}

static void extremes(const uint8_t *values, int count, uint8_t range[2])
{
    int64_t low = range[0], high = range[1];
    for (int i = 0; i < count; i++) {
        low = minimum(low, values[i]);
        high = maximum(high, values[i]);
    }
    range[0] = low;
    range[1] = high;
}

/* Comes before the files that fill in the rest of these. */
void fill_colour(kernels *table)
{
    table->colour =
        (colour_kernels){split,    merge,       swap_outer, luma,  to_hsv,
                         from_hsv, to_ycbcr,    from_ycbcr, blend, add,
                         look_up,  change_bits, multiply,   sum,   .extremes = extremes};
}
