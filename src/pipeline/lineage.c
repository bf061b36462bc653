/* Follows a step's input back through the plan: to the file that it is, or to its sample rate. */
#include "pipeline/lineage.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "pipeline/plan.h"

#define RATE_FIELD "sample_rate"

typedef struct rate {
    plan_value *value;
    rate_knowledge knowledge;
} rate;

static size_t place_in(const value_list *list, const plan_value *value)
{
    size_t place = 0;
    while (place < list->count && list->items[place] != value)
        place++;
    return place;
}

/* NULL for a field of the reader's, or of a sample in memory. */
static const plan_step *writer_of(const stoker_setup *setup, const plan_value *value)
{
    for (const plan_step *step = setup->built->steps; step < setup->step; step++) {
        if (place_in(&step->outputs, value) < step->outputs.count)
            return step->known->op.reader ? NULL : step;
    }
    return NULL;
}

static plan_value *source_named(const stoker_setup *setup, const char *name)
{
    const plan *built = setup->built;
    return value_named(built->reader ? &built->steps[0].outputs : &built->sources, name);
}

/* The field of a name as it was just after a step, or NULL. */
static plan_value *value_after(const stoker_setup *setup, const plan_step *last, const char *name)
{
    for (size_t i = last - setup->built->steps + 1; i-- > 0;) {
        const plan_step *step = &setup->built->steps[i];
        bool runs = !step->choice || (step->choice == last->choice && step->branch == last->branch);
        if (runs && value_named(&step->outputs, name))
            return value_named(&step->outputs, name);
    }
    return source_named(setup, name);
}

static bool is_built_in(const plan_step *step)
{
    return !step->extras->custom && !step->known->module;
}

/* What a value is a copy of, or NULL. */
static const plan_value *original_of(const plan_step *writer, const plan_value *value)
{
    const char *name = writer->known->op.name;
    bool copies = writer->known->structure == STRUCTURE_VIEWS ||
                  (is_built_in(writer) && (!strcmp(name, "copy") || !strcmp(name, "rename")));
    size_t place = place_in(&writer->outputs, value);
    return copies && place < writer->inputs.count ? writer->inputs.items[place] : NULL;
}

bool setup_input_is_main_file(const stoker_setup *setup)
{
    const plan_value *file = setup->step->inputs.items[0];
    const plan_step *writer;
    while (strcmp(file->name, "data") != 0 && (writer = writer_of(setup, file)) &&
           original_of(writer, file))
        file = original_of(writer, file);
    return strcmp(file->name, "data") == 0 || !source_named(setup, "data");
}

bool setup_argument_is_field(const stoker_setup *setup, const char *name)
{
    return json_object_get(json_object_get(setup->step->arguments, name), "field");
}

bool setup_take_decoded_audio(stoker_setup *setup)
{
    assert(!step_does_work(setup->step));
    plan_value **input = setup->step->inputs.items;
    for (size_t i = setup->built->values.count; i-- > 0;) {
        plan_value *value = setup->built->values.items[i];
        if (strcmp(value->name, (*input)->name) == 0 &&
            value_is_written_by(value, "decode_audio")) {
            *input = value;
            return !value->writer->choice;
        }
    }
    return false;
}

static bool gives_rate(const plan_step *step)
{
    return json_object_get(step->arguments, "rate_output") && step->outputs.count == 2;
}

static rate rate_at_source(const stoker_setup *setup, const plan_value *sound)
{
    char *name = text_format("%s_" RATE_FIELD, sound->name);
    plan_value *own = name ? source_named(setup, name) : NULL;
    free(name);
    if (own)
        return (rate){own, RATE_CERTAIN};
    return (rate){source_named(setup, RATE_FIELD),
                  strcmp(sound->name, "audio") == 0 ? RATE_CERTAIN : RATE_ASSUMED};
}

/* Only Stoker's own audio steps are known to keep the rate. Any other may have changed it, and
 * then has written its field too. */
static rate trace_rate(const stoker_setup *setup, const plan_value *sound)
{
    assert(sound);
    const plan_step *writer = writer_of(setup, sound);
    if (!writer)
        return rate_at_source(setup, sound);
    if (gives_rate(writer))
        return (rate){writer->outputs.items[1], RATE_CERTAIN};
    const plan_value *original = original_of(writer, sound);
    if (original)
        return trace_rate(setup, original);
    const char *input = writer->known->op.input;
    if (input && strcmp(input, "audio") == 0 && is_built_in(writer))
        return trace_rate(setup, writer->inputs.items[0]);
    const plan_value *before = writer == setup->built->steps
                                   ? source_named(setup, sound->name)
                                   : value_after(setup, writer - 1, sound->name);
    if (!before && writer->inputs.count)
        before = writer->inputs.items[0];
    rate found = before ? trace_rate(setup, before) : (rate){0};
    if (!found.value)
        return found;
    plan_value *rewritten = value_named(&writer->outputs, found.value->name);
    return (rate){rewritten ? rewritten : found.value,
                  found.knowledge == RATE_CERTAIN ? RATE_OWN : found.knowledge};
}

