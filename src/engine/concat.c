/* concat: a reader over several pipelines, one after the other. */
#include "engine/concat.h"

#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/tensor.h"
#include "engine/columns.h"
#include "engine/runner.h"

static stoker_status build_parts(concat *self, stoker_setup *setup, stoker_error **error)
{
    const step_extras *extras = setup->step->extras;
    self->parts = arena_zeroed(&self->memory,
                               size_of_array((int64_t)extras->part_count, sizeof(concat_part)));
    if (!self->parts)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < extras->part_count; i++) {
        plan *inner = &self->parts[self->count++].plan;
        plan_request request = *setup->request;
        request.name_salt = hash_number(setup->step->name_hash, i);
        request.is_part = true;
        request.outer = setup;
        request.extensions = stoker_setup_extensions(setup);
        stoker_status status = plan_build(inner, extras->parts[i], &request, error);
        if (status == STOKER_OK && (!inner->reader || inner->stream))
            status = FAIL_INVALID(error, "it must start with a reader that is not a stream");
        if (status == STOKER_OK &&
            (inner->by_epoch || inner->fixes_order || inner->sample_stages < inner->stage_count))
            status = FAIL_INVALID(error,
                                  "per-batch steps, mix, and sampling other than filter, subset "
                                  "and split cannot stand inside %s",
                                  setup->step->known->op.name);
        if (status != STOKER_OK && status != STOKER_INTERRUPTED)
            error_prefix(error, "pipeline %zu", i + 1);
        TRY(status);
        setup->built->stateful |= inner->stateful;
        if (inner->first_random)
            setup->built->first_random = inner->first_random;
        setup->built->deferred |= inner->deferred;
    }
    return STOKER_OK;
}

static const plan_value *field_of(const concat_part *each, const char *name)
{
    return value_named(&each->plan.fields, name);
}

/* Declares a field if every part has it. */
static stoker_status declare_field(const concat *self, stoker_setup *setup, const plan_value *first,
                                   const binding_link *const *bindings, stoker_error **error)
{
    stoker_tensor merged = first->declared;
    value_scale scale = first->scale;
    for (size_t i = 1; i < self->count; i++) {
        const plan_value *other = field_of(&self->parts[i], first->name);
        if (!other)
            return STOKER_OK;
        if (!tensor_merge(&merged, &other->declared)) {
            return FAIL_INVALID(error,
                                "the field \"%s\" has another dtype, rank or layout in pipeline "
                                "%zu than in pipeline 1",
                                first->name, i + 1);
        }
        scale = scale_of_either(scale, other->scale);
    }
    TRY(stoker_setup_output(setup, first->name, &merged, error));
    setup->step->outputs.items[setup->step->outputs.count - 1]->scale = scale;
    return plan_join_bindings(setup, bindings, self->count, first->name, error);
}

static stoker_status declare_fields(const concat *self, stoker_setup *setup, stoker_error **error)
{
    const value_list *fields = &self->parts[0].plan.fields;
    const binding_link **bindings =
        arena_take(&setup->built->memory, self->count * sizeof(binding_link *));
    if (!bindings)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < self->count; i++)
        bindings[i] = self->parts[i].plan.bindings;
    setup->built->bindings = bindings[0];
    for (size_t i = 0; !setup->built->deferred && i < fields->count; i++)
        TRY(declare_field(self, setup, fields->items[i], bindings, error));
    if (!self->part_field || setup->built->deferred)
        return STOKER_OK;
    for (size_t i = 0; i < self->count; i++) {
        if (field_of(&self->parts[i], self->part_field))
            return FAIL_INVALID(
                error, "pipeline %zu has a field \"%s\" of its own; set part_field to another name",
                i + 1, self->part_field);
    }
    return stoker_setup_output(setup, self->part_field,
                               &(stoker_tensor){sizeof(stoker_tensor), .dtype = STOKER_INT64},
                               error);
}

stoker_status concat_setup(void *state, stoker_setup *setup, stoker_error **error)
{
    if (!setup->request->dry)
        return STOKER_OK;
    TRY(build_parts(state, setup, error));
    return declare_fields(state, setup, error);
}

/* Whether the decoder that follows would give another part of the file without this field. A
 * duration alone is most often that of the whole. */
static bool names_segment(stoker_setup *setup, const concat_part *each, const char *name)
{
    static const char *const names[] = {"offset",      "audio_channel", "clip_start",
                                        "clip_length", "clip_stream",   NULL};
    const char *const *decoded = stoker_setup_extensions(setup);
    return decoded && text_find(decoded, "mp4") >= 0 && field_of(each, "data") &&
           (text_find(names, name) >= 0 || (!strcmp(name, "duration") && field_of(each, "offset")));
}

