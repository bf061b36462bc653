/* Moving the values of tensors of any rank, whatever their strides. */
#ifndef STOKER_KERNELS_TENSOR_COPY_H
#define STOKER_KERNELS_TENSOR_COPY_H

#include <stoker/stoker.h>

/* A view of `count` places along one axis, `step` apart. They must lie inside the tensor. */
stoker_tensor tensor_narrowed(const stoker_tensor *tensor, int axis, int64_t start, int64_t count,
                              int64_t step);
/* A view of one place along an axis, without that axis and without a layout. */
stoker_tensor tensor_at(const stoker_tensor *tensor, int axis, int64_t place);
/* A view whose axis i is the tensor's axis order[i]. */
stoker_tensor tensor_transposed(const stoker_tensor *tensor, const int *order);

/* Both have the target's dtype and shape. A source's stride may be negative or 0. */
void tensor_copy(const stoker_tensor *source, const stoker_tensor *target);
void tensor_fill(const stoker_tensor *target, double value);
/* Gives the target the window of its own shape whose corner is at `start` in the source, with
 * `fill` wherever that reaches outside. */
void tensor_copy_window(const stoker_tensor *source, const int64_t *start, double fill,
                        const stoker_tensor *target);

/* A contiguous tensor seen as [outer, length, inner] around some neighbouring axes. */
typedef struct axis_split {
    int64_t outer, length, inner;
} axis_split;

axis_split tensor_split(const stoker_tensor *tensor, int first, int last);
/* Between contiguous tensors: place i of the target's `count` along the axis is the source's
 * places[i]. */
void tensor_take(const stoker_tensor *source, int axis, const int64_t *places, int64_t count,
                 void *target);

#endif
