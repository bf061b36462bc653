/* Resampling a picture through a projective map, or at given points: the scalar reference. */
#include "kernels/warp.h"

#include <string.h>

#include "base/checked.h"
#include "kernels/element.h"
#include "kernels/warp_rows.h"

/* As warp_taps() and the weights for it, but unrounded. */
static void exact_taps(double point, int count, int64_t size, int64_t stride, stoker_border border,
                       int64_t offsets[4], double weights[4])
{
    double from_centre = point - WARP_PLACES / 2.0;
    int64_t before = warp_place(from_centre) >> WARP_PLACE_BITS;
    double phase = from_centre / WARP_PLACES - (double)before;
    if (!(phase >= 0 && phase <= 1))
        phase = 0;
    double rest = 1 - phase;
    for (int tap = 0; tap < count; tap++)
        offsets[tap] = warp_index(before - (count / 2 - 1) + tap, size, border) * stride;
    if (count == 2) {
        weights[0] = rest;
        weights[1] = phase;
        return;
    }
    weights[0] = -phase * rest * rest;
    weights[3] = -phase * rest * phase;
    weights[1] = rest - weights[0];
    weights[2] = phase - weights[3];
}

static void interpolate_exactly(const warp_job *job, const double point[2], uint8_t *pixel)
{
    const warp_source *source = &job->source;
    const int count = job->filter == STOKER_FILTER_BILINEAR ? 2 : 4;
    int64_t columns[4], rows[4];
    double across[4], down[4];
    exact_taps(point[0], count, source->width, source->pixel_stride, source->border, columns,
               across);
    exact_taps(point[1], count, source->height, source->row_stride, source->border, rows, down);
    for (int64_t channel = 0; channel < source->channels; channel++) {
        const uint8_t *plane = source->data + channel * source->channel_stride;
        double sum = 0;
        for (int row = 0; row < count; row++) {
            for (int column = 0; column < count; column++) {
                const void *tap = plane + rows[row] + columns[column];
                double weight = down[row] * across[column];
                /* An infinity or NaN must not spread to pixels in which it has no share. */
                if (weight != 0) {
                    sum += weight * (job->dtype == STOKER_FLOAT32 ? *(const float *)tap
                                                                  : element_load(tap, job->dtype));
                }
            }
        }
        element_store_blend(pixel + channel * source->channel_stride, job->dtype, sum);
    }
}

static void copy_pixel(uint8_t *target, const uint8_t *source, int64_t bytes)
{
    if (bytes == 1)
        *target = *source;
    else if (bytes == 3)
        memcpy(target, source, 3);
    else if (bytes == 4)
        memcpy(target, source, 4);
    else
        memcpy(target, source, bytes);
}

void warp_run(const warp_job *job, int64_t row, int64_t first_column, int64_t count)
{
    const warp_source *source = &job->source;
    const int64_t bytes = source->pixel_stride;
    for (int64_t column = first_column; column < first_column + count; column++) {
        uint8_t *pixel = job->target->data + row * job->target->row_stride + column * bytes;
        double point[2];
        if (job->points)
            warp_given_point(job->points + 2 * (row * job->target->width + column), point);
        else
            warp_point(&job->map, column, row, point);
        int64_t x = warp_place(point[0]), y = warp_place(point[1]);
        if (warp_is_filled(source->border, x, y, source->height, source->width))
            copy_pixel(pixel, job->fill, bytes);
        else if (job->filter == STOKER_FILTER_NEAREST)
            copy_pixel(pixel, source->data + warp_nearest_offset(source, x, y), bytes);
        else if (job->dtype != STOKER_UINT8)
            interpolate_exactly(job, point, pixel);
        else if (job->filter == STOKER_FILTER_BILINEAR)
            warp_bilinear_pixel(source, x, y, pixel);
        else
            warp_bicubic_pixel(source, x, y, pixel);
    }
}

static void warp_rows(const warp_job *job)
{
    for (int64_t row = 0; row < job->target->height; row++)
        warp_run(job, row, 0, job->target->width);
}

void fill_warp(kernels *table)
{
    table->warp = warp_rows;
}

bool warp_picture(const picture *source, const stoker_warp *warp, int64_t first_channel,
                  const picture *target, const kernels *with, arena *scratch)
{
    const int64_t element_bytes = (int64_t)stoker_dtype_size(source->dtype);
    uint8_t *fill = arena_take(scratch, size_of_array(source->channels, element_bytes));
    if (!fill)
        return false;
    fill_pixels(source, warp->fill, first_channel, fill, 1);
    bool empty = source->height == 0 || source->width == 0;
    const warp_job job = {
        .source = {source->data, source->height, source->width, source->channels,
                   source->row_stride, source->channels * element_bytes, element_bytes,
                   empty ? STOKER_BORDER_CONSTANT : warp->border},
        .dtype = source->dtype,
        .filter = warp->filter,
        .map = warp_map_of(warp),
        .points = warp->points,
        .fill = fill,
        .target = target,
    };
    with->warp(&job);
    return true;
}
