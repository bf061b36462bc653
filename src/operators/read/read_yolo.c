/* read_yolo: pictures with the text files that Ultralytics and Darknet train on. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/error.h"
#include "codecs/image.h"
#include "datasets/annotations/coco_masks.h"
#include "datasets/annotations/label_file.h"
#include "datasets/annotations/yolo.h"
#include "engine/sample.h"
#include "io/storage.h"
#include "operators/read/annotated_reader.h"

/* In the order of yolo_task. */
static const char *const task_names[] = {"detect", "segment", "pose", "obb", NULL};

typedef struct yolo_state {
    yolo_set yolo;
    yolo_task task;
    bool orient;
} yolo_state;

static stoker_status declare_outputs(const yolo_state *self, stoker_setup *setup,
                                     stoker_error **error)
{
    const int64_t keypoints = self->yolo.config.keypoints;
    TRY(annotated_declare(setup, self->task == YOLO_OBB, error));
    if (self->task == YOLO_POSE)
        return annotated_declare_keypoints(setup, keypoints ? keypoints : STOKER_VARIES, error);
    return self->task == YOLO_SEGMENT ? annotated_declare_masks(setup, error) : STOKER_OK;
}

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    yolo_state *self = state;
    yolo_config *config = &self->yolo.config;
    self->task = stoker_setup_int(setup, "task", 0);
    self->orient = stoker_setup_int(setup, "orient", 0);
    config->keypoints = stoker_setup_int(setup, "kpt_shape", 0);
    config->keypoint_values = stoker_setup_int(setup, "kpt_shape", 1);
    if (config->keypoints && config->keypoint_values != 2 && config->keypoint_values != 3)
        return FAIL_INVALID(error, "kpt_shape is the number of keypoints, and then 2 or 3");
    for (size_t i = 0; i < stoker_setup_count(setup, "classes"); i++)
        TRY(yolo_config_add(config, &config->classes, stoker_setup_string(setup, "classes", i),
                            error));
    return declare_outputs(self, setup, error);
}

static stoker_status bind_keypoints(const yolo_config *config, stoker_setup *setup,
                                    stoker_error **error)
{
    const int64_t *partners = (const int64_t *)config->flip_index.data, count = config->keypoints;
    if (!partners)
        return count > 1 ? setup_bind_unpaired(setup, "keypoints", error) : STOKER_OK;
    int64_t pairs[YOLO_MOST_KEYPOINTS];
    stoker_binding binding = {sizeof binding, "keypoints", .role = STOKER_ROLE_KEYPOINTS,
                              .flip_pairs = pairs};
    for (int64_t i = 0; i < count; i++) {
        if (config->flip_index.length != count * sizeof *partners || partners[i] >= count ||
            partners[partners[i]] != i)
            return FAIL(error, STOKER_IO,
                        "%s: flip_idx must name a partner for each of the %" PRId64
                        " keypoints, which names that one in turn",
                        stoker_setup_string(setup, "path", 0), count);
        if (partners[i] > i) {
            pairs[2 * binding.flip_pair_count] = i;
            pairs[2 * binding.flip_pair_count++ + 1] = partners[i];
        }
    }
    return stoker_setup_bind(setup, &binding, error);
}

static stoker_status open_yolo(void *state, stoker_setup *setup, stoker_data_set *data_set,
                               stoker_error **error)
{
    yolo_state *self = state;
    const yolo_config *config = &self->yolo.config;
    const char **extensions = file_reader_strings(setup, "extensions");
    if (!extensions)
        return FAIL_MEMORY(error);
    const yolo_options options = {
        stoker_setup_string(setup, "path", 0), stoker_setup_string(setup, "root", 0),
        stoker_setup_string(setup, "split", 0), extensions[0] ? extensions : image_extensions};
    const scan_progress progress = file_reader_progress(setup);
    stoker_status status = yolo_load(&self->yolo, &options, &progress, error);
    free((void *)extensions);
    TRY(status);
    if (self->task == YOLO_POSE && !config->keypoints)
        return FAIL_INVALID(error, "%s has no kpt_shape, so the task \"pose\" needs that parameter",
                            options.path);
    if (self->task != YOLO_POSE && self->task != YOLO_DETECT && config->keypoints)
        return FAIL_INVALID(error, "with a kpt_shape, the task is \"pose\" or \"detect\"");
    if (self->task == YOLO_POSE)
        TRY(bind_keypoints(config, setup, error));
    data_set->sample_count = self->yolo.files.table.count;
    data_set->class_count = yolo_class_count(config);
    data_set->class_names = (const char *const *)config->classes.data;
    return declare_outputs(self, setup, error);
}

