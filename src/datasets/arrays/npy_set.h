/* A data set of .npy and .npz files, or of the rows in them, with labels from folders or from an
 * array. */
#ifndef STOKER_DATASETS_ARRAYS_NPY_SET_H
#define STOKER_DATASETS_ARRAYS_NPY_SET_H

#include "base/progress.h"
#include "datasets/arrays/npz.h"
#include "datasets/file_set.h"

typedef struct file_version {
    int64_t length; /* 0 until the file has been seen. */
    uint64_t version;
} file_version;

/* Starts zeroed but for `rows`, the choices and the labels of `files`. Once it is filled, any
 * number of threads may read it. */
typedef struct npy_set {
    file_set files;
    bool rows;
    npz_choice data_choice, label_choice;
    npz_array **zipped; /* If samples are rows: for each file, NULL or where its array was found. */
    int64_t unpacked_bytes;
    int64_t count;
    int64_t *row_ends;      /* For each file, the samples up to its end. */
    file_version *versions; /* Likewise, if samples are rows. */
    stoker_tensor first;    /* The first sound sample. */
    bool has_label_array;
    source label_file;
    npz_array labels;
} npy_set;

/* A sample, and what it is read from. */
typedef struct npy_sample {
    sample_entry entry;
    npy_array array;
    source bytes; /* `file`, or an unpacked array. */
    source file;
    npz_array own;
} npy_sample;

/* `paths` is one folder, or files and patterns, and ends with NULL. So do `extensions`, which are
 * those of a folder's files, or none for the usual ones. `labels` may be NULL. */
stoker_status npy_set_load(npy_set *arrays, const char *const *paths, const char *const *extensions,
                           const char *labels, const scan_progress *progress, stoker_error **error);
void npy_set_free(npy_set *arrays);

/* Gives the number of a sample's file, and its row there or -1. */
int64_t npy_set_locate(const npy_set *arrays, int64_t index, int64_t *row);
/* Opens a sample's file, for the caller to close, and describes the sample in it. */
stoker_status npy_set_open(const npy_set *arrays, int64_t index, npy_sample *opened,
                           stoker_error **error);
void npy_sample_close(npy_sample *opened);

/* Whether the label array has one integer a sample, and that integer. */
bool npy_set_has_integer_labels(const npy_set *arrays);
stoker_status npy_set_integer_label(const npy_set *arrays, int64_t index, int64_t *label,
                                    stoker_error **error);

#endif
