/* One picture made of pieces of several samples, with all of their companions. */
#ifndef STOKER_OPERATORS_COLLAGE_COLLAGE_H
#define STOKER_OPERATORS_COLLAGE_COLLAGE_H

#include "engine/sample.h"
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

/* These give a piece in scratch memory: this sample whole, or another. `taker` may be NULL. */
stoker_status piece_of_own(const collage *self, stoker_sample *sample, piece **made,
                           stoker_error **error);
stoker_status piece_of_other(const collage *self, stoker_sample *sample, const piece *own,
                             const part_taker *taker, piece **made, stoker_error **error);
/* Its height and width. */
const int64_t *piece_size(const piece *part);
/* Cuts and resizes it. */
stoker_status piece_cut(const collage *self, stoker_sample *sample, piece *part,
                        const stoker_region *region, stoker_error **error);
/* The same for its size and its companions alone. */
stoker_status piece_trim(const collage *self, stoker_sample *sample, piece *part,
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

/* Copies `source`, which is as large as the place or else as the target, to that place: only under
 * `cover`, unless that is NULL. */
void collage_paint(const stoker_tensor *source, const stoker_patch *place, const uint8_t *cover,
                   const stoker_tensor *target);
/* Writes the outputs but for the picture. */
stoker_status collage_join_companions(const collage *self, stoker_sample *sample,
                                      piece *const *pieces, size_t count, const uint8_t *cover,
                                      stoker_error **error);
/* Writes all outputs. The pieces after the first show only under `cover`, unless that is NULL. */
stoker_status collage_finish(const collage *self, stoker_sample *sample, piece *const *pieces,
                             size_t count, const uint8_t *cover, const int64_t size[2],
                             stoker_error **error);

#endif