/* One picture's objects, and its height and width. */
typedef struct yolo_sample {
    yolo_object *objects;
    int64_t count, size[2];
} yolo_sample;

/* Number `place` of x, y, x, y and so on. */
static double in_pixels(const yolo_sample *found, const double *shares, int64_t place)
{
    return shares[place] * (double)found->size[1 - place % 2];
}

static stoker_status find_objects(const yolo_state *self, const sample_entry *entry,
                                  stoker_sample *sample, yolo_sample *found, stoker_error **error)
{
    char path[PATH_MAX];
    if (!yolo_label_path(&self->yolo, entry, path))
        return FAIL_SAMPLE(error, "the path of its label file is too long");
    span bytes;
    stoker_error *failure = NULL;
    stoker_status status = label_file_read(path, sample_arena(sample), &bytes, &failure);
    if (status == STOKER_OK)
        status = yolo_parse_labels(&self->yolo, self->task, bytes, sample_arena(sample),
                                   &found->objects, &found->count, &failure);
    else if (status == STOKER_BAD_SAMPLE && storage_kind_of(path) == STORAGE_NOTHING)
        status = STOKER_OK;
    if (status != STOKER_OK && failure) {
        error_prefix(&failure, "%s", path);
        error_copy(failure, error);
    }
    stoker_error_free(failure);
    return status;
}

static stoker_status give_boxes(const yolo_sample *found, bool oriented, stoker_sample *sample,
                                stoker_error **error)
{
    const stoker_tensor *boxes, *labels;
    const int64_t shape[3] = {found->count, 4, 2}, numbers = oriented ? 8 : 4;
    TRY(stoker_sample_output(sample, BOXES_OUTPUT, shape, &boxes, error));
    TRY(stoker_sample_output(sample, LABELS_OUTPUT, shape, &labels, error));
    for (int64_t row = 0; row < found->count; row++) {
        const yolo_object *object = &found->objects[row];
        for (int64_t i = 0; i < numbers; i++)
            ((float *)boxes->data)[row * numbers + i] =
                (float)in_pixels(found, oriented ? object->numbers : object->box, i);
        ((int64_t *)labels->data)[row] = object->label;
    }
    return STOKER_OK;
}

static stoker_status draw_polygon(const yolo_sample *found, const yolo_object *object,
                                  stoker_sample *sample, uint8_t *pixels, stoker_error **error)
{
    double *corners = stoker_sample_scratch(sample, object->number_count * sizeof *corners);
    if (!corners)
        return FAIL_MEMORY(error);
    for (int64_t i = 0; i < object->number_count; i++)
        corners[i] = in_pixels(found, object->numbers, i);
    mask_store mask = {0};
    mask_store_add_polygon(&mask, corners, object->number_count);
    mask_store_end(&mask);
    memset(pixels, 0, found->size[0] * found->size[1]);
    stoker_status status = mask.bytes.failed ? FAIL_MEMORY(error)
                                             : mask_store_draw(&mask, 0, found->size[0],
                                                               found->size[1], pixels, error);
    free(mask.bytes.data);
    return status;
}

static stoker_status give_masks(const yolo_sample *found, stoker_sample *sample,
                                stoker_error **error)
{
    uint8_t *pixels;
    TRY(annotated_give_masks(sample, ANNOTATED_OUTPUTS, found->count, found->size, &pixels, error));
    for (int64_t row = 0; row < found->count; row++, pixels += found->size[0] * found->size[1])
        TRY(draw_polygon(found, &found->objects[row], sample, pixels, error));
    return STOKER_OK;
}

