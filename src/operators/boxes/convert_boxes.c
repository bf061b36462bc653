/* convert_boxes: between corners, sizes and centres, in pixels or as shares of the picture. */
#include "base/tensor.h"
#include "operators/boxes/common.h"
#include "pipeline/setup_facts.h"

enum { XYXY, XYWH, CXCYWH, PIXEL_FORMATS };
static const char *const format_names[] = {"xyxy",  "xywh",    "cxcywh", "xyxyn",
                                           "xywhn", "cxcywhn", NULL};

typedef struct convert_boxes {
    int64_t from, to;
} convert_boxes;

static bool needs_picture(const convert_boxes *self)
{
    return (self->from >= PIXEL_FORMATS) != (self->to >= PIXEL_FORMATS);
}

static int64_t input_format(const stoker_setup *setup)
{
    const char *known = setup_input_box_format(setup);
    if (stoker_setup_count(setup, "in_fmt") || !known)
        return stoker_setup_int(setup, "in_fmt", 0);
    for (int64_t format = 0; format_names[format]; format++) {
        if (format_names[format] == known)
            return format;
    }
    return XYXY;
}

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    convert_boxes *self = state;
    if (!stoker_setup_count(setup, "in_fmt"))
        TRY(setup_check_conflict(setup, error));
    self->from = input_format(setup);
    self->to = stoker_setup_int(setup, "out_fmt", 0);
    const stoker_tensor *boxes, *picture;
    TRY(boxes_input(setup, NULL, false, &boxes, error));
    const char *given = stoker_setup_string(setup, "picture", 0);
    if (needs_picture(self)) {
        const char *name = given ? given : setup_input_picture(setup);
        TRY(stoker_setup_input(setup, name, &picture, error));
        if (!tensor_is_picture(picture))
            return FAIL_INVALID(error, "\"%s\" is no decoded picture", name);
    }
    stoker_tensor output = *boxes;
    output.dtype = boxes->dtype == STOKER_FLOAT64 ? STOKER_FLOAT64 : STOKER_FLOAT32;
    output.shape[output.rank - 1] = 4;
    TRY(stoker_setup_output(setup, NULL, &output, error));
    return setup_bind_boxes(setup, given, self->to == XYXY ? NULL : format_names[self->to], error);
}

/* Converts the two numbers of one axis. */
static void convert(int64_t from, int64_t to, double *first, double *second)
{
    double size = from == XYXY ? *second - *first : *second;
    double start = from == CXCYWH ? *first - size / 2 : *first;
    if (from == to)
        return;
    *first = to == CXCYWH ? start + size / 2 : start;
    *second = to == XYXY ? start + size : size;
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    const convert_boxes *self = state;
    const stoker_tensor *boxes = stoker_sample_input(sample, 0), *output;
    int64_t count;
    TRY(boxes_count(boxes, &count, error));
    TRY(stoker_sample_output(sample, 0, boxes->rank == 2 ? (int64_t[]){count, 4} : (int64_t[]){4},
                             &output, error));
    if (boxes->rank == 1 && count != 1)
        return FAIL_SAMPLE(error, "a box has 4 numbers, not 0");
    double extents[2] = {1, 1};
    for (int axis = 0; needs_picture(self) && axis < 2; axis++) {
        const stoker_tensor *picture = stoker_sample_input(sample, 1);
        extents[axis] = (double)picture->shape[tensor_axis(picture, axis ? 'H' : 'W')];
    }
    for (int64_t row = 0; row < count; row++) {
        double box[4];
        boxes_load(boxes, row, box);
        for (int axis = 0; axis < 2; axis++)
            convert(self->from % PIXEL_FORMATS, self->to % PIXEL_FORMATS, box + axis,
                    box + 2 + axis);
        for (int i = 0; i < 4; i++)
            box[i] = self->to >= PIXEL_FORMATS ? box[i] / extents[i % 2] : box[i] * extents[i % 2];
        boxes_store(output, row, box);
    }
    return STOKER_OK;
}

static const stoker_parameter parameters[] = {
    {STOKER_PARAMETER("out_fmt", CHOICE,
                      "What the four numbers become: two corners, a corner and the size, or the "
                      "centre and the size. A final n means shares of the picture, not pixels."),
     .choices = format_names, .default_json = "\"xyxy\""},
    {STOKER_PARAMETER(
         "in_fmt", CHOICE,
         "What they are. By default what an earlier convert_boxes made them, or else xyxy."),
     .choices = format_names},
    {STOKER_PARAMETER("picture", STRING,
                      "The picture that they are of. By default the one that they move with.")},
    {0},
};

const stoker_operator convert_boxes_operator = {
    .size = sizeof(stoker_operator),
    .name = "convert_boxes",
    .doc =
        "Changes the format of boxes, like torchvision's box_convert.\n\n"
        "It gives float32, or float64 for float64. Only xyxy moves with a picture, so convert "
        "to it before the geometric steps, and from it after them: a geometric step refuses boxes "
        "that were converted to another format.",
    .input = "boxes",
    .parameters = parameters,
    .state_size = sizeof(convert_boxes),
    .setup = setup,
    .run = run,
};
