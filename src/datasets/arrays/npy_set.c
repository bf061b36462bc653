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
#include "kernels/element.h"

enum { MOST_FILES_TRIED = 1000, PROGRESS_FILES = 256 };

static stoker_status open_file(const npy_set *arrays, int64_t file, sample_entry *entry,
                               source *input, npy_array *array, stoker_error **error)
{
    sample_table_get(&arrays->files.table, file, entry);
    char path[PATH_MAX];
    /* Rows were counted in one version of the file, and must come from it. */
    const file_version *known = arrays->versions ? &arrays->versions[file] : NULL;
    if (known && known->length &&
        file_set_locate(&arrays->files, entry->name, entry->name_length, path))
        TRY(source_open_version(input, path, known->length, known->version, error));
    else
        TRY(file_set_open(&arrays->files, entry, input, error));
    stoker_status status = npy_read_header(input, array, error);
    if (status == STOKER_OK && arrays->rows && array->tensor.rank == 0)
        status = FAIL_SAMPLE(error, "the array is one number, and has no rows");
    if (status != STOKER_OK)
        source_close(input);
    return status;
}

/* While the set is being opened, a bad file is no longer one sample's fault. */
static stoker_status describe_file(const npy_set *arrays, int64_t file, npy_array *array,
                                   stoker_error **error)
{
    sample_entry entry;
    source input;
    if (open_file(arrays, file, &entry, &input, array, error) == STOKER_OK) {
        if (arrays->versions)
            arrays->versions[file] = (file_version){input.length, input.version};
        source_close(&input);
        return STOKER_OK;
    }
    error_set_code(error, STOKER_IO);
    error_prefix(error, "%s%s", path_is_absolute(entry.name) ? "" : arrays->files.root, entry.name);
    return STOKER_IO;
}

static stoker_status find_first_sound_file(npy_set *arrays, stoker_error **error)
{
    arrays->count = arrays->files.table.count;
    npy_array array;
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
    if (!arrays->row_ends || !arrays->versions)
        return FAIL_MEMORY(error);
    for (int64_t file = 0; file < files; file++) {
        if (file % PROGRESS_FILES == 0)
            TRY(scan_progress_report(progress, "counting rows", file, files));
        npy_array array;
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
        status = npy_read_header(&arrays->label_file, &arrays->label_array, error);
    const stoker_tensor *labels = &arrays->label_array.tensor;
    if (status == STOKER_OK && labels->shape[0] != arrays->count)
        status =
            FAIL(error, STOKER_IO, "there are %" PRId64 " labels for %" PRId64 " samples%s",
                 labels->shape[0], arrays->count,
                 arrays->count == 1 && !arrays->rows ? "; to read an array's rows, set rows" : "");
    if (status == STOKER_OK)
        return STOKER_OK;
    error_set_code(error, STOKER_IO);
    error_prefix(error, "%s", path);
    return STOKER_IO;
}

stoker_status npy_set_load(npy_set *arrays, const char *const *paths, const char *labels,
                           const scan_progress *progress, stoker_error **error)
{
    static const char *const extensions[] = {"npy", NULL};
    if (!paths[1] && pattern_is_folder(paths[0])) {
        TRY(folder_load(&arrays->files, paths[0], extensions, progress, error));
    } else {
        arrays->files.labelled = arrays->files.labels.classes_fixed && !labels;
        TRY(matches_load(&arrays->files, paths, progress, error));
    }
    TRY(arrays->rows ? count_rows(arrays, progress, error) : find_first_sound_file(arrays, error));
    return labels ? open_labels(arrays, labels, error) : STOKER_OK;
}

void npy_set_free(npy_set *arrays)
{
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

stoker_status npy_set_open(const npy_set *arrays, int64_t index, sample_entry *entry, source *input,
                           npy_array *array, stoker_error **error)
{
    int64_t row;
    TRY(open_file(arrays, npy_set_locate(arrays, index, &row), entry, input, array, error));
    if (row >= array->tensor.shape[0]) {
        source_close(input);
        return FAIL_SAMPLE(error, "the array has lost rows since it was opened");
    }
    if (row >= 0)
        npy_pick_row(array, row);
    return STOKER_OK;
}

bool npy_set_has_integer_labels(const npy_set *arrays)
{
    const stoker_tensor *labels = &arrays->label_array.tensor;
    return arrays->has_label_array && labels->rank == 1 && !dtype_is_float(labels->dtype);
}

stoker_status npy_set_integer_label(const npy_set *arrays, int64_t index, int64_t *label,
                                    stoker_error **error)
{
    npy_array one = arrays->label_array;
    npy_pick_row(&one, index);
    uint64_t stored;
    /* One element has no gaps and no order, and so needs no scratch memory. */
    TRY(npy_read(&arrays->label_file, &one, &stored, NULL, error));
    if (one.tensor.dtype == STOKER_UINT64 && stored > INT64_MAX)
        return FAIL_SAMPLE(error, "the label %" PRIu64 " does not fit in an int64", stored);
    element_convert(label, STOKER_INT64, &stored, one.tensor.dtype);
    return STOKER_OK;
}
