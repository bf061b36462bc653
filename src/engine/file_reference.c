/* Passes the place of a long file from a reader to a decoder. */
#include "engine/file_reference.h"

#include "base/error.h"
#include "base/tensor.h"
#include "engine/runner.h"
#include "io/source.h"

void setup_take_references(stoker_setup *setup)
{
    setup->step->inputs.items[0]->reference_takers++;
}

const file_reference *sample_reference(const stoker_sample *sample)
{
    return sample->stand_ins[sample->step->inputs.items[0]->number].reference;
}

/* The runner whose output a field of this one becomes, as in a part of concat; or NULL. */
static stoker_sample *passed_to(const stoker_sample *sample, const plan_value *value,
                                size_t *output)
{
    if (value->field < 0 || !sample->outer || sample->outer_outputs[value->field] < 0)
        return NULL;
    *output = sample->outer_outputs[value->field];
    return sample->outer;
}

/* A step of views counts if all that read its view do. */
static bool all_take_references(const plan *built, const plan_value *value)
{
    size_t takers = value->reference_takers;
    for (const plan_step *step = built->steps; step < built->steps + built->step_count; step++) {
        if (step->known->structure != STRUCTURE_VIEWS || step->inputs.items[0] != value)
            continue;
        const plan_value *view = step->outputs.items[0];
        takers += view->field < 0 && view->readers == view->reference_takers;
    }
    return takers == value->readers;
}

bool sample_may_refer(const stoker_sample *sample, size_t output)
{
    while (sample && !sample->plan->stream) {
        const plan_value *value = sample->step->outputs.items[output];
        if (!all_take_references(sample->plan, value))
            return false;
        if (value->field < 0)
            return value->readers > 0;
        sample = passed_to(sample, value, &output);
    }
    return false;
}

stoker_status sample_refer(stoker_sample *sample, size_t output, const file_reference *place,
                           const stoker_tensor **tensor, stoker_error **error)
{
    file_reference *kept = arena_take(sample->scratch, sizeof *kept);
    const char *path = arena_string(sample->scratch, place->path);
    if (!kept || !path)
        return FAIL_MEMORY(error);
    *kept = *place;
    kept->path = path;
    while (sample) {
        const plan_value *value = sample->step->outputs.items[output];
        stoker_tensor *written = &sample->values[value->number];
        *written = value->declared;
        written->shape[0] = 0;
        tensor_set_contiguous(written, arena_take(sample->scratch, 0));
        if (!written->data)
            return FAIL_MEMORY(error);
        sample->stand_ins[value->number].reference = kept;
        *tensor = written;
        sample = passed_to(sample, value, &output);
    }
    return STOKER_OK;
}

stoker_status sample_open_bytes(const stoker_sample *sample, media_bytes *bytes,
                                stoker_error **error)
{
    const file_reference *place = sample_reference(sample);
    if (place) {
        *bytes = (media_bytes){.offset = place->offset, .size = place->size, .read = source_read};
        return source_open_version(&bytes->file, place->path, place->length, place->version, error);
    }
    const stoker_tensor *input = stoker_sample_input(sample, 0);
    *bytes = (media_bytes){.file = {.length = input->shape[0], .memory = input->data},
                           .size = input->shape[0],
                           .read = source_read};
    return STOKER_OK;
}

void media_bytes_close(media_bytes *bytes)
{
    source_close(&bytes->file);
    *bytes = (media_bytes){0};
}
