/* Stoker's own modules, so that an error can say how to get one that is not installed. */
#ifndef STOKER_PIPELINE_KNOWN_MODULES_H
#define STOKER_PIPELINE_KNOWN_MODULES_H

#include <stoker/stoker.h>

/* A table of these ends with one that has no name. */
typedef struct known_module {
    const char *name;
    const char *toggle;
    const char *conda_package;    /* NULL if conda-forge lacks the library. */
    const char *const *operators; /* Ends with NULL. */
} known_module;

extern const known_module known_modules[];

/* How a build reaches its users: the values of CMake's STOKER_PACKAGING. */
typedef enum packaging {
    PACKAGING_SOURCE,
    PACKAGING_PIP,
    PACKAGING_WHEEL,
    PACKAGING_DEBIAN,
    PACKAGING_CONDA
} packaging;

/* The error that tells someone who installed Stoker in this way how to add the module. */
stoker_status advise_on_module(const known_module *module, packaging kind, stoker_error **error);

/* The error for a module or an operator that was not found, with this build's advice if the table
 * has it. `hint` suggests another name, or is "". */
stoker_status missing_module(const known_module *table, const char *name, stoker_error **error);
stoker_status missing_operator(const known_module *table, const char *name, const char *hint,
                               stoker_error **error);

#endif
