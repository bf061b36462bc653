/* Pipelines as immutable values that grow a checked step at a time. */
#include "pipeline/pipeline.h"

#include <stdlib.h>

#include "base/checked.h"
#include "base/error.h"
#include "io/path.h"
#include "pipeline/arguments.h"
#include "pipeline/modules.h"
#include "pipeline/plan.h"

enum { MOST_STEPS = 1000, MOST_DEPTH = 32 };

stoker_pipeline *stoker_pipeline_retain(stoker_pipeline *pipeline)
{
    if (pipeline)
        pipeline->references++;
    return pipeline;
}

void step_extras_free(step_extras *extras)
{
    entry_free(extras->custom);
    for (size_t i = 0; i < extras->part_count; i++)
        stoker_pipeline_release(extras->parts[i]);
    free(extras->parts);
    *extras = (step_extras){0};
}

void stoker_pipeline_release(stoker_pipeline *pipeline)
{
    while (pipeline && --pipeline->references == 0) {
        stoker_pipeline *before = pipeline->before;
        json_decref(pipeline->given);
        json_decref(pipeline->arguments);
        step_extras_free(&pipeline->extras);
        free(pipeline);
        pipeline = before;
    }
}

bool pipeline_change_paths(const entry *known, json_t *given, const char *folder,
                           char *(*change)(const char *folder, const char *path))
{
    bool changed = true;
    for (size_t i = 0; i < known->parameter_count; i++) {
        if (known->parameters[i].type != STOKER_TYPE_PATH)
            continue;
        json_t *argument = json_object_get(given, known->parameters[i].name);
        bool list = json_is_array(argument);
        for (size_t k = 0; k < (list ? json_array_size(argument) : 1); k++) {
            json_t *path = list ? json_array_get(argument, k) : argument;
            if (json_string_length(path) == 0)
                continue;
            char *moved = change(folder, json_string_value(path));
            changed &= json_string_set_nocheck(path, moved) == 0;
            free(moved);
        }
    }
    return changed;
}

/* In JSON a part is an array of steps, or one step. */
static stoker_status read_part(stoker_pipeline **part, json_t *given, const char *folder,
                               stoker_error **error)
{
    json_t *steps = json_is_array(given) ? json_incref(given) : json_pack("[O]", given);
    stoker_status status =
        steps ? pipeline_append_steps(part, steps, folder, error) : FAIL_MEMORY(error);
    json_decref(steps);
    return status;
}

static stoker_status read_parts(stoker_pipeline *longer, const char *folder, stoker_error **error)
{
    step_extras *extras = &longer->extras;
    json_t *listed = json_object_get(longer->given, "pipelines");
    if (!extras->part_count && json_array_size(listed)) {
        extras->parts = calloc(json_array_size(listed), sizeof(stoker_pipeline *));
        if (!extras->parts)
            return FAIL_MEMORY(error);
        for (size_t i = 0; i < json_array_size(listed); i++) {
            stoker_status status = read_part(&extras->parts[extras->part_count++],
                                             json_array_get(listed, i), folder, error);
            if (status != STOKER_OK)
                error_prefix(error, "pipeline %zu", i + 1);
            TRY(status);
        }
    }
    json_object_del(longer->given, "pipelines");
    for (size_t i = 0; i < extras->part_count; i++) {
        if (!extras->parts[i] && longer->known->op.reader)
            return FAIL_INVALID(error, "pipeline %zu must be a list of steps", i + 1);
        if (extras->parts[i])
            longer->depth = (int)maximum(longer->depth, extras->parts[i]->depth + 1);
    }
    if (longer->depth > MOST_DEPTH)
        return FAIL_INVALID(error, "pipelines can be nested at most %d deep", MOST_DEPTH);
    return extras->part_count ? STOKER_OK
                              : FAIL_INVALID(error, "pipelines must be a list of at least one");
}

static stoker_status check_length(size_t steps, stoker_error **error)
{
    return steps <= MOST_STEPS
               ? STOKER_OK
               : FAIL_INVALID(error, "a pipeline can have at most %d steps", MOST_STEPS);
}

static stoker_status check_last_step(stoker_pipeline *longer, const char *folder,
                                     stoker_error **error)
{
    TRY(check_length(longer->length, error));
    if (longer->known->op.reader && longer->before)
        return FAIL_INVALID(error, "a reader must be the first step");
    const stoker_parameter *parts = entry_pipelines(longer->known);
    json_t *listed = json_object_get(longer->given, "pipelines");
    if (parts && (parts->required || (listed && !json_is_null(listed))))
        TRY(read_parts(longer, folder, error));
    if (folder && !pipeline_change_paths(longer->known, longer->given, folder, path_join))
        return FAIL_MEMORY(error);
    return arguments_check(longer->known, longer->given, &longer->arguments, error);
}

stoker_status pipeline_append(stoker_pipeline **pipeline, const char *operator_name,
                              step_extras *extras, json_t *given, const char *folder,
                              stoker_error **error)
{
    stoker_pipeline *before = *pipeline, *longer = malloc(sizeof *longer);
    if (!longer)
        return FAIL_MEMORY(error);
    *longer = (stoker_pipeline){
        .references = 1,
        .before = stoker_pipeline_retain(before),
        .length = before ? before->length + 1 : 1,
        .depth = before ? before->depth : 0,
        .known = extras->custom,
        .extras = *extras,
        .given = json_incref(given),
    };
    *extras = (step_extras){0};
    stoker_status status =
        longer->known ? STOKER_OK : operator_find(operator_name, &longer->known, error);
    if (status == STOKER_OK) {
        status = check_last_step(longer, folder, error);
        if (status != STOKER_OK)
            error_prefix(error, "%s", operator_name);
    }
    if (status == STOKER_OK)
        status = plan_check(longer, error);
    else
        error_prefix(error, "step %zu", longer->length);
    if (status == STOKER_OK)
        *pipeline = longer;
    stoker_pipeline_release(status == STOKER_OK ? before : longer);
    return status;
}

stoker_status pipeline_append_steps(stoker_pipeline **pipeline, json_t *steps, const char *folder,
                                    stoker_error **error)
{
    /* Each step has all before it checked again, so reaching the limit would take long. */
    TRY(check_length(json_array_size(steps), error));
    for (size_t i = 0; i < json_array_size(steps); i++) {
        json_t *step = json_array_get(steps, i), *name = json_object_get(step, "op");
        if (!json_is_string(name))
            return FAIL_INVALID(error, "step %zu: a step is an object that names its \"op\"",
                                i + 1);
        json_incref(name);
        json_object_del(step, "op");
        stoker_status status = pipeline_append(pipeline, json_string_value(name), &(step_extras){0},
                                               step, folder, error);
        json_decref(name);
        TRY(status);
    }
    return STOKER_OK;
}
