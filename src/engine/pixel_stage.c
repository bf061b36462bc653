/* Runs a chain of decoder, regions, lookups and value map, moving pixels as late and as seldom as
 * it can.
 *
 * Regions are folded into a view of the source. Pixels move at the end of the chain, and earlier
 * only where folding would change the result: before a second resize, a resize after a flip, or a
 * border. So a joined chain gives the bytes of its separate steps, unless its decoder reduces. */
#include <inttypes.h>
#include <string.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/tensor.h"
#include "engine/deferred.h"
#include "engine/fed_clip.h"
#include "kernels/parts.h"

enum { TABLE_ENTRIES = 256 };

typedef struct view {
    runner *runner;
    const plan_stage *stage, *decoding; /* The second starts with the decoder, if there is one. */
    stoker_tensor source; /* Has no data while it is still encoded, nor if it is a lazy picture. */
    const lazy_picture *lazy; /* The source, if a device is to make it. */
    fed_clip fed;             /* The source, if its frames are still to come. */
    axis rows, columns;
    stoker_filter filter;
    bool deferred; /* A device is to move the pixels, so the source may be a lazy picture. */
    bool idle;     /* No step has run. */
    bool written;  /* The source is the stage's output already. */
    const uint8_t *tables; /* The lookups so far, joined; or NULL. */
} view;

static const stoker_value_map unchanged = {.size = sizeof unchanged};

static void view_start(view *self, const stoker_tensor *source)
{
    self->source = *source;
    self->fed = (fed_clip){0};
    if (tensor_is_picture(source)) {
        self->rows = axis_whole(source->shape[tensor_axis(source, 'H')]);
        self->columns = axis_whole(source->shape[tensor_axis(source, 'W')]);
    } else {
        self->rows = axis_whole(1);
        self->columns = axis_whole(stoker_tensor_count(source));
    }
}

/* What the view shows, without data. */
static stoker_tensor view_shape(const view *self)
{
    stoker_tensor shown = self->source;
    shown.data = NULL;
    if (tensor_is_picture(&shown)) {
        shown.shape[tensor_axis(&shown, 'H')] = self->rows.window.size;
        shown.shape[tensor_axis(&shown, 'W')] = self->columns.window.size;
    }
    return shown;
}

/* Lets the decoder do part of a shrinking, and moves the view to the picture that it will give. */
static stoker_status view_reduce(view *self, int64_t *factor, stoker_error **error)
{
    const plan_step *step = self->decoding->steps;
    int64_t most = minimum(self->rows.crop.size / self->rows.resized,
                           self->columns.crop.size / self->columns.resized);
    *factor = 1;
    if (!step->known->decoder.reduce || most < 2 || !filter_antialiases(self->filter))
        return STOKER_OK;
    stoker_reduction chosen = {sizeof chosen, .most = most, .factor = 1};
    TRY(step->known->decoder.reduce(step->state, self->runner, &chosen, error));
    if (chosen.factor > most || minimum(chosen.top, chosen.left) < 0 ||
        maximum(chosen.top, chosen.left) >= chosen.factor)
        return FAIL(error, STOKER_FATAL, "the decoder chose an impossible reduction");
    *factor = chosen.factor;
    axis_reduce(&self->rows, chosen.factor, chosen.top);
    axis_reduce(&self->columns, chosen.factor, chosen.left);
    return STOKER_OK;
}

static stoker_status view_defer_decoded(view *self, const coded_image *coded,
                                        const stoker_region *region, stoker_error **error)
{
    if (!coded)
        return fed_clip_defer(&self->fed, self->runner, &self->source, &self->lazy, error);
    const image_rectangle area = {region->top, region->left, region->height, region->width};
    self->lazy = lazy_of_coded(coded, area, self->decoding->steps->label, self->runner->scratch);
    return self->lazy ? STOKER_OK : FAIL_MEMORY(error);
}

