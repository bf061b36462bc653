/* Turns a lazy picture into passes, and puts what they read into pinned memory. */
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "base/error.h"
#include "device/lazy_picture.h"
#include "kernels/element.h"
#include "kernels/warp.h"

/* A batch of photos at full size would take gigabytes of pinned and device memory. So the worker
 * itself does any pass over a picture that is this many times larger than the final one. */
enum { MOST_SHRINKING = 16, SMALL_PIXELS = 256 * 256 };

typedef struct recorder {
    staging *pinned;
    const kernels *with;
    arena *scratch;
    int64_t most_pixels;
    pass_list *list;
} recorder;

/* The part of its source that a pass reads. */
static void find_needed(const lazy_picture *lazy, span *rows, span *columns)
{
    *rows = lazy->warps ? (span){0, lazy->source.height} : axis_source(&lazy->rows, lazy->filter);
    *columns =
        lazy->warps ? (span){0, lazy->source.width} : axis_source(&lazy->columns, lazy->filter);
}

static int64_t pixels_read(const lazy_picture *lazy)
{
    span rows, columns;
    find_needed(lazy, &rows, &columns);
    return rows.size * columns.size;
}

static int64_t pixels_made(const lazy_picture *lazy)
{
    return lazy_height(lazy) * lazy_width(lazy);
}

/* ---- What the worker does itself ---- */

/* Leaves the pass with a source that needs only the table and the patches. */
static bool move_pixels_here(const recorder *self, lazy_picture *lazy)
{
    const stoker_value_map unchanged = {.size = sizeof unchanged};
    picture made = lazy->source;
    made.height = lazy_height(lazy);
    made.width = lazy_width(lazy);
    made.row_stride = made.width * made.channels;
    made.data = arena_take(self->scratch, size_of_array(made.height, made.row_stride));
    row_store store;
    if (!made.data ||
        !row_store_open(&store, self->with, made.dtype, &made, &unchanged, self->scratch))
        return false;
    bool moved = lazy->warps
                     ? warp_picture(&lazy->source, &lazy->warp, 0, &made, self->with, self->scratch)
                     : resample(&lazy->source, &lazy->rows, &lazy->columns, lazy->filter, &store,
                                self->scratch);
    lazy->source = made;
    lazy->warps = false;
    lazy->rows = axis_whole(made.height);
    lazy->columns = axis_whole(made.width);
    return moved;
}

/* After move_pixels_here(), for a pass that is not the last and so gives uint8. */
static void finish_here(const lazy_picture *lazy)
{
    const picture *made = &lazy->source;
    const int64_t channels = made->channels, values = made->height * made->row_stride;
    for (int64_t channel = 0; lazy->table && channel < channels; channel++) {
        for (int64_t i = channel; i < values; i += channels)
            made->data[i] = lazy->table[made->data[i] * channels + channel];
    }
    for (size_t i = 0; i < lazy->patch_count; i++) {
        const lazy_patch *patch = &lazy->patches[i];
        const uint8_t *pixel = patch->pixels;
        for (int64_t y = patch->place.top; y < patch->place.top + patch->place.height; y++) {
            uint8_t *row = made->data + y * made->row_stride + patch->place.left * channels;
            for (int64_t x = 0; x < patch->place.width; x++, pixel += patch->flat ? 0 : channels)
                memcpy(row + x * channels, pixel, channels);
        }
    }
}

/* Does every pass up to the last one that reads too large a picture, and gives the first that is
 * left for the device. */
static bool shrink_here(const recorder *self, lazy_picture *chain, size_t count, size_t *first)
{
    size_t heavy = 0;
    for (size_t i = 0; i < count; i++) {
        if (pixels_read(&chain[i]) > self->most_pixels)
            heavy = i + 1;
        if (pixels_made(&chain[i]) > self->most_pixels)
            heavy = i + 2;
    }
    for (size_t i = 0; i < heavy; i++) {
        if (i > 0) {
            finish_here(&chain[i - 1]);
            chain[i].source = chain[i - 1].source;
        }
        if (!move_pixels_here(self, &chain[i]))
            return false;
    }
    *first = heavy ? heavy - 1 : 0;
    return true;
}

