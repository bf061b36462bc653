/* Finds .npy files, counts their rows, and leads from a sample to its place in one. */
#include "datasets/arrays/npy_set.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/tensor.h"
#include "datasets/folder.h"
#include "datasets/matches.h"
#include "io/path.h"
#include "io/patterns.h"
#include "io/storage.h"
#include "kernels/element.h"

enum { MOST_FILES_TRIED = 1000, PROGRESS_FILES = 256 };

/* Of the compressed arrays whose rows are samples, which are held in memory. */
#define MOST_UNPACKED_BYTES (INT64_C(4) << 30)

static stoker_status open_source(const npy_set *arrays, int64_t file, npy_sample *opened,
                                 stoker_error **error)
{
    char path[PATH_MAX];
    /* Rows were counted in one version of the file, and must come from it. */
    const file_version *known = arrays->versions ? &arrays->versions[file] : NULL;
    if (known && known->length &&
        file_set_locate(&arrays->files, opened->entry.name, opened->entry.name_length, path))
        return source_open_version(&opened->file, path, known->length, known->version, error);
    return file_set_open(&arrays->files, &opened->entry, &opened->file, error);
}

static stoker_status open_file(const npy_set *arrays, int64_t file, npy_sample *opened,
                               stoker_error **error)
{
    opened->file = (source){0};
    opened->own = (npz_array){0};
    sample_table_get(&arrays->files.table, file, &opened->entry);
    const npz_array *found = arrays->zipped ? arrays->zipped[file] : NULL;
    if (!found || !found->unpacked.memory)
        TRY(open_source(arrays, file, opened, error));
    stoker_status status =
        found ? STOKER_OK : npz_find(&opened->file, arrays->data_choice, &opened->own, error);
    found = found ? found : &opened->own;
    opened->array = found->array;
    opened->bytes = *npz_bytes(found, &opened->file);
    if (status == STOKER_OK && arrays->rows && found->array.tensor.rank == 0)
        status = FAIL_SAMPLE(error, "the array is one number, and has no rows");
    if (status != STOKER_OK)
        npy_sample_close(opened);
    return status;
}

void npy_sample_close(npy_sample *opened)
{
    npz_array_free(&opened->own);
    source_close(&opened->file);
}

/* So that a row costs no search of a zip, and no unpacking. */
static stoker_status keep_zipped(npy_set *arrays, int64_t file, npz_array *found,
                                 stoker_error **error)
{
    arrays->unpacked_bytes += found->unpacked.length;
    if (arrays->unpacked_bytes > MOST_UNPACKED_BYTES)
        return FAIL_SAMPLE(error, "the rows of compressed arrays are held in memory, and these are "
                                  "over 4 GiB; save them with numpy.savez or numpy.save");
    arrays->zipped[file] = malloc(sizeof *found);
    if (!arrays->zipped[file])
        return FAIL_MEMORY(error);
    *arrays->zipped[file] = *found;
    *found = (npz_array){0};
    return STOKER_OK;
}

/* While the set is being opened, a bad file is no longer one sample's fault. */
static stoker_status describe_file(npy_set *arrays, int64_t file, npy_array *array,
                                   stoker_error **error)
{
    npy_sample opened;
    stoker_status status = open_file(arrays, file, &opened, error);
    if (status == STOKER_OK) {
        *array = opened.array;
        if (arrays->rows)
            arrays->versions[file] = (file_version){opened.file.length, opened.file.version};
        if (arrays->rows && opened.own.zipped)
            status = keep_zipped(arrays, file, &opened.own, error);
        npy_sample_close(&opened);
    }
    if (status != STOKER_OK)
        error_prefix(error, "%s%s", path_is_absolute(opened.entry.name) ? "" : arrays->files.root,
                     opened.entry.name);
    return storage_blame(status, NULL, error);
}

static stoker_status find_first_sound_file(npy_set *arrays, stoker_error **error)
{
    arrays->count = arrays->files.table.count;
    npy_array array = {0};
    int64_t file = 0, limit = minimum(arrays->count, MOST_FILES_TRIED);
    while (file < limit && describe_file(arrays, file, &array, NULL) != STOKER_OK)
        file++;
    if (file == limit || limit <= 0)
        TRY(describe_file(arrays, 0, &array, error));
    arrays->first = array.tensor;
    return STOKER_OK;
}

