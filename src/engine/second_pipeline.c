/* Lets a step draw a sample from pipelines of its own, such as a noise or an impulse response. */
#include "engine/second_pipeline.h"

#include <stdlib.h>

#include "base/error.h"
#include "engine/runner.h"

typedef struct second_part {
    plan plan;
    const plan_value *field, *rate;
} second_part;

static stoker_status open_part(second_part *part, stoker_setup *setup, size_t number,
                               const char *field, stoker_error **error)
{
    const plan_request *outer = setup->request;
    const plan_request request = {.dry = outer->dry,
                                  .no_fuse = outer->no_fuse,
                                  .progress = outer->progress,
                                  .progress_user = outer->progress_user,
                                  .name_salt = hash_number(setup->step->name_hash, number),
                                  .examples = outer->examples};
    stoker_pipeline *steps = setup->step->extras->parts[number];
    plan *inner = &part->plan;
    if (steps)
        TRY(plan_build(inner, steps, &request, error));
    if (!inner->reader || inner->stream)
        return FAIL_INVALID(error, "it must start with a reader that is not a stream");
    if (inner->sample_stages < inner->stage_count)
        return FAIL_INVALID(error,
                            "it gives one sample at a time, so it can have no per-batch step");
    setup->built->stateful |= inner->stateful;
    part->field = value_named(&inner->fields, field);
    part->rate = value_named(&inner->fields, "sample_rate");
    if (part->rate && (part->rate->declared.rank != 0 || part->rate->declared.dtype == STOKER_TEXT))
        return FAIL_INVALID(error, "the field \"sample_rate\" must be one number");
    if (!part->field && !inner->deferred)
        return FAIL_INVALID(error, "it gives no field \"%s\"; end it with decode_%s", field, field);
    return STOKER_OK;
}

stoker_status second_pipelines_open(second_pipelines *self, stoker_setup *setup, const char *field,
                                    stoker_status (*check)(const stoker_tensor *, stoker_error **),
                                    stoker_error **error)
{
    size_t count = setup->step->extras->part_count;
    if (count && !(self->parts = calloc(count, sizeof *self->parts)))
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < count; i++) {
        second_part *part = &self->parts[self->count++];
        stoker_status status = open_part(part, setup, i, field, error);
        if (status == STOKER_OK && !part->plan.deferred)
            status = check(&part->field->declared, error);
        if (status != STOKER_OK && status != STOKER_INTERRUPTED)
            error_prefix(error, "pipeline %zu", i + 1);
        TRY(status);
    }
    return STOKER_OK;
}

void second_pipelines_free(second_pipelines *self)
{
    for (size_t i = 0; i < self->count; i++)
        plan_free(&self->parts[i].plan);
    free(self->parts);
}

stoker_status second_pipelines_draw(const second_pipelines *self, stoker_sample *sample,
                                    double seconds, second_sample *drawn, stoker_error **error)
{
    const second_part *part = &self->parts[stoker_random_integer(sample, 0, (int64_t)self->count)];
    const plan *inner = &part->plan;
    runner other;
    TRY(runner_open_inside(&other, sample, inner, error));
    sample_place place = sample->place;
    place.index =
        plan_pick(inner, place.seed, place.epoch, stoker_random_integer(sample, 0, inner->samples));
    runner_begin(&other, &place, NULL);
    other.salt = random_bits(&sample->stream);
    other.excerpt = (needed_excerpt){part->field, seconds};
    stoker_status status = runner_run_sample(&other, error);
    if (status != STOKER_OK) {
        char *key = plan_key(inner, place.index);
        error_prefix(error, "%s of %s", other.step ? other.step->label : "reading", key ? key : "");
        free(key);
        return status;
    }
    *drawn = (second_sample){&other.values[part->field->number],
                             part->rate ? &other.values[part->rate->number] : NULL};
    return STOKER_OK;
}

double sample_seconds_needed(const stoker_sample *sample)
{
    const plan_value *output = sample->step->outputs.items[0];
    return output == sample->excerpt.value && !output->readers ? sample->excerpt.seconds : 0;
}
