/* Describing tensors, and the public records that may be older than this library. */
#include "base/tensor.h"

#include <inttypes.h>
#include <string.h>

#include "base/checked.h"
#include "base/error.h"

static const struct {
    const char *name;
    size_t bytes;
    double full_scale;
} dtypes[] = {
    [STOKER_BOOL] = {"bool", 1, 1},
    [STOKER_UINT8] = {"uint8", 1, UINT8_MAX},
    [STOKER_INT8] = {"int8", 1, INT8_MAX},
    [STOKER_UINT16] = {"uint16", 2, UINT16_MAX},
    [STOKER_INT16] = {"int16", 2, INT16_MAX},
    [STOKER_UINT32] = {"uint32", 4, UINT32_MAX},
    [STOKER_INT32] = {"int32", 4, INT32_MAX},
    [STOKER_UINT64] = {"uint64", 8, (double)UINT64_MAX},
    [STOKER_INT64] = {"int64", 8, (double)INT64_MAX},
    [STOKER_FLOAT16] = {"float16", 2, 1},
    [STOKER_BFLOAT16] = {"bfloat16", 2, 1},
    [STOKER_FLOAT32] = {"float32", 4, 1},
    [STOKER_FLOAT64] = {"float64", 8, 1},
    [STOKER_TEXT] = {"text", 1, 1},
};

bool record_read(void *target, size_t target_size, const void *record, size_t oldest)
{
    size_t size = *(const size_t *)record;
    if (size < oldest)
        return false;
    for (size_t at = target_size; at < size; at++) {
        if (((const char *)record)[at])
            return false;
    }
    memset(target, 0, target_size);
    memcpy(target, record, size < target_size ? size : target_size);
    *(size_t *)target = target_size;
    return true;
}

const char *stoker_dtype_name(stoker_dtype dtype)
{
    return (size_t)dtype < COUNT_OF(dtypes) ? dtypes[dtype].name : NULL;
}

size_t stoker_dtype_size(stoker_dtype dtype)
{
    return (size_t)dtype < COUNT_OF(dtypes) ? dtypes[dtype].bytes : 0;
}

stoker_dtype dtype_named(const char *name)
{
    for (size_t dtype = 1; dtype < COUNT_OF(dtypes); dtype++) {
        if (strcmp(dtypes[dtype].name, name) == 0)
            return dtype;
    }
    return 0;
}

bool dtype_is_float(stoker_dtype dtype)
{
    return dtype >= STOKER_FLOAT16 && dtype <= STOKER_FLOAT64;
}

double dtype_full_scale(stoker_dtype dtype)
{
    return dtypes[dtype].full_scale;
}

int64_t stoker_tensor_count(const stoker_tensor *tensor)
{
    int64_t count = 1;
    for (int axis = 0; axis < tensor->rank; axis++) {
        if (tensor->shape[axis] < 0 || __builtin_mul_overflow(count, tensor->shape[axis], &count))
            return STOKER_VARIES;
    }
    return count;
}

size_t tensor_bytes(const stoker_tensor *tensor)
{
    return size_of_array(stoker_tensor_count(tensor), stoker_dtype_size(tensor->dtype));
}

void tensor_set_contiguous(stoker_tensor *tensor, void *data)
{
    size_t stride = stoker_dtype_size(tensor->dtype);
    for (int axis = tensor->rank - 1; axis >= 0; axis--) {
        tensor->strides[axis] = (int64_t)stride;
        stride = size_of_array(tensor->shape[axis], stride);
    }
    tensor->data = data;
}

stoker_tensor tensor_of_rows(const stoker_tensor *row, int64_t rows)
{
    stoker_tensor all = {sizeof all, .dtype = row->dtype, .rank = row->rank + 1, .shape = {rows}};
    memcpy(all.shape + 1, row->shape, row->rank * sizeof(int64_t));
    if (row->layout[0] || row->rank == 0) {
        all.layout[0] = 'N';
        memcpy(all.layout + 1, row->layout, row->rank);
    }
    return all;
}

bool tensor_merge(stoker_tensor *merged, const stoker_tensor *other)
{
    if (merged->dtype != other->dtype || merged->rank != other->rank ||
        strcmp(merged->layout, other->layout) != 0)
        return false;
    for (int axis = 0; axis < merged->rank; axis++) {
        if (merged->shape[axis] != other->shape[axis])
            merged->shape[axis] = STOKER_VARIES;
    }
    return true;
}

void tensor_pack(const stoker_tensor *tensor, void *target)
{
    int64_t run = (int64_t)stoker_dtype_size(tensor->dtype);
    int outer = tensor->rank;
    while (outer > 0 && (tensor->strides[outer - 1] == run || tensor->shape[outer - 1] == 1))
        run *= tensor->shape[--outer];
    int64_t runs = run ? (int64_t)tensor_bytes(tensor) / run : 0;
    for (int64_t number = 0; number < runs; number++) {
        const char *source = tensor->data;
        int64_t rest = number;
        for (int axis = outer - 1; axis >= 0; axis--) {
            source += rest % tensor->shape[axis] * tensor->strides[axis];
            rest /= tensor->shape[axis];
        }
        memcpy((char *)target + number * run, source, run);
    }
}

int tensor_axis(const stoker_tensor *tensor, char letter)
{
    const char *found = strchr(tensor->layout, letter);
    return found ? (int)(found - tensor->layout) : -1;
}

bool tensor_is_picture(const stoker_tensor *tensor)
{
    int rows = tensor_axis(tensor, 'H');
    int channels = tensor_axis(tensor, 'C');
    if (rows < 0 || tensor->dtype == STOKER_TEXT)
        return false;
    if (strcmp(tensor->layout + rows, "HWC") == 0)
        return true;
    return strcmp(tensor->layout + rows, "HW") == 0 && (channels < 0 || channels == rows - 1);
}

void tensor_print(const stoker_tensor *tensor, buffer *text)
{
    buffer_print(text, "%s [", stoker_dtype_name(tensor->dtype));
    for (int axis = 0; axis < tensor->rank; axis++) {
        if (tensor->shape[axis] < 0)
            buffer_print(text, "%s?", axis ? ", " : "");
        else
            buffer_print(text, "%s%" PRId64, axis ? ", " : "", tensor->shape[axis]);
    }
    buffer_print(text, "]%s%s", tensor->layout[0] ? " " : "", tensor->layout);
}

stoker_status picture_check_size(int64_t present_pixels, int64_t height, int64_t width,
                                 stoker_status code, stoker_error **error)
{
    int64_t allowed = maximum(MOST_RESULT_PIXELS, present_pixels);
    if (height >= 1 && width >= 1 && height <= allowed / width)
        return STOKER_OK;
    return FAIL(error, code,
                "the result would be %" PRId64 "x%" PRId64
                " (height x width), but must have 1 to %" PRId64 " pixels",
                height, width, allowed);
}
