/* Gives the parts of a concat one list of classes. */
#include "engine/concat_classes.h"

#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "base/error.h"

static bool is_class_name(const char *name)
{
    return strcmp(name, "label") == 0 || strcmp(name, "box_labels") == 0;
}

/* Each branch of a one_of is an input, in the order of the outputs. */
static bool branches_have_classes(const plan_value *value)
{
    const plan_step *choice = value->writer;
    const size_t count = choice->inputs.count / choice->outputs.count;
    const size_t output = value_list_find(&choice->outputs, value->name);
    bool all = true;
    for (size_t i = 0; all && i < count; i++)
        all = value_has_classes(choice->inputs.items[output * count + i]);
    return all;
}

bool value_has_classes(const plan_value *value)
{
    const plan_step *writer = value->writer;
    if (!writer || value->declared.dtype != STOKER_INT64)
        return false;
    if (writer->known->op.reader)
        return is_class_name(value->name);
    if (writer->known->structure == STRUCTURE_ONE_OF)
        return branches_have_classes(value);
    return value->origin && value_has_classes(value->origin);
}

/* Whether the value holds class numbers in a form that cannot be renumbered. */
static bool encodes_classes(const plan_value *value)
{
    const bool encodes = value_is_written_by(value, "one_hot") ||
                         (value_is_written_by(value, "encode_boxes") && value->declared.rank == 1);
    for (size_t i = 0; encodes && i < value->writer->inputs.count; i++) {
        if (value_has_classes(value->writer->inputs.items[i]))
            return true;
    }
    return false;
}

static bool is_numbered_by_hand(const plan_value *value)
{
    while (value->origin)
        value = value->origin;
    return value_is_written_by(value, "lookup_table") || value_is_written_by(value, "compute") ||
           value_is_written_by(value, "constant");
}

/* What the fields that reach the whole have made of the readers' class numbers. */
typedef struct class_survey {
    bool intact_labels; /* Some part that names its classes has them as "label". */
    bool by_hand;       /* Some part that names its classes gives numbers of the user's. */
    size_t changed;     /* From 1: a part that names its classes, but whose numbers are lost. */
    size_t unnamed;     /* From 1: a part whose reader gives numbers, but no names. */
    bool all_named;
} class_survey;

static class_survey survey_parts(const concat_part *parts, size_t count)
{
    class_survey found = {.all_named = true};
    for (size_t i = 0; i < count; i++) {
        const plan *inner = &parts[i].plan;
        const bool named = inner->data_set.class_count > 0;
        found.all_named &= named;
        for (size_t field = 0; field < inner->fields.count; field++) {
            const plan_value *value = inner->fields.items[field];
            if (parts[i].outputs[field] < 0 || value->declared.dtype == STOKER_TEXT)
                continue;
            if (value_has_classes(value) && !named)
                found.unnamed = i + 1;
            else if (value_has_classes(value))
                found.intact_labels |= value->declared.rank == 0;
            else if (named && is_class_name(value->name) && is_numbered_by_hand(value))
                found.by_hand = true;
            else if (named && (is_class_name(value->name) || encodes_classes(value)))
                found.changed = i + 1;
        }
    }
    return found;
}

static bool same_classes(const stoker_data_set *one, const stoker_data_set *other)
{
    bool same = one->class_count == other->class_count;
    for (int64_t i = 0; same && i < one->class_count; i++)
        same = strcmp(one->class_names[i], other->class_names[i]) == 0;
    return same;
}

/* Sorts the names, and returns how many different ones are then at the start. */
static int64_t keep_distinct(const char **names, int64_t listed)
{
    qsort(names, listed, sizeof(char *), text_compare);
    int64_t count = 0;
    for (int64_t i = 0; i < listed; i++) {
        if (count == 0 || strcmp(names[i], names[count - 1]) != 0)
            names[count++] = names[i];
    }
    return count;
}

/* Lays the parts' lists over each other, in which "" marks a number that is not used. True if that
 * gives no number two names, and has each of the `distinct` names once. */
