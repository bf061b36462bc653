/* Pipelines as immutable values that grow a checked step at a time. */
#include "pipeline/pipeline.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/path.h"
#include "pipeline/arguments.h"
#include "pipeline/modules.h"
#include "pipeline/plan.h"

enum { MOST_STEPS = 1000 };

stoker_pipeline *stoker_pipeline_retain(stoker_pipeline *pipeline)
{
    if (pipeline)
        pipeline->references++;
    return pipeline;
}

void stoker_pipeline_release(stoker_pipeline *pipeline)
{
    while (pipeline && --pipeline->references == 0) {
        stoker_pipeline *before = pipeline->before;
        json_decref(pipeline->given);
        json_decref(pipeline->arguments);
        entry_free(pipeline->custom);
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

static stoker_status check_last_step(stoker_pipeline *longer, const char *folder,
                                     stoker_error **error)
{
    if (longer->length > MOST_STEPS)
        return FAIL_INVALID(error, "a pipeline can have at most %d steps", MOST_STEPS);
    if (longer->known->op.reader && longer->before)
        return FAIL_INVALID(error, "a reader must be the first step");
    if (folder && !pipeline_change_paths(longer->known, longer->given, folder, path_join))
        return FAIL_MEMORY(error);
    return arguments_check(longer->known, longer->given, &longer->arguments, error);
}

stoker_status pipeline_append(stoker_pipeline **pipeline, const char *operator_name, entry *custom,
                              json_t *given, const char *folder, stoker_error **error)
{
    size_t length = *pipeline ? (*pipeline)->length + 1 : 1;
    const entry *known = custom;
    stoker_status status = custom ? STOKER_OK : operator_find(operator_name, &known, error);
    if (status != STOKER_OK) {
        error_prefix(error, "step %zu", length);
        return status;
    }
    stoker_pipeline *longer = malloc(sizeof *longer);
    if (!longer) {
        entry_free(custom);
        return FAIL_MEMORY(error);
    }
    *longer = (stoker_pipeline){
        1, stoker_pipeline_retain(*pipeline), length, known, custom, json_incref(given), NULL};
    status = check_last_step(longer, folder, error);
    if (status == STOKER_OK)
        status = plan_check(longer, error);
    else
        error_prefix(error, "step %zu: %s", length, operator_name);
    stoker_pipeline_release(status == STOKER_OK ? *pipeline : longer);
    if (status == STOKER_OK)
        *pipeline = longer;
    return status;
}

stoker_status pipeline_append_steps(stoker_pipeline **pipeline, json_t *steps, const char *folder,
                                    stoker_error **error)
{
    for (size_t i = 0; i < json_array_size(steps); i++) {
        json_t *step = json_array_get(steps, i), *name = json_object_get(step, "op");
        if (!json_is_string(name))
            return FAIL_INVALID(error, "step %zu: a step is an object that names its \"op\"",
                                i + 1);
        json_incref(name);
        json_object_del(step, "op");
        stoker_status status =
            pipeline_append(pipeline, json_string_value(name), NULL, step, folder, error);
        json_decref(name);
        TRY(status);
    }
    return STOKER_OK;
}
