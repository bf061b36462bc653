/* One picture made of pieces of several samples, with all of their companions. */
#ifndef STOKER_OPERATORS_COLLAGE_COLLAGE_H
#define STOKER_OPERATORS_COLLAGE_COLLAGE_H

#include "operators/boxes/common.h"

/* The start of each such operator's state. */
typedef struct collage {
    companion_list companions;
    double fill[4];
} collage;

/* One sample's part of the result. */
typedef struct piece {
    stoker_tensor image;
    stoker_tensor companions[MOST_COMPANIONS];
    stoker_patch place; /* In the result, once it is placed. */
} piece;

/* Declares the fields. A NULL `size` keeps the input's. */
stoker_status collage_setup(collage *self, stoker_setup *setup, const int64_t *size,
                            stoker_error **error);

/* These give a piece in scratch memory: this sample whole, or another. */
stoker_status piece_of_own(const collage *self, stoker_sample *sample, piece **made,
                           stoker_error **error);
stoker_status piece_of_other(const collage *self, stoker_sample *sample, const piece *own,
                             piece **made, stoker_error **error);
/* Its height and width. */
const int64_t *piece_size(const piece *part);
/* Cuts and resizes it. */
stoker_status piece_cut(const collage *self, stoker_sample *sample, piece *part,
                        const stoker_region *region, stoker_error **error);
/* Puts its corner at `top` and `left` of a result of `size`, which must hold it all. Its companions
 * are then those of the result. */
stoker_status piece_place(const collage *self, stoker_sample *sample, piece *part, int64_t top,
                          int64_t left, const int64_t size[2], stoker_error **error);
/* Takes from a placed piece's annotations what lies under `cover`, a flag for each pixel of the
 * result. */
stoker_status piece_hide(const collage *self, stoker_sample *sample, piece *part,
                         const uint8_t *cover, const int64_t size[2], stoker_error **error);
/* The first of the companions that has the role, or -1. */
int collage_companion(const collage *self, stoker_role role);

/* Writes the outputs. The pieces after the first show only under `cover`, unless that is NULL. */
stoker_status collage_finish(const collage *self, stoker_sample *sample, piece *const *pieces,
                             size_t count, const uint8_t *cover, const int64_t size[2],
                             stoker_error **error);

#endif
