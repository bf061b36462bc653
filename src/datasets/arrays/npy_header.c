/* Parses the start of a .npy file: a mark, a version, and a Python dictionary. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/tensor.h"
#include "datasets/arrays/npy.h"

/* The dictionary of a plain array is under 300 bytes; the rest of a header is padding. */
enum { MARK_BYTES = 6, VERSION_1_PREFIX = 10, PREFIX = 12, START_BYTES = 1024 };

static stoker_status refuse_other_format(const char *start, size_t length, stoker_error **error)
{
    if (!length)
        return FAIL_SAMPLE(error, "the file is empty");
    if (strncmp(start, "\x93NUMPY", minimum((int64_t)length, MARK_BYTES)) == 0)
        return FAIL_SAMPLE(error, "the header ends early (the file is truncated)");
    if (strncmp(start, "PK\3\4", 4) == 0)
        return FAIL_SAMPLE(error, "this is a zip file such as .npz, where a .npy file is needed");
    if (strncmp(start, "version https://git-lfs", strlen("version https://git-lfs")) == 0)
        return FAIL_SAMPLE(error, "this is a git-lfs pointer, not an array; run git lfs pull");
    return FAIL_SAMPLE(error, "this is not a .npy file");
}

/* Where the value of a key starts, or "". */
static const char *value_of(const char *dictionary, const char *key)
{
    const char *at = strstr(dictionary, key);
    if (!at)
        return "";
    at += strlen(key);
    return at + (*at ? 1 + strspn(at + 1, " :") : 0);
}

static stoker_status parse_dtype(const char *text, npy_array *array, stoker_error **error)
{
    static const char *const codes[] = {
        [STOKER_BOOL] = "b1",    [STOKER_UINT8] = "u1",   [STOKER_INT8] = "i1",
        [STOKER_UINT16] = "u2",  [STOKER_INT16] = "i2",   [STOKER_UINT32] = "u4",
        [STOKER_INT32] = "i4",   [STOKER_UINT64] = "u8",  [STOKER_INT64] = "i8",
        [STOKER_FLOAT16] = "f2", [STOKER_FLOAT32] = "f4", [STOKER_FLOAT64] = "f8"};
    if (*text == '[')
        return FAIL_SAMPLE(error, "the array has named fields; save each as an array of its own");
    if (*text != '\'' && *text != '"')
        return FAIL_SAMPLE(error, "the header is damaged: it has no dtype");
    const char *order = text + 1, *code = order + strspn(order, "<>|=");
    array->other_byte_order = *order == (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? '<' : '>');
    for (size_t dtype = 0; dtype < COUNT_OF(codes); dtype++) {
        if (codes[dtype] && strncmp(code, codes[dtype], 2) == 0 && code[2] == *text) {
            array->tensor.dtype = (stoker_dtype)dtype;
            return STOKER_OK;
        }
    }
    if (*code == 'O')
        return FAIL_SAMPLE(error, "the array holds pickled Python objects, which are never loaded");
    return FAIL_SAMPLE(error, "the dtype %.*s is not supported; save bools, integers or floats",
                       (int)minimum((int64_t)strcspn(order, "'\""), 20), order);
}

static stoker_status parse_shape(const char *text, stoker_tensor *tensor, stoker_error **error)
{
    bool sound = *text == '(';
    for (text += sound; sound && *(text += strspn(text, " ")) != ')'; tensor->rank++) {
        if (tensor->rank == STOKER_MAX_RANK)
            return FAIL_SAMPLE(error, "the array has more than %d axes", STOKER_MAX_RANK);
        char *end;
        tensor->shape[tensor->rank] = strtoll(text, &end, 10);
        sound = *text >= '0' && *text <= '9';
        /* Python 2 wrote an L after some numbers. */
        text = end + strspn(end, "L ");
        sound &= *text == ',' || *text == ')';
        text += *text == ',';
    }
    return sound ? STOKER_OK : FAIL_SAMPLE(error, "the header is damaged: it has no shape");
}

static stoker_status lay_out(npy_array *array, int64_t file_length, stoker_error **error)
{
    stoker_tensor *tensor = &array->tensor;
    size_t stride = stoker_dtype_size(tensor->dtype);
    for (int i = 0; i < tensor->rank; i++) {
        int axis = array->fortran_order ? i : tensor->rank - 1 - i;
        tensor->strides[axis] = (int64_t)stride;
        stride = size_of_array(maximum(tensor->shape[axis], 1), stride);
    }
    if (stride > SIZE_MAX / 4)
        return FAIL_SAMPLE(error, "the header is damaged: the shape is impossibly large");
    if (tensor_bytes(tensor) > (uint64_t)(file_length - array->offset))
        return FAIL_SAMPLE(error,
                           "the array ends after %" PRId64 " of %zu bytes (the file is truncated)",
                           file_length - array->offset, tensor_bytes(tensor));
    return STOKER_OK;
}

stoker_status npy_read_header_at(const source *input, int64_t offset, int64_t size,
                                 npy_array *array, stoker_error **error)
{
    char start[START_BYTES + 1] = "";
    size_t length = minimum(size, START_BYTES);
    TRY(source_read(input, offset, start, length, error));
    if (length < PREFIX || memcmp(start, "\x93NUMPY", MARK_BYTES) != 0)
        return refuse_other_format(start, length, error);
    const uint8_t *bytes = (const uint8_t *)start + MARK_BYTES;
    if (bytes[0] < 1 || bytes[0] > 3)
        return FAIL_SAMPLE(error, "the .npy format %d.%d is not known", bytes[0], bytes[1]);
    int prefix = bytes[0] == 1 ? VERSION_1_PREFIX : PREFIX;
    *array = (npy_array){.tensor = {.size = sizeof array->tensor}, .offset = prefix};
    for (int at = MARK_BYTES + 2, shift = 0; at < prefix; at++, shift += 8)
        array->offset += (int64_t)(uint8_t)start[at] << shift;
    if (array->offset > size)
        return refuse_other_format(start, length, error);
    start[minimum(array->offset, START_BYTES)] = '\0';

    const char *dictionary = start + prefix, *order = value_of(dictionary, "fortran_order");
    TRY(parse_dtype(value_of(dictionary, "descr"), array, error));
    array->fortran_order = strncmp(order, "True", 4) == 0;
    if (!array->fortran_order && strncmp(order, "False", 5) != 0)
        return FAIL_SAMPLE(error, "the header is damaged: it has no order of axes");
    TRY(parse_shape(value_of(dictionary, "shape"), &array->tensor, error));
    TRY(lay_out(array, size, error));
    array->offset += offset;
    return STOKER_OK;
}

stoker_status npy_read_header(const source *input, npy_array *array, stoker_error **error)
{
    return npy_read_header_at(input, 0, input->length, array, error);
}