static stoker_status match_outputs(concat *self, concat_part *each, stoker_setup *setup,
                                   stoker_error **error)
{
    const value_list *fields = &each->plan.fields, *outputs = &setup->step->outputs;
    each->outputs = arena_take(&self->memory, fields->count * sizeof(int));
    if (!each->outputs)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < fields->count; i++) {
        size_t place = value_list_find(outputs, fields->items[i]->name);
        each->outputs[i] = place < outputs->count ? (int)place : -1;
        if (place == outputs->count && names_segment(setup, each, fields->items[i]->name))
            return FAIL_INVALID(error,
                                "the field \"%s\" of pipeline %td says which part of a file to "
                                "decode, but not every pipeline has it; decode in each pipeline",
                                fields->items[i]->name, each - self->parts + 1);
        if (place == outputs->count)
            stoker_log(STOKER_LOG_WARNING,
                       "%s: the field \"%s\" is left out, as not every pipeline has it",
                       self->mixed.count ? "mix" : "concat", fields->items[i]->name);
    }
    return STOKER_OK;
}

static uint64_t hash_parts(const concat *self)
{
    uint64_t hash = HASH_START;
    for (size_t i = 0; i < self->count; i++)
        hash = hash_number(hash, plan_fingerprint(&self->parts[i].plan));
    return hash;
}

static void open_mixture(concat *self, plan *built)
{
    mixture *mixed = &self->mixed;
    mixed->fingerprint = hash_parts(self);
    for (size_t i = 0; i < self->count; i++) {
        mixed->starts[i + 1] = mixed->starts[i] + self->parts[i].plan.samples;
        mixed->fingerprint = hash_number(mixed->fingerprint, mixed->starts[i + 1]);
    }
    built->samples = mixed->samples = mixed->samples ? mixed->samples : mixed->starts[self->count];
    built->mixture = mixed;
    built->sampled = built->by_epoch = built->fixes_order = true;
}

static column_getter get_column;

static stoker_status open_parts(void *state, stoker_setup *setup, stoker_data_set *whole,
                                stoker_error **error)
{
    concat *self = state;
    TRY(build_parts(self, setup, error));
    TRY(declare_fields(self, setup, error));
    setup->built->first_part = &self->parts[0].plan;
    for (concat_part *each = self->parts; each < self->parts + self->count; each++) {
        TRY(match_outputs(self, each, setup, error));
        each->first = whole->sample_count;
        whole->sample_count += each->plan.samples;
    }
    if (self->mixed.count)
        open_mixture(self, setup->built);
    setup_offer_columns(setup, get_column, self);
    return concat_join_classes(self->parts, self->count, &self->memory, whole, error);
}

/* Turns an index of the whole into one of the part's reader. */
static const concat_part *locate(const concat *self, int64_t *index)
{
    size_t low = 0, high = self->count;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        *(self->parts[middle].first <= *index ? &low : &high) = middle;
    }
    const concat_part *found = &self->parts[low];
    *index = plan_pick(&found->plan, 0, 0, *index - found->first);
    return found;
}

/* Asks each part for its run of the samples. */
static stoker_status get_column(const void *state, column_query *query, stoker_error **error)
{
    int64_t *indices = arena_take(query->scratch, query->count * sizeof *indices);
    if (!indices)
        return FAIL_MEMORY(error);
    column_query run = *query;
    stoker_status status = STOKER_OK;
    for (int64_t start = 0, end = 0; status == STOKER_OK && start < query->count; start = end) {
        const concat_part *from = locate(state, &(int64_t){query->indices[start]});
        for (; end < query->count; end++) {
            indices[end] = query->indices[end];
            if (locate(state, &indices[end]) != from)
                break;
        }
        run.indices = indices + start;
        run.values = query->values + start;
        run.count = end - start;
        status = plan_get_column(&from->plan, &run, error);
        if (status == STOKER_INVALID)
            error_prefix(error, "pipeline %td", from - ((const concat *)state)->parts + 1);
        for (int64_t row = 0; status == STOKER_OK && row < run.count; row++) {
            if (strcmp(run.name, "label") == 0 && run.values[row].kind == TABLE_INTEGER)
                concat_relabel(from, &run.values[row].integer, 1);
        }
    }
    query->failure = run.failure;
    return status;
}

typedef struct handover {
    runner *outer;
    const concat_part *from;
} handover;

/* The part's last steps write straight into the outputs. */
static void *place_field(const sample_sink *sink, int field, const stoker_tensor *tensor)
{
    const handover *to = sink->target;
    int output = to->from->outputs[field];
    const stoker_tensor *placed;
    if (output < 0)
        return stoker_sample_scratch(to->outer, tensor_bytes(tensor));
    return stoker_sample_output(to->outer, output, tensor->shape, &placed, NULL) == STOKER_OK
               ? placed->data
               : NULL;
}

