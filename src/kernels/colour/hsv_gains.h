/* Changes hue, saturation and value in OpenCV's HSV of bytes, whose circle has 180 hues. Each
 * instruction set includes this one loop, which is free of branches so that compilers vectorise it.
 */
#ifndef STOKER_KERNELS_COLOUR_HSV_GAINS_H
#define STOKER_KERNELS_COLOUR_HSV_GAINS_H

#include "kernels/kernels.h"

enum { HSV_SIXTH = HSV_HUES / 6, HSV_BITS = 12 };

SPECIALISED int16_t hsv_least(int16_t a, int16_t b)
{
    return (int16_t)(a < b ? a : b);
}

SPECIALISED int16_t hsv_most(int16_t a, int16_t b)
{
    return (int16_t)(a > b ? a : b);
}

/* part * full / whole, by way of a rounded reciprocal as there. */
SPECIALISED int16_t hsv_ratio(int16_t part, int32_t full, int16_t whole)
{
    const int32_t factor = (int32_t)((float)(full << HSV_BITS) / (float)hsv_most(whole, 1) + 0.5F);
    return (int16_t)((part * factor + (1 << (HSV_BITS - 1))) >> HSV_BITS);
}

/* For a hue that is less than one turn too high. */
SPECIALISED int16_t hsv_wrap(int16_t hue)
{
    const uint16_t own = (uint16_t)hue, less = (uint16_t)(hue - HSV_HUES);
    return (int16_t)(own < less ? own : less);
}

SPECIALISED int16_t hsv_scaled(int16_t level, float factor)
{
    return hsv_least((int16_t)(int32_t)((float)level * factor), UINT8_MAX);
}

/* `start` is the sixths from the hue at which the channel begins to fall, round to red. */
SPECIALISED uint8_t hsv_channel(int16_t hue, int start, float value, float slope)
{
    const int16_t way = hsv_wrap((int16_t)(hue + start * HSV_SIXTH));
    const int16_t fall = hsv_least(hsv_least(way, (int16_t)(4 * HSV_SIXTH - way)), HSV_SIXTH);
    return (uint8_t)(int32_t)(value - slope * (float)hsv_most(fall, 0));
}

static void scale_hsv(tile *pixels, const hsv_gains *given)
{
    const hsv_gains gains = *given;
    for (int x = 0; x < TILE_PIXELS; x++) {
        const int16_t red = pixels->planes[0][x], green = pixels->planes[1][x],
                      blue = pixels->planes[2][x];
        const int16_t top = hsv_most(hsv_most(red, green), blue);
        const int16_t chroma = (int16_t)(top - hsv_least(hsv_least(red, green), blue));
        const int16_t of_red = (int16_t)(green - blue),
                      of_green = (int16_t)(blue - red + 2 * chroma),
                      of_blue = (int16_t)(red - green + 4 * chroma);
        int16_t way = (int16_t)(top == green ? of_green : of_blue);
        way = (int16_t)(top == red ? of_red : way);
        int16_t hue = hsv_wrap((int16_t)(hsv_ratio(way, HSV_SIXTH, chroma) + HSV_HUES));
        hue = hsv_wrap((int16_t)(hue + gains.hue));
        const int16_t saturation = hsv_scaled(hsv_ratio(chroma, UINT8_MAX, top), gains.saturation);
        const float value = hsv_scaled(top, gains.value);
        const float slope = value * (float)saturation * (1.0F / (UINT8_MAX * HSV_SIXTH));
        pixels->planes[0][x] = hsv_channel(hue, 5, value + 0.5F, slope);
        pixels->planes[1][x] = hsv_channel(hue, 3, value + 0.5F, slope);
        pixels->planes[2][x] = hsv_channel(hue, 1, value + 0.5F, slope);
    }
}

#endif
