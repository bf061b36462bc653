/* The operators that make one change of tone or colour. */
#ifndef STOKER_OPERATORS_COLOUR_SINGLE_EDIT_H
#define STOKER_OPERATORS_COLOUR_SINGLE_EDIT_H

#include "operators/colour/edits.h"

#define FACTOR_PARAMETER(doc) PER_SAMPLE("factor", FLOAT, doc, 0, LARGEST_FACTOR)

/* A step's state. */
typedef struct single_edit {
    adjustment_kind kind;
    const char *amount_parameter; /* NULL for a kind that has no amount. */
} single_edit;

stoker_status single_edit_setup(single_edit *self, adjustment_kind kind,
                                const char *amount_parameter, stoker_setup *setup,
                                stoker_error **error);
stoker_status single_edit_run(const void *state, stoker_sample *sample, stoker_error **error);
/* Only for a change of each value alone. */
stoker_status single_edit_look_up(const void *state, stoker_sample *sample, stoker_lookup *lookup,
                                  stoker_error **error);

#endif
