/* A data set of .npy files, or of the rows in them, with labels from folders or from an array. */
#ifndef STOKER_DATASETS_ARRAYS_NPY_SET_H
#define STOKER_DATASETS_ARRAYS_NPY_SET_H

#include "base/progress.h"
#include "datasets/arrays/npy.h"
#include "datasets/file_set.h"

typedef struct file_version {
    int64_t length; /* 0 until the file has been seen. */
    uint64_t version;
} file_version;

/* Starts zeroed but for `rows` and the labels of `files`. Once it is filled, any number of
 * threads may read it. */
typedef struct npy_set {
    file_set files;
    bool rows;
    int64_t count;
    int64_t *row_ends;      /* For each file, the samples up to its end. */
    file_version *versions; /* Likewise, if samples are rows. */
    stoker_tensor first;    /* The first sound sample. */
    bool has_label_array;
    source label_file;
    npy_array label_array;
} npy_set;

/* `paths` is one folder, or files and patterns, and ends with NULL. `labels` may be NULL. */
stoker_status npy_set_load(npy_set *arrays, const char *const *paths, const char *labels,
                           const scan_progress *progress, stoker_error **error);
void npy_set_free(npy_set *arrays);

/* Gives the number of a sample's file, and its row there or -1. */
int64_t npy_set_locate(const npy_set *arrays, int64_t index, int64_t *row);
/* Opens a sample's file, for the caller to close, and describes the sample in it. */
stoker_status npy_set_open(const npy_set *arrays, int64_t index, sample_entry *entry, source *input,
                           npy_array *array, stoker_error **error);

/* Whether the label array has one integer a sample, and that integer. */
bool npy_set_has_integer_labels(const npy_set *arrays);
stoker_status npy_set_integer_label(const npy_set *arrays, int64_t index, int64_t *label,
                                    stoker_error **error);

#endif
