/* NumPy's .npy files, of format 1, 2 or 3, in either order of axes and of bytes. */
#ifndef STOKER_DATASETS_ARRAYS_NPY_H
#define STOKER_DATASETS_ARRAYS_NPY_H

#include "io/source.h"

typedef struct npy_array {
    stoker_tensor tensor; /* Has no data. Its strides are those in the file. */
    int64_t offset;       /* Of the first element. */
    bool fortran_order, other_byte_order;
} npy_array;

/* Also makes sure that the file holds the whole array. Errors are as source_read()'s. */
stoker_status npy_read_header(const source *input, npy_array *array, stoker_error **error);
/* Likewise for a .npy file that is a part of `input`. */
stoker_status npy_read_header_at(const source *input, int64_t offset, int64_t size,
                                 npy_array *array, stoker_error **error);

/* Narrow what `array` describes, within its bounds: to a range of one axis, or to one row. */
void npy_slice(npy_array *array, int axis, int64_t start, int64_t length);
void npy_pick_row(npy_array *array, int64_t row);

/* Bytes from the first element's start to the last one's end. */
int64_t npy_span(const npy_array *array);
size_t npy_scratch_bytes(const npy_array *array);
/* Fills `target` in C order and this machine's byte order. It reads no page of the file that has
 * none of the elements. */
stoker_status npy_read(const source *input, const npy_array *array, void *target, void *scratch,
                       stoker_error **error);
/* Reverses each value of `width` bytes. */
void npy_swap_bytes(char *data, size_t bytes, size_t width);

#endif
