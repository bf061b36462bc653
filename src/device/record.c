/* Turns a lazy picture into passes, and puts what they read into pinned memory. */
#include "device/record.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "base/error.h"
#include "device/jpeg_runs.h"
#include "device/on_host.h"
#include "kernels/colour/filter.h"
#include "kernels/element.h"
#include "kernels/warp.h"

/* A batch of photos at full size would take gigabytes of pinned and device memory. So the worker
 * itself does any pass over a picture that is this many times larger than the final one. */
enum { MOST_SHRINKING = 16, SMALL_PIXELS = 256 * 256 };

/* A run is one thread's work, which the whole batch waits for. */
enum { LONGEST_RUN_BLOCKS = 1024 };

typedef struct recorder {
    staging *pinned;
    batch_allowance *allowance;
    const kernels *with;
    arena *scratch;
    int64_t most_pixels;
    lazy_picture *chain; /* The passes that are left to the device. */
    size_t count;
    jpeg_runs runs; /* If the source of the first is coded. */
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

/* The CPU blurs in floats beyond some radius. */
static bool has_kernel(const lazy_picture *lazy)
{
    fold down, across;
    return lazy->edit != EDIT_BLUR ||
           filter_gaussian_folds(lazy->blur_size, lazy->sigma, &down, &across);
}

/* How many passes there are up to the last one that reads too large a picture or has no kernel. */
static size_t count_heavy(const recorder *self)
{
    size_t heavy = 0;
    for (size_t i = 0; i < self->count; i++) {
        if (pixels_read(&self->chain[i]) > self->most_pixels || !has_kernel(&self->chain[i]))
            heavy = i + 1;
        if (pixels_made(&self->chain[i]) > self->most_pixels)
            heavy = i + 2;
    }
    return heavy;
}

static bool take_large_pixels(batch_allowance *allowance, int64_t pixels)
{
    if (atomic_fetch_sub(&allowance->large_pixels, pixels) >= pixels)
        return true;
    allowance->large_pixels += pixels;
    return false;
}

/* Plans the decoding for the device if that can take it, and otherwise does it. */
static stoker_status choose_decoder(recorder *self, size_t heavy, stoker_error **error)
{
    lazy_picture *first = self->chain;
    if (heavy > 1 || !has_kernel(first) ||
        (heavy && !take_large_pixels(self->allowance, pixels_read(first))))
        return host_decode(first, error);
    if (!jpeg_runs_plan(&self->runs, first->coded, lazy_coded_area(first), self->scratch))
        return FAIL_MEMORY(error);
    return self->runs.longest > LONGEST_RUN_BLOCKS ? host_decode(first, error) : STOKER_OK;
}

/* Does the heavy passes, but for the table and the patches of the last. */
static stoker_status shrink_here(recorder *self, stoker_error **error)
{
    span rows, columns;
    find_needed(self->chain, &rows, &columns);
    lazy_cut_source(self->chain, rows, columns);
    size_t heavy = count_heavy(self);
    if (self->chain->coded)
        TRY(choose_decoder(self, heavy, error));
    for (size_t i = 0; i < heavy && !self->chain->coded; i++) {
        if (i > 0) {
            host_finish(self->chain, false, self->chain->source.data);
            self->chain[1].source = self->chain->source;
            self->chain++;
            self->count--;
        }
        if (!host_move_pixels(self->chain, self->with, self->scratch))
            return FAIL_MEMORY(error);
    }
    return STOKER_OK;
}

static void pack_source(const picture *source, uint8_t *target)
{
    size_t row_bytes = source->width * source->channels;
    for (int64_t y = 0; y < source->height; y++)
        memcpy(target + y * row_bytes, source->data + y * source->row_stride, row_bytes);
}

/* ---- The CPU's results, for comparing ---- */

static size_t source_bytes(const lazy_picture *lazy)
{
    return lazy->source.height * lazy->source.width * lazy->source.channels;
}

static size_t result_bytes(const lazy_picture *lazy)
{
    return pixels_made(lazy) * lazy->source.channels * stoker_dtype_size(lazy->dtype);
}

static void print_names(const step_names *names, pass_result *result)
{
    if (names->earlier)
        print_names(names->earlier, result);
    size_t used = strlen(result->steps);
    snprintf(result->steps + used, sizeof result->steps - used, "%s%s", used ? " + " : "",
             names->label);
}

static stoker_status add_results(const recorder *self, bool planar, stoker_error **error)
{
    pass_result *result = pass_results(self->list);
    lazy_picture lazy = *self->chain;
    if (lazy.coded) {
        TRY(host_decode(&lazy, error));
        result->bytes = source_bytes(&lazy);
        print_names(&(step_names){NULL, lazy.decoder}, result);
        pack_source(&lazy.source, result->values);
        result = pass_result_next(result);
    }
    for (size_t i = 0; i < self->count; i++, result = pass_result_next(result)) {
        const picture source = lazy.source;
        lazy = self->chain[i];
        lazy.source = source;
        result->bytes = result_bytes(&lazy);
        print_names(lazy.names ? lazy.names : &(step_names){NULL, "copying a picture"}, result);
        if (!host_move_pixels(&lazy, self->with, self->scratch))
            return FAIL_MEMORY(error);
        host_finish(&lazy, planar && i + 1 == self->count, result->values);
        if (i + 1 < self->count)
            memcpy(lazy.source.data, result->values, result->bytes);
    }
    return STOKER_OK;
}

/* ---- What it leaves to the device ---- */

static stoker_status stage_source(const recorder *self, const lazy_picture *lazy, device_pass *pass,
                                  stoker_error **error)
{
    pass_list *list = self->list;
    if (lazy->coded) {
        TRY(jpeg_runs_stage(&self->runs, self->pinned, &list->jpeg, &list->scratch_bytes, error));
        pass->source = list->jpeg.target;
        /* Samples are written and read, and pixels written. */
        list->moved_bytes +=
            self->runs.bytes + 2 * (list->jpeg.target - list->jpeg.samples) + source_bytes(lazy);
        return STOKER_OK;
    }
    uint8_t *target = staging_take(self->pinned, source_bytes(lazy), &pass->source);
    if (!target)
        return staging_check(self->pinned, error);
    pack_source(&lazy->source, target);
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

static stoker_status stage_fold(const recorder *self, const fold *half, device_taps *staged,
                                stoker_error **error)
{
    staged->width = half->radius + 1;
    return staging_copy(self->pinned, half->weights, staged->width * sizeof(int16_t),
                        &staged->weights, error);
}

static stoker_status stage_edit(const recorder *self, const lazy_picture *lazy, device_pass *pass,
                                stoker_error **error)
{
    pass->edit = lazy->edit;
    pass->factor = (float)lazy->change.amount;
    pass->hue = lazy->edit == EDIT_HUE ? adjustment_hue(&lazy->change) : 0;
    fold down, across;
    if (lazy->edit != EDIT_BLUR ||
        !filter_gaussian_folds(lazy->blur_size, lazy->sigma, &down, &across))
        return STOKER_OK;
    TRY(stage_fold(self, &down, &pass->down, error));
    return stage_fold(self, &across, &pass->across, error);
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

static stoker_status record_pass(const recorder *self, const lazy_picture *lazy,
                                 stoker_error **error)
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
    TRY(lazy->edit    ? stage_edit(self, lazy, pass, error)
        : lazy->warps ? stage_warp(self, &lazy->warp, pass, error)
                      : stage_resampling(self, lazy, pass, error));
    TRY(stage_table(self, lazy, pass, error));
    return stage_patches(self, lazy, pass, error);
}

/* Lists the passes from the first to the last. False without memory. */
static bool unwind(recorder *self, const lazy_picture *last)
{
    for (const lazy_picture *each = last; each; each = each->earlier)
        self->count++;
    self->chain = arena_take(self->scratch, self->count * sizeof *self->chain);
    const step_names *names = NULL;
    for (size_t i = self->count; self->chain && last; last = last->earlier) {
        self->chain[--i] = *last;
        self->chain[i].names = names = last->names ? last->names : names;
    }
    return self->chain;
}

/* False without memory. */
static bool open_list(recorder *self)
{
    const bool decodes = self->chain->coded;
    unsigned needed = decodes ? 1U << DEVICE_DECODE | 1U << DEVICE_COLOUR : 0;
    size_t results = decodes ? pass_result_size(source_bytes(self->chain)) : 0;
    for (const lazy_picture *lazy = self->chain; lazy < self->chain + self->count; lazy++) {
        needed |= 1U << (lazy->edit    ? DEVICE_KERNELS + lazy->edit
                         : lazy->warps ? DEVICE_WARP
                                       : DEVICE_RESAMPLE);
        results = size_add(results, pass_result_size(result_bytes(lazy)));
    }
    bool is_checked = false;
    for (int feature = 0; feature < DEVICE_FEATURES; feature++) {
        atomic_int *left = &self->allowance->checks[feature];
        is_checked |= (needed >> feature & 1) && *left > 0 && atomic_fetch_sub(left, 1) > 0;
    }
    size_t bytes =
        size_add(sizeof(pass_list) + self->count * sizeof(device_pass), is_checked ? results : 0);
    self->list = arena_zeroed(self->scratch, bytes);
    if (self->list)
        *self->list =
            (pass_list){bytes, .features = needed, .is_checked = is_checked, .decodes = decodes};
    return self->list;
}

stoker_status lazy_record(const lazy_picture *lazy, bool planar, staging *pinned,
                          batch_allowance *allowance, const kernels *with, arena *scratch,
                          pass_list **list, stoker_error **error)
{
    recorder self = {pinned, allowance, with, scratch,
                     .most_pixels = maximum(MOST_SHRINKING * pixels_made(lazy), SMALL_PIXELS)};
    if (!unwind(&self, lazy))
        return FAIL_MEMORY(error);
    TRY(shrink_here(&self, error));
    if (!open_list(&self))
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < self.count; i++)
        TRY(record_pass(&self, &self.chain[i], error));
    self.list->passes[self.count - 1].planar = planar;
    *list = self.list;
    return self.list->is_checked ? add_results(&self, planar, error) : STOKER_OK;
}
