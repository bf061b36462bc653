/* Decoding the bytes of a file that holds one plain array. */
#ifndef STOKER_OPERATORS_SOURCES_ARRAY_FILE_H
#define STOKER_OPERATORS_SOURCES_ARRAY_FILE_H

#include "datasets/arrays/npy.h"
#include "operators/tensor/common.h"

#define ARRAY_SHAPE_PARAMETER                                                                      \
    SHAPE_PARAMETER(                                                                               \
        "Of every sample; -1 for an axis that varies. Without it the field is ragged.",            \
        STOKER_VARIES),                                                                            \
        .min_count = 1
#define ARRAY_DTYPE_PARAMETER                                                                      \
    DTYPE_PARAMETER("What values are converted to. By default all must have the first sample's.")

/* The array as it is stored. Each value stands for value * scale + zero, in `dtype`. */
typedef struct stored_array {
    npy_array array;
    double scale, zero;
    stoker_dtype dtype;
    source unpacked; /* If this has `memory`, from malloc(), the array lies there. */
} stored_array;

/* A step's state. */
typedef struct array_file {
    /* Given. `found` arrives with a scale of 1, and `dtype` may stay 0 for the stored one. */
    stoker_status (*find)(const struct array_file *self, const source *bytes, stored_array *found,
                          stoker_error **error);
    int64_t part; /* For `find`, in a format that has several. */
    const char *part_name;
    stoker_tensor field;
    bool converts;
} array_file;

/* For `setup`, once it has not been deferred: what `find` gives for the first sound sample. If
 * there is none, the error is the first one's. */
stoker_status array_file_find_first(const array_file *self, stoker_setup *setup,
                                    stored_array *found, stoker_error **error);
/* Reads "shape", "layout" and "dtype", and takes the rest from the first sound sample. */
stoker_status array_file_setup(array_file *self, stoker_setup *setup, stoker_error **error);
stoker_status array_file_run(const void *state, stoker_sample *sample, stoker_error **error);

#endif
