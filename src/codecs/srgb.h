/* The transfer function of sRGB (IEC 61966-2-1). */
#ifndef STOKER_CODECS_SRGB_H
#define STOKER_CODECS_SRGB_H

#include <math.h>

/* Both are from 0 to 1, and light outside that is clipped. */
static inline double srgb_from_light(double light)
{
    light = fmin(fmax(light, 0), 1);
    return light <= 0.0031308 ? 12.92 * light : 1.055 * pow(light, 1 / 2.4) - 0.055;
}

#endif
