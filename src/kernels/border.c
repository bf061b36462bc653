/* Copies a rectangle that reaches outside its picture. */
#include <string.h>

#include "base/checked.h"
#include "kernels/element.h"
#include "kernels/picture.h"

/* The pixel that shows at `place`, or -1 for the fill. */
static int64_t source_of(int64_t place, int64_t size, stoker_border border)
{
    if (place >= 0 && place < size)
        return place;
    if (border == STOKER_BORDER_CONSTANT)
        return -1;
    if (border == STOKER_BORDER_EDGE || size == 1)
        return place < 0 ? 0 : size - 1;
    int64_t repeats_edge = border == STOKER_BORDER_SYMMETRIC;
    int64_t period = 2 * (size - 1 + repeats_edge);
    place = (place % period + period) % period;
    return place < size ? place : period - repeats_edge - place;
}

void copy_with_border(const picture *source, const stoker_region *region, int64_t first_channel,
                      const picture *target)
{
    const int64_t bytes = source->pixel_stride;
    int64_t filled = -1; /* The first pixel that was filled serves as the pattern. */
    for (int64_t y = 0; y < target->height; y++) {
        int64_t row = source_of(region->top + y, source->height, region->border);
        for (int64_t x = 0, run; x < target->width; x += run) {
            int64_t column = source_of(region->left + x, source->width, region->border);
            uint8_t *pixel = target->data + y * target->row_stride + x * bytes;
            run = 1;
            if (row >= 0 && column >= 0) {
                if (column == region->left + x)
                    run = minimum(target->width - x, source->width - column);
                memcpy(pixel, source->data + row * source->row_stride + column * bytes,
                       run * bytes);
            } else if (filled >= 0) {
                memcpy(pixel, target->data + filled, bytes);
            } else {
                for (int64_t channel = 0; channel < source->channels; channel++) {
                    int64_t entry = minimum(first_channel + channel, COUNT_OF(region->fill) - 1);
                    element_store(pixel + channel * source->channel_stride, source->dtype,
                                  region->fill[entry]);
                }
                filled = pixel - target->data;
            }
        }
    }
}