/* Decodes the pixels that the view depends on, if that has not been done. */
static stoker_status view_decode(view *self, stoker_error **error)
{
    if (self->source.data || self->lazy || self->fed.feed.next)
        return STOKER_OK;
    const plan_step *step = self->decoding->steps, *present = self->runner->step;
    int64_t factor;
    TRY(runner_enter(self->runner, step, error));
    TRY(view_reduce(self, &factor, error));

    span rows = axis_source(&self->rows, self->filter);
    span columns = axis_source(&self->columns, self->filter);
    stoker_region region = {sizeof region, rows.start, columns.start, rows.size,
                            .width = columns.size};
    int64_t *shape = self->source.shape + self->source.rank - 3;
    const int64_t *strides = self->source.strides + self->source.rank - 3;
    shape[0] = rows.size;
    shape[1] = columns.size;
    self->rows.crop.start -= rows.start;
    self->columns.crop.start -= columns.start;

    const stoker_decoder *decoder = &step->known->decoder;
    stoker_tensor *pixels = &self->source;
    const coded_image *coded = NULL;
    self->runner->coded = self->deferred ? &coded : NULL;
    self->runner->feed = &self->fed.feed;
    stoker_status status =
        factor > 1
            ? decoder->decode_reduced(step->state, self->runner, factor, &region, pixels, error)
            : decoder->decode(step->state, self->runner, &region, pixels, error);
    self->runner->coded = NULL;
    self->runner->feed = NULL;
    runner_lap(self->runner, self->decoding->timer);
    TRY(status);
    const bool comes_later = coded || self->fed.feed.next;
    if (comes_later)
        tensor_set_contiguous(pixels, NULL);
    int64_t bytes = (int64_t)stoker_dtype_size(self->source.dtype);
    if (!(pixels->data || comes_later) || strides[2] != bytes || strides[1] != bytes * shape[2])
        return FAIL(error, STOKER_FATAL, "the decoder gave no packed pixels");
    self->fed.decoding = self->decoding;
    if (comes_later && self->deferred)
        TRY(view_defer_decoded(self, coded, &region, error));
    TRY(runner_check_outputs(self->runner, 1, error));
    self->runner->step = present;
    return STOKER_OK;
}

static stoker_status view_render_part(view *self, const picture *from, int64_t part,
                                      const stoker_value_map *map, const stoker_tensor *target,
                                      bool is_final, stoker_error **error)
{
    const int64_t planes = planes_of(&self->source);
    const picture to = part_of(target, part, planes);
    stoker_value_map own = *map;
    if (planes > 1 && map->count > 1)
        own = (stoker_value_map){sizeof own, 1, map->scale + part % planes,
                                 map->offset + part % planes};
    row_store store;
    arena *scratch = self->runner->scratch;
    if (!row_store_open(&store, self->runner->plan->kernels, from->dtype, &to, &own, scratch) ||
        (self->tables &&
         !row_store_look_up(&store, self->tables + part % planes * TABLE_ENTRIES, scratch)))
        return FAIL_MEMORY(error);
    if (is_final)
        row_store_stream(&store);
    bool made = resample(from, &self->rows, &self->columns, self->filter, &store, scratch);
    row_store_close(&store);
    return made ? STOKER_OK : FAIL_MEMORY(error);
}

static stoker_status view_render_fed(view *self, const stoker_value_map *map,
                                     const stoker_tensor *target, bool is_final,
                                     stoker_error **error)
{
    const int64_t frames = parts_of(&self->source);
    const size_t bytes = tensor_bytes(target) / frames;
    picture from = part_of(&self->source, 0, 1);
    fed_frame given = {0};
    for (int64_t i = 0; i < frames; i++) {
        const uint8_t *before = part_of(target, given.place, 1).data;
        TRY(fed_clip_next(&self->fed, self->runner, self->stage, &given, error));
        from.data = given.frame.pixels;
        if (given.repeats)
            memcpy(part_of(target, given.place, 1).data, before, bytes);
        else
            TRY(view_render_part(self, &from, given.place, map, target, is_final, error));
    }
    return STOKER_OK;
}

