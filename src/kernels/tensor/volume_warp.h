/* Takes each voxel of a volume from a point of another, by an affine map. */
#ifndef STOKER_KERNELS_TENSOR_VOLUME_WARP_H
#define STOKER_KERNELS_TENSOR_VOLUME_WARP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "kernels/tensor/voxel_affine.h"

/* Contiguous [outer, depth, height, width, inner]. No extent is 0 or over 1 << 20, and the source
 * has at most INT32_MAX voxels. */
typedef struct volume_warp {
    int64_t outer, inner;
    int64_t source_size[3], target_size[3];
    voxel_affine map; /* From the target's voxels to the source's. */
    bool repeats_edge;
} volume_warp;

/* Unless the edge repeats, voxels outside count as `fill`. */
void volume_warp_linear(const volume_warp *job, const float *source, float fill, float *target);
/* For values of `size` bytes. A point midway between two voxels takes the even one. */
void volume_warp_nearest(const volume_warp *job, size_t size, const void *source, const void *fill,
                         void *target);

#endif
