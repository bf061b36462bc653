/* Warps of every filter, border and dtype, also by maps that are not finite. */
#include <math.h>

#include "harness.h"
#include "kernels/warp.h"

enum { WIDEST = 41, MARGIN = 40 };

static double odd_number(void)
{
    const double numbers[] = {NAN, INFINITY, -INFINITY, 1e30, -1e30, 4194304, -4194304, 3e6, 0};
    return numbers[below(COUNT_OF(numbers))];
}

static picture any_picture(stoker_dtype dtype, int64_t height, int64_t width, int64_t channels)
{
    int64_t element = (int64_t)stoker_dtype_size(dtype), pixel = element * channels;
    int64_t row = width * pixel + below(3) * element;
    return (picture){
        noise(height * row + MARGIN), dtype, height, width, channels, row, pixel, element};
}

static stoker_warp any_warp(int64_t height, int64_t width)
{
    stoker_warp warp = {
        .size = sizeof warp,
        .height = height,
        .width = width,
        .matrix = {within(1.5), within(1), within(30), within(1), within(1.5), within(30), 0, 0, 1},
        .filter = below(3),
        .border = below(4),
        .fill = {1, 20, 130, 255}};
    int64_t kind = below(10);
    if (kind < 2) {
        warp.matrix[6] = within(0.05);
        warp.matrix[7] = within(0.05);
    } else if (kind == 2) {
        warp.matrix[below(9)] = odd_number();
    } else if (kind == 7) {
        /* A quarter turn or a transposition, which often lies within the picture. */
        double down = below(2) ? 1 : -1, across = below(2) ? 1 : -1;
        const double turned[6] = {0,      down, (double)(below(3) + (down < 0 ? height : 0)),
                                  across, 0,    (double)(below(3) + (across < 0 ? width : 0))};
        memcpy(warp.matrix, turned, sizeof turned);
        warp.filter = below(4) ? STOKER_FILTER_NEAREST : warp.filter;
    } else if (kind > 7) {
        /* Only a scale and a shift. */
        warp.matrix[0] *= kind == 8 ? 1 : 3;
        warp.matrix[1] = warp.matrix[3] = 0;
        warp.filter = below(4) ? STOKER_FILTER_BILINEAR : warp.filter;
    } else if (kind < 5) {
        float *points = noise(height * width * 2 * sizeof *points);
        for (int64_t i = 0; i < height * width * 2; i++)
            points[i] = (float)(below(100) ? 12 + within(kind == 3 ? 10 : 40) : odd_number());
        warp.points = points;
    }
    return warp;
}

CHECK(warp, 6000)
{
    const stoker_dtype others[] = {STOKER_INT16, STOKER_FLOAT32, STOKER_BOOL, STOKER_INT64};
    const picture source =
        any_picture(any_kind(5, 1) ? STOKER_UINT8 : others[below(COUNT_OF(others))], 1 + below(40),
                    1 + below(80), 1 + any_kind(5, 2));
    const stoker_warp warp =
        any_warp(1 + below(9), turn % 50 ? any_length(WIDEST, 224) : 250 + below(900));
    picture target = source;
    target.height = warp.height;
    target.width = warp.width;
    target.row_stride = target.width * target.pixel_stride;
    target.data = output(target.height * target.row_stride);
    CALLING(warp)
    {
        warp_picture(&source, &warp, 0, &target, with, scratch());
    }
}
