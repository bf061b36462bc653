/* A pipeline: its last step, and a reference to the pipeline before that. */
#ifndef STOKER_PIPELINE_PIPELINE_H
#define STOKER_PIPELINE_PIPELINE_H

#include <jansson.h>
#include <stdatomic.h>

#include "pipeline/registry.h"

/* What a step owns beside its JSON. */
typedef struct step_extras {
    entry *custom;           /* Its operator, if that is not in the registry. */
    stoker_pipeline **parts; /* The argument "pipelines". */
    size_t part_count;
} step_extras;

struct stoker_pipeline {
    atomic_long references;
    stoker_pipeline *before;
    size_t length;
    int depth; /* Of pipelines within pipelines. */
    const entry *known;
    step_extras extras;
    json_t *given;     /* As the user wrote them, for saving. */
    json_t *arguments; /* From arguments_check(). */
};

void step_extras_free(step_extras *extras);
/* Like stoker_pipeline_append(). Takes what `extras` holds, and a reference to `given`, which it
 * may change and nobody else may. Relative paths are joined to `folder`, unless that is NULL. */
stoker_status pipeline_append(stoker_pipeline **pipeline, const char *operator_name,
                              step_extras *extras, json_t *given, const char *folder,
                              stoker_error **error);
/* Appends an array of steps as a pipeline file has them, which it may change. */
stoker_status pipeline_append_steps(stoker_pipeline **pipeline, json_t *steps, const char *folder,
                                    stoker_error **error);
/* Replaces each path in `given` by change(folder, path). False without memory. */
bool pipeline_change_paths(const entry *known, json_t *given, const char *folder,
                           char *(*change)(const char *folder, const char *path));

#endif
