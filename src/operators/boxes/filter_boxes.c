/* filter_boxes: keeps some of a picture's boxes, with their rows of every companion. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/checked.h"
#include "operators/boxes/common.h"
#include "pipeline/setup_facts.h"

enum { LABELS, KEEP, DROP, CROWDS, ROWS, COLUMNS };

typedef struct filter_boxes {
    companion_list companions;
    const char *columns[COLUMNS]; /* The fields that decide; NULL where there is none. */
    size_t column_inputs[COLUMNS];
    int64_t *labels;
    size_t label_count;
    double max_ratio;
    int64_t max_count;
} filter_boxes;

static stoker_status read_labels(filter_boxes *self, const stoker_setup *setup,
                                 stoker_error **error)
{
    self->label_count = stoker_setup_count(setup, "classes");
    self->labels = calloc(self->label_count + 1, sizeof *self->labels);
    if (!self->labels)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < self->label_count; i++)
        self->labels[i] = stoker_setup_int(setup, "classes", i);
    return STOKER_OK;
}

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    filter_boxes *self = state;
    const stoker_tensor *picture;
    const char *boxes;
    TRY(picture_input(setup, &picture, error));
    TRY(boxes_of_picture(setup, &boxes, error));
    TRY(read_labels(self, setup, error));
    if (stoker_setup_count(setup, "output"))
        return FAIL_INVALID(error, "it works in place, so it takes no output");
    self->max_ratio = stoker_setup_float(setup, "max_ratio", 0);
    self->max_count = stoker_setup_count(setup, "max_count")
                          ? stoker_setup_int(setup, "max_count", 0)
                          : INT64_MAX;
    self->columns[LABELS] = self->label_count ? boxes_label_field(setup) : NULL;
    self->columns[KEEP] = stoker_setup_string(setup, "keep", 0);
    self->columns[DROP] = stoker_setup_string(setup, "drop", 0);
    self->columns[ROWS] = stoker_setup_string(setup, "rows", 0);
    if (!stoker_setup_int(setup, "crowds", 0) && setup_field(setup, "box_crowds"))
        self->columns[CROWDS] = "box_crowds";
    size_t inputs = 1;
    for (int column = 0; column < COLUMNS; column++) {
        if (self->columns[column]) {
            TRY(boxes_column_input(setup, self->columns[column], error));
            self->column_inputs[column] = inputs++;
        }
    }
    return companions_declare(&self->companions, setup, inputs, picture, error);
}

static void release(void *state)
{
    free(((filter_boxes *)state)->labels);
}

static double cell(const filter_boxes *self, const stoker_sample *sample, int column, int64_t row)
{
    return tensor_number(stoker_sample_input(sample, self->column_inputs[column]), row);
}

static bool passes(const filter_boxes *self, const stoker_sample *sample,
                   const stoker_tensor *boxes, int64_t row)
{
    double box[4];
    boxes_load(boxes, row, box);
    double width = box[2] - box[0], height = box[3] - box[1];
    if (boxes_are_oriented(boxes) && isfinite(width * height)) {
        const oriented_box corners = oriented_load(boxes, row);
        const turned_rectangle around = oriented_rectangle(&corners);
        width = around.width;
        height = around.height;
    }
    double least = stoker_sample_number(sample, "min_size");
    bool listed = !self->label_count;
    for (size_t i = 0; !listed && i < self->label_count; i++)
        listed = cell(self, sample, LABELS, row) == (double)self->labels[i];
    return listed && width >= least && height >= least && isfinite(width * height) &&
           width * height >= stoker_sample_number(sample, "min_area") &&
           (self->max_ratio == 0 || fmax(width, height) <= self->max_ratio * fmin(width, height)) &&
           (!self->columns[KEEP] || cell(self, sample, KEEP, row) != 0) &&
           (!self->columns[DROP] || cell(self, sample, DROP, row) == 0) &&
           (!self->columns[CROWDS] || cell(self, sample, CROWDS, row) == 0);
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    const filter_boxes *self = state;
    stoker_tensor tensors[MOST_COMPANIONS];
    TRY(companions_load(&self->companions, sample, tensors, error));
    const stoker_tensor *boxes = &tensors[self->companions.boxes];
    int64_t offered = boxes->shape[0], kept = 0;
    for (int column = 0; column < COLUMNS; column++) {
        const stoker_tensor *field = stoker_sample_input(sample, self->column_inputs[column]);
        if (self->columns[column] && column == ROWS)
            offered = stoker_tensor_count(field);
        else if (self->columns[column])
            TRY(boxes_check_column(field, self->columns[column], boxes->shape[0], error));
    }
    int64_t *rows = stoker_sample_scratch(sample, size_of_array(offered, sizeof *rows));
    if (!rows)
        return FAIL_MEMORY(error);
    for (int64_t i = 0; i < offered && kept < self->max_count; i++) {
        double row = self->columns[ROWS] ? cell(self, sample, ROWS, i) : (double)i;
        if (!(row >= 0 && row < (double)boxes->shape[0] && row == floor(row))) {
            return FAIL_SAMPLE(error, "\"%s\" names row %g of %" PRId64 " boxes",
                               self->columns[ROWS], row, boxes->shape[0]);
        }
        if (passes(self, sample, boxes, (int64_t)row))
            rows[kept++] = (int64_t)row;
    }
    TRY(boxes_take_rows(&self->companions, sample, rows, kept, tensors, error));
    return companions_store(&self->companions, sample, 0, tensors, error);
}

static const stoker_parameter parameters[] = {
    {STOKER_PARAMETER("min_size", FLOAT, "The least width and height, in pixels."), .maximum = 1e9,
     .per_sample = true, .default_json = "1"},
    {STOKER_PARAMETER("min_area", FLOAT, "The least area, in pixels."), .maximum = 1e18,
     .per_sample = true, .default_json = "1"},
    {STOKER_PARAMETER("max_ratio", FLOAT, "The most that one side may be of the other."),
     .minimum = 1, .maximum = 1e9},
    {STOKER_PARAMETER("classes", INT, "Keep only boxes with these labels."), .min_count = 1,
     .max_count = INT32_MAX},
    {STOKER_PARAMETER("label_field", STRING, "The field that has the labels."),
     .default_json = "\"box_labels\""},
    {STOKER_PARAMETER("keep", STRING, "A field of one flag a box; those with 0 go.")},
    {STOKER_PARAMETER("drop", STRING, "The opposite, such as box_crowds.")},
    {STOKER_PARAMETER("rows", STRING, "A field of row numbers: only these, in this order.")},
    {STOKER_PARAMETER("max_count", INT, "Keep at most the first so many that pass."),
     .maximum = INT32_MAX},
    {STOKER_PARAMETER("crowds", BOOL,
                      "With false, those go that a field box_crowds marks, if any."),
     .default_json = "true"},
    {0},
};

const stoker_operator filter_boxes_operator = {
    .size = sizeof(stoker_operator),
    .name = "filter_boxes",
    .doc =
        "Removes boxes of a picture by size, label or flag, like torchvision's "
        "SanitizeBoundingBoxes.\n\n"
        "Their rows of labels, masks, keypoints and any other box data go with them. Boxes that "
        "are inside out or not finite always go. An oriented box is measured along its own sides.",
    .input = "image",
    .parameters = parameters,
    .state_size = sizeof(filter_boxes),
    .setup = setup,
    .release = release,
    .run = run,
};
