/* Folds steps into as few passes for the device as keep the result the same. */
#include "device/lazy_picture.h"

#include <string.h>

#include "base/checked.h"
#include "kernels/element.h"
#include "kernels/parts.h"

static lazy_picture *copy_of(const lazy_picture *self, arena *scratch)
{
    lazy_picture *copy = self ? arena_take(scratch, sizeof *copy) : NULL;
    if (copy)
        *copy = *self;
    return copy;
}

static lazy_picture *start_pass(const lazy_picture *earlier, const picture *source, arena *scratch)
{
    const lazy_picture whole = {.earlier = earlier,
                                .source = *source,
                                .rows = axis_whole(source->height),
                                .columns = axis_whole(source->width),
                                .dtype = STOKER_UINT8};
    return copy_of(&whole, scratch);
}

const lazy_picture *lazy_of_frames(const clip_frame *frames, int64_t count, const picture *each,
                                   const char *decoder, arena *scratch)
{
    lazy_picture *self = start_pass(NULL, each, scratch);
    if (self) {
        self->frames = frames;
        self->frame_count = count;
        self->decoder = decoder;
    }
    return self;
}

const lazy_picture *lazy_of_tensor(const stoker_tensor *pixels, arena *scratch)
{
    picture each = part_of(pixels, 0, 1);
    const int64_t count = parts_of(pixels);
    if (count <= 1)
        return start_pass(NULL, &each, scratch);
    clip_frame *frames = arena_take(scratch, size_of_array(count, sizeof *frames));
    if (!frames)
        return NULL;
    for (int64_t i = 0; i < count; i++)
        frames[i] = (clip_frame){.pixels = part_of(pixels, i, 1).data};
    each.data = NULL;
    return lazy_of_frames(frames, count, &each, NULL, scratch);
}

const lazy_picture *lazy_of_coded(const coded_image *coded, image_rectangle area,
                                  const char *decoder, arena *scratch)
{
    const int64_t channels = coded->channels;
    const picture source = {NULL,     STOKER_UINT8,          area.height, area.width,
                            channels, area.width * channels, channels,    1};
    lazy_picture *self = start_pass(NULL, &source, scratch);
    if (self) {
        self->coded = coded;
        self->top = area.top;
        self->left = area.left;
        self->decoder = decoder;
    }
    return self;
}

const lazy_picture *lazy_name(const lazy_picture *self, const char *label, arena *scratch)
{
    lazy_picture *next = copy_of(self, scratch);
    step_names *names = arena_take(scratch, sizeof *names);
    if (!next || !names)
        return NULL;
    *names = (step_names){self->names, label};
    next->names = names;
    return next;
}

void lazy_cut_source(lazy_picture *self, span rows, span columns)
{
    picture *source = &self->source;
    if (source->data)
        source->data += rows.start * source->row_stride + columns.start * source->channels;
    self->top += rows.start;
    self->left += columns.start;
    source->height = rows.size;
    source->width = columns.size;
    self->rows.crop.start -= rows.start;
    self->columns.crop.start -= columns.start;
}

void lazy_take_frame(lazy_picture *self, int64_t number)
{
    const clip_frame *frame = &self->frames[number];
    picture *source = &self->source;
    self->frames = NULL;
    self->yuv = frame->yuv;
    if (frame->pixels)
        source->data =
            frame->pixels + self->top * source->row_stride + self->left * source->channels;
}

static lazy_picture *pass_after(const lazy_picture *self, arena *scratch)
{
    int64_t width = lazy_width(self), channels = lazy_channels(self);
    const picture made = {NULL,     STOKER_UINT8,     lazy_height(self), width,
                          channels, width * channels, channels,          1};
    return start_pass(self, &made, scratch);
}

/* Whether it is a rectangle of its source, and nothing more. */
static bool only_cuts(const lazy_picture *self)
{
    return !self->warps && !self->edit && !self->table && !self->patch_count &&
           !axis_resizes(&self->rows) && !axis_resizes(&self->columns) && !self->rows.flip &&
           !self->columns.flip;
}

/* `next` does not resize. */
static void narrow_axis(axis *along, const axis *next)
{
    axis_cut(along, next->crop.start + next->window.start, next->window.size);
    along->flip ^= next->flip;
}