/* Whether the field of a rate has since been given to another waveform. */
static bool is_taken_over(const stoker_setup *setup, const plan_value *value)
{
    for (const plan_step *step = setup->built->steps; step < setup->step; step++) {
        const plan_value *written = gives_rate(step) ? step->outputs.items[1] : NULL;
        if (written && written->number > value->number && strcmp(written->name, value->name) == 0)
            return true;
    }
    return false;
}

static rate rate_of(const stoker_setup *setup, const plan_value *sound)
{
    rate found = trace_rate(setup, sound);
    plan_value *present =
        value_named(&setup->built->fields, found.value ? found.value->name : RATE_FIELD);
    if (!found.value)
        return (rate){present, present ? RATE_ASSUMED : RATE_UNKNOWN};
    /* The user may have corrected or dropped it. */
    if (present != found.value && !is_taken_over(setup, found.value))
        return (rate){present ? present : found.value,
                      found.knowledge == RATE_ASSUMED ? RATE_ASSUMED : RATE_OWN};
    return found;
}

/* A cache keeps only the fields that exist when it is reached. */
static bool is_lost_in_cache(const stoker_setup *setup, const plan_value *value)
{
    const plan_step *cache = setup->built->cache_step, *writer = writer_of(setup, value);
    return cache && (!writer || writer < cache) &&
           place_in(&cache->inputs, value) == cache->inputs.count;
}

rate_knowledge setup_rate_knowledge(const stoker_setup *setup, size_t input)
{
    rate found = rate_of(setup, setup->step->inputs.items[input]);
    if (!found.value || found.value->declared.rank != 0)
        return RATE_UNKNOWN;
    return found.knowledge == RATE_CERTAIN && is_lost_in_cache(setup, found.value)
               ? RATE_OWN
               : found.knowledge;
}

stoker_status setup_take_rate(stoker_setup *setup, size_t input, stoker_error **error)
{
    const plan_value *sound = setup->step->inputs.items[input];
    plan_value *value = rate_of(setup, sound).value;
    const stoker_tensor *field;
    if (!value)
        return stoker_setup_input(setup, RATE_FIELD, &field, error);
    if (value->declared.rank != 0)
        return FAIL_INVALID(error, "the field \"%s\" must be one number", value->name);
    if (is_lost_in_cache(setup, value))
        return FAIL_INVALID(error,
                            "the sample rate of \"%s\" is gone before cache; keep it in a field of "
                            "its own, with rate_output",
                            sound->name);
    value->readers++;
    return plan_list_add(setup->built, &setup->step->inputs, value, error);
}

static bool holds_rate_of_another(const stoker_setup *setup, const char *name, const char *sound)
{
    const value_list *fields = &setup->built->fields;
    const plan_value *present = value_named(fields, name);
    for (size_t i = 0; present && i < fields->count; i++) {
        const plan_value *other = fields->items[i];
        if (other->declared.dtype != STOKER_FLOAT32 || strcmp(other->name, sound) == 0)
            continue;
        rate found = rate_of(setup, other);
        if (found.value == present && found.knowledge >= RATE_OWN)
            return true;
    }
    return false;
}

stoker_status setup_declare_rate(stoker_setup *setup, stoker_error **error)
{
    const stoker_tensor number = {.size = sizeof number, .dtype = STOKER_INT64};
    const plan_value *input = setup->step->inputs.items[0];
    const char *sound = setup->step->outputs.items[0]->name;
    const char *name = stoker_setup_string(setup, "rate_output", 0);
    if (json_is_string(json_object_get(setup->step->given, "rate_output")) ||
        strcmp(sound, "audio") == 0)
        return stoker_setup_output(setup, name, &number, error);
    rate before = strcmp(input->name, sound) == 0 ? rate_of(setup, input) : (rate){0};
    if (before.value)
        name = before.value->name;
    if (!holds_rate_of_another(setup, name, sound))
        return stoker_setup_output(setup, name, &number, error);
    char *own = text_format("%s_" RATE_FIELD, sound);
    stoker_status status =
        own ? stoker_setup_output(setup, own, &number, error) : FAIL_MEMORY(error);
    free(own);
    return status;
}