static stoker_status count_rows(npy_set *arrays, const scan_progress *progress,
                                stoker_error **error)
{
    int64_t files = arrays->files.table.count;
    arrays->row_ends = calloc(files, sizeof *arrays->row_ends);
    arrays->versions = calloc(files, sizeof *arrays->versions);
    arrays->zipped = calloc(files, sizeof(npz_array *));
    if (!arrays->row_ends || !arrays->versions || !arrays->zipped)
        return FAIL_MEMORY(error);
    for (int64_t file = 0; file < files; file++) {
        if (file % PROGRESS_FILES == 0)
            TRY(scan_progress_report(progress, "counting rows", file, files));
        npy_array array = {0};
        TRY(describe_file(arrays, file, &array, error));
        bool first = arrays->count == 0;
        if (__builtin_add_overflow(arrays->count, array.tensor.shape[0], &arrays->count))
            return FAIL(error, STOKER_IO, "the arrays have too many rows");
        arrays->row_ends[file] = arrays->count;
        npy_pick_row(&array, 0);
        if (first)
            arrays->first = array.tensor;
    }
    return arrays->count ? STOKER_OK : FAIL(error, STOKER_IO, "no samples: no array has a row");
}

static stoker_status open_labels(npy_set *arrays, const char *path, stoker_error **error)
{
    stoker_status status = source_open(&arrays->label_file, path, error);
    arrays->has_label_array = status == STOKER_OK;
    if (status == STOKER_OK)
        status = npz_find(&arrays->label_file, arrays->label_choice, &arrays->labels, error);
    const stoker_tensor *labels = &arrays->labels.array.tensor;
    if (status == STOKER_OK && labels->shape[0] != arrays->count)
        status =
            FAIL(error, STOKER_IO, "there are %" PRId64 " labels for %" PRId64 " samples%s",
                 labels->shape[0], arrays->count,
                 arrays->count == 1 && !arrays->rows ? "; to read an array's rows, set rows" : "");
    return storage_blame(status, path, error);
}

stoker_status npy_set_load(npy_set *arrays, const char *const *paths, const char *const *extensions,
                           const char *labels, const scan_progress *progress, stoker_error **error)
{
    static const char *const usual[] = {"npy", "npz", NULL};
    if (!paths[1] && pattern_is_folder(paths[0])) {
        TRY(folder_load(&arrays->files, paths[0], extensions[0] ? extensions : usual, progress,
                        error));
    } else if (extensions[0]) {
        return FAIL_INVALID(error, "extensions is for a path that is one folder");
    } else {
        arrays->files.labelled = arrays->files.labels.classes_fixed && !labels;
        TRY(matches_load(&arrays->files, paths, progress, error));
    }
    TRY(arrays->rows ? count_rows(arrays, progress, error) : find_first_sound_file(arrays, error));
    return labels ? open_labels(arrays, labels, error) : STOKER_OK;
}

void npy_set_free(npy_set *arrays)
{
    for (int64_t file = 0; arrays->zipped && file < arrays->files.table.count; file++) {
        if (arrays->zipped[file])
            npz_array_free(arrays->zipped[file]);
        free(arrays->zipped[file]);
    }
    free(arrays->zipped);
    npz_array_free(&arrays->labels);
    file_set_free(&arrays->files);
    free(arrays->row_ends);
    free(arrays->versions);
    if (arrays->has_label_array)
        source_close(&arrays->label_file);
}

int64_t npy_set_locate(const npy_set *arrays, int64_t index, int64_t *row)
{
    *row = -1;
    if (!arrays->rows)
        return index;
    int64_t file = 0;
    for (int64_t last = arrays->files.table.count - 1; file < last;) {
        int64_t middle = file + (last - file) / 2;
        if (arrays->row_ends[middle] > index)
            last = middle;
        else
            file = middle + 1;
    }
    *row = index - (file ? arrays->row_ends[file - 1] : 0);
    return file;
}

stoker_status npy_set_open(const npy_set *arrays, int64_t index, npy_sample *opened,
                           stoker_error **error)
{
    int64_t row;
    TRY(open_file(arrays, npy_set_locate(arrays, index, &row), opened, error));
    if (row >= opened->array.tensor.shape[0]) {
        npy_sample_close(opened);
        return FAIL_SAMPLE(error, "the array has lost rows since it was opened");
    }
    if (row >= 0)
        npy_pick_row(&opened->array, row);
    return STOKER_OK;
}

bool npy_set_has_integer_labels(const npy_set *arrays)
{
    const stoker_tensor *labels = &arrays->labels.array.tensor;
    return arrays->has_label_array && labels->rank == 1 && !dtype_is_float(labels->dtype);
}

stoker_status npy_set_integer_label(const npy_set *arrays, int64_t index, int64_t *label,
                                    stoker_error **error)
{
    npy_array one = arrays->labels.array;
    npy_pick_row(&one, index);
    uint64_t stored;
    /* One element has no gaps and no order, and so needs no scratch memory. */
    TRY(npy_read(npz_bytes(&arrays->labels, &arrays->label_file), &one, &stored, NULL, error));
    if (one.tensor.dtype == STOKER_UINT64 && stored > INT64_MAX)
        return FAIL_SAMPLE(error, "the label %" PRIu64 " does not fit in an int64", stored);
    element_convert(label, STOKER_INT64, &stored, one.tensor.dtype);
    return STOKER_OK;
}