static stoker_status give_keypoints(const yolo_config *config, const yolo_sample *found,
                                    stoker_sample *sample, stoker_error **error)
{
    const stoker_tensor *field;
    TRY(stoker_sample_output(sample, ANNOTATED_OUTPUTS,
                             (int64_t[]){found->count, config->keypoints, 3}, &field, error));
    float *point = field->data;
    for (int64_t row = 0; row < found->count; row++) {
        const double *given = found->objects[row].numbers + 4;
        for (int64_t i = 0; i < config->keypoints; i++, point += 3) {
            point[0] = (float)in_pixels(found, given, 0);
            point[1] = (float)in_pixels(found, given, 1);
            point[2] =
                (float)(config->keypoint_values == 3 ? given[2] : given[0] >= 0 && given[1] >= 0);
            given += config->keypoint_values;
        }
    }
    return STOKER_OK;
}

static stoker_status read_yolo(const void *state, stoker_sample *sample, int64_t index,
                               stoker_error **error)
{
    const yolo_state *self = state;
    sample_entry entry;
    const stoker_tensor *data;
    yolo_sample found = {0};
    sample_table_get(&self->yolo.files.table, index, &entry);
    TRY(file_reader_give_file(&self->yolo.files, &entry, sample, DATA_OUTPUT, &data, error));
    TRY(annotated_settle_size(sample, data, self->orient, found.size, error));
    TRY(find_objects(self, &entry, sample, &found, error));
    TRY(give_boxes(&found, self->task == YOLO_OBB, sample, error));
    if (self->task == YOLO_POSE)
        return give_keypoints(&self->yolo.config, &found, sample, error);
    return self->task == YOLO_SEGMENT ? give_masks(&found, sample, error) : STOKER_OK;
}

static bool locate_labels(const yolo_set *yolo, int64_t index, char path[PATH_MAX])
{
    sample_entry entry;
    sample_table_get(&yolo->files.table, index, &entry);
    return yolo_label_path(yolo, &entry, path);
}

static void read_ahead(const void *state, int64_t index)
{
    char path[PATH_MAX];
    file_reader_read_ahead(state, index);
    if (locate_labels(state, index, path))
        label_file_read_ahead(path);
}

static uint64_t hash_labels(const void *state, int64_t first, int64_t count)
{
    char path[PATH_MAX];
    return count && locate_labels(state, first, path) ? label_file_hash(path) : 0;
}

static void release(void *state)
{
    yolo_free(state);
}

static const stoker_reader reader = {
    .size = sizeof(stoker_reader),
    .open = open_yolo,
    .read = read_yolo,
    .key = file_reader_key,
    .fingerprint = file_reader_fingerprint,
    .probe = file_reader_probe,
    .read_ahead = read_ahead,
    .hash_labels = hash_labels,
};

static const stoker_parameter parameters[] = {
    {STOKER_PARAMETER("path", PATH, "A data.yaml, or the folder of a data set."), .required = true},
    {STOKER_PARAMETER("split", STRING,
                      "A key of the data.yaml, or a folder as in images/val. By default train, or "
                      "all of a folder that has no such split.")},
    {STOKER_PARAMETER("task", CHOICE,
                      "With segment it also gives box_masks, and with pose keypoints. With obb the "
                      "boxes are oriented: four corners each."),
     .choices = task_names, .default_json = "\"detect\""},
    {STOKER_PARAMETER("root", PATH, "The folder to take in place of the data.yaml's `path`.")},
    {STOKER_PARAMETER("classes", STRING,
                      "The names of the classes, in place of those of data.yaml or classes.txt."),
     .min_count = 1, .max_count = MOST_NAMES},
    {STOKER_PARAMETER("kpt_shape", INT,
                      "The keypoints of an object, and the 2 or 3 numbers of each, in place of "
                      "the data.yaml's."),
     .minimum = 1, .maximum = YOLO_MOST_KEYPOINTS, .min_count = 2, .max_count = 2},
    {ORIENT_PARAMETER},
    {EXTENSIONS_PARAMETER("Of the pictures in a folder. By default those of decode_image.")},
    {0},
};

const stoker_operator read_yolo_operator = {
    .size = sizeof(stoker_operator),
    .name = "read_yolo",
    .doc = "Reads pictures with the boxes, polygons, keypoints or oriented boxes of YOLO's text "
           "files.\n\n"
           "It gives data, boxes (in pixels) and box_labels, as Ultralytics reads them. A picture "
           "without a label file has no objects. A data.yaml needs the annotations module.",
    .output = "data",
    .parameters = parameters,
    .state_size = sizeof(yolo_state),
    .setup = setup,
    .release = release,
    .reader = &reader,
};
