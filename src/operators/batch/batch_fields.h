/* Choosing the fields of a per-batch step that takes several. */
#ifndef STOKER_OPERATORS_BATCH_BATCH_FIELDS_H
#define STOKER_OPERATORS_BATCH_BATCH_FIELDS_H

#include "operators/tensor/common.h"

#define OUTPUTS_PARAMETER                                                                          \
    FIELDS_PARAMETER("output", "A name for each result; by default its input's.")

typedef struct batch_fields {
    size_t count;
    const char *names[MOST_INPUTS], *outputs[MOST_INPUTS];
    const stoker_tensor *fields[MOST_INPUTS]; /* Valid during setup. */
} batch_fields;

/* Declares as the step's first inputs those that "input" names, or else every field that is not
 * text and has an axis that varies. Their outputs are named by "output". */
stoker_status batch_fields_choose(batch_fields *chosen, stoker_setup *setup, stoker_error **error);
/* One row of an input, ragged or not. */
stoker_tensor batch_row(const stoker_sample *sample, size_t input, int64_t row);

#endif