/* ---- What it leaves to the device ---- */

static stoker_status stage_source(const recorder *self, lazy_picture *lazy, device_pass *pass,
                                  stoker_error **error)
{
    picture *source = &lazy->source;
    span rows, columns;
    find_needed(lazy, &rows, &columns);
    size_t row_bytes = columns.size * source->channels;
    uint8_t *target = staging_take(self->pinned, rows.size * row_bytes, &pass->source);
    if (!target)
        return staging_check(self->pinned, error);
    const uint8_t *corner =
        source->data + rows.start * source->row_stride + columns.start * source->channels;
    for (int64_t y = 0; y < rows.size; y++)
        memcpy(target + y * row_bytes, corner + y * source->row_stride, row_bytes);
    source->height = rows.size;
    source->width = columns.size;
    lazy->rows.crop.start -= rows.start;
    lazy->columns.crop.start -= columns.start;
    return STOKER_OK;
}

static stoker_status stage_taps(const recorder *self, const taps *table, device_taps *staged,
                                stoker_error **error)
{
    *staged = (device_taps){.width = table->width, .shift = table->shift};
    TRY(staging_copy(self->pinned, table->first, table->count * sizeof(int32_t), &staged->first,
                     error));
    return staging_copy(self->pinned, table->weights, table->count * table->width * sizeof(int16_t),
                        &staged->weights, error);
}

static bool band_fits(const taps *down, int32_t band)
{
    for (int64_t top = 0; top < down->count; top += band) {
        int32_t last = down->first[minimum(top + band, down->count) - 1];
        if (abs(last - down->first[top]) + down->width > SHARED_ROWS)
            return false;
    }
    return true;
}

static stoker_status stage_resampling(const recorder *self, const lazy_picture *lazy,
                                      device_pass *pass, stoker_error **error)
{
    taps across, down;
    if (!taps_make(&across, &lazy->columns, lazy->filter, false, self->scratch) ||
        !taps_make(&down, &lazy->rows, lazy->filter, false, self->scratch))
        return FAIL_MEMORY(error);
    for (pass->band = TILE_ROWS; pass->band && !band_fits(&down, pass->band);)
        pass->band /= 2;
    TRY(stage_taps(self, &across, &pass->across, error));
    return stage_taps(self, &down, &pass->down, error);
}

static stoker_status stage_warp(const recorder *self, const stoker_warp *warp, device_pass *pass,
                                stoker_error **error)
{
    pass->map = warp_map_of(warp);
    pass->filter = warp->filter;
    pass->border = warp->border;
    for (int channel = 0; channel < DEVICE_CHANNELS; channel++)
        element_store(&pass->fill[channel], STOKER_UINT8, warp->fill[channel]);
    pass->has_points = warp->points;
    if (!warp->points)
        return STOKER_OK;
    return staging_copy(self->pinned, warp->points, warp->height * warp->width * 2 * sizeof(float),
                        &pass->points, error);
}

static uint32_t widened(const uint8_t *values, int64_t place, int32_t bytes)
{
    return bytes == 4   ? ((const uint32_t *)values)[place]
           : bytes == 2 ? ((const uint16_t *)values)[place]
                        : values[place];
}

static stoker_status stage_table(const recorder *self, const lazy_picture *lazy, device_pass *pass,
                                 stoker_error **error)
{
    uint32_t *table =
        staging_take(self->pinned, sizeof(uint32_t) * TABLE_VALUES * pass->channels, &pass->table);
    if (!table)
        return staging_check(self->pinned, error);
    for (int32_t channel = 0; channel < pass->channels; channel++) {
        for (uint32_t value = 0; value < TABLE_VALUES; value++) {
            *table++ = lazy->table ? widened(lazy->table, value * pass->channels + channel,
                                             pass->element_bytes)
                                   : value;
        }
    }
    return STOKER_OK;
}

