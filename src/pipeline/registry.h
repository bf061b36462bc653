/* The operators that this process knows. Entries are only ever added, without a lock, so that a
 * fork cannot inherit one. */
#ifndef STOKER_PIPELINE_REGISTRY_H
#define STOKER_PIPELINE_REGISTRY_H

#include <stoker/operator.h>

/* The built-in operators that shape a plan. */
typedef enum structure {
    STRUCTURE_NONE,
    STRUCTURE_CACHE,
    STRUCTURE_CONCAT,
    STRUCTURE_ONE_OF,
    STRUCTURE_VIEWS
} structure;

typedef struct builtin {
    const stoker_operator *op;
    structure structure;
} builtin;

/* A descriptor brought up to this library's record sizes. */
typedef struct entry {
    const struct entry *next;
    const stoker_operator *original;
    structure structure;
    char *module; /* The path that it came from, or NULL. */
    void *user;   /* Of a custom step, whose entry is its own and not in the registry. */
    void (*release_user)(void *user);
    stoker_operator op;
    stoker_reader reader;
    stoker_sampler sampler;
    stoker_decoder decoder;
    size_t own_parameters; /* After these come those that all steps share. */
    size_t parameter_count;
    stoker_parameter parameters[];
} entry;

/* Its parameter "pipelines", or NULL. */
const stoker_parameter *entry_pipelines(const entry *known);

/* Checks a descriptor and gives an entry that is in no list. */
stoker_status entry_new(const stoker_operator *op, entry **made, stoker_error **error);
void entry_free(entry *known);

/* Called as the library is loaded, with a table that starts with those that have a structure
 * and ends in a NULL operator. */
void registry_set_builtins(const builtin *table);
/* Adding the same descriptor again does nothing. */
stoker_status registry_add(const stoker_operator *op, const char *module, stoker_error **error);
/* Gives the first entry, with the built-in ones added. Loads no module. */
stoker_status registry_list(const entry **first, stoker_error **error);
/* NULL if no such operator has been added. */
const entry *registry_find(const char *name);

#endif
