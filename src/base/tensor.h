/* Describing tensors, and the public records that may be older than this library. */
#ifndef STOKER_BASE_TENSOR_H
#define STOKER_BASE_TENSOR_H

#include "base/text.h"

/* Copies a record that starts with its size into one of today's size, zeroing what it lacks.
 * False if it is shorter than `oldest`, or is newer and sets something unknown here. */
bool record_read(void *target, size_t target_size, const void *record, size_t oldest);

/* The dtype with this name, or 0. */
stoker_dtype dtype_named(const char *name);
bool dtype_is_float(stoker_dtype dtype);
/* The value that stands for full intensity: an integer type's largest, or else 1. */
double dtype_full_scale(stoker_dtype dtype);

/* Bytes when contiguous; SIZE_MAX if an extent varies or they overflow. */
size_t tensor_bytes(const stoker_tensor *tensor);
void tensor_set_contiguous(stoker_tensor *tensor, void *data);
/* The description of `rows` of these, along a new first axis N. */
stoker_tensor tensor_of_rows(const stoker_tensor *row, int64_t rows);
/* Lets the extents of `merged` vary where `other` differs. False if more than extents differ. */
bool tensor_merge(stoker_tensor *merged, const stoker_tensor *other);
/* Copies the elements, under any strides, to contiguous memory. */
void tensor_pack(const stoker_tensor *tensor, void *target);
/* The axis with this layout letter, or -1. */
int tensor_axis(const stoker_tensor *tensor, char letter);
/* Whether the layout ends in HWC, CHW or HW. Any axes before that count frames. */
bool tensor_is_picture(const stoker_tensor *tensor);
/* Adds text such as "uint8 [?, ?, 3] HWC". */
void tensor_print(const stoker_tensor *tensor, buffer *text);

/* No step enlarges a picture beyond this. */
#define MOST_RESULT_PIXELS (INT64_C(1) << 28)
/* Fails with `code` for a result of no pixels, or of more than both the limit and `present_pixels`.
 */
stoker_status picture_check_size(int64_t present_pixels, int64_t height, int64_t width,
                                 stoker_status code, stoker_error **error);

#endif