/* `along` neither resizes nor flips. */
static void replace_axis(axis *along, const axis *next)
{
    int64_t start = along->crop.start + along->window.start;
    *along = *next;
    along->crop.start += start;
}

const lazy_picture *lazy_resample(const lazy_picture *self, const axis *rows, const axis *columns,
                                  stoker_filter filter, arena *scratch)
{
    if (!self)
        return NULL;
    bool resizes = axis_resizes(rows) || axis_resizes(columns);
    if (!resizes && !rows->flip && !columns->flip && rows->window.size == lazy_height(self) &&
        columns->window.size == lazy_width(self))
        return self;
    bool folds = resizes ? only_cuts(self) : !self->warps && !self->edit && !self->patch_count;
    lazy_picture *next = folds ? copy_of(self, scratch) : pass_after(self, scratch);
    if (next && resizes) {
        replace_axis(&next->rows, rows);
        replace_axis(&next->columns, columns);
        next->filter = filter;
    } else if (next) {
        narrow_axis(&next->rows, rows);
        narrow_axis(&next->columns, columns);
    }
    return next;
}

/* A pass that does nothing yet, and whose source is all that `self` shows. */
static lazy_picture *pass_over_all(const lazy_picture *self, arena *scratch)
{
    if (!self)
        return NULL;
    if (!only_cuts(self) || self->earlier)
        return pass_after(self, scratch);
    lazy_picture *next = copy_of(self, scratch);
    if (next) {
        lazy_cut_source(next, axis_source(&self->rows, self->filter),
                        axis_source(&self->columns, self->filter));
        next->rows = axis_whole(next->source.height);
        next->columns = axis_whole(next->source.width);
    }
    return next;
}

const lazy_picture *lazy_warp(const lazy_picture *self, const stoker_warp *warp, arena *scratch)
{
    lazy_picture *next = pass_over_all(self, scratch);
    if (next) {
        next->warps = true;
        next->warp = *warp;
    }
    return next;
}

static const lazy_picture *adjust_by_table(const lazy_picture *self, const adjustment *change,
                                           const kernels *with, arena *scratch)
{
    const int64_t channels = lazy_channels(self), colours = colour_channels(channels);
    uint8_t tables[DEVICE_CHANNELS * LEVELS];
    adjustment_table(change, tables);
    for (int64_t i = LEVELS; i < channels * LEVELS; i++)
        tables[i] = i < colours * LEVELS ? tables[i % LEVELS] : (uint8_t)i;
    return lazy_map(self, tables, &(stoker_value_map){.size = sizeof(stoker_value_map)},
                    STOKER_UINT8, with, scratch);
}

const lazy_picture *lazy_adjust(const lazy_picture *self, const adjustment *change,
                                const kernels *with, arena *scratch)
{
    static const device_edit edits[] = {
        [ADJUST_AUTOCONTRAST] = EDIT_AUTOCONTRAST, [ADJUST_EQUALIZE] = EDIT_EQUALIZE,
        [ADJUST_SHARPNESS] = EDIT_SHARPNESS,       [ADJUST_CONTRAST] = EDIT_CONTRAST,
        [ADJUST_SATURATION] = EDIT_SATURATION,     [ADJUST_HUE] = EDIT_HUE};
    const device_edit edit = edits[change->kind];
    if (!self || ((edit == EDIT_SATURATION || edit == EDIT_HUE) && lazy_channels(self) < 3))
        return self;
    if (edit == EDIT_NONE)
        return adjust_by_table(self, change, with, scratch);
    lazy_picture *next = pass_over_all(self, scratch);
    if (next) {
        next->edit = edit;
        next->change = *change;
    }
    return next;
}

const lazy_picture *lazy_blur(const lazy_picture *self, const int64_t size[2], double sigma,
                              arena *scratch)
{
    lazy_picture *next = pass_over_all(self, scratch);
    if (next) {
        next->edit = EDIT_BLUR;
        memcpy(next->blur_size, size, sizeof next->blur_size);
        next->sigma = sigma;
    }
    return next;
}

const lazy_picture *lazy_grey(const lazy_picture *self, arena *scratch)
{
    lazy_picture *next = pass_over_all(self, scratch);
    if (next)
        next->edit = EDIT_GREY;
    return next;
}

