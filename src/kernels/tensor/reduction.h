/* Reductions along the middle axis of [outer, length, inner], and their use in standardising. */
#ifndef STOKER_KERNELS_TENSOR_REDUCTION_H
#define STOKER_KERNELS_TENSOR_REDUCTION_H

#include "kernels/tensor/copy.h"

typedef enum fold { FOLD_SUM, FOLD_SQUARES, FOLD_MIN, FOLD_MAX } fold;

typedef struct reduction_source {
    const void *data; /* Contiguous. */
    stoker_dtype dtype;
    axis_split split;
} reduction_source;

/* Writes [outer, inner] values of `dtype`, in which it also works: float64, int64, uint64, or for
 * an extreme float32. An integer sum wraps, and a NaN wins. FOLD_SQUARES is for float64 only, and
 * is about `centres` if they are not NULL. The length is above 0. */
void reduction_fold(const reduction_source *source, fold kind, const double *centres,
                    stoker_dtype dtype, void *results);
/* Writes (value - centre) * factor for each value, with [outer, inner] of each of those. */
void reduction_rescale(const reduction_source *source, const double *centres, const double *factors,
                       stoker_dtype dtype, void *target);

#endif
