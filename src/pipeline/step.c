/* The typed setters with which C programs build a step. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "pipeline/json.h"
#include "pipeline/pipeline.h"

struct stoker_step {
    json_t *given;
    step_extras extras;
    stoker_error *error; /* The first thing that went wrong. */
    char operator_name[];
};

stoker_step *stoker_step_new(const char *operator_name)
{
    const char *name = operator_name ? operator_name : "";
    size_t bytes = strlen(name) + 1;
    stoker_step *step = calloc(1, sizeof *step + bytes);
    if (!step)
        return NULL;
    memcpy(step->operator_name, name, bytes);
    step->given = json_object();
    if (!step->given)
        (void)FAIL_MEMORY(&step->error);
    return step;
}

stoker_step *stoker_step_new_custom(const stoker_operator *op, void *user,
                                    void (*release)(void *user))
{
    stoker_step *step = stoker_step_new(op ? op->name : NULL);
    if (step && !step->error && entry_new(op, &step->extras.custom, &step->error) == STOKER_OK) {
        step->extras.custom->user = user;
        step->extras.custom->release_user = release;
    } else if (release) {
        release(user);
    }
    return step;
}

void stoker_step_free(stoker_step *step)
{
    if (!step)
        return;
    json_decref(step->given);
    stoker_error_free(step->error);
    step_extras_free(&step->extras);
    free(step);
}

/* Takes the reference. NULL is a value that JSON cannot hold, unless memory ran out, which only
 * errno tells. So callers clear that before they make the value. */
static void set(stoker_step *step, const char *name, json_t *value)
{
    if (!step || step->error) {
        json_decref(value);
        return;
    }
    if (json_object_set_new(step->given, name, value) == 0)
        return;
    if (errno == ENOMEM)
        (void)FAIL_MEMORY(&step->error);
    else
        stoker_fail(&step->error, STOKER_INVALID, "%s cannot be NULL, infinite or NaN",
                    name ? name : "a name");
}

/* Takes both references, and returns the longer array or NULL. */
static json_t *extended(json_t *array, json_t *value)
{
    if (json_array_append_new(array, value) == 0)
        return array;
    json_decref(array);
    return NULL;
}

void stoker_step_set_bool(stoker_step *step, const char *name, bool value)
{
    errno = 0;
    set(step, name, json_boolean(value));
}

void stoker_step_set_int(stoker_step *step, const char *name, int64_t value)
{
    errno = 0;
    set(step, name, json_integer(value));
}

void stoker_step_set_float(stoker_step *step, const char *name, double value)
{
    errno = 0;
    set(step, name, json_real(value));
}

/* Unchecked, as a path need not be UTF-8. */
void stoker_step_set_string(stoker_step *step, const char *name, const char *value)
{
    errno = 0;
    set(step, name, json_string_nocheck(value));
}

void stoker_step_set_ints(stoker_step *step, const char *name, const int64_t *values, size_t count)
{
    errno = 0;
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        array = extended(array, json_integer(values[i]));
    set(step, name, array);
}

void stoker_step_set_floats(stoker_step *step, const char *name, const double *values, size_t count)
{
    errno = 0;
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        array = extended(array, json_real(values[i]));
    set(step, name, array);
}

void stoker_step_set_strings(stoker_step *step, const char *name, const char *const *values,
                             size_t count)
{
    errno = 0;
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        array = extended(array, json_string_nocheck(values[i]));
    set(step, name, array);
}

void stoker_step_set_pipelines(stoker_step *step, const char *name,
                               stoker_pipeline *const *pipelines, size_t count)
{
    errno = 0;
    set(step, name, json_array());
    if (!step || step->error)
        return;
    step_extras *extras = &step->extras;
    step_extras_free(&(step_extras){NULL, extras->parts, extras->part_count});
    extras->parts = calloc(count + 1, sizeof(stoker_pipeline *));
    extras->part_count = extras->parts ? count : 0;
    if (!extras->parts)
        (void)FAIL_MEMORY(&step->error);
    for (size_t i = 0; i < extras->part_count; i++)
        extras->parts[i] = stoker_pipeline_retain(pipelines[i]);
}

void stoker_step_set_json(stoker_step *step, const char *name, const char *json)
{
    json_t *value;
    if (!step || step->error)
        return;
    if (document_parse(json, &value, &step->error) == STOKER_OK)
        set(step, name, value);
    else
        error_prefix(&step->error, "%s", name);
}

stoker_status stoker_pipeline_append(stoker_pipeline **pipeline, stoker_step *step,
                                     stoker_error **error)
{
    if (!step)
        return FAIL_MEMORY(error);
    stoker_status status;
    if (step->error) {
        status = error_copy(step->error, error);
        error_prefix(error, "step %zu: %s", *pipeline ? (*pipeline)->length + 1 : 1,
                     step->operator_name);
    } else {
        status =
            pipeline_append(pipeline, step->operator_name, &step->extras, step->given, NULL, error);
    }
    stoker_step_free(step);
    return status;
}
