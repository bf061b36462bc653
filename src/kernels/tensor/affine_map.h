/* Multiplies the vectors along an axis by a matrix, and adds a vector. */
#ifndef STOKER_KERNELS_TENSOR_AFFINE_MAP_H
#define STOKER_KERNELS_TENSOR_AFFINE_MAP_H

#include "base/memory.h"
#include "kernels/matrix.h"
#include "kernels/tensor/copy.h"

typedef struct affine_map {
    int64_t inputs, outputs;
    const float *matrix, *transposed; /* [inputs, outputs] and [outputs, inputs]. */
    const float *shift;               /* One for each output. */
    matrix_multiply *multiply;
} affine_map;

/* Both tensors are contiguous, not empty, and of any dtype. `split` is the input's. False without
 * memory. */
bool affine_map_apply(const affine_map *self, const stoker_tensor *input, axis_split split,
                      const stoker_tensor *output, arena *scratch);

#endif
