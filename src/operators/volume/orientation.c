/* Swapping and flipping a volume's axes so that they run in given directions. */
#include "operators/volume/orientation.h"

#include <string.h>

/* Opposites stand side by side. */
static const char directions[] = "RLAPSI";

static int body_axis(char letter)
{
    return (int)(strchr(directions, letter) - directions) / 2;
}

bool orientation_is_valid(const char *letters)
{
    return strlen(letters) == 3 && strspn(letters, directions) == 3 &&
           (1 << body_axis(letters[0]) | 1 << body_axis(letters[1]) | 1 << body_axis(letters[2])) ==
               7;
}

axis_order order_for_letters(const char present[3], const char wanted[3])
{
    axis_order order = {0};
    for (int axis = 0; axis < 3; axis++) {
        for (int own = 0; own < 3; own++) {
            if (body_axis(present[own]) == body_axis(wanted[axis]))
                order.axes[axis] = own;
        }
        order.flips[axis] = present[order.axes[axis]] != wanted[axis];
    }
    return order;
}

axis_order order_for_affine(const voxel_affine *present, const voxel_affine *wanted)
{
    axis_order order = {0};
    bool taken[3] = {0};
    for (int axis = 0; axis < 3; axis++) {
        double best = -1;
        for (int own = 0; own < 3; own++) {
            double along = 0, spacing = voxel_affine_spacing(present, own);
            for (int row = 0; spacing > 0 && row < 3; row++)
                along += present->rows[row][own] / spacing * wanted->rows[row][axis];
            if (!taken[own] && (best < 0 || fabs(along) > best)) {
                best = fabs(along);
                order.axes[axis] = own;
                order.flips[axis] = along < 0;
            }
        }
        taken[order.axes[axis]] = true;
    }
    return order;
}

voxel_affine order_affine(const axis_order *order, const int64_t shape[3],
                          const voxel_affine *source)
{
    voxel_affine map = {.rows[3][3] = 1};
    for (int axis = 0; axis < 3; axis++) {
        int own = order->axes[axis];
        map.rows[own][axis] = order->flips[axis] ? -1 : 1;
        map.rows[own][3] = order->flips[axis] ? (double)(shape[own] - 1) : 0;
    }
    return voxel_affine_product(source, &map);
}

bool order_lies_on(const axis_order *order, const int64_t shape[3], const voxel_affine *one,
                   const voxel_affine *other)
{
    double finest = INFINITY;
    for (int axis = 0; axis < 3; axis++)
        finest = fmin(finest, voxel_affine_spacing(other, axis));
    /* They differ most at a corner. */
    for (int corner = 0; corner < 8; corner++) {
        double squares = 0;
        for (int row = 0; row < 3; row++) {
            double apart = one->rows[row][3] - other->rows[row][3];
            for (int axis = 0; axis < 3; axis++)
                apart += (one->rows[row][axis] - other->rows[row][axis]) *
                         (corner >> axis & 1 ? (double)(shape[order->axes[axis]] - 1) : 0);
            squares += apart * apart;
        }
        if (!(sqrt(squares) <= finest / 4))
            return false;
    }
    return true;
}
