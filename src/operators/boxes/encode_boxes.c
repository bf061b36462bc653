/* encode_boxes: the training targets of SSD, one for each anchor. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "base/tensor.h"
#include "operators/boxes/anchors.h"
#include "operators/boxes/common.h"
#include "pipeline/setup_facts.h"

enum { BOXES_INPUT = 1, LABELS_INPUT };
enum { MOST_LEVELS = 64 };

typedef struct encode_boxes {
    anchor_set anchors;
    const char *label_field;
    double extents[2]; /* Width and height. */
    double weights[4];
    float threshold;
    int64_t background;
    bool offsets;
    bool background_chosen; /* The user's, who may mean a class by it. */
} encode_boxes;

static stoker_status declare_outputs(const encode_boxes *self, stoker_setup *setup,
                                     stoker_error **error)
{
    stoker_tensor field = {sizeof field, .dtype = STOKER_FLOAT32, .rank = 2,
                           .shape = {self->anchors.count, 4}};
    TRY(stoker_setup_output(setup, NULL, &field, error));
    if (!setup_works_in_place(setup))
        TRY(setup_bind_boxes(setup, setup_input_name(setup), "matched to anchors", error));
    field.dtype = STOKER_INT64;
    field.rank = 1;
    return stoker_setup_output(setup, stoker_setup_string(setup, "label_output", 0), &field, error);
}

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    encode_boxes *self = state;
    const stoker_tensor *picture, *boxes;
    const char *name;
    TRY(picture_input(setup, &picture, error));
    const int64_t *size = picture->shape + tensor_axis(picture, 'H');
    if (size[0] == STOKER_VARIES || size[1] == STOKER_VARIES)
        return FAIL_INVALID(error, "anchors need pictures of one size; resize or crop them first");
    TRY(boxes_of_picture(setup, &name, error));
    TRY(boxes_input(setup, name, false, &boxes, error));
    self->label_field = boxes_label_field(setup);
    TRY(boxes_column_input(setup, self->label_field, error));
    self->extents[0] = (double)size[1];
    self->extents[1] = (double)size[0];
    for (size_t i = 0; i < 4; i++)
        self->weights[i] = stoker_setup_float(setup, "weights", i);
    self->threshold = (float)stoker_setup_float(setup, "iou_threshold", 0);
    self->background = stoker_setup_int(setup, "background", 0);
    self->background_chosen = setup_was_given(setup, "background");
    self->offsets = stoker_setup_int(setup, "offsets", 0);
    TRY(anchors_make(&self->anchors, setup, size[0], size[1], error));
    return declare_outputs(self, setup, error);
}

static void release(void *state)
{
    free(((encode_boxes *)state)->anchors.blocks);
}

/* Gives for each anchor the row of its box, or -1. */
static stoker_status match(const encode_boxes *self, stoker_sample *sample, int64_t count,
                           int32_t **matches, stoker_error **error)
{
    const int64_t room = self->anchors.count + ANCHOR_BLOCK;
    float *overlaps = stoker_sample_scratch(sample, room * sizeof *overlaps);
    int32_t *rows = stoker_sample_scratch(sample, room * sizeof *rows);
    int64_t *best = stoker_sample_scratch(sample, size_of_array(count, sizeof *best));
    if (!overlaps || !rows || !best || count > INT32_MAX)
        return FAIL_MEMORY(error);
    const float just_short = nextafterf(self->threshold, 0);
    for (int64_t i = 0; i < room; i++) {
        overlaps[i] = just_short;
        rows[i] = -1;
    }
    for (int32_t row = 0; row < count; row++) {
        double given[4];
        boxes_load(stoker_sample_input(sample, BOXES_INPUT), row, given);
        const float box[4] = {(float)given[0], (float)given[1], (float)given[2], (float)given[3]};
        bool has_area = box[2] > box[0] && box[3] > box[1];
        best[row] = has_area ? anchors_match(&self->anchors, box, row, overlaps, rows) : -1;
    }
    for (int32_t row = 0; row < count; row++) {
        if (best[row] >= 0)
            rows[best[row]] = row;
    }
    *matches = rows;
    return STOKER_OK;
}

static void encode(const encode_boxes *self, const double anchor[4], const double box[4],
                   float target[4])
{
    for (int axis = 0; axis < 2; axis++) {
        double centre = (box[axis] + box[2 + axis]) / 2, size = box[2 + axis] - box[axis];
        double origin = (anchor[axis] + anchor[2 + axis]) / 2;
        double unit = anchor[2 + axis] - anchor[axis];
        target[axis] = (float)(self->offsets ? self->weights[axis] * (centre - origin) / unit
                                             : centre / self->extents[axis]);
        target[2 + axis] = (float)(self->offsets ? self->weights[2 + axis] * log(size / unit)
                                                 : size / self->extents[axis]);
    }
}

