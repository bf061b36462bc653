/* Linear resampling of float32 volumes. */
#ifndef STOKER_KERNELS_TENSOR_VOLUME_H
#define STOKER_KERNELS_TENSOR_VOLUME_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Contiguous [outer, depth, height, width, inner]: channels come first, last or not at all. No
 * extent is 0. */
typedef struct volume_resampling {
    int64_t outer, inner;
    int64_t source_size[3], target_size[3];
    bool antialias; /* Widens the filter along an axis that shrinks. */
    /* The first voxels coincide, and the target's are `steps` apart in the source. Otherwise the
     * two volumes have the same outer faces. */
    bool by_steps;
    double steps[3];
} volume_resampling;

/* Along an axis: how far apart the target's voxels are in the source, where one of them lies, and
 * whether they are the source's own. */
double volume_resample_step(const volume_resampling *job, int axis);
double volume_resample_place(const volume_resampling *job, int axis, int64_t voxel);
bool volume_resample_keeps(const volume_resampling *job, int axis);

/* SIZE_MAX if it overflows. */
size_t volume_resample_scratch(const volume_resampling *job);
/* The source's edge repeats. */
void volume_resample(const volume_resampling *job, const float *source, float *target,
                     void *scratch);
/* The same but for rounding. Returns false, for volume_resample() to do the work, unless the oneDNN
 * module is installed and is faster for this job. */
bool volume_resample_in_onednn(const volume_resampling *job, const float *source, float *target);

#endif
