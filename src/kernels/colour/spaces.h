/* Conversions between colour spaces. Every component spans 0 to the canvas's white. */
#ifndef STOKER_KERNELS_COLOUR_SPACES_H
#define STOKER_KERNELS_COLOUR_SPACES_H

#include "kernels/colour/canvas.h"
#include "kernels/colour/lab.h"

typedef enum colour_space {
    SPACE_RGB,
    SPACE_BGR,
    SPACE_HSV,
    SPACE_YCBCR,
    SPACE_LAB,
    SPACE_GREY /* With three channels, they are equal. */
} colour_space;

/* The canvases are of one type, have one to four channels, and both have alpha or neither.
 * Only Lab needs its tables. */
void convert_space(const canvas_context *context, const canvas *source, colour_space from,
                   const canvas *target, colour_space to, const lab_tables *lab);

static inline float grey_of(const float rgb[3])
{
    return 0.299F * rgb[0] + 0.587F * rgb[1] + 0.114F * rgb[2];
}

/* Hue is in turns, saturation in 0..1, and the value in the units of `rgb`. */
void hsv_of_rgb(const float rgb[3], float hsv[3]);
void rgb_of_hsv(const float hsv[3], float rgb[3]);

#endif
