/* Takes one sample through its steps one at a time, and reports what each did. */
#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "engine/runner.h"
#include "kernels/picture.h"
#include "pipeline/json.h"

/* Notes that have lost anything for want of memory are emptied, which report() notices. */
static void note(runner *self, json_t *object, const char *key, json_t *value)
{
    if (json_object_set_new(object, key, value) != 0)
        json_object_clear(self->notes);
}

void replay_note_draw(const runner *self, json_t *drawn)
{
    if (json_array_append_new(json_object_get(self->notes, "draws"), drawn) != 0)
        json_object_clear(self->notes);
}

void replay_note_region(runner *self, const stoker_region *region)
{
    json_int_t height = region_height(region), width = region_width(region);
    note(self, self->notes, "region",
         json_pack("{sI sI sI sI sI sI sb sb}", "top", (json_int_t)region->top, "left",
                   (json_int_t)region->left, "height", (json_int_t)region->height, "width",
                   (json_int_t)region->width, "resized_height", height, "resized_width", width,
                   "flip_horizontal", region->flip_horizontal, "flip_vertical",
                   region->flip_vertical));
}

static stoker_status report(runner *self, const plan_step *step, stoker_trace_callback callback,
                            void *user, stoker_error **error)
{
    note(self, self->notes, "ran", json_boolean(self->step_runs));
    for (size_t i = 0; i < step->variable_count; i++) {
        const stoker_parameter *parameter = step->variables[i].parameter;
        double number = self->numbers[i];
        if (isfinite(number))
            note(self, json_object_get(self->notes, "numbers"), parameter->name,
                 parameter->type == STOKER_TYPE_INT ? json_integer((json_int_t)number)
                                                    : json_real(number));
    }
    size_t count = step->outputs.count;
    const char **names = arena_take(self->scratch, count * sizeof(char *));
    const stoker_tensor **fields = arena_take(self->scratch, count * sizeof(stoker_tensor *));
    if (!names || !fields || !json_object_get(self->notes, "draws"))
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < count; i++) {
        names[i] = step->outputs.items[i]->name;
        fields[i] = &self->values[step->outputs.items[i]->number];
    }
    char *parameters;
    TRY(document_finish(json_incref(self->notes), 0, &parameters, error));
    callback(user, &(stoker_trace){sizeof(stoker_trace), step->name, step->known->op.name,
                                   parameters, count, names, fields});
    free(parameters);
    return STOKER_OK;
}

stoker_status runner_replay(runner *self, const sample_place *place, stoker_trace_callback callback,
                            void *user, stoker_error **error)
{
    stoker_error *failure = NULL;
    stoker_status status = STOKER_OK;
    runner_begin(self, place, NULL);
    for (size_t i = 0; status == STOKER_OK && i < self->plan->step_count; i++) {
        const plan_step *step = &self->plan->steps[i];
        if (step->known->op.per_batch)
            break;
        bool reaches;
        status = runner_reaches(self, step, &reaches, &failure);
        if (status != STOKER_OK || !reaches)
            continue;
        self->notes = json_pack("{sb s{} s[]}", "ran", true, "numbers", "draws");
        status = self->notes ? runner_run_stage(self, &(plan_stage){step, .count = 1}, &failure)
                             : FAIL_MEMORY(&failure);
        if (status == STOKER_OK)
            status = report(self, step, callback, user, &failure);
        json_decref(self->notes);
        self->notes = NULL;
    }
    return runner_end(self, status, failure, error);
}
