/* Lays a pipeline's steps out in a row, with those inside one_of and views among them. */
#include <string.h>

#include "base/error.h"
#include "pipeline/plan.h"

enum { MOST_STEPS_IN_ALL = 10000 };

/* It is walked twice: to count the steps, and then with `built->steps` to fill them in. */
typedef struct layout {
    plan *built;
    bool reads; /* The pipeline has a reader. */
    size_t count;
    const stoker_pipeline *outermost;
    const plan_step *view;
} layout;

static stoker_status lay_steps(layout *self, const stoker_pipeline *pipeline, bool nested,
                               stoker_error **error);

/* Gives NULL while counting. */
static stoker_status lay_one(layout *self, const stoker_pipeline *last, plan_step **laid,
                             stoker_error **error)
{
    if (self->count == MOST_STEPS_IN_ALL)
        return FAIL_INVALID(error, "a pipeline can have at most %d steps with those inside others",
                            MOST_STEPS_IN_ALL);
    *laid = self->built->steps ? &self->built->steps[self->count] : NULL;
    self->count++;
    if (*laid) {
        **laid = (plan_step){.known = last->known,
                             .given = last->given,
                             .arguments = last->arguments,
                             .extras = &last->extras,
                             .outermost = self->outermost,
                             .view = self->view};
    }
    return STOKER_OK;
}

/* The copy of one_of that serves per-batch steps is per-batch itself. */
static stoker_status make_per_batch(plan *built, plan_step *step, stoker_error **error)
{
    size_t bytes = sizeof(entry) + step->known->parameter_count * sizeof(stoker_parameter);
    entry *copy = arena_take(&built->memory, bytes);
    if (!copy)
        return FAIL_MEMORY(error);
    step->known = memcpy(copy, step->known, bytes);
    copy->op.per_batch = true;
    return STOKER_OK;
}

/* The branches come first, and then the step that takes over the chosen one's results. */
static stoker_status lay_choice(layout *self, const stoker_pipeline *last, stoker_error **error)
{
    plan_step *steps = self->built->steps, *choice;
    size_t first = self->count;
    for (size_t branch = 0; branch < last->extras.part_count; branch++) {
        size_t start = self->count;
        TRY(lay_steps(self, last->extras.parts[branch], true, error));
        for (size_t i = start; steps && i < self->count; i++)
            steps[i].branch = steps[i].choice ? steps[i].branch : branch;
    }
    TRY(lay_one(self, last, &choice, error));
    if (!steps || !choice)
        return STOKER_OK;
    size_t working = 0, per_batch = 0;
    for (plan_step *step = steps + first; step < choice; step++) {
        step->choice = step->choice ? step->choice : choice;
        working += step_does_work(step);
        per_batch += step->known->op.per_batch;
    }
    if (per_batch && per_batch < working)
        return FAIL_INVALID(error, "its steps must all work on samples, or all on batches");
    return per_batch ? make_per_batch(self->built, choice, error) : STOKER_OK;
}

/* Each view starts with a step of views itself, which gives it its field. */
static stoker_status lay_views(layout *self, const stoker_pipeline *last, stoker_error **error)
{
    const step_extras *extras = &last->extras;
    const plan_step *around = self->view;
    size_t named = json_array_size(json_object_get(last->arguments, "outputs"));
    if (named && extras->part_count > 1 && named != extras->part_count)
        return FAIL_INVALID(error, "there are %zu pipelines but %zu outputs", extras->part_count,
                            named);
    for (size_t i = 0; i < (named ? named : extras->part_count); i++) {
        plan_step *start;
        TRY(lay_one(self, last, &start, error));
        if (start)
            start->view_number = i;
        self->view = start;
        TRY(lay_steps(self, extras->parts[i % extras->part_count], true, error));
        self->view = around;
    }
    return STOKER_OK;
}

/* A region cuts before it resizes, so a step that resizes first is two. */
static stoker_status lay_halves(layout *self, const stoker_pipeline *last, stoker_error **error)
{
    plan_step *half;
    TRY(lay_one(self, last, &half, error));
    TRY(lay_one(self, last, &half, error));
    if (half)
        half->is_second_half = true;
    return STOKER_OK;
}

static stoker_status lay_step(layout *self, const stoker_pipeline *last, bool nested,
                              stoker_error **error)
{
    const entry *known = last->known;
    plan_step *laid;
    bool serves_reader = known->op.sampler || known->structure == STRUCTURE_CACHE;
    if (nested && (known->op.reader || serves_reader))
        return FAIL_INVALID(error, "%s cannot be inside another step", known->op.name);
    /* For one sample in memory there is nothing to choose or to keep. */
    if (serves_reader && !self->reads)
        return STOKER_OK;
    if (strcmp(known->op.name, "bucket_by_aspect") == 0)
        return lay_halves(self, last, error);
    return known->structure == STRUCTURE_ONE_OF  ? lay_choice(self, last, error)
           : known->structure == STRUCTURE_VIEWS ? lay_views(self, last, error)
                                                 : lay_one(self, last, &laid, error);
}

static stoker_status lay_steps(layout *self, const stoker_pipeline *pipeline, bool nested,
                               stoker_error **error)
{
    size_t length = pipeline ? pipeline->length : 0;
    const stoker_pipeline **steps =
        arena_take(&self->built->memory, length * sizeof(stoker_pipeline *));
    if (!steps)
        return FAIL_MEMORY(error);
    for (size_t i = length; i-- > 0; pipeline = pipeline->before) {
        steps[i] = pipeline;
        self->reads = self->reads || pipeline->known->op.reader;
    }
    for (size_t i = 0; i < length; i++) {
        self->outermost = nested ? self->outermost : steps[i];
        stoker_status status = lay_step(self, steps[i], nested, error);
        if (status == STOKER_INVALID && !nested)
            error_prefix(error, "step %zu: %s", i + 1, steps[i]->known->op.name);
        TRY(status);
    }
    return STOKER_OK;
}

stoker_status plan_lay_out(plan *built, stoker_error **error)
{
    layout counted = {.built = built};
    TRY(lay_steps(&counted, built->pipeline, false, error));
    built->steps = arena_zeroed(&built->memory, counted.count * sizeof *built->steps);
    if (!built->steps)
        return FAIL_MEMORY(error);
    TRY(lay_steps(&(layout){.built = built}, built->pipeline, false, error));
    built->step_count = counted.count;
    return STOKER_OK;
}
