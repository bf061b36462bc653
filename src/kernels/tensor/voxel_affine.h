/* Where the voxels of a volume lie. */
#ifndef STOKER_KERNELS_TENSOR_VOXEL_AFFINE_H
#define STOKER_KERNELS_TENSOR_VOXEL_AFFINE_H

#include <math.h>

/* Takes a voxel's three indices and a 1 to a place in the world, or in another volume. Whole
 * numbers are the centres of voxels. */
typedef struct voxel_affine {
    double rows[4][4];
} voxel_affine;

/* Index i of each axis goes to start + i * step. */
static inline voxel_affine voxel_affine_of_grid(const double start[3], const double step[3])
{
    return (voxel_affine){{{step[0], 0, 0, start[0]},
                           {0, step[1], 0, start[1]},
                           {0, 0, step[2], start[2]},
                           {0, 0, 0, 1}}};
}

/* `inner` is applied first. */
static inline voxel_affine voxel_affine_product(const voxel_affine *outer,
                                                const voxel_affine *inner)
{
    voxel_affine product = {0};
    for (int i = 0; i < 16; i++) {
        for (int term = 0; term < 4; term++)
            product.rows[i / 4][i % 4] += outer->rows[i / 4][term] * inner->rows[term][i % 4];
    }
    return product;
}

/* How far apart neighbours along an axis are. */
static inline double voxel_affine_spacing(const voxel_affine *affine, int axis)
{
    double squares = 0;
    for (int row = 0; row < 3; row++)
        squares += affine->rows[row][axis] * affine->rows[row][axis];
    return sqrt(squares);
}

#endif
