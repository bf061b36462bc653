/* concat: a reader over several pipelines, one after the other. */
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/tensor.h"
#include "engine/runner.h"

typedef struct part {
    plan plan;
    int64_t first;     /* The index of its first sample. */
    int *outputs;      /* By its field: which output of concat that is, or -1. */
    int64_t *relabels; /* By its label, if its classes are not those of the whole. */
} part;

typedef struct concat {
    arena memory;
    part *parts;
    size_t count;
    int label_output;
} concat;

static stoker_status build_parts(concat *self, stoker_setup *setup, stoker_error **error)
{
    const step_extras *extras = setup->step->extras;
    self->parts =
        arena_zeroed(&self->memory, size_of_array((int64_t)extras->part_count, sizeof(part)));
    if (!self->parts)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < extras->part_count; i++) {
        plan *inner = &self->parts[self->count++].plan;
        plan_request request = *setup->request;
        request.name_salt = hash_number(setup->step->name_hash, i);
        request.extensions = stoker_setup_extensions(setup);
        stoker_status status = plan_build(inner, extras->parts[i], &request, error);
        if (status == STOKER_OK && (!inner->reader || inner->stream))
            status = FAIL_INVALID(error, "it must start with a reader that is not a stream");
        if (status == STOKER_OK &&
            (inner->by_epoch || inner->fixes_order || inner->sample_stages < inner->stage_count))
            status = FAIL_INVALID(error, "per-batch steps, and sampling other than subset and "
                                         "split, must come after concat");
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

static const plan_value *field_of(const part *each, const char *name)
{
    return value_named(&each->plan.fields, name);
}

/* Declares a field if every part has it. */
static stoker_status declare_field(const concat *self, stoker_setup *setup, const plan_value *first,
                                   stoker_error **error)
{
    stoker_tensor merged = first->declared;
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
    }
    return stoker_setup_output(setup, first->name, &merged, error);
}

static stoker_status declare_fields(const concat *self, stoker_setup *setup, stoker_error **error)
{
    const value_list *fields = &self->parts[0].plan.fields;
    setup->built->bindings = self->parts[0].plan.bindings;
    for (size_t i = 0; !setup->built->deferred && i < fields->count; i++)
        TRY(declare_field(self, setup, fields->items[i], error));
    return STOKER_OK;
}

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    if (!setup->request->dry)
        return STOKER_OK;
    TRY(build_parts(state, setup, error));
    return declare_fields(state, setup, error);
}

static stoker_status match_outputs(concat *self, part *each, const value_list *outputs,
                                   stoker_error **error)
{
    const value_list *fields = &each->plan.fields;
    each->outputs = arena_take(&self->memory, fields->count * sizeof(int));
    if (!each->outputs)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < fields->count; i++) {
        size_t place = value_list_find(outputs, fields->items[i]->name);
        each->outputs[i] = place < outputs->count ? (int)place : -1;
        if (place == outputs->count)
            stoker_log(STOKER_LOG_WARNING,
                       "concat: the field \"%s\" is left out, as not every pipeline has it",
                       fields->items[i]->name);
    }
    return STOKER_OK;
}

/* Whether the part's label is still the class number that its reader gave. */
static bool labels_are_classes(const part *each)
{
    const plan_value *label = field_of(each, "label");
    return label && label == value_named(&each->plan.steps[0].outputs, "label") &&
           label->declared.dtype == STOKER_INT64 && label->declared.rank == 0;
}

static bool has_classes(const part *each, const stoker_data_set *wanted)
{
    const stoker_data_set *own = &each->plan.data_set;
    bool same = own->class_count == wanted->class_count;
    for (int64_t i = 0; same && i < own->class_count; i++)
        same = strcmp(own->class_names[i], wanted->class_names[i]) == 0;
    return same;
}

