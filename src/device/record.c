/* Turns a lazy picture into passes, and puts what they read into pinned memory. */
#include "device/record.h"

#include <stdio.h>
#include <string.h>

#include "base/checked.h"
#include "base/error.h"
#include "device/jpeg_runs.h"
#include "device/on_host.h"
#include "device/pass_tables.h"
#include "kernels/colour/filter.h"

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
    host_room *room;
    size_t host_passes; /* How many the worker has done itself. */
    pass_list *list;
    const pass_list *like; /* Of an earlier frame that has the same passes, or NULL. */
} recorder;

static pass_source source_of(const lazy_picture *first)
{
    return first->coded ? SOURCE_JPEG : first->yuv ? SOURCE_YUV : SOURCE_HOST;
}

static stoker_status decode_here(const recorder *self, lazy_picture *first, stoker_error **error)
{
    return host_decode(first, self->room, self->with, self->scratch, error);
}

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
        return decode_here(self, first, error);
    if (first->yuv)
        return STOKER_OK;
    if (!jpeg_runs_plan(&self->runs, first->coded, lazy_source_area(first), self->scratch))
        return FAIL_MEMORY(error);
    return self->runs.longest > LONGEST_RUN_BLOCKS ? decode_here(self, first, error) : STOKER_OK;
}

