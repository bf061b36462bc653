/* The read_coco operator. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "datasets/annotations/coco.h"
#include "io/path.h"
#include "operators/read/annotated_reader.h"
#include "pipeline/setup_facts.h"

/* Masks and then keypoints follow, each if it is asked for. */
enum { CROWDS_OUTPUT = ANNOTATED_OUTPUTS, ID_OUTPUT, OPTIONAL_OUTPUTS };

typedef struct coco_state {
    coco_set coco;
    coco_options options;
    bool orient, check_size;
} coco_state;

static const stoker_parameter parameters[] = {
    {STOKER_PARAMETER("annotations", PATH, "The JSON file."), .required = true},
    {STOKER_PARAMETER("root", PATH,
                      "The folder of the images. By default that of the JSON file, or else a usual "
                      "one near it, such as ../val2017 or images.")},
    {STOKER_PARAMETER("masks", BOOL, "Give box_masks: a mask of 0 and 1 for each object."),
     .default_json = "false"},
    {STOKER_PARAMETER("keypoints", BOOL, "Give keypoints: x, y and visibility for each object."),
     .default_json = "false"},
    {STOKER_PARAMETER("crowds", BOOL, "Keep the objects that are marked iscrowd."),
     .default_json = "true"},
    {STOKER_PARAMETER("skip_empty", BOOL, "Leave out the images that have no objects."),
     .default_json = "false"},
    {STOKER_PARAMETER("renumber", BOOL,
                      "Number the categories from 0 in the order of their ids, without gaps."),
     .default_json = "false"},
    {ORIENT_PARAMETER},
    {CHECK_SIZE_PARAMETER},
    {ENCODING_PARAMETER},
    {0},
};

static stoker_status declare_outputs(const coco_state *self, int64_t keypoints, stoker_setup *setup,
                                     stoker_error **error)
{
    const stoker_tensor crowds = {sizeof crowds, .dtype = STOKER_BOOL, .rank = 1,
                                  .shape = {STOKER_VARIES}};
    const stoker_tensor id = label_field(self->coco.files.labels.type);
    TRY(annotated_declare(setup, false, error));
    TRY(stoker_setup_output(setup, "box_crowds", &crowds, error));
    TRY(stoker_setup_output(setup, "image_id", &id, error));
    if (self->options.masks)
        TRY(annotated_declare_masks(setup, error));
    return self->options.keypoints ? annotated_declare_keypoints(setup, keypoints, error)
                                   : STOKER_OK;
}

static stoker_status setup_coco(void *state, stoker_setup *setup, stoker_error **error)
{
    coco_state *self = state;
    self->options = (coco_options){
        .path = stoker_setup_string(setup, "annotations", 0),
        .root = stoker_setup_string(setup, "root", 0),
        .encoding = stoker_setup_string(setup, "encoding", 0),
        .masks = stoker_setup_int(setup, "masks", 0),
        .keypoints = stoker_setup_int(setup, "keypoints", 0),
        .crowds = stoker_setup_int(setup, "crowds", 0),
        .skip_empty = stoker_setup_int(setup, "skip_empty", 0),
        .renumber = stoker_setup_int(setup, "renumber", 0),
    };
    self->orient = stoker_setup_int(setup, "orient", 0);
    self->check_size = stoker_setup_int(setup, "check_size", 0);
    return declare_outputs(self, STOKER_VARIES, setup, error);
}

static stoker_status bind_keypoints(const coco_state *self, stoker_setup *setup,
                                    stoker_error **error)
{
    const coco_skeleton *skeleton = &self->coco.skeleton;
    stoker_binding binding = {sizeof binding, "keypoints", .role = STOKER_ROLE_KEYPOINTS,
                              .flip_pair_count = skeleton->pairs.length / sizeof(int64_t[2]),
                              .flip_pairs = (const int64_t *)skeleton->pairs.data};
    bool fits = true;
    for (size_t i = 0; i < 2 * binding.flip_pair_count; i++)
        fits &= binding.flip_pairs[i] < self->coco.most_keypoints;
    if (fits && !skeleton->differs)
        return binding.flip_pair_count ? stoker_setup_bind(setup, &binding, error) : STOKER_OK;
    return self->coco.most_keypoints ? setup_bind_unpaired(setup, binding.field, error) : STOKER_OK;
}

static stoker_status open_coco(void *state, stoker_setup *setup, stoker_data_set *data_set,
                               stoker_error **error)
{
    coco_state *self = state;
    scan_progress progress = file_reader_progress(setup);
    if (path_is_folder(self->options.path))
        return FAIL(error, STOKER_IO,
                    "%s: this is a folder; give the JSON file as annotations, and "
                    "the pictures' folder as root",
                    self->options.path);
    TRY(coco_load(&self->coco, &self->options, &progress, error));
    data_set->sample_count = self->coco.files.table.count;
    data_set->class_count = self->coco.class_count;
    data_set->class_names = self->coco.classes;
    TRY(bind_keypoints(self, setup, error));
    return declare_outputs(self, self->coco.most_keypoints, setup, error);
}

