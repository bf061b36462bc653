/* What mix takes from concat: a reader whose samples are those of several pipelines. */
#ifndef STOKER_ENGINE_CONCAT_H
#define STOKER_ENGINE_CONCAT_H

#include "engine/concat_classes.h"
#include "engine/mixture.h"

typedef struct concat {
    arena memory;
    concat_part *parts;
    size_t count;
    const char *part_field; /* If not NULL, a last output that has the number of the part. */
    mixture mixed; /* Its count is 0 for concat. Opening fills in the rest from the parts. */
} concat;

extern const stoker_reader concat_reads;

stoker_status concat_setup(void *state, stoker_setup *setup, stoker_error **error);
void concat_release(void *state);

#endif
