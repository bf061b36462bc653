/* Swapping and flipping a volume's axes so that they run in given directions. */
#ifndef STOKER_OPERATORS_VOLUME_ORIENTATION_H
#define STOKER_OPERATORS_VOLUME_ORIENTATION_H

#include <stdbool.h>
#include <stdint.h>

#include "kernels/tensor/voxel_affine.h"

/* For each axis of the result: which of the source's it is, and whether it is reversed. */
typedef struct axis_order {
    int axes[3];
    bool flips[3];
} axis_order;

/* Whether it is three letters such as RAS, one for each axis of the body. */
bool orientation_is_valid(const char *letters);
axis_order order_for_letters(const char present[3], const char wanted[3]);
/* The order that comes nearest to the directions of `wanted`. */
axis_order order_for_affine(const voxel_affine *present, const voxel_affine *wanted);

/* `shape` is the source's. This gives the result's affine from the source's. */
voxel_affine order_affine(const axis_order *order, const int64_t shape[3],
                          const voxel_affine *source);
/* Whether two affines put each voxel of the result within a quarter of a voxel of one place. */
bool order_lies_on(const axis_order *order, const int64_t shape[3], const voxel_affine *one,
                   const voxel_affine *other);

#endif
