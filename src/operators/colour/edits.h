/* A series of changes to a picture, which is what most of these operators come to. */
#ifndef STOKER_OPERATORS_COLOUR_EDITS_H
#define STOKER_OPERATORS_COLOUR_EDITS_H

#include "kernels/colour/adjust.h"
#include "operators/colour/frames.h"

typedef struct edit {
    const stoker_warp *warp; /* One that keeps the size; or NULL for `change`. */
    adjustment change;
} edit;

/* Makes them in order, to each frame of input 0. */
stoker_status edits_run(stoker_sample *sample, const edit *edits, size_t count,
                        stoker_error **error);

#endif
