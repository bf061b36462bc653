/* The read_numpy operator. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/random.h"
#include "base/tensor.h"
#include "datasets/arrays/npy_set.h"
#include "io/path.h"
#include "operators/crop_start.h"
#include "operators/read/file_reader.h"

enum { DATA_OUTPUT, LABEL_OUTPUT };
enum { MOST_AXES = STOKER_MAX_RANK - 1, WHOLE_AXIS = -1, PROBE_BYTES = 4096, LABELS_HASHED = 1024 };
enum { MOST_RUN_BYTES = 256 << 10 };
typedef enum crop_place { CROP_CENTER, CROP_RANDOM, CROP_GIVEN } crop_place;

typedef struct numpy_state {
    npy_set arrays;
    stoker_tensor field;
    size_t cropped_axes;
    int64_t crop[MOST_AXES], crop_start[MOST_AXES];
    crop_place place;
} numpy_state;

static const char *const places[] = {"center", "random", NULL};

#define BY_AXIS(lowest)                                                                            \
    .minimum = (lowest), .maximum = 0x1p53, .min_count = 1, .max_count = MOST_AXES

static const stoker_parameter parameters[] = {
    {STOKER_PARAMETER("path", PATH, "A folder, or one or more files or patterns."),
     .required = true, .min_count = 1, .max_count = MOST_NAMES},
    {STOKER_PARAMETER("rows", BOOL, "Each row of an array, along its first axis, is a sample."),
     .default_json = "false"},
    {STOKER_PARAMETER("labels", PATH,
                      "A .npy or .npz file with a row for each sample, to give as label.")},
    {STOKER_PARAMETER("classes", STRING, "The class folders in the order of their labels."),
     .min_count = 1, .max_count = MOST_NAMES},
    {STOKER_PARAMETER("shape", INT,
                      "Of every sample, after any crop; -1 for an axis that varies. Without it the "
                      "field is ragged."),
     BY_AXIS(-1)},
    {STOKER_PARAMETER("layout", STRING, "A capital letter for each axis, such as \"HWC\".")},
    {STOKER_PARAMETER("crop", INT,
                      "The length to read of each axis of a sample; -1 for all of it."),
     BY_AXIS(-1)},
    {STOKER_PARAMETER("crop_at", CHOICE, "Where the crop lies. By default in the middle."),
     .choices = places},
    {STOKER_PARAMETER("crop_start", INT, "In place of crop_at: the crop's start on each axis."),
     BY_AXIS(0)},
    {STOKER_PARAMETER("array", STRING, "The array to read from a .npz file that has several.")},
    {STOKER_PARAMETER("labels_array", STRING, "Likewise for labels.")},
    {EXTENSIONS_PARAMETER("Of the files in a folder. By default npy and npz.")},
    {0},
};

static stoker_status take_crop(numpy_state *self, const stoker_setup *setup, stoker_error **error)
{
    size_t starts = stoker_setup_count(setup, "crop_start");
    bool placed = stoker_setup_count(setup, "crop_at");
    self->cropped_axes = stoker_setup_count(setup, "crop");
    if (placed && (starts || !self->cropped_axes))
        return FAIL_INVALID(error, "crop_at needs crop, and cannot go with crop_start");
    if (starts && starts != self->cropped_axes)
        return FAIL_INVALID(error, "crop_start has %zu values, but crop has %zu", starts,
                            self->cropped_axes);
    self->place = starts ? CROP_GIVEN : (crop_place)stoker_setup_int(setup, "crop_at", 0);
    for (size_t axis = 0; axis < self->cropped_axes; axis++) {
        self->crop[axis] = stoker_setup_int(setup, "crop", axis);
        self->crop_start[axis] = stoker_setup_int(setup, "crop_start", axis);
    }
    return STOKER_OK;
}

static stoker_status setup_numpy(void *state, stoker_setup *setup, stoker_error **error)
{
    numpy_state *self = state;
    TRY(take_crop(self, setup, error));
    const char *layout = stoker_setup_string(setup, "layout", 0);
    for (const char *letter = layout; letter && *letter; letter++) {
        if (*letter < 'A' || *letter > 'Z' || strchr(letter + 1, *letter))
            return FAIL_INVALID(error, "layout needs a different capital for each axis, not \"%s\"",
                                layout);
    }
    if (stoker_setup_count(setup, "classes") && stoker_setup_count(setup, "labels"))
        return FAIL_INVALID(error, "classes cannot go with labels");
    self->arrays.rows = stoker_setup_int(setup, "rows", 0);
    self->arrays.data_choice = (npz_choice){stoker_setup_string(setup, "array", 0), "array",
                                            self->arrays.rows || self->cropped_axes};
    self->arrays.label_choice =
        (npz_choice){stoker_setup_string(setup, "labels_array", 0), "labels_array", true};
    if (self->arrays.label_choice.name && !stoker_setup_count(setup, "labels"))
        return FAIL_INVALID(error, "labels_array needs labels, which may be the same file as path");
    TRY(file_reader_take_classes(&self->arrays.files.labels, LABEL_CLASS, setup, error));
    stoker_setup_defer(setup);
    return STOKER_OK;
}

static stoker_status check_axes(const char *name, size_t count, const stoker_tensor *first,
                                stoker_error **error)
{
    if (!count || count == (size_t)first->rank)
        return STOKER_OK;
    buffer text = {0};
    tensor_print(first, &text);
    stoker_fail(error, STOKER_INVALID, "%s is for %zu axes, but the first sample is %s", name,
                count, text.failed ? "of another rank" : text.data);
    free(text.data);
    return STOKER_INVALID;
}

static stoker_status describe_field(numpy_state *self, const stoker_setup *setup,
                                    stoker_error **error)
{
    const stoker_tensor *first = &self->arrays.first;
    const char *layout = stoker_setup_string(setup, "layout", 0);
    size_t fixed = stoker_setup_count(setup, "shape");
    if (first->rank > MOST_AXES)
        return FAIL(error, STOKER_IO, "a sample can have %d axes at most", MOST_AXES);
    TRY(check_axes("shape", fixed, first, error));
    TRY(check_axes("crop", self->cropped_axes, first, error));
    TRY(check_axes("layout", layout ? strlen(layout) : 0, first, error));
    self->field = (stoker_tensor){sizeof *first, .dtype = first->dtype, .rank = first->rank};
    snprintf(self->field.layout, sizeof self->field.layout, "%s", layout ? layout : "");
    for (int axis = 0; axis < first->rank; axis++) {
        int64_t given = fixed ? stoker_setup_int(setup, "shape", axis) : STOKER_VARIES;
        int64_t cropped = self->cropped_axes ? self->crop[axis] : WHOLE_AXIS;
        if (given >= 0 && cropped >= 0 && given != cropped)
            return FAIL_INVALID(error, "shape and crop differ on axis %d; shape is after the crop",
                                axis);
        self->field.shape[axis] = maximum(given, cropped);
    }
    return STOKER_OK;
}

static stoker_status open_numpy(void *state, stoker_setup *setup, stoker_data_set *data_set,
                                stoker_error **error)
{
    numpy_state *self = state;
    npy_set *arrays = &self->arrays;
    const char **paths = file_reader_strings(setup, "path");
    const char **extensions = file_reader_strings(setup, "extensions");
    scan_progress progress = file_reader_progress(setup);
    stoker_status status =
        paths && extensions
            ? npy_set_load(arrays, paths, extensions, stoker_setup_string(setup, "labels", 0),
                           &progress, error)
            : FAIL_MEMORY(error);
    free(paths);
    free(extensions);
    TRY(status);
    TRY(describe_field(self, setup, error));
    TRY(stoker_setup_output(setup, NULL, &self->field, error));
    data_set->sample_count = arrays->count;
    stoker_tensor label = label_field(LABEL_INT);
    if (!arrays->has_label_array) {
        data_set->class_count = arrays->files.labels.classes.count;
        data_set->class_names = arrays->files.labels.classes.names;
    } else if (!npy_set_has_integer_labels(arrays)) {
        npy_array row = arrays->labels.array;
        npy_pick_row(&row, 0);
        label = row.tensor;
    }
    bool labelled = arrays->has_label_array || arrays->files.labelled;
    return labelled ? stoker_setup_output(setup, "label", &label, error) : STOKER_OK;
}

static stoker_status crop_array(const numpy_state *self, stoker_sample *sample, npy_array *array,
                                stoker_error **error)
{
    for (int axis = 0; axis < (int)self->cropped_axes; axis++) {
        int64_t whole = array->tensor.shape[axis];
        int64_t start = self->place == CROP_GIVEN ? self->crop_start[axis] : 0;
        int64_t length =
            self->crop[axis] == WHOLE_AXIS ? maximum(whole - start, 0) : self->crop[axis];
        int64_t margin = whole - length;
        if (start > margin)
            return FAIL_SAMPLE(error, "axis %d has length %" PRId64 ", but the crop needs %" PRId64,
                               axis, whole, start + length);
        if (self->place == CROP_RANDOM)
            start = crop_start_random(sample, margin);
        else if (self->place == CROP_CENTER)
            start = crop_start_centred(margin);
        npy_slice(array, axis, start, length);
    }
    return STOKER_OK;
}

static stoker_status give_array(const source *input, const npy_array *array, stoker_sample *sample,
                                size_t output, stoker_error **error)
{
    const stoker_tensor *field;
    TRY(stoker_sample_output(sample, output, array->tensor.shape, &field, error));
    void *scratch = stoker_sample_scratch(sample, npy_scratch_bytes(array));
    return scratch ? npy_read(input, array, field->data, scratch, error) : FAIL_MEMORY(error);
}

static stoker_status give_data(const numpy_state *self, const source *input, npy_array *array,
                               stoker_sample *sample, stoker_error **error)
{
    const stoker_tensor *found = &array->tensor, *first = &self->field;
    if (found->dtype != first->dtype || found->rank != first->rank)
        return FAIL_SAMPLE(error, "this is %s of rank %d, but the first sample is %s of rank %d",
                           stoker_dtype_name(found->dtype), found->rank,
                           stoker_dtype_name(first->dtype), first->rank);
    TRY(crop_array(self, sample, array, error));
    return give_array(input, array, sample, DATA_OUTPUT, error);
}

static stoker_status read_numpy(const void *state, stoker_sample *sample, int64_t index,
                                stoker_error **error)
{
    const numpy_state *self = state;
    const npy_set *arrays = &self->arrays;
    npy_sample opened;
    TRY(npy_set_open(arrays, index, &opened, error));
    stoker_status status = give_data(self, &opened.bytes, &opened.array, sample, error);
    npy_sample_close(&opened);
    TRY(status);
    if (npy_set_has_integer_labels(arrays)) {
        const stoker_tensor *label;
        TRY(stoker_sample_output(sample, LABEL_OUTPUT, NULL, &label, error));
        return npy_set_integer_label(arrays, index, label->data, error);
    }
    if (arrays->has_label_array) {
        npy_array array = arrays->labels.array;
        npy_pick_row(&array, index);
        return give_array(npz_bytes(&arrays->labels, &arrays->label_file), &array, sample,
                          LABEL_OUTPUT, error);
    }
    if (!arrays->files.labelled)
        return STOKER_OK;
    return file_reader_give_label(&arrays->files.labels, &opened.entry.label, sample, LABEL_OUTPUT,
                                  error);
}

static size_t key_of(const void *state, int64_t index, char *key, size_t capacity)
{
    const npy_set *arrays = state;
    int64_t row;
    size_t length =
        file_set_key(&arrays->files, npy_set_locate(arrays, index, &row), key, capacity);
    if (row < 0)
        return length;
    bool fits = length < capacity;
    return length +
           snprintf(fits ? key + length : NULL, fits ? capacity - length : 0, "[%" PRId64 "]", row);
}

static bool label_of(const void *state, int64_t index, int64_t *label)
{
    const npy_set *arrays = state;
    int64_t row;
    if (!arrays->has_label_array)
        return file_reader_label(&arrays->files, npy_set_locate(arrays, index, &row), label);
    return npy_set_has_integer_labels(arrays) &&
           npy_set_integer_label(arrays, index, label, NULL) == STOKER_OK;
}

static uint64_t fingerprint(const void *state)
{
    const npy_set *arrays = state;
    uint64_t hash = file_set_fingerprint(&arrays->files);
    for (int64_t file = 0; arrays->rows && file < arrays->files.table.count; file++)
        hash = hash_number(hash, arrays->row_ends[file]);
    int64_t step = divide_up(arrays->count, LABELS_HASHED), label;
    for (int64_t index = 0; arrays->has_label_array && index < arrays->count; index += step)
        hash = hash_number(hash, label_of(state, index, &label) ? label : 0);
    return hash;
}

/* An array of masks may be as large as the data, so only the start of a run is read. */
static uint64_t hash_labels(const void *state, int64_t first, int64_t count)
{
    const npy_set *arrays = state;
    if (!arrays->has_label_array)
        return HASH_START;
    const npy_array *labels = &arrays->labels.array;
    int64_t row_bytes = (int64_t)npy_span(labels) / arrays->count;
    size_t bytes = minimum(count * row_bytes, MOST_RUN_BYTES);
    char *run = malloc(bytes + 1);
    bool sound =
        run && source_read(npz_bytes(&arrays->labels, &arrays->label_file),
                           labels->offset + first * row_bytes, run, bytes, NULL) == STOKER_OK;
    uint64_t hash = sound ? hash_bytes(HASH_START, run, bytes) : 0;
    free(run);
    return hash;
}

