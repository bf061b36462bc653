/* Oriented boxes: four corners, x and y each, in order around the box in either direction. */
#ifndef STOKER_KERNELS_ORIENTED_H
#define STOKER_KERNELS_ORIENTED_H

#include <stoker/operator.h>

typedef struct oriented_box {
    double corners[4][2];
} oriented_box;

/* Boxes are [N, 4], or oriented as [N, 4, 2]. */
static inline bool boxes_are_oriented(const stoker_tensor *boxes)
{
    return boxes->rank == 3;
}

/* One row of contiguous boxes of any dtype. One that is not oriented gives its corners too. */
oriented_box oriented_load(const stoker_tensor *boxes, int64_t row);
void oriented_store(const stoker_tensor *boxes, int64_t row, const oriented_box *box);

/* The x0, y0, x1, y1 around it; NaN if any number is. */
void oriented_bounds(const oriented_box *box, double bounds[4]);
bool oriented_contains(const oriented_box *box, double x, double y);
/* Moves each side inwards, without turning it, until it touches the part that lies within x0, y0,
 * x1, y1. So a rectangle stays one and keeps its angle, and its corners may stay outside. Returns
 * that part's share of the area; for a box without area, 1 if it touches the window. */
double oriented_cut(oriented_box *box, const double window[4]);

/* The angle is in radians from the x axis towards the y axis, which is clockwise in a picture. */
typedef struct turned_rectangle {
    double x, y, width, height, angle;
} turned_rectangle;

/* The rectangle of least area around the corners. Its width is the longer side, and its angle is
 * from -pi / 4 up to 3 pi / 4. */
turned_rectangle oriented_rectangle(const oriented_box *box);
oriented_box oriented_of_rectangle(const turned_rectangle *rectangle);

#endif
