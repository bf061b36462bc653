/* The read_coco operator. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/checked.h"
#include "base/error.h"
#include "codecs/image.h"
#include "datasets/annotations/coco.h"
#include "io/path.h"
#include "operators/read/file_reader.h"
#include "pipeline/setup_facts.h"

/* Masks and then keypoints follow, each if it is asked for. */
enum { DATA_OUTPUT, BOXES_OUTPUT, LABELS_OUTPUT, CROWDS_OUTPUT, ID_OUTPUT, OPTIONAL_OUTPUTS };
#define MOST_MASK_BYTES (INT64_C(1) << 32)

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
    {STOKER_PARAMETER("orient", BOOL,
                      "The annotations refer to the upright picture, not to the stored one. Give "
                      "decode_image the same."),
     .default_json = "true"},
    {STOKER_PARAMETER("check_size", BOOL,
                      "A picture of another size than the annotations say is a bad sample."),
     .default_json = "true"},
    {ENCODING_PARAMETER},
    {0},
};

static stoker_status declare_outputs(const coco_state *self, int64_t keypoints, stoker_setup *setup,
                                     stoker_error **error)
{
    enum { ANY = STOKER_VARIES };
    const struct {
        const char *name;
        bool wanted;
        stoker_tensor field;
    } outputs[] = {
        {NULL, true, {.dtype = STOKER_UINT8, .rank = 1, .shape = {ANY}}},
        {"boxes", true, {.dtype = STOKER_FLOAT32, .rank = 2, .shape = {ANY, 4}}},
        {"box_labels", true, {.dtype = STOKER_INT64, .rank = 1, .shape = {ANY}}},
        {"box_crowds", true, {.dtype = STOKER_BOOL, .rank = 1, .shape = {ANY}}},
        {"image_id", true, label_field(self->coco.files.labels.type)},
        {"box_masks",
         self->options.masks,
         {.dtype = STOKER_UINT8, .rank = 3, .shape = {ANY, ANY, ANY}, .layout = "OHW"}},
        {"keypoints",
         self->options.keypoints,
         {.dtype = STOKER_FLOAT32, .rank = 3, .shape = {ANY, keypoints, 3}}},
    };
    for (size_t i = 0; i < COUNT_OF(outputs); i++) {
        stoker_tensor field = outputs[i].field;
        field.size = sizeof field;
        if (outputs[i].wanted)
            TRY(stoker_setup_output(setup, outputs[i].name, &field, error));
    }
    return STOKER_OK;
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

static void *allocate(void *sample, size_t bytes)
{
    return stoker_sample_scratch(sample, bytes);
}

/* The decoder tells of damage itself. */
static void ignore(void *sample, const char *message)
{
    (void)sample, (void)message;
}

/* A file that cannot be measured is left to the decoder, which may know more formats. */
static stoker_status settle_size(const coco_state *self, const stoker_tensor *data,
                                 stoker_sample *sample, coco_image *image, stoker_error **error)
{
    bool stated = image->height && image->width;
    if (stated ? !self->check_size : !self->options.masks)
        return STOKER_OK;
    image_job job = {.data = data->data,
                     .size = data->shape[0],
                     .options = {IMAGE_RGB, STOKER_UINT8, self->orient, .max_pixels = INT32_MAX},
                     .user = sample,
                     .allocate = allocate,
                     .warn = ignore};
    int64_t shape[3];
    stoker_status status = image_measure(&job, shape, stated ? NULL : error);
    if (status != STOKER_OK)
        return stated ? STOKER_OK : status;
    if (stated && (shape[0] != image->height || shape[1] != image->width))
        return FAIL_SAMPLE(error,
                           "the picture is %" PRId64 "x%" PRId64 ", but its annotations are for "
                           "%" PRId32 "x%" PRId32 " (height x width)%s",
                           shape[0], shape[1], image->height, image->width,
                           shape[0] == image->width && shape[1] == image->height
                               ? "; if they ignore an EXIF rotation, give orient=false both here "
                                 "and to decode_image"
                               : "");
    image->height = (int32_t)shape[0];
    image->width = (int32_t)shape[1];
    return STOKER_OK;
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
                                stoker_sample *sample, size_t output, stoker_error **error)
{
    int64_t shape[3] = {image->count, image->height, image->width}, plane = shape[1] * shape[2];
    if (size_of_array(shape[0], plane) > MOST_MASK_BYTES)
        return FAIL_SAMPLE(
            error, "%" PRId64 " masks of %" PRId64 "x%" PRId64 " (height x width) need over 4 GiB",
            shape[0], shape[1], shape[2]);
    const stoker_tensor *masks;
    TRY(stoker_sample_output(sample, output, shape, &masks, error));
    const coco_object *object = coco_object_at(coco, image->first);
    for (int64_t i = 0; object; object = coco_object_at(coco, object->next), i++) {
        uint8_t *pixels = memset((uint8_t *)masks->data + i * plane, 0, plane);
        stoker_status status =
            mask_store_draw(&coco->masks, object->mask, shape[1], shape[2], pixels, error);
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
    TRY(settle_size(self, data, sample, &image, error));
    TRY(give_boxes(coco, &image, sample, error));
    TRY(file_reader_give_label(&coco->files.labels, &entry.label, sample, ID_OUTPUT, error));
    size_t output = OPTIONAL_OUTPUTS;
    if (self->options.masks)
        TRY(give_masks(coco, &image, sample, output++, error));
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