static bool overlay(const concat_part *parts, size_t count, int64_t distinct, const char **names,
                    int64_t *length)
{
    int64_t used = 0;
    *length = 0;
    for (const concat_part *each = parts; each < parts + count; each++) {
        const stoker_data_set *own = &each->plan.data_set;
        for (int64_t i = 0; i < own->class_count; i++) {
            if (i == *length)
                names[(*length)++] = "";
            if (!own->class_names[i][0] || strcmp(own->class_names[i], names[i]) == 0)
                continue;
            if (names[i][0])
                return false;
            names[i] = own->class_names[i];
            used++;
        }
    }
    return used == distinct;
}

static stoker_status make_relabels(concat_part *each, const stoker_data_set *whole, arena *memory,
                                   stoker_error **error)
{
    const stoker_data_set *own = &each->plan.data_set;
    const value_list *fields = &each->plan.fields;
    each->relabels = arena_take(memory, size_of_array(own->class_count, sizeof(int64_t)));
    each->relabelled = arena_take(memory, fields->count * sizeof(bool));
    if (!each->relabels || !each->relabelled)
        return FAIL_MEMORY(error);
    for (int64_t i = 0; i < own->class_count; i++) {
        const char *const *found = bsearch(&own->class_names[i], whole->class_names,
                                           whole->class_count, sizeof(char *), text_compare);
        each->relabels[i] = found - whole->class_names;
    }
    for (size_t i = 0; i < fields->count; i++)
        each->relabelled[i] = each->outputs[i] >= 0 && value_has_classes(fields->items[i]);
    return STOKER_OK;
}

static stoker_status merge(concat_part *parts, size_t count, int64_t listed, arena *memory,
                           stoker_data_set *whole, stoker_error **error)
{
    const class_survey found = survey_parts(parts, count);
    if (found.by_hand && !(found.all_named && found.intact_labels))
        return STOKER_OK;
    const char **names = arena_take(memory, size_of_array(listed, 2 * sizeof(char *)));
    if (!names)
        return FAIL_MEMORY(error);
    const char **end = names;
    for (const concat_part *each = parts; each < parts + count; each++) {
        for (int64_t i = 0; i < each->plan.data_set.class_count; i++)
            *end++ = each->plan.data_set.class_names[i];
    }
    const int64_t distinct = keep_distinct(names, listed);
    /* Numbers that agree stay, such as COCO's ids. Those of folders go by the names' order. */
    if (!(found.all_named && found.intact_labels) &&
        overlay(parts, count, distinct - !names[0][0], end, &whole->class_count)) {
        whole->class_names = end;
        return STOKER_OK;
    }
    if (found.changed || found.by_hand)
        return FAIL_INVALID(error,
                            "the pipelines have different classes and change their labels; "
                            "change them after concat, or give every reader the same classes");
    if (found.unnamed)
        return FAIL_INVALID(error,
                            "pipeline %zu gives class numbers without names, and the others number "
                            "their classes differently; give every reader the same classes",
                            found.unnamed);
    whole->class_names = names;
    whole->class_count = distinct;
    for (concat_part *each = parts; each < parts + count; each++) {
        if (each->plan.data_set.class_count)
            TRY(make_relabels(each, whole, memory, error));
    }
    return STOKER_OK;
}

stoker_status concat_join_classes(concat_part *parts, size_t count, arena *memory,
                                  stoker_data_set *whole, stoker_error **error)
{
    const stoker_data_set *first = NULL;
    bool all_same = true;
    int64_t listed = 0;
    for (const concat_part *each = parts; each < parts + count; each++) {
        const stoker_data_set *own = &each->plan.data_set;
        if (!own->class_count)
            continue;
        first = first ? first : own;
        all_same &= same_classes(first, own);
        listed += own->class_count;
    }
    if (!all_same)
        return merge(parts, count, listed, memory, whole, error);
    if (first) {
        whole->class_names = first->class_names;
        whole->class_count = first->class_count;
    }
    return STOKER_OK;
}

void concat_relabel(const concat_part *from, int64_t *labels, int64_t count)
{
    for (int64_t i = 0; from->relabels && i < count; i++) {
        if (labels[i] >= 0 && labels[i] < from->plan.data_set.class_count)
            labels[i] = from->relabels[labels[i]];
    }
}
