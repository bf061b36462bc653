/* Multiplies the vectors along an axis by a matrix, in float32 pieces that stay in the cache. */
#include "kernels/tensor/affine_map.h"

#include "base/checked.h"
#include "base/tensor.h"
#include "kernels/tensor/convert.h"

/* Products are fastest with a long last axis, so short vectors are turned into planes. */
enum { SHORT_VECTOR = 16, CHUNK = 1024 };

static void transform_planes(const affine_map *self, const float *source, float *target,
                             int64_t count)
{
    self->multiply(&(matrix_product){self->outputs, self->inputs, count, self->transposed, source,
                                     target, self->inputs, count, count});
    for (int64_t output = 0; output < self->outputs; output++) {
        float shift = self->shift[output];
        for (int64_t i = 0; i < count; i++)
            target[output * count + i] += shift;
    }
}

static void transform_rows(const affine_map *self, const float *source, float *target,
                           int64_t count)
{
    self->multiply(&(matrix_product){count, self->inputs, self->outputs, source, self->matrix,
                                     target, self->inputs, self->outputs, self->outputs});
    for (int64_t row = 0; row < count; row++) {
        for (int64_t output = 0; output < self->outputs; output++)
            target[row * self->outputs + output] += self->shift[output];
    }
}

/* A view of some vectors of a contiguous tensor, as its rows or else as its columns. */
static stoker_tensor vectors_of(const stoker_tensor *tensor, int64_t length, axis_split split,
                                int64_t block, int64_t first, int64_t count, bool by_rows)
{
    int64_t bytes = (int64_t)stoker_dtype_size(tensor->dtype);
    int64_t along = split.inner * bytes, between = split.inner == 1 ? length * bytes : bytes;
    stoker_tensor view = {sizeof view,
                          (char *)tensor->data + block * length * along + first * between,
                          tensor->dtype, .rank = 2};
    view.shape[by_rows] = length;
    view.strides[by_rows] = along;
    view.shape[!by_rows] = count;
    view.strides[!by_rows] = between;
    return view;
}

bool affine_map_apply(const affine_map *self, const stoker_tensor *input, axis_split split,
                      const stoker_tensor *output, arena *scratch)
{
    bool by_rows = split.inner == 1 && (self->outputs >= SHORT_VECTOR || split.outer == 1);
    int64_t blocks = split.inner == 1 ? 1 : split.outer,
            vectors = split.outer * split.inner / blocks;
    size_t bytes = size_of_array(maximum(self->inputs, self->outputs),
                                 minimum(vectors, CHUNK) * sizeof(double));
    void *packed = arena_take(scratch, bytes);
    float *source = arena_take(scratch, bytes), *target = arena_take(scratch, bytes);
    if (!packed || !source || !target)
        return false;
    for (int64_t block = 0; block < blocks; block++) {
        for (int64_t first = 0; first < vectors; first += CHUNK) {
            int64_t count = minimum(CHUNK, vectors - first);
            stoker_tensor from =
                vectors_of(input, self->inputs, split, block, first, count, by_rows);
            stoker_tensor to =
                vectors_of(output, self->outputs, split, block, first, count, by_rows);
            stoker_tensor near = from;
            tensor_set_contiguous(&near, packed);
            tensor_copy(&from, &near);
            (by_rows ? transform_rows : transform_planes)(
                self, values_as(STOKER_FLOAT32, source, packed, input->dtype, count * self->inputs),
                target, count);
            near = to;
            tensor_set_contiguous(&near, (void *)values_as(output->dtype, packed, target,
                                                           STOKER_FLOAT32, count * self->outputs));
            tensor_copy(&near, &to);
        }
    }
    return true;
}
