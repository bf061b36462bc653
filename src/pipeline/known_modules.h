/* Stoker's own modules, so that an error can say how to get one that is not installed. */
#ifndef STOKER_PIPELINE_KNOWN_MODULES_H
#define STOKER_PIPELINE_KNOWN_MODULES_H

#include <stoker/stoker.h>

/* A table of these ends with one that has no name. */
typedef struct known_module {
    const char *name;
    const char *toggle;
    const char *conda_package;
    const char *const *operators; /* Ends with NULL. */
} known_module;

extern const known_module known_modules[];

/* The error for a module or an operator that was not found, which names the package if the table
 * has it. `hint` suggests another name, or is "". */
stoker_status missing_module(const known_module *table, const char *name, stoker_error **error);
stoker_status missing_operator(const known_module *table, const char *name, const char *hint,
                               stoker_error **error);

#endif