static stoker_status give_boxes(const coco_set *coco, const coco_image *image,
                                stoker_sample *sample, stoker_error **error)
{
    const stoker_tensor *boxes, *labels, *crowds;
    int64_t shape[2] = {image->count, 4};
    TRY(stoker_sample_output(sample, BOXES_OUTPUT, shape, &boxes, error));
    TRY(stoker_sample_output(sample, LABELS_OUTPUT, shape, &labels, error));
    TRY(stoker_sample_output(sample, CROWDS_OUTPUT, shape, &crowds, error));
    const coco_object *object = coco_object_at(coco, image->first);
    for (int64_t i = 0; object; object = coco_object_at(coco, object->next), i++) {
        if (!isfinite(object->box[0] + object->box[1] + object->box[2] + object->box[3]))
            return FAIL_SAMPLE(error, "object %" PRId64 " has no \"bbox\" of four numbers", i + 1);
        memcpy((float *)boxes->data + 4 * i, object->box, sizeof object->box);
        ((int64_t *)labels->data)[i] = object->label;
        ((bool *)crowds->data)[i] = object->crowd;
    }
    return STOKER_OK;
}

static stoker_status give_masks(const coco_set *coco, const coco_image *image,
                                const int64_t size[2], stoker_sample *sample, size_t output,
                                stoker_error **error)
{
    const int64_t plane = size[0] * size[1];
    uint8_t *masks;
    TRY(annotated_give_masks(sample, output, image->count, size, &masks, error));
    const coco_object *object = coco_object_at(coco, image->first);
    for (int64_t i = 0; object; object = coco_object_at(coco, object->next), i++) {
        uint8_t *pixels = memset(masks + i * plane, 0, plane);
        stoker_status status =
            mask_store_draw(&coco->masks, object->mask, size[0], size[1], pixels, error);
        if (status != STOKER_OK)
            error_prefix(error, "object %" PRId64, i + 1);
        TRY(status);
    }
    return STOKER_OK;
}

static stoker_status give_keypoints(const coco_set *coco, const coco_image *image,
                                    stoker_sample *sample, size_t output, stoker_error **error)
{
    int64_t shape[3] = {image->count, coco->most_keypoints, 3};
    const stoker_tensor *field;
    TRY(stoker_sample_output(sample, output, shape, &field, error));
    const coco_object *object = coco_object_at(coco, image->first);
    for (int64_t i = 0; object; object = coco_object_at(coco, object->next), i++) {
        if (object->bad_keypoints)
            return FAIL_SAMPLE(
                error, "object %" PRId64 ": the keypoints are not triples of x, y and visibility",
                i + 1);
        coco_keypoint *points = (coco_keypoint *)field->data + i * shape[1];
        memset(points, 0, shape[1] * sizeof *points);
        if (object->keypoint_count)
            memcpy(points, (const coco_keypoint *)coco->keypoints.data + object->first_keypoint,
                   object->keypoint_count * sizeof *points);
    }
    return STOKER_OK;
}

static stoker_status read_coco(const void *state, stoker_sample *sample, int64_t index,
                               stoker_error **error)
{
    const coco_state *self = state;
    const coco_set *coco = &self->coco;
    coco_image image = *coco_sample(coco, index);
    sample_entry entry;
    sample_table_get(&coco->files.table, index, &entry);
    const stoker_tensor *data;
    TRY(file_reader_give_file(&coco->files, &entry, sample, DATA_OUTPUT, &data, error));
    int64_t size[2] = {image.height, image.width};
    if (size[0] && size[1] ? self->check_size : self->options.masks)
        TRY(annotated_settle_size(sample, data, self->orient, size, error));
    TRY(give_boxes(coco, &image, sample, error));
    TRY(file_reader_give_label(&coco->files.labels, &entry.label, sample, ID_OUTPUT, error));
    size_t output = OPTIONAL_OUTPUTS;
    if (self->options.masks)
        TRY(give_masks(coco, &image, size, sample, output++, error));
    if (self->options.keypoints)
        TRY(give_keypoints(coco, &image, sample, output, error));
    return STOKER_OK;
}

static uint64_t fingerprint(const void *state)
{
    return coco_fingerprint(state);
}

static bool label_of(const void *state, int64_t index, int64_t *label)
{
    *label = coco_rarest_label(state, index);
    return true;
}

static void release(void *state)
{
    coco_free(state);
}

static const stoker_reader reader = {
    .size = sizeof(stoker_reader),
    .open = open_coco,
    .read = read_coco,
    .key = file_reader_key,
    .fingerprint = fingerprint,
    .probe = file_reader_probe,
    .read_ahead = file_reader_read_ahead,
    .label = label_of,
};

const stoker_operator read_coco_operator = {
    .size = sizeof(stoker_operator),
    .name = "read_coco",
    .doc = "Reads images with the boxes, masks and keypoints of a COCO annotation file.\n\n"
           "It gives data, boxes (pixel x0, y0, x1, y1), box_labels (category ids), box_crowds and "
           "image_id. Masks equal those of pycocotools. Geometric steps move these fields with "
           "the image, and a mirror image swaps the keypoints that are named left and right.",
    .output = "data",
    .parameters = parameters,
    .state_size = sizeof(coco_state),
    .setup = setup_coco,
    .release = release,
    .reader = &reader,
};
