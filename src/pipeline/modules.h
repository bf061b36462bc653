/* Finding modules, and loading them by name or when one of their operators is first used. */
#ifndef STOKER_PIPELINE_MODULES_H
#define STOKER_PIPELINE_MODULES_H

#include <jansson.h>

#include "pipeline/registry.h"

/* These two return a new array of strings in the order of search, or NULL without memory. */
json_t *module_folders(void);
json_t *module_paths(void);

/* The operators that NAME.json lists for NAME.so, as a new array; NULL if there is none. */
json_t *module_manifest(const char *path);
stoker_status module_load(const char *path, stoker_error **error);
bool module_is_loaded(const char *path);
/* For a module that nobody asked for by name, where a failure is only a warning. */
void module_try_load(const char *path);

/* An operator from the registry or a module. If there is none, the error names the package that
 * has it, or suggests another name. */
stoker_status operator_find(const char *name, const entry **found, stoker_error **error);

#endif
