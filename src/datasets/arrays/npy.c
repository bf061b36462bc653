/* Reads a region of a .npy array with few reads, and puts its axes and bytes in order. */
#include "datasets/arrays/npy.h"

#include <string.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/tensor.h"

/* Reading through a gap of less than a page costs the disk nothing, and saves a call. */
enum { PAGE_BYTES = 4096, WINDOW_BYTES = 128 << 10, TILE = 32 };

void npy_slice(npy_array *array, int axis, int64_t start, int64_t length)
{
    array->offset += start * array->tensor.strides[axis];
    array->tensor.shape[axis] = length;
}

void npy_pick_row(npy_array *array, int64_t row)
{
    stoker_tensor *tensor = &array->tensor;
    npy_slice(array, 0, row, 1);
    tensor->rank--;
    memmove(tensor->shape, tensor->shape + 1, tensor->rank * sizeof *tensor->shape);
    memmove(tensor->strides, tensor->strides + 1, tensor->rank * sizeof *tensor->strides);
}

/* The span of one block of the axes from `first` on. */
static int64_t span_from(const stoker_tensor *tensor, int first)
{
    int64_t span = (int64_t)stoker_dtype_size(tensor->dtype);
    for (int axis = first; axis < tensor->rank; axis++)
        span += (tensor->shape[axis] - 1) * tensor->strides[axis];
    return span;
}

int64_t npy_span(const npy_array *array)
{
    return tensor_bytes(&array->tensor) ? span_from(&array->tensor, 0) : 0;
}

size_t npy_scratch_bytes(const npy_array *array)
{
    return size_add(WINDOW_BYTES, array->fortran_order ? tensor_bytes(&array->tensor) : 0);
}

typedef struct region_reading {
    const source *input;
    stoker_tensor region;           /* With its axes in the file's order. */
    int contiguous_from, near_from; /* The first axes whose blocks have no gaps, or small ones. */
    int64_t run_bytes;              /* Of a block without gaps. */
    char *window, *target;
} region_reading;

static void find_gaps(region_reading *reading)
{
    const stoker_tensor *region = &reading->region;
    for (int axis = 0; axis < region->rank; axis++) {
        int64_t gap = region->strides[axis] - span_from(region, axis + 1);
        if (region->shape[axis] > 1 && gap > 0)
            reading->contiguous_from = axis + 1;
        if (region->shape[axis] > 1 && gap >= PAGE_BYTES)
            reading->near_from = axis + 1;
    }
    reading->run_bytes = span_from(region, reading->contiguous_from);
}

static void gather(region_reading *reading, const char *from, int axis, int64_t count)
{
    const stoker_tensor *region = &reading->region;
    for (int64_t i = 0; i < count; i++, from += region->strides[axis]) {
        if (axis + 1 == reading->contiguous_from)
            reading->target = mempcpy(reading->target, from, reading->run_bytes);
        else
            gather(reading, from, axis + 1, region->shape[axis + 1]);
    }
}

static stoker_status read_block(region_reading *reading, int64_t offset, int axis,
                                stoker_error **error)
{
    const stoker_tensor *region = &reading->region;
    if (axis == reading->contiguous_from) {
        reading->target += reading->run_bytes;
        return source_read(reading->input, offset, reading->target - reading->run_bytes,
                           reading->run_bytes, error);
    }
    int64_t inner = span_from(region, axis + 1), stride = region->strides[axis];
    bool through = axis + 1 >= reading->near_from && inner <= WINDOW_BYTES;
    int64_t most = through && axis >= reading->near_from ? 1 + (WINDOW_BYTES - inner) / stride : 1;
    for (int64_t i = 0; i < region->shape[axis]; i += most) {
        int64_t count = minimum(most, region->shape[axis] - i);
        if (through) {
            TRY(source_read(reading->input, offset + i * stride, reading->window,
                            (count - 1) * stride + inner, error));
            gather(reading, reading->window, axis, count);
        } else {
            TRY(read_block(reading, offset + i * stride, axis + 1, error));
        }
    }
    return STOKER_OK;
}

static inline void copy_strided(char *target, const char *from, int64_t count, int64_t stride,
                                size_t bytes)
{
    for (int64_t i = 0; i < count; i++)
        memcpy(target + i * bytes, from + i * stride, bytes);
}

/* Moves the first and the last axis, in strips so that what is read stays in the cache. */
static void transpose_plane(const stoker_tensor *to, const stoker_tensor *from, char *target,
                            const char *data)
{
    int last = to->rank - 1;
    int64_t stride = from->strides[last], bytes = to->strides[last];
    for (int64_t column = 0; column < to->shape[last]; column += TILE) {
        int64_t count = minimum(TILE, to->shape[last] - column);
        for (int64_t row = 0; row < to->shape[0]; row++) {
            char *out = target + row * to->strides[0] + column * bytes;
            const char *in = data + row * bytes + column * stride;
            if (bytes == 1)
                copy_strided(out, in, count, stride, 1);
            else if (bytes == 2)
                copy_strided(out, in, count, stride, 2);
            else if (bytes == 4)
                copy_strided(out, in, count, stride, 4);
            else
                copy_strided(out, in, count, stride, 8);
        }
    }
}

static void transpose(const stoker_tensor *to, const stoker_tensor *from, int axis, char *target,
                      const char *data)
{
    if (axis == to->rank - 1) {
        transpose_plane(to, from, target, data);
        return;
    }
    for (int64_t i = 0; i < to->shape[axis]; i++)
        transpose(to, from, axis + 1, target + i * to->strides[axis],
                  data + i * from->strides[axis]);
}

static stoker_tensor with_axes_reversed(const stoker_tensor *tensor)
{
    stoker_tensor reversed = *tensor;
    for (int axis = 0; axis < tensor->rank; axis++) {
        reversed.shape[axis] = tensor->shape[tensor->rank - 1 - axis];
        reversed.strides[axis] = tensor->strides[tensor->rank - 1 - axis];
    }
    return reversed;
}

static inline void reverse_each(char *data, size_t bytes, size_t width)
{
    for (char *element = data; element < data + bytes; element += width) {
        for (size_t i = 0; i < width / 2; i++) {
            char kept = element[i];
            element[i] = element[width - 1 - i];
            element[width - 1 - i] = kept;
        }
    }
}

void npy_swap_bytes(char *data, size_t bytes, size_t width)
{
    if (width == 2)
        reverse_each(data, bytes, 2);
    else if (width == 4)
        reverse_each(data, bytes, 4);
    else if (width == 8)
        reverse_each(data, bytes, 8);
}

stoker_status npy_read(const source *input, const npy_array *array, void *target, void *scratch,
                       stoker_error **error)
{
    stoker_tensor wanted = array->tensor;
    if (!tensor_bytes(&wanted))
        return STOKER_OK;
    bool reversed = array->fortran_order && wanted.rank > 1;
    char *packed = reversed ? (char *)scratch + WINDOW_BYTES : target;
    region_reading reading = {input, reversed ? with_axes_reversed(&wanted) : wanted,
                              .window = scratch, .target = packed};
    find_gaps(&reading);
    TRY(read_block(&reading, array->offset, 0, error));
    if (reversed) {
        tensor_set_contiguous(&reading.region, packed);
        stoker_tensor from = with_axes_reversed(&reading.region);
        tensor_set_contiguous(&wanted, target);
        transpose(&wanted, &from, 1, target, packed);
    }
    if (array->other_byte_order)
        npy_swap_bytes(target, tensor_bytes(&wanted), stoker_dtype_size(wanted.dtype));
    return STOKER_OK;
}