static stoker_status view_render(view *self, const stoker_value_map *map,
                                 const stoker_tensor *target, bool is_final, stoker_error **error)
{
    if (self->fed.feed.next)
        return view_render_fed(self, map, target, is_final, error);
    int64_t planes = planes_of(&self->source), parts = parts_of(&self->source);
    for (int64_t part = 0; part < parts; part++) {
        const picture from = part_of(&self->source, part, planes);
        TRY(view_render_part(self, &from, part, map, target, is_final, error));
    }
    return STOKER_OK;
}

static const lazy_picture *view_lazy(const view *self)
{
    arena *scratch = self->runner->scratch;
    return lazy_resample(self->lazy ? self->lazy : lazy_of_tensor(&self->source, scratch),
                         &self->rows, &self->columns, self->filter, scratch);
}

/* Makes a lazy picture, which is NULL without memory, the source. */
static stoker_status view_defer(view *self, stoker_tensor shown, const lazy_picture *lazy,
                                stoker_error **error)
{
    tensor_set_contiguous(&shown, NULL);
    view_start(self, &shown);
    self->lazy = lazy;
    return lazy ? STOKER_OK : FAIL_MEMORY(error);
}

static stoker_status give_scratch(view *self, stoker_tensor *tensor, stoker_error **error)
{
    tensor_set_contiguous(tensor, arena_take(self->runner->scratch, tensor_bytes(tensor)));
    return tensor->data ? STOKER_OK : FAIL_MEMORY(error);
}

static bool axis_is_whole(const axis *along, int64_t size)
{
    return !along->flip && !axis_resizes(along) && along->window.size == size;
}

/* Makes what the view shows its source. */
static stoker_status view_settle(view *self, stoker_error **error)
{
    TRY(view_decode(self, error));
    stoker_tensor shown = self->source;
    int rows = tensor_axis(&shown, 'H');
    if (self->deferred)
        return view_defer(self, view_shape(self), view_lazy(self), error);
    if (self->fed.feed.next || !axis_is_whole(&self->rows, shown.shape[rows]) ||
        !axis_is_whole(&self->columns, shown.shape[rows + 1])) {
        shown = view_shape(self);
        TRY(give_scratch(self, &shown, error));
        TRY(view_render(self, &unchanged, &shown, false, error));
    }
    view_start(self, &shown);
    return STOKER_OK;
}

static stoker_status view_cut_with_border(view *self, const stoker_region *region,
                                          stoker_error **error)
{
    TRY(view_settle(self, error));
    stoker_tensor cut = self->source;
    cut.shape[tensor_axis(&cut, 'H')] = region->height;
    cut.shape[tensor_axis(&cut, 'W')] = region->width;
    if (self->deferred)
        return view_defer(self, cut, lazy_border(view_lazy(self), region, self->runner->scratch),
                          error);
    const plan_step *step = self->runner->step;
    self->written = step == &self->stage->steps[self->stage->count - 1] &&
                    region_height(region) == region->height &&
                    region_width(region) == region->width && !region->flip_horizontal &&
                    !region->flip_vertical;
    if (self->written) {
        TRY(runner_allocate(self->runner, step->outputs.items[0], cut.shape, error));
        cut = self->runner->values[step->outputs.items[0]->number];
    } else {
        TRY(give_scratch(self, &cut, error));
    }
    int64_t planes = planes_of(&cut), parts = parts_of(&cut);
    for (int64_t part = 0; part < parts; part++) {
        picture from = part_of(&self->source, part, planes), to = part_of(&cut, part, planes);
        copy_with_border(&from, region, part % planes, &to, self->runner->plan->kernels);
    }
    view_start(self, &cut);
    return STOKER_OK;
}

static void axis_resize(axis *along, int64_t size)
{
    *along = (axis){{along->crop.start + along->window.start, along->window.size},
                    size,
                    {0, size},
                    .flip = false};
}