static uint64_t probe(const void *state, int64_t index)
{
    const npy_set *arrays = state;
    if (!arrays->rows)
        return file_set_probe(&arrays->files, index);
    npy_sample row;
    if (npy_set_open(arrays, index, &row, NULL) != STOKER_OK)
        return HASH_START;
    char start[PROBE_BYTES];
    size_t bytes = minimum(npy_span(&row.array), PROBE_BYTES);
    bool sound = source_read(&row.bytes, row.array.offset, start, bytes, NULL) == STOKER_OK;
    npy_sample_close(&row);
    return hash_bytes(HASH_START, start, sound ? bytes : 0);
}

/* A crop or a scattered row would bring in much that is never read, so only its header comes. */
static void read_ahead(const void *state, int64_t index)
{
    const numpy_state *self = state;
    npy_sample opened;
    if (!self->arrays.rows) {
        /* To open a zip may be to unpack it. */
        sample_table_get(&self->arrays.files.table, index, &opened.entry);
        if (text_equal_any_case(path_extension(opened.entry.name), "npz")) {
            if (!self->cropped_axes)
                file_set_read_ahead(&self->arrays.files, index);
            return;
        }
    }
    if (npy_set_open(&self->arrays, index, &opened, NULL) != STOKER_OK)
        return;
    int64_t span = npy_span(&opened.array);
    if (!self->cropped_axes && !opened.bytes.memory && span > 0 &&
        (size_t)span == tensor_bytes(&opened.array.tensor))
        source_read_ahead(&opened.bytes, opened.array.offset, span);
    npy_sample_close(&opened);
}

static void release(void *state)
{
    npy_set_free(state);
}

static const stoker_reader reader = {
    .size = sizeof(stoker_reader),
    .open = open_numpy,
    .read = read_numpy,
    .key = key_of,
    .fingerprint = fingerprint,
    .probe = probe,
    .read_ahead = read_ahead,
    .label = label_of,
    .hash_labels = hash_labels,
};

const stoker_operator read_numpy_operator = {
    .size = sizeof(stoker_operator),
    .name = "read_numpy",
    .doc = "Reads arrays from .npy and .npz files: one a file, or one a row.\n\n"
           "The first sample fixes dtype and rank. With a crop, only that region is read from "
           "disk. Class folders give a label, as in read_folder.",
    .output = "data",
    .parameters = parameters,
    .state_size = sizeof(numpy_state),
    .setup = setup_numpy,
    .release = release,
    .reader = &reader,
};
