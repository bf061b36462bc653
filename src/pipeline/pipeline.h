/* A pipeline: its last step, and a reference to the pipeline before that. */
#ifndef STOKER_PIPELINE_PIPELINE_H
#define STOKER_PIPELINE_PIPELINE_H

#include <jansson.h>
#include <stdatomic.h>

#include "pipeline/registry.h"

struct stoker_pipeline {
    atomic_long references;
    stoker_pipeline *before;
    size_t length;
    const entry *known;
    entry *custom;     /* The same, if the step owns it. */
    json_t *given;     /* As the user wrote them, for saving. */
    json_t *arguments; /* From arguments_check(). */
};

/* Like stoker_pipeline_append(). Keeps a reference to `given`, which must not change later.
 * Relative paths in it are first joined to `folder`, unless that is NULL. The operator is
 * `custom`, which it takes, or if that is NULL the one with this name. */
stoker_status pipeline_append(stoker_pipeline **pipeline, const char *operator_name, entry *custom,
                              json_t *given, const char *folder, stoker_error **error);
/* Appends an array of steps as a pipeline file has them, which it may change. */
stoker_status pipeline_append_steps(stoker_pipeline **pipeline, json_t *steps, const char *folder,
                                    stoker_error **error);
/* Replaces each path in `given` by change(folder, path). False without memory. */
bool pipeline_change_paths(const entry *known, json_t *given, const char *folder,
                           char *(*change)(const char *folder, const char *path));

#endif