static stoker_status view_apply(view *self, const stoker_region *region, stoker_error **error)
{
    int64_t height = region_height(region), width = region_width(region);
    int64_t pixels = self->rows.window.size * self->columns.window.size;
    TRY(check_result_size(pixels, region->height, region->width, error));
    TRY(check_result_size(pixels, height, width, error));
    if ((unsigned)region->filter > STOKER_FILTER_BICUBIC_ALIASED ||
        (unsigned)region->border > STOKER_BORDER_SYMMETRIC)
        return FAIL(error, STOKER_FATAL, "the operator asked for an unknown filter or border");

    if (!region_is_inside(region, self->rows.window.size, self->columns.window.size)) {
        TRY(view_cut_with_border(self, region, error));
    } else {
        axis_cut(&self->rows, region->top, region->height);
        axis_cut(&self->columns, region->left, region->width);
    }
    if (height != region->height || width != region->width) {
        if (axis_resizes(&self->rows) || axis_resizes(&self->columns) || self->rows.flip ||
            self->columns.flip)
            TRY(view_settle(self, error));
        axis_resize(&self->rows, height);
        axis_resize(&self->columns, width);
        self->filter = region->filter;
    }
    self->rows.flip ^= region->flip_vertical;
    self->columns.flip ^= region->flip_horizontal;
    return STOKER_OK;
}

static stoker_status run_measure(view *self, const plan_step *step, stoker_error **error)
{
    stoker_tensor encoded = step->outputs.items[0]->declared;
    for (size_t i = 1; i < step->outputs.count; i++)
        self->runner->values[step->outputs.items[i]->number].data = NULL;
    TRY(step->known->decoder.measure(step->state, self->runner, encoded.shape, error));
    if (stoker_tensor_count(&encoded) < 1)
        return FAIL_SAMPLE(error, "the picture is empty");
    view_start(self, &encoded);
    return STOKER_OK;
}

static stoker_status run_region(view *self, const plan_step *step, stoker_error **error)
{
    stoker_region region = {sizeof region, .height = self->rows.window.size,
                            .width = self->columns.window.size};
    if (stoker_tensor_count(&self->source) < 1)
        return FAIL_SAMPLE(error, "the picture is empty");
    TRY(step->known->op.region(step->state, self->runner, &region, error));
    if (step->moves_mask)
        region.filter = STOKER_FILTER_NEAREST;
    if (self->runner->notes)
        replay_note_region(self->runner, &region);
    TRY(view_apply(self, &region, error));
    return runner_move_companions(self->runner, &region, NULL, error);
}

static stoker_status run_lookup(view *self, const plan_step *step, stoker_error **error)
{
    int64_t channels = channels_of(&self->source);
    uint8_t *tables =
        arena_take(self->runner->scratch, size_of_array(channels, 2 * (size_t)TABLE_ENTRIES));
    if (!tables)
        return FAIL_MEMORY(error);
    stoker_lookup own = {sizeof own, channels, tables + channels * TABLE_ENTRIES};
    TRY(step->known->op.lookup(step->state, self->runner, &own, error));
    for (int64_t i = 0; self->tables && i < channels * TABLE_ENTRIES; i++)
        tables[i] = own.tables[i - i % TABLE_ENTRIES + self->tables[i]];
    self->tables = self->tables ? tables : own.tables;
    return STOKER_OK;
}

static stoker_status run_value_map(view *self, const plan_step *step, stoker_value_map *map,
                                   stoker_error **error)
{
    TRY(step->known->op.value_map(step->state, self->runner, map, error));
    int64_t channels = channels_of(&self->source);
    if (map->count > 1 && (int64_t)map->count != channels) {
        return FAIL_SAMPLE(error, "the step is for %zu channels, but the picture has %" PRId64,
                           map->count, channels);
    }
    return STOKER_OK;
}

static stoker_status view_finish(view *self, const stoker_value_map *map, const plan_value *output,
                                 stoker_error **error)
{
    const stoker_tensor shown = view_shape(self);
    bool reordered = strcmp(shown.layout, output->declared.layout) != 0;
    int64_t shape[STOKER_MAX_RANK];
    for (int axis = 0; axis < shown.rank; axis++)
        shape[axis] =
            shown.shape[reordered ? tensor_axis(&shown, output->declared.layout[axis]) : axis];
    const plan_value *input = self->stage->steps->inputs.items[0];
    if (self->idle)
        return runner_hand_on(self->runner, output, input, error);
    TRY(view_decode(self, error));
    if (self->deferred) {
        const lazy_picture *mapped =
            lazy_map(view_lazy(self), self->tables, map, output->declared.dtype,
                     self->runner->plan->kernels, self->runner->scratch);
        for (size_t i = 0; i < self->stage->count; i++) {
            const plan_step *step = &self->stage->steps[i];
            if (step_does_work(step) && !step->known->op.decoder)
                mapped = lazy_name(mapped, step->label, self->runner->scratch);
        }
        return deferred_keep(self->runner, output, shape, mapped, error);
    }
    TRY(runner_allocate(self->runner, output, shape, error));
    bool is_final =
        self->runner->sink && !self->runner->outer && output->field >= 0 && !output->readers;
    return view_render(self, map, &self->runner->values[output->number], is_final, error);
}

