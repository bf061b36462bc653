/* One Y'CbCr pixel to 8-bit RGB, in C that CUDA C can include too. */
#ifndef STOKER_KERNELS_VIDEO_YUV_PIXEL_H
#define STOKER_KERNELS_VIDEO_YUV_PIXEL_H

#include "kernels/colour/pixel.h"
#include "kernels/video/yuv.h"

enum { YUV_WIDE_BITS = 15 };

COLOUR_FUNCTION int yuv_sample(const uint8_t *plane, int64_t place, int depth)
{
    return depth == 8 ? plane[place] : ((const uint16_t *)plane)[place];
}

/* A value beyond its depth wraps around, as it does in a vector's lane. */
COLOUR_FUNCTION int16_t yuv_widened(int value, int depth)
{
    return (int16_t)((unsigned)value << (YUV_WIDE_BITS - depth));
}

COLOUR_FUNCTION int yuv_times(int16_t value, int16_t factor)
{
    return (value * factor + (1 << (YUV_WIDE_BITS - 1))) >> YUV_WIDE_BITS;
}

COLOUR_FUNCTION void yuv_pixel(const yuv_matrix *with, int luma, int blue, int red, uint8_t rgb[3])
{
    const int16_t y = yuv_widened(luma - with->black, with->depth);
    const int16_t cb = yuv_widened(blue - with->grey, with->depth);
    const int16_t cr = yuv_widened(red - with->grey, with->depth);
    const int base = yuv_times(y, with->fixed[YUV_LUMA]) + (1 << (YUV_FRACTION_BITS - 1));
    const int green = yuv_times(cb, with->fixed[YUV_GREEN_FROM_CB]) +
                      yuv_times(cr, with->fixed[YUV_GREEN_FROM_CR]);
    rgb[0] = clip_level((base + yuv_times(cr, with->fixed[YUV_RED_FROM_CR])) >> YUV_FRACTION_BITS);
    rgb[1] = clip_level((base + green) >> YUV_FRACTION_BITS);
    rgb[2] = clip_level((base + yuv_times(cb, with->fixed[YUV_BLUE_FROM_CB])) >> YUV_FRACTION_BITS);
}

#endif