/* Not a bad sample: leaving such samples out would lose the class in another way. */
static stoker_status check_background(const encode_boxes *self, const stoker_tensor *labels,
                                      stoker_error **error)
{
    for (int64_t row = 0; !self->background_chosen && row < stoker_tensor_count(labels); row++) {
        if (tensor_number(labels, row) == (double)self->background)
            return FAIL_INVALID(error,
                                "a box has the label 0, which is also that of the background; set "
                                "background to a number that is no class, or first add 1 to the "
                                "labels with compute(\"%s + 1\")",
                                self->label_field);
    }
    return STOKER_OK;
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    const encode_boxes *self = state;
    const stoker_tensor *boxes = stoker_sample_input(sample, BOXES_INPUT), *targets, *classes;
    const stoker_tensor *labels = stoker_sample_input(sample, LABELS_INPUT);
    int64_t count;
    int32_t *matches;
    TRY(boxes_count(boxes, &count, error));
    TRY(boxes_check_column(labels, self->label_field, count, error));
    TRY(check_background(self, labels, error));
    TRY(match(self, sample, count, &matches, error));
    TRY(stoker_sample_output(sample, 0, NULL, &targets, error));
    TRY(stoker_sample_output(sample, 1, NULL, &classes, error));
    float(*target)[4] = memset(targets->data, 0, self->anchors.count * sizeof *target);
    int64_t *label = classes->data;
    for (int64_t number = 0; number < self->anchors.count; number++) {
        const int32_t row = matches[number];
        label[number] = self->background;
        if (row < 0 && self->offsets)
            continue;
        double anchor[4], box[4];
        anchors_get(&self->anchors, number, anchor);
        if (row >= 0) {
            boxes_load(boxes, row, box);
            element_convert(label + number, STOKER_INT64, tensor_element(labels, row),
                            labels->dtype);
        }
        encode(self, anchor, row < 0 ? anchor : box, target[number]);
    }
    return STOKER_OK;
}

static const stoker_parameter parameters[] = {
    {STOKER_PARAMETER("anchors", FLOAT,
                      "x0, y0, x1, y1 of one anchor after another, as shares of the picture."),
     .minimum = -1000, .maximum = 1000, .min_count = 1, .max_count = 4 * MOST_ANCHORS},
    {STOKER_PARAMETER("grids", INT,
                      "In place of anchors: the sides of the square feature maps, for which it "
                      "makes the anchors of torchvision's DefaultBoxGenerator."),
     .minimum = 1, .maximum = 4096, .min_count = 1, .max_count = MOST_LEVELS},
    {STOKER_PARAMETER("scales", FLOAT,
                      "The anchors' size on each grid, as a share of the picture, and one more. "
                      "By default evenly from 0.15 to 0.9, and then 1."),
     .maximum = 1000, .min_count = 1, .max_count = MOST_LEVELS + 1},
    {STOKER_PARAMETER("max_ratios", INT,
                      "For all grids or each: its aspect ratios are the whole numbers up to this."),
     .minimum = 1, .maximum = 16, .min_count = 1, .max_count = MOST_LEVELS, .default_json = "2"},
    {STOKER_PARAMETER(
         "steps", FLOAT,
         "Pixels from cell to cell on each grid. By default a grid spans the picture."),
     .minimum = 0.001, .maximum = LONGEST_SIDE, .min_count = 1, .max_count = MOST_LEVELS},
    {STOKER_PARAMETER("iou_threshold", FLOAT, "The least overlap that matches an anchor to a box."),
     .maximum = 1, .default_json = "0.5"},
    {STOKER_PARAMETER("offsets", BOOL,
                      "Give each box relative to its anchor, and zeros where there is none. "
                      "Otherwise give the box, or else the anchor, as cxcywhn."),
     .default_json = "true"},
    {STOKER_PARAMETER("weights", FLOAT, "Factors for the offsets of x, y, width and height."),
     .min_count = 4, .max_count = 4, .default_json = "[10, 10, 5, 5]"},
    {STOKER_PARAMETER(
         "background", INT,
         "The label of an anchor without a box. Unless it is given, no box may have it."),
     .default_json = "0"},
    {STOKER_PARAMETER("label_field", STRING, "The field that has the boxes' labels."),
     .default_json = "\"box_labels\""},
    {STOKER_PARAMETER("label_output", STRING, "The field that gets the anchors' labels."),
     .default_json = "\"anchor_labels\""},
    {0},
};

const stoker_operator encode_boxes_operator = {
    .size = sizeof(stoker_operator),
    .name = "encode_boxes",
    .doc = "Matches a picture's boxes to anchors, and gives the dense targets of SSD.\n\n"
           "An anchor gets the box that it overlaps most, if that is enough, and each box also "
           "gets its best anchor. It gives float32 [A, 4] and int64 [A], which equal those of "
           "torchvision's SSDMatcher and BoxCoder and of DALI's box_encoder, within 1e-4.",
    .input = "image",
    .output = "anchor_boxes",
    .parameters = parameters,
    .state_size = sizeof(encode_boxes),
    .setup = setup,
    .release = release,
    .run = run,
};