stoker_status view_take_part(const view *waiting, const stoker_patch *part, stoker_tensor *pixels,
                             stoker_error **error)
{
    /* One pixel stands for an empty part, so that a damaged file is still refused. */
    const bool empty = !part->height || !part->width;
    view self = *waiting;
    axis_cut(&self.rows, empty ? 0 : part->top, empty ? 1 : part->height);
    axis_cut(&self.columns, empty ? 0 : part->left, empty ? 1 : part->width);
    TRY(view_settle(&self, error));
    *pixels = self.source;
    pixels->shape[tensor_axis(pixels, 'H')] = part->height;
    pixels->shape[tensor_axis(pixels, 'W')] = part->width;
    return STOKER_OK;
}

/* Leaves the view to a step that takes parts, or to the chosen pipeline of a one_of, if that goes
 * on with it. */
static stoker_status view_hand_on(const view *self, const plan_value *output, bool *handed,
                                  stoker_error **error)
{
    runner *sample = self->runner;
    const plan_stage *end = sample->plan->stages + sample->plan->stage_count;
    const plan_step *present = sample->step;
    for (const plan_stage *next = self->stage + 1; !*handed && next < end; next++) {
        if (next->continues == self->stage && (!sample->goal || next->steps < sample->goal))
            TRY(runner_reaches(sample, next->steps, handed, error));
    }
    sample->step = present;
    if (!*handed)
        return STOKER_OK;
    view *kept = arena_take(sample->scratch, sizeof *kept);
    if (!kept)
        return FAIL_MEMORY(error);
    *kept = *self;
    sample->stand_ins[output->number].view = kept;
    return STOKER_OK;
}

stoker_status pixel_stage_run(runner *self, const plan_stage *stage, stoker_error **error)
{
    const plan_step *last = &stage->steps[stage->count - 1];
    view chain = {.runner = self, .decoding = stage, .idle = true};
    stoker_value_map map = unchanged;
    size_t input = stage->steps->inputs.items[0]->number;
    view_start(&chain, &self->values[input]);
    chain.lazy = self->stand_ins[input].picture;
    if (self->stand_ins[input].view)
        chain = *self->stand_ins[input].view;
    chain.stage = stage;
    chain.deferred = runner_defers(self, last->outputs.items[0]);
    for (const plan_step *step = stage->steps; step <= last; step++) {
        const stoker_operator *op = &step->known->op;
        if (!step_does_work(step))
            continue;
        TRY(runner_enter(self, step, error));
        chain.idle &= !self->step_runs;
        if (op->decoder)
            TRY(run_measure(&chain, step, error));
        else if (!self->step_runs)
            TRY(runner_move_companions(self, NULL, NULL, error));
        else if (op->region)
            TRY(run_region(&chain, step, error));
        else if (step->looks_up)
            TRY(run_lookup(&chain, step, error));
        else
            TRY(run_value_map(&chain, step, &map, error));
        if (chain.written)
            return STOKER_OK;
        self->values[step->outputs.items[0]->number] = view_shape(&chain);
    }
    if (last->outputs.items[0] == self->measured && !last->known->op.value_map)
        return STOKER_OK;
    bool handed = stage->is_taken_in_parts;
    if (handed || (stage->is_continued && !chain.idle))
        TRY(view_hand_on(&chain, last->outputs.items[0], &handed, error));
    return handed ? STOKER_OK : view_finish(&chain, &map, last->outputs.items[0], error);
}