static stoker_status read_sample(const void *state, stoker_sample *sample, int64_t index,
                                 stoker_error **error)
{
    const concat *self = state;
    handover to = {sample, locate(self, &index)};
    TRY(runner_run_inside(sample, &to.from->plan, index, &(sample_sink){place_field, .target = &to},
                          to.from->outputs, error));
    for (size_t i = 0; to.from->relabels && i < to.from->plan.fields.count; i++) {
        if (!to.from->relabelled[i])
            continue;
        const plan_value *output = sample->step->outputs.items[to.from->outputs[i]];
        const stoker_tensor *labels = &sample->values[output->number];
        concat_relabel(to.from, labels->data, stoker_tensor_count(labels));
    }
    if (!self->part_field)
        return STOKER_OK;
    const stoker_tensor *part;
    TRY(stoker_sample_output(sample, sample->step->outputs.count - 1, NULL, &part, error));
    *(int64_t *)part->data = to.from - self->parts;
    return STOKER_OK;
}

static size_t key(const void *state, int64_t index, char *text, size_t capacity)
{
    const plan *inner = &locate(state, &index)->plan;
    return inner->reader->key(inner->steps[0].state, index, text, capacity);
}

static uint64_t fingerprint(const void *state)
{
    const concat *self = state;
    uint64_t hash = self->mixed.count ? self->mixed.fingerprint : hash_parts(self);
    for (size_t i = 0; i < self->mixed.count; i++) {
        uint64_t bits;
        memcpy(&bits, &self->mixed.weights[i], sizeof bits);
        hash = hash_number(hash, bits);
    }
    return hash;
}

static uint64_t probe(const void *state, int64_t index)
{
    const plan *inner = &locate(state, &index)->plan;
    return inner->reader->probe ? inner->reader->probe(inner->steps[0].state, index) : 0;
}

static void read_ahead(const void *state, int64_t index)
{
    const plan *inner = &locate(state, &index)->plan;
    if (inner->reader->read_ahead)
        inner->reader->read_ahead(inner->steps[0].state, index);
}

static bool label(const void *state, int64_t index, int64_t *value)
{
    const concat_part *from = locate(state, &index);
    const stoker_reader *inner = from->plan.reader;
    const plan_value *labels = field_of(from, "label");
    labels = labels ? labels : field_of(from, "box_labels");
    if (!inner->label || !labels || !value_has_classes(labels) ||
        !inner->label(from->plan.steps[0].state, index, value))
        return false;
    concat_relabel(from, value, 1);
    return true;
}

/* A part's sampling may pick any of its samples, so a run covers a like share of all of them. */
static uint64_t hash_labels(const void *state, int64_t first, int64_t count)
{
    const concat *self = state;
    uint64_t hash = HASH_START;
    for (const concat_part *part = self->parts; part < self->parts + self->count; part++) {
        const plan *inner = &part->plan;
        double scale = (double)inner->data_set.sample_count / (double)inner->samples;
        int64_t from = first - part->first, to = from + count;
        int64_t start = (int64_t)(scale * (double)maximum(from, 0));
        int64_t end =
            to < inner->samples ? (int64_t)(scale * (double)to) : inner->data_set.sample_count;
        if (from >= inner->samples || start >= end || !inner->reader->hash_labels)
            continue;
        uint64_t labels = inner->reader->hash_labels(inner->steps[0].state, start, end - start);
        if (!labels)
            return 0;
        hash = hash_number(hash, labels);
    }
    return hash;
}

static bool number(const void *state, int64_t index, size_t output, double *value)
{
    const concat *self = state;
    const concat_part *from = locate(self, &index);
    const plan *inner = &from->plan;
    const value_list *read = &inner->steps[0].outputs;
    /* Only a value that no later step has replaced is still a field. */
    for (size_t i = 0; inner->reader->number && i < read->count; i++) {
        int field = read->items[i]->field;
        if (field >= 0 && from->outputs[field] == (int)output && !value_has_classes(read->items[i]))
            return inner->reader->number(inner->steps[0].state, index, i, value);
    }
    return false;
}

void concat_release(void *state)
{
    concat *self = state;
    for (size_t i = 0; i < self->count; i++)
        plan_free(&self->parts[i].plan);
    arena_free(&self->memory);
}

const stoker_reader concat_reads = {
    .size = sizeof(stoker_reader),
    .open = open_parts,
    .read = read_sample,
    .key = key,
    .fingerprint = fingerprint,
    .probe = probe,
    .read_ahead = read_ahead,
    .label = label,
    .number = number,
    .hash_labels = hash_labels,
};

static const stoker_parameter parameters[] = {
    {STOKER_PARAMETER("pipelines", PIPELINES,
                      "Each starts with a reader; in a file, a list of steps."),
     .required = true},
    {0},
};

const stoker_operator concat_operator = {
    .size = sizeof(stoker_operator),
    .name = "concat",
    .doc =
        "Reads the samples of several pipelines as one data set.\n\n"
        "It gives the fields that all of them have, but refuses to leave out one that names a "
        "segment of a file that is still to be decoded. If their readers name different classes, "
        "labels and box labels are renumbered by the union of the names, in byte order.",
    .parameters = parameters,
    .state_size = sizeof(concat),
    .setup = concat_setup,
    .release = concat_release,
    .reader = &concat_reads,
};
