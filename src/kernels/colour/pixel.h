/* The arithmetic of colour changes and filters on uint8, in C that CUDA C can include too. */
#ifndef STOKER_KERNELS_COLOUR_PIXEL_H
#define STOKER_KERNELS_COLOUR_PIXEL_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __CUDACC__
#define COLOUR_FUNCTION static inline __host__ __device__
#else
#define COLOUR_FUNCTION static inline
#endif

enum {
    LEVELS = 256,
    /* ITU-R 601 luma in 16 bits, as Pillow has it. Green takes the rest. */
    LUMA_RED = 19595,
    LUMA_BLUE = 7471,
    /* Pillow's hue goes round in 255 steps, so two sixths of the circle have this many. */
    HUE_THIRD = 85,
    FOLD_VALUE_BITS = 6, /* Fractional bits of a value between the passes of a blur. */
    FOLD_WEIGHT_BITS = 15,
    /* Up to here the roundings of a blur in 16 bits add up to less than half a level. */
    LONGEST_FOLD_RADIUS = 24
};

COLOUR_FUNCTION uint8_t clip_level(int64_t value)
{
    return value < 0 ? 0 : value > UINT8_MAX ? UINT8_MAX : (uint8_t)value;
}

/* For a factor of at most a million. */
COLOUR_FUNCTION uint8_t blend_level(int base, int value, float factor)
{
    return clip_level((int)((float)base + factor * (float)(value - base)));
}

COLOUR_FUNCTION uint8_t luma_level(int red, int green, int blue)
{
    return (uint8_t)(green +
                     (((red - green) * LUMA_RED + (blue - green) * LUMA_BLUE + 0x8000) >> 16));
}

/* Many colours lie exactly between two levels, where only this order of roundings is Pillow's. */
COLOUR_FUNCTION void hsv_levels(int red, int green, int blue, uint8_t hsv[3])
{
    int upper = green > blue ? green : blue, lower = green + blue - upper;
    int high = red > upper ? red : upper, low = red < lower ? red : lower;
    int middle = red + green + blue - high - low;
    int sixths = red == high ? 0 : green == high ? 2 : 4;
    bool rises = red == high ? green >= blue : green == high ? blue >= red : red >= green;
    float gap = (float)(high - middle) / (float)(high > low ? high - low : 1);
    float turn = (rises ? (float)(sixths + 1) - gap : (float)(sixths - 1) + gap) / 6;
    turn += turn < 0 ? 1 : 0;
    hsv[0] = high == low ? 0 : (uint8_t)(turn * 255);
    hsv[1] = (uint8_t)((float)(high - low) / (float)(high ? high : 1) * 255);
    hsv[2] = (uint8_t)high;
}

COLOUR_FUNCTION void rgb_levels(int hue, int saturation, int high, uint8_t rgb[3])
{
    const int whole = HUE_THIRD * 255;
    int sixth = 2 * hue / HUE_THIRD, way = 2 * hue % HUE_THIRD, chroma = high * saturation;
    int middle = high - (chroma * (sixth & 1 ? way : HUE_THIRD - way) + whole / 2) / whole;
    int low = high - (chroma + 127) / 255;
    int highest = (sixth + 1) / 2 % 3, lowest = (sixth / 2 + 2) % 3;
    for (int channel = 0; channel < 3; channel++)
        rgb[channel] = (uint8_t)(channel == highest ? high : channel == lowest ? low : middle);
}

COLOUR_FUNCTION int mean_level(int64_t sum, int64_t pixels)
{
    return (int)((double)sum / (double)pixels + 0.5);
}

/* What autocontrast makes of a level, in a channel that goes from `low` to `high`. */
COLOUR_FUNCTION uint8_t stretched_level(int low, int high, int level)
{
    double scale = high > low ? 255.0 / (high - low) : 1, offset = high > low ? -low * scale : 0;
    return clip_level((int)(level * scale + offset));
}

/* Likewise equalising. So many pixels lie below this level, and below the highest that any has. */
COLOUR_FUNCTION uint8_t equalised_level(int64_t below, int64_t below_highest, int level)
{
    int64_t step = below_highest / 255;
    return step ? clip_level((below + step / 2) / step) : (uint8_t)level;
}

/* Pillow's SMOOTH, where the neighbours are `pixel` and `row` away. */
COLOUR_FUNCTION uint8_t smoothed_level(const uint8_t *middle, int64_t pixel, int64_t row)
{
    int sum = 4 * *middle;
    for (int64_t line = -1; line <= 1; line++)
        sum += middle[line * row - pixel] + middle[line * row] + middle[line * row + pixel];
    return (uint8_t)((sum + 6) / 13);
}

/* One term of a blur. */
COLOUR_FUNCTION int fold_weighted(int value, int weight)
{
    return (value * weight + (1 << (FOLD_WEIGHT_BITS - 1))) >> FOLD_WEIGHT_BITS;
}

#endif
