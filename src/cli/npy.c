/* Writes tensors in NumPy's .npy format. */
#include "npy.h"
#include "utf8.h"

#include <inttypes.h>

enum { PREFIX_BYTES = 10, DATA_ALIGNMENT = 64, MAX_HEADER_BYTES = 128 + 24 * STOKER_MAX_RANK };

static char kind_letter(stoker_dtype dtype)
{
    switch (dtype) {
    case STOKER_BOOL:
        return 'b';
    case STOKER_INT8:
    case STOKER_INT16:
    case STOKER_INT32:
    case STOKER_INT64:
        return 'i';
    case STOKER_FLOAT16:
    case STOKER_FLOAT32:
    case STOKER_FLOAT64:
        return 'f';
    default:
        return 'u';
    }
}

static void write_header(FILE *stream, char kind, size_t width, int rank, const int64_t *shape)
{
    char order = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? '>' : '<';
    char header[MAX_HEADER_BYTES];
    int length = sprintf(header, "{'descr': '%c%c%zu', 'fortran_order': False, 'shape': (",
                         width == 1 && kind != 'U' ? '|' : order, kind, width);
    for (int axis = 0; axis < rank; axis++)
        length += sprintf(header + length, "%s%" PRId64, axis ? ", " : "", shape[axis]);
    length += sprintf(header + length, "%s), }", rank == 1 ? "," : "");

    int padded = ((PREFIX_BYTES + length) / DATA_ALIGNMENT + 1) * DATA_ALIGNMENT - PREFIX_BYTES;
    fprintf(stream, "\x93NUMPY%c%c%c%c%-*s\n", 1, 0, padded & 0xFF, padded >> 8, padded - 1,
            header);
}

static size_t count_characters(const char *text, int64_t bytes)
{
    size_t count = 0;
    for (int64_t place = 0; place < bytes; count++) {
        const char *next = text + place;
        utf8_next(&next, text + bytes);
        place = next - text;
    }
    return count;
}

/* NumPy holds strings as UTF-32, filled with zeros to one width. */
static void write_strings(FILE *stream, const stoker_tensor *tensor)
{
    int rank = tensor->rank - 1;
    int64_t bytes = tensor->shape[rank], strings = 1;
    for (int axis = 0; axis < rank; axis++)
        strings *= tensor->shape[axis];
    const char *data = bytes ? tensor->data : "";
    size_t width = 1;
    for (int64_t i = 0; i < strings; i++) {
        size_t count = count_characters(data + i * bytes, bytes);
        width = count > width ? count : width;
    }

    write_header(stream, 'U', width, rank, tensor->shape);
    for (int64_t i = 0; i < strings; i++) {
        const char *text = data + i * bytes, *end = text + bytes;
        for (size_t place = 0; place < width; place++) {
            uint32_t character = text < end ? utf8_next(&text, end) : 0;
            fwrite(&character, sizeof character, 1, stream);
        }
    }
}

void write_npy(FILE *stream, const stoker_tensor *tensor)
{
    if (tensor->dtype == STOKER_TEXT) {
        write_strings(stream, tensor);
        return;
    }
    size_t width = stoker_dtype_size(tensor->dtype);
    int64_t count = stoker_tensor_count(tensor);
    write_header(stream, kind_letter(tensor->dtype), width, tensor->rank, tensor->shape);
    if (count > 0)
        fwrite(tensor->data, width, (size_t)count, stream);
}