/* Does the heavy passes, but for the table and the patches of the last. */
static stoker_status shrink_here(recorder *self, stoker_error **error)
{
    span rows, columns;
    find_needed(self->chain, &rows, &columns);
    lazy_cut_source(self->chain, rows, columns);
    size_t heavy = count_heavy(self);
    if (source_of(self->chain) != SOURCE_HOST)
        TRY(choose_decoder(self, heavy, error));
    self->host_passes = source_of(self->chain) == SOURCE_HOST ? heavy : 0;
    for (size_t i = 0; i < self->host_passes; i++) {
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
    return pixels_made(lazy) * lazy_channels(lazy) * stoker_dtype_size(lazy->dtype);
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
    if (source_of(&lazy) != SOURCE_HOST) {
        TRY(decode_here(self, &lazy, error));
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

static stoker_status stage_frame(const recorder *self, const lazy_picture *lazy,
                                 stoker_error **error)
{
    pass_list *list = self->list;
    const frame_part part = frame_part_cut(lazy->yuv, lazy_source_area(lazy));
    const size_t bytes = frame_part_packed_bytes(&part);
    device_offset offset;
    uint8_t *samples = staging_take(self->pinned, bytes, &offset);
    if (!samples)
        return staging_check(self->pinned, error);
    const frame_part packed = frame_part_pack(&part, samples);
    const video_frame *frame = &packed.frame;
    const image_rectangle *area = &packed.stored;
    const int32_t unit = frame->format.depth > 8 ? 2 : 1;
    list->frame = (device_frame){.samples = offset,
                                 .target = IN_SCRATCH,
                                 .matrix = yuv_matrix_for(&frame->format),
                                 .area = {(int32_t)area->top, (int32_t)area->left,
                                          (int32_t)area->height, (int32_t)area->width},
                                 .luma_width = (int32_t)frame->strides[0] / unit,
                                 .chroma_width = (int32_t)frame->strides[1] / unit,
                                 .cb_start = (int32_t)(frame->planes[1] - samples) / unit,
                                 .cr_start = (int32_t)(frame->planes[2] - samples) / unit,
                                 .row_shift = frame->format.row_shift,
                                 .reverses_rows = frame->turn.reverse_rows,
                                 .reverses_columns = frame->turn.reverse_columns,
                                 .transposes = frame->turn.transpose};
    const size_t pixels = size_round_up(area->height * area->width, GROUP_PIXELS);
    list->scratch_bytes = size_round_up(pixels * lazy->source.channels, DEVICE_ALIGNMENT);
    list->moved_bytes += bytes + source_bytes(lazy);
    return STOKER_OK;
}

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
    if (lazy->yuv) {
        TRY(stage_frame(self, lazy, error));
        pass->source = list->frame.target;
        return STOKER_OK;
    }
    uint8_t *target = staging_take(self->pinned, source_bytes(lazy), &pass->source);
    if (!target)
        return staging_check(self->pinned, error);
    pack_source(&lazy->source, target);
    return STOKER_OK;
}

static stoker_status record_pass(const recorder *self, const lazy_picture *lazy,
                                 stoker_error **error)
{
    pass_list *list = self->list;
    device_pass *pass = &list->passes[list->count];
    if (self->like)
        *pass = self->like->passes[list->count];
    else
        TRY(pass_describe(lazy, self->pinned, self->scratch, pass, error));
    list->moved_bytes += pixels_read(lazy) * lazy->source.channels + result_bytes(lazy);
    if (list->count++ == 0)
        return stage_source(self, lazy, pass, error);
    pass->source = pass[-1].target = IN_SCRATCH | list->scratch_bytes;
    list->scratch_bytes +=
        size_round_up(lazy->source.height * lazy->source.row_stride, DEVICE_ALIGNMENT);
    return STOKER_OK;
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
    static const unsigned makers[] = {[SOURCE_JPEG] = 1U << DEVICE_DECODE | 1U << DEVICE_COLOUR,
                                      [SOURCE_YUV] = 1U << DEVICE_FRAME};
    const pass_source source = source_of(self->chain);
    unsigned needed = makers[source];
    size_t results = source == SOURCE_HOST ? 0 : pass_result_size(source_bytes(self->chain));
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
            (pass_list){bytes, .features = needed, .is_checked = is_checked, .source = source};
    return self->list;
}

/* `before` has recorded the clip's previous frame, or is NULL. */
static stoker_status record_picture(recorder *self, const recorder *before, bool planar,
                                    stoker_error **error)
{
    TRY(shrink_here(self, error));
    if (!open_list(self))
        return FAIL_MEMORY(error);
    self->like = before && before->host_passes == self->host_passes ? before->list : NULL;
    for (size_t i = 0; i < self->count; i++)
        TRY(record_pass(self, &self->chain[i], error));
    self->list->passes[self->count - 1].planar = planar;
    return self->list->is_checked ? add_results(self, planar, error) : STOKER_OK;
}

static stoker_status record_clip(recorder *clip, bool planar, stoker_error **error)
{
    const int64_t count = clip->chain->frame_count;
    const size_t chain_bytes = clip->count * sizeof *clip->chain;
    lazy_picture *chain = arena_take(clip->scratch, chain_bytes);
    recorder *frames = arena_take(clip->scratch, size_of_array(count, sizeof *frames));
    if (!chain || !frames)
        return FAIL_MEMORY(error);
    size_t bytes = 0;
    for (int64_t i = 0; i < count; i++) {
        frames[i] = *clip;
        frames[i].chain = memcpy(chain, clip->chain, chain_bytes);
        lazy_take_frame(chain, i);
        TRY(record_picture(&frames[i], i ? &frames[i - 1] : NULL, planar, error));
        frames[i].list->is_followed = i + 1 < count;
        bytes += frames[i].list->bytes;
    }
    void *end = clip->list = arena_take(clip->scratch, bytes);
    for (int64_t i = 0; end && i < count; i++)
        end = mempcpy(end, frames[i].list, frames[i].list->bytes);
    return end ? STOKER_OK : FAIL_MEMORY(error);
}

stoker_status lazy_record(const lazy_picture *lazy, bool planar, staging *pinned,
                          batch_allowance *allowance, const kernels *with, arena *scratch,
                          pass_list **list, stoker_error **error)
{
    host_room room = {0};
    recorder self = {
        pinned,        allowance,
        with,          scratch,
        .room = &room, .most_pixels = maximum(MOST_SHRINKING * pixels_made(lazy), SMALL_PIXELS)};
    if (!unwind(&self, lazy))
        return FAIL_MEMORY(error);
    TRY(self.chain->frames ? record_clip(&self, planar, error)
                           : record_picture(&self, NULL, planar, error));
    *list = self.list;
    return STOKER_OK;
}
