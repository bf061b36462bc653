/* Where a geometric step takes points and boxes. */
#ifndef STOKER_KERNELS_ANNOTATIONS_H
#define STOKER_KERNELS_ANNOTATIONS_H

#include <stoker/operator.h>

#include "base/memory.h"
#include "kernels/oriented.h"

/* One row of contiguous boxes of any dtype. An oriented box gives its bounds, and takes none. */
void boxes_load(const stoker_tensor *boxes, int64_t row, double box[4]);
void boxes_store(const stoker_tensor *boxes, int64_t row, const double box[4]);

/* From a picture to a result of `height` and `width`. */
typedef struct motion {
    int64_t height, width;
    bool mirrors;
    double forward[9];       /* By rows, unless there are `points`. */
    const float *points;     /* As a warp's. */
    float (*tile_bounds)[4]; /* The box around the points of each square tile of the result. */
} motion;

motion motion_of_region(const stoker_region *region);
/* False without memory. */
bool motion_of_warp(motion *made, const stoker_warp *warp, arena *scratch);

/* Moves x, y, and returns whether it is in the result. */
bool motion_move_point(const motion *along, double point[2]);
/* Replaces x0, y0, x1, y1 by the box around where it goes, cut to the result. Returns whether any
 * of it is left, and at least `least_share` of its area. A box that had no area stays for as long
 * as it touches the result. */
bool motion_move_box(const motion *along, double least_share, double box[4]);
/* Moves the corners, by a motion without `points`. Returns how many of them lie behind a
 * projection's horizon, where they have no place. */
int motion_move_corners(const motion *along, oriented_box *box);

#endif
