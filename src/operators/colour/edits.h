/* A series of changes to a picture, which is what most of these operators come to. */
#ifndef STOKER_OPERATORS_COLOUR_EDITS_H
#define STOKER_OPERATORS_COLOUR_EDITS_H

#include "kernels/colour/adjust.h"
#include "operators/colour/frames.h"

#define FACTOR_PARAMETER(doc) PER_SAMPLE("factor", FLOAT, doc, 0, LARGEST_FACTOR)

typedef struct edit {
    const stoker_warp *warp; /* One that keeps the size; or NULL for `change`. */
    adjustment change;
} edit;

/* Makes them in order, to each frame of input 0. */
stoker_status edits_run(stoker_sample *sample, const edit *edits, size_t count,
                        stoker_error **error);
stoker_status edits_run_one(stoker_sample *sample, adjustment change, stoker_error **error);
/* An operator's `lookup`, for a change of each value alone. */
stoker_status edits_look_up(adjustment change, stoker_lookup *lookup);
/* Makes the table of an alpha channel, if there is one, change nothing. */
void edits_keep_alpha(stoker_lookup *lookup);

#endif