static stoker_status stage_patches(const recorder *self, const lazy_picture *lazy,
                                   device_pass *pass, stoker_error **error)
{
    if (!lazy->patch_count)
        return STOKER_OK;
    if (lazy->patch_count > INT32_MAX)
        return FAIL_SAMPLE(error, "there are too many patches to erase");
    pass->patch_count = (int32_t)lazy->patch_count;
    device_patch *patches =
        staging_take(self->pinned, lazy->patch_count * sizeof *patches, &pass->patches);
    for (size_t i = 0; patches && i < lazy->patch_count; i++) {
        const lazy_patch *patch = &lazy->patches[i];
        const stoker_patch *place = &patch->place;
        patches[i] = (device_patch){(int32_t)place->top,
                                    (int32_t)place->left,
                                    (int32_t)place->height,
                                    (int32_t)place->width,
                                    0,
                                    patch->flat ? 0 : pass->channels};
        int64_t count = (patch->flat ? 1 : place->height * place->width) * pass->channels;
        uint32_t *values = staging_take(self->pinned, count * sizeof *values, &patches[i].values);
        for (int64_t at = 0; values && at < count; at++)
            values[at] = widened(patch->pixels, at, pass->element_bytes);
    }
    return staging_check(self->pinned, error);
}

static stoker_status record_pass(const recorder *self, lazy_picture *lazy, stoker_error **error)
{
    pass_list *list = self->list;
    device_pass *pass = &list->passes[list->count++];
    *pass = (device_pass){.height = (int32_t)lazy_height(lazy),
                          .width = (int32_t)lazy_width(lazy),
                          .channels = (int32_t)lazy->source.channels,
                          .element_bytes = (int32_t)stoker_dtype_size(lazy->dtype),
                          .warps = lazy->warps};
    list->moved_bytes +=
        (pixels_read(lazy) + pixels_made(lazy) * pass->element_bytes) * pass->channels;
    if (list->count == 1) {
        TRY(stage_source(self, lazy, pass, error));
    } else {
        pass->source = pass[-1].target = IN_SCRATCH | list->scratch_bytes;
        list->scratch_bytes +=
            size_round_up(lazy->source.height * lazy->source.row_stride, DEVICE_ALIGNMENT);
    }
    pass->source_height = (int32_t)lazy->source.height;
    pass->source_width = (int32_t)lazy->source.width;
    TRY(lazy->warps ? stage_warp(self, &lazy->warp, pass, error)
                    : stage_resampling(self, lazy, pass, error));
    TRY(stage_table(self, lazy, pass, error));
    return stage_patches(self, lazy, pass, error);
}

stoker_status lazy_record(const lazy_picture *self, bool planar, staging *pinned,
                          const kernels *with, arena *scratch, pass_list **list,
                          stoker_error **error)
{
    size_t count = 0, first;
    int64_t most_pixels = maximum(MOST_SHRINKING * pixels_made(self), SMALL_PIXELS);
    for (const lazy_picture *each = self; each; each = each->earlier)
        count++;
    lazy_picture *chain = arena_take(scratch, count * sizeof *chain);
    *list = arena_zeroed(scratch, sizeof **list + count * sizeof(device_pass));
    if (!chain || !*list)
        return FAIL_MEMORY(error);
    for (size_t i = count; self; self = self->earlier)
        chain[--i] = *self;

    const recorder record = {pinned, with, scratch, most_pixels, *list};
    if (!shrink_here(&record, chain, count, &first))
        return FAIL_MEMORY(error);
    for (size_t i = first; i < count; i++)
        TRY(record_pass(&record, &chain[i], error));
    (*list)->passes[(*list)->count - 1].planar = planar;
    return STOKER_OK;
}