/* Gives the union of the parts' classes in byte order, so that no two classes share a label. */
static stoker_status merge_classes(concat *self, int64_t listed, stoker_data_set *whole,
                                   stoker_error **error)
{
    const char **names = arena_take(&self->memory, size_of_array(listed, sizeof(char *))),
               **end = names;
    if (!names)
        return FAIL_MEMORY(error);
    for (const part *each = self->parts; each < self->parts + self->count; each++)
        end = mempcpy(end, each->plan.data_set.class_names,
                      each->plan.data_set.class_count * sizeof(char *));
    qsort(names, listed, sizeof(char *), text_compare);
    int64_t count = 0;
    for (int64_t i = 0; i < listed; i++) {
        if (count == 0 || strcmp(names[i], names[count - 1]) != 0)
            names[count++] = names[i];
    }
    for (part *each = self->parts; self->label_output >= 0 && each < self->parts + self->count;
         each++) {
        const stoker_data_set *own = &each->plan.data_set;
        if (!labels_are_classes(each) && field_of(each, "label")->declared.dtype != STOKER_TEXT)
            return FAIL_INVALID(error, "the pipelines have different classes and change their "
                                       "labels; give every reader the same classes");
        if (!labels_are_classes(each))
            continue;
        each->relabels =
            arena_take(&self->memory, size_of_array(own->class_count, sizeof(int64_t)));
        if (!each->relabels)
            return FAIL_MEMORY(error);
        for (int64_t i = 0; i < own->class_count; i++)
            each->relabels[i] = (const char **)bsearch(&own->class_names[i], names, count,
                                                       sizeof(char *), text_compare) -
                                names;
    }
    whole->class_names = names;
    whole->class_count = count;
    return STOKER_OK;
}

static stoker_status open_parts(void *state, stoker_setup *setup, stoker_data_set *whole,
                                stoker_error **error)
{
    concat *self = state;
    const value_list *outputs = &setup->step->outputs;
    TRY(build_parts(self, setup, error));
    TRY(declare_fields(self, setup, error));
    size_t label = value_list_find(outputs, "label");
    self->label_output = label < outputs->count ? (int)label : -1;
    setup->built->first_part = &self->parts[0].plan;

    const stoker_data_set *first = &self->parts[0].plan.data_set;
    bool all_named = true, all_same = true;
    int64_t classes = 0;
    for (part *each = self->parts; each < self->parts + self->count; each++) {
        TRY(match_outputs(self, each, outputs, error));
        each->first = whole->sample_count;
        whole->sample_count += each->plan.samples;
        classes += each->plan.data_set.class_count;
        all_named &= each->plan.data_set.class_count > 0;
        all_same &= has_classes(each, first);
    }
    if (all_same) {
        whole->class_names = first->class_names;
        whole->class_count = first->class_count;
    }
    return all_named && !all_same ? merge_classes(self, classes, whole, error) : STOKER_OK;
}

/* Turns an index of the whole into one of the part's reader. */
static const part *locate(const concat *self, int64_t *index)
{
    size_t low = 0, high = self->count;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        *(self->parts[middle].first <= *index ? &low : &high) = middle;
    }
    const part *found = &self->parts[low];
    *index = plan_pick(&found->plan, 0, 0, *index - found->first);
    return found;
}

static void relabel(const part *from, int64_t *label)
{
    if (from->relabels && *label >= 0 && *label < from->plan.data_set.class_count)
        *label = from->relabels[*label];
}

typedef struct handover {
    runner *outer;
    const part *from;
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
    if (to.from->relabels)
        relabel(to.from,
                sample->values[sample->step->outputs.items[self->label_output]->number].data);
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
    uint64_t hash = HASH_START;
    for (size_t i = 0; i < self->count; i++)
        hash = hash_number(hash, plan_fingerprint(&self->parts[i].plan));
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
    const part *from = locate(state, &index);
    const stoker_reader *inner = from->plan.reader;
    if (!inner->label || !labels_are_classes(from) ||
        !inner->label(from->plan.steps[0].state, index, value))
        return false;
    relabel(from, value);
    return true;
}

static bool number(const void *state, int64_t index, size_t output, double *value)
{
    const concat *self = state;
    const part *from = locate(self, &index);
    const plan *inner = &from->plan;
    const value_list *read = &inner->steps[0].outputs;
    /* Only a value that no later step has replaced is still a field. */
    for (size_t i = 0; inner->reader->number && i < read->count; i++) {
        int field = read->items[i]->field;
        if (field >= 0 && from->outputs[field] == (int)output && (int)output != self->label_output)
            return inner->reader->number(inner->steps[0].state, index, i, value);
    }
    return false;
}

static void release(void *state)
{
    concat *self = state;
    for (size_t i = 0; i < self->count; i++)
        plan_free(&self->parts[i].plan);
    arena_free(&self->memory);
}

static const stoker_reader reader = {
    .size = sizeof reader,
    .open = open_parts,
    .read = read_sample,
    .key = key,
    .fingerprint = fingerprint,
    .probe = probe,
    .read_ahead = read_ahead,
    .label = label,
    .number = number,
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
    .doc = "Reads the samples of several pipelines as one data set.\n\n"
           "It gives the fields that all of them have. If their readers name different classes, "
           "labels are renumbered by the union of the names, in byte order.",
    .parameters = parameters,
    .state_size = sizeof(concat),
    .setup = setup,
    .release = release,
    .reader = &reader,
};
