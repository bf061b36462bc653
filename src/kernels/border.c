/* Copies a rectangle that reaches outside its picture. */
#include <string.h>

#include "base/checked.h"
#include "kernels/element.h"
#include "kernels/picture.h"
#include "kernels/warp_pixel.h"

/* Repeats the first pixel of `run`, doubling what is there. */
static void repeat_pixel(uint8_t *run, int64_t pixel_bytes, int64_t run_bytes)
{
    for (int64_t done = pixel_bytes; done < run_bytes; done *= 2)
        memcpy(run + done, run, minimum(done, run_bytes - done));
}

void fill_pixels(const picture *like, const double fill[FILL_VALUES], int64_t first_channel,
                 uint8_t *run, int64_t pixels)
{
    for (int64_t channel = 0; pixels > 0 && channel < like->channels; channel++)
        element_store(run + channel * like->channel_stride, like->dtype,
                      fill[minimum(first_channel + channel, FILL_VALUES - 1)]);
    repeat_pixel(run, like->pixel_stride, pixels * like->pixel_stride);
}

/* Makes the columns of a row of the target from `start` to `end`, all on one side of the source. */
static void extend_row(const picture *source, const stoker_region *region, const uint8_t *from,
                       uint8_t *row, int64_t start, int64_t end, const kernels *with)
{
    const int64_t bytes = source->pixel_stride;
    for (int64_t x = start, run; x < end; x += run) {
        const int64_t column = warp_index(region->left + x, source->width, region->border);
        const int64_t step =
            warp_index(region->left + x + 1, source->width, region->border) - column;
        uint8_t *target = row + x * bytes;
        const uint8_t *first = from + column * bytes;
        run = minimum(end - x, step < 0 ? column + 1 : step > 0 ? source->width - column : 1);
        if (step >= 0)
            memcpy(target, first, run * bytes);
        else
            with->rows.mirror_row(first - (run - 1) * bytes, run, bytes, target);
        if (region->border == STOKER_BORDER_EDGE) {
            repeat_pixel(target, bytes, (end - x) * bytes);
            return;
        }
    }
}

void copy_with_border(const picture *source, const stoker_region *region, int64_t first_channel,
                      const picture *target, const kernels *with)
{
    const int64_t bytes = source->pixel_stride, width = target->width;
    const int64_t start = minimum(maximum(-region->left, 0), width);
    const int64_t end = maximum(minimum(source->width - region->left, width), start);
    const bool constant = region->border == STOKER_BORDER_CONSTANT;
    /* With a constant border, the last row holds the fill until its own turn comes. */
    uint8_t *filled = target->data + (target->height - 1) * target->row_stride;
    if (constant)
        fill_pixels(source, region->fill, first_channel, filled, width);
    for (int64_t y = 0; y < target->height; y++) {
        uint8_t *row = target->data + y * target->row_stride;
        const int64_t shown = warp_index(region->top + y, source->height, region->border);
        const uint8_t *from = source->data + shown * source->row_stride;
        if (constant && shown != region->top + y) {
            memmove(row, filled, width * bytes);
            continue;
        }
        if (constant && row != filled) {
            /* A row's right border and the next one's left are one run. */
            if (y == 0 || shown == 0)
                memcpy(row, filled, start * bytes);
            memmove(row + end * bytes, filled, (width - end + start) * bytes);
        } else if (!constant) {
            extend_row(source, region, from, row, 0, start, with);
            extend_row(source, region, from, row, end, width, with);
        }
        if (end > start)
            memcpy(row + start * bytes, from + (region->left + start) * bytes,
                   (end - start) * bytes);
    }
}
