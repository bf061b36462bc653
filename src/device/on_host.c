/* A lazy picture's passes as the worker itself does them, with the CPU's kernels. */
#include "device/on_host.h"

#include <string.h>

#include "base/checked.h"
#include "base/error.h"
#include "kernels/colour/filter.h"
#include "kernels/colour/spaces.h"
#include "kernels/warp.h"

static bool convert_frame(lazy_picture *lazy, host_room *room, const kernels *with, arena *scratch)
{
    picture *source = &lazy->source;
    const frame_part part = frame_part_cut(lazy->yuv, lazy_source_area(lazy));
    source->row_stride = source->width * source->channels;
    if (!room->pixels)
        room->pixels = arena_take(scratch, size_of_array(source->height, source->row_stride));
    source->data = room->pixels;
    lazy->yuv = NULL;
    const raster target = {source->data,       source->height,        source->width,
                           source->row_stride, (int)source->channels, .max_value = UINT8_MAX};
    return target.data && frame_part_convert(&part, with, &target, &room->converting, scratch);
}

stoker_status host_decode(lazy_picture *lazy, host_room *room, const kernels *with, arena *scratch,
                          stoker_error **error)
{
    if (lazy->yuv)
        return convert_frame(lazy, room, with, scratch) ? STOKER_OK : FAIL_MEMORY(error);
    image_pixels pixels;
    TRY(image_decode(&lazy->coded->job, lazy_source_area(lazy), &pixels, error));
    lazy->source.data = pixels.data;
    lazy->source.row_stride = pixels.row_stride;
    lazy->coded = NULL;
    return STOKER_OK;
}

static bool edit_pixels(lazy_picture *lazy, const kernels *with, arena *scratch)
{
    const canvas_context context = {with, scratch};
    picture *pixels = &lazy->source;
    const canvas source = {pixels->data,   false,         UINT8_MAX,
                           pixels->height, pixels->width, pixels->channels};
    canvas target = source;
    target.channels = lazy_channels(lazy);
    if (!canvas_allocate(&context, &target))
        return false;
    const device_edit edit = lazy->edit;
    lazy->edit = EDIT_NONE;
    pixels->data = target.data;
    pixels->channels = pixels->pixel_stride = target.channels;
    pixels->row_stride = pixels->width * pixels->channels;
    if (edit == EDIT_GREY) {
        convert_space(&context, &source, SPACE_RGB, &target, SPACE_GREY, NULL);
        return true;
    }
    return edit == EDIT_BLUR
               ? filter_gaussian(&context, lazy->blur_size, lazy->sigma, &source, &target)
               : adjust(&context, &lazy->change, &source, &target);
}

bool host_move_pixels(lazy_picture *lazy, const kernels *with, arena *scratch)
{
    const stoker_value_map unchanged = {.size = sizeof unchanged};
    picture made = lazy->source;
    made.height = lazy_height(lazy);
    made.width = lazy_width(lazy);
    made.row_stride = made.width * made.channels;
    made.data = arena_take(scratch, size_of_array(made.height, made.row_stride));
    row_store store;
    if (!made.data || !row_store_open(&store, with, made.dtype, &made, &unchanged, scratch))
        return false;
    bool moved = lazy->warps ? warp_picture(&lazy->source, &lazy->warp, 0, &made, with, scratch)
                             : resample(&lazy->source, &lazy->rows, &lazy->columns, lazy->filter,
                                        &store, scratch);
    lazy->source = made;
    lazy->warps = false;
    lazy->rows = axis_whole(made.height);
    lazy->columns = axis_whole(made.width);
    return moved && (!lazy->edit || edit_pixels(lazy, with, scratch));
}

SPECIALISED void finish_channel(const lazy_picture *lazy, int64_t channel, int64_t bytes,
                                int64_t step, uint8_t *target)
{
    const picture *made = &lazy->source;
    const int64_t channels = made->channels;
    for (int64_t i = 0; i < made->height * made->width; i++) {
        const uint8_t *value = &made->data[i * channels + channel];
        memmove(target + i * step,
                lazy->table ? lazy->table + (*value * channels + channel) * bytes : value, bytes);
    }
    for (size_t i = 0; i < lazy->patch_count; i++) {
        const lazy_patch *patch = &lazy->patches[i];
        const stoker_patch *place = &patch->place;
        const uint8_t *value = patch->pixels + channel * bytes;
        for (int64_t y = place->top; y < place->top + place->height; y++) {
            for (int64_t x = place->left; x < place->left + place->width; x++) {
                memcpy(target + (y * made->width + x) * step, value, bytes);
                value += patch->flat ? 0 : channels * bytes;
            }
        }
    }
}

void host_finish(const lazy_picture *lazy, bool planar, uint8_t *target)
{
    const picture *made = &lazy->source;
    const int64_t bytes = (int64_t)stoker_dtype_size(lazy->dtype);
    const int64_t step = planar ? bytes : made->channels * bytes;
    if (target == made->data && !lazy->table && !lazy->patch_count)
        return;
    for (int64_t channel = 0; channel < made->channels; channel++) {
        uint8_t *first = target + channel * bytes * (planar ? made->height * made->width : 1);
        if (bytes == 1)
            finish_channel(lazy, channel, 1, step, first);
        else
            finish_channel(lazy, channel, bytes, step, first);
    }
}