const lazy_picture *lazy_border(const lazy_picture *self, const stoker_region *region,
                                arena *scratch)
{
    stoker_warp shift = {sizeof shift,
                         region->height,
                         region->width,
                         {1, 0, (double)region->left, 0, 1, (double)region->top, 0, 0, 1},
                         .filter = STOKER_FILTER_NEAREST,
                         .border = region->border};
    memcpy(shift.fill, region->fill, sizeof shift.fill);
    return lazy_warp(self, &shift, scratch);
}

typedef struct mapping {
    const uint8_t *tables;
    const stoker_value_map *map;
    stoker_dtype from, to;
    int64_t channels;
    const kernels *with;
} mapping;

static const uint8_t *map_pixels(const mapping *how, const uint8_t *pixels, int64_t count,
                                 arena *scratch)
{
    int64_t bytes = (int64_t)stoker_dtype_size(how->to), stride = how->channels * bytes;
    const picture target = {arena_take(scratch, size_of_array(count, stride)),
                            how->to,
                            1,
                            count,
                            how->channels,
                            0,
                            stride,
                            bytes};
    row_store store;
    if (!pixels || !target.data ||
        !row_store_open(&store, how->with, how->from, &target, how->map, scratch) ||
        (how->tables && !row_store_look_up(&store, how->tables, scratch)))
        return NULL;
    row_store_put(&store, 0, pixels);
    return target.data;
}

static const uint8_t *every_value(int64_t channels, arena *scratch)
{
    uint8_t *ramp = arena_take(scratch, TABLE_VALUES * channels);
    for (int64_t channel = 0; ramp && channel < channels; channel++) {
        for (int value = 0; value < TABLE_VALUES; value++)
            ramp[value * channels + channel] = (uint8_t)value;
    }
    return ramp;
}

const lazy_picture *lazy_map(const lazy_picture *self, const uint8_t *tables,
                             const stoker_value_map *map, stoker_dtype dtype, const kernels *with,
                             arena *scratch)
{
    if (!self || (!tables && !map->count && dtype == self->dtype))
        return self;
    const mapping how = {tables, map, self->dtype, dtype, lazy_channels(self), with};
    lazy_picture *next = copy_of(self, scratch);
    lazy_patch *patches = arena_take(scratch, self->patch_count * sizeof *patches);
    if (!next || !patches)
        return NULL;
    for (size_t i = 0; i < self->patch_count; i++) {
        lazy_patch patch = self->patches[i];
        int64_t count = patch.flat ? 1 : patch.place.height * patch.place.width;
        patch.pixels = map_pixels(&how, patch.pixels, count, scratch);
        if (!patch.pixels)
            return NULL;
        patches[i] = patch;
    }
    next->patches = patches;
    next->dtype = dtype;
    next->table = map_pixels(&how, self->table ? self->table : every_value(how.channels, scratch),
                             TABLE_VALUES, scratch);
    return next->table ? next : NULL;
}

const lazy_picture *lazy_erase(const lazy_picture *self, const stoker_erasure *erasure,
                               arena *scratch)
{
    lazy_picture *next = copy_of(self, scratch);
    if (!next)
        return NULL;
    size_t bytes = stoker_dtype_size(self->dtype), pixel_bytes = lazy_channels(self) * bytes;
    uint8_t *fill = arena_take(scratch, pixel_bytes);
    lazy_patch *patches = arena_take(
        scratch, size_multiply(size_add(self->patch_count, erasure->patch_count), sizeof *patches));
    if (!fill || !patches)
        return NULL;
    for (int64_t channel = 0; channel < lazy_channels(self); channel++)
        element_store(fill + channel * bytes, self->dtype, erasure->fill[channel]);
    for (size_t i = 0; i < self->patch_count; i++)
        patches[i] = self->patches[i];
    const uint8_t *given = erasure->pixels;
    for (size_t i = 0; i < erasure->patch_count; i++) {
        const stoker_patch *place = &erasure->patches[i];
        size_t patch_bytes = size_of_array(place->height * place->width, pixel_bytes);
        if (!patch_bytes)
            continue;
        /* Kernels may read past pixels, which only scratch memory allows. */
        uint8_t *pixels = given ? arena_take(scratch, patch_bytes) : fill;
        if (!pixels)
            return NULL;
        if (given) {
            memcpy(pixels, given, patch_bytes);
            given += patch_bytes;
        }
        patches[next->patch_count++] = (lazy_patch){*place, pixels, .flat = !given};
    }
    next->patches = patches;
    return next;
}
