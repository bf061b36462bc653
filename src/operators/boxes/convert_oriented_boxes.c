/* convert_oriented_boxes: between four corners, and a centre, a size and an angle. */
#include <math.h>

#include "base/tensor.h"
#include "operators/boxes/common.h"
#include "pipeline/setup_facts.h"

enum { CORNERS, XYXY, CXCYWHR, CXCYWHRN };
static const char *const format_names[] = {"xyxyxyxy", "xyxy", "cxcywhr", "cxcywhrn", NULL};
enum { RECTANGLE_NUMBERS = 5 };

typedef struct convert_oriented_boxes {
    int64_t to;
    double angle_unit; /* In radians clockwise. */
} convert_oriented_boxes;

static bool is_rectangles(const stoker_tensor *boxes)
{
    return boxes->rank == 2 && boxes->shape[1] == RECTANGLE_NUMBERS;
}

static stoker_status check_shape(const stoker_tensor *boxes, stoker_status code,
                                 stoker_error **error)
{
    const int64_t *shape = boxes->shape;
    const bool flat = boxes->rank == 2 && (shape[1] == 4 || shape[1] == RECTANGLE_NUMBERS ||
                                           shape[1] == 8 || shape[1] == STOKER_VARIES || !shape[0]);
    return boxes->dtype != STOKER_TEXT && (flat || boxes_have_corners(boxes))
               ? STOKER_OK
               : FAIL(error, code,
                      "boxes must be numbers of shape [N, 4, 2], [N, 8], [N, 5] or [N, 4]");
}

static stoker_tensor result_of(int64_t to, const stoker_tensor *boxes)
{
    return (stoker_tensor){
        sizeof(stoker_tensor),
        .dtype = boxes->dtype == STOKER_FLOAT64 ? STOKER_FLOAT64 : STOKER_FLOAT32,
        .rank = to == CORNERS ? 3 : 2,
        .shape = {boxes->shape[0], to < CXCYWHR ? 4 : RECTANGLE_NUMBERS, to == CORNERS ? 2 : 0}};
}

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    convert_oriented_boxes *self = state;
    self->to = stoker_setup_int(setup, "out_fmt", 0);
    self->angle_unit = stoker_setup_int(setup, "degrees", 0) ? -M_PI / 180 : 1;
    const stoker_tensor *boxes, *picture;
    TRY(setup_check_conflict(setup, error));
    TRY(stoker_setup_input(setup, NULL, &boxes, error));
    TRY(check_shape(boxes, STOKER_INVALID, error));
    const char *known = setup_input_box_format(setup);
    if (known && known != format_names[CXCYWHR])
        return FAIL_INVALID(error, "it does not take %s, which an earlier step made", known);
    const char *given = stoker_setup_string(setup, "picture", 0);
    if (self->to == CXCYWHRN) {
        const char *name = given ? given : setup_input_picture(setup);
        TRY(stoker_setup_input(setup, name, &picture, error));
        if (!tensor_is_picture(picture))
            return FAIL_INVALID(error, "\"%s\" is no decoded picture", name);
    }
    const stoker_tensor output = result_of(self->to, boxes);
    TRY(stoker_setup_output(setup, NULL, &output, error));
    return setup_bind_boxes(setup, given, self->to < CXCYWHR ? NULL : format_names[self->to],
                            error);
}

static oriented_box load(const convert_oriented_boxes *self, const stoker_tensor *boxes,
                         int64_t row)
{
    if (!is_rectangles(boxes)) {
        stoker_tensor shaped = *boxes;
        shaped.rank += boxes->shape[1] == 8;
        return oriented_load(&shaped, row);
    }
    double given[RECTANGLE_NUMBERS];
    for (int i = 0; i < RECTANGLE_NUMBERS; i++)
        given[i] = tensor_number(boxes, RECTANGLE_NUMBERS * row + i);
    return oriented_of_rectangle(
        &(turned_rectangle){given[0], given[1], given[2], given[3], given[4] * self->angle_unit});
}

static void store_rectangle(const convert_oriented_boxes *self, const oriented_box *box,
                            const double extents[2], const stoker_tensor *output, int64_t row)
{
    const turned_rectangle found = oriented_rectangle(box);
    const double numbers[RECTANGLE_NUMBERS] = {found.x / extents[0], found.y / extents[1],
                                               found.width / extents[0], found.height / extents[1],
                                               found.angle / self->angle_unit};
    for (int i = 0; i < RECTANGLE_NUMBERS; i++)
        tensor_set_number(output, RECTANGLE_NUMBERS * row + i, numbers[i]);
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    const convert_oriented_boxes *self = state;
    const stoker_tensor *boxes = stoker_sample_input(sample, 0), *output;
    TRY(check_shape(boxes, STOKER_BAD_SAMPLE, error));
    const stoker_tensor result = result_of(self->to, boxes);
    TRY(stoker_sample_output(sample, 0, result.shape, &output, error));
    double extents[2] = {1, 1}, bounds[4];
    for (int axis = 0; self->to == CXCYWHRN && axis < 2; axis++) {
        const stoker_tensor *picture = stoker_sample_input(sample, 1);
        extents[axis] = (double)picture->shape[tensor_axis(picture, axis ? 'H' : 'W')];
    }
    for (int64_t row = 0; row < boxes->shape[0]; row++) {
        const oriented_box box = load(self, boxes, row);
        oriented_bounds(&box, bounds);
        if (self->to == CORNERS)
            oriented_store(output, row, &box);
        else if (self->to == XYXY)
            boxes_store(output, row, bounds);
        else
            store_rectangle(self, &box, extents, output, row);
    }
    return STOKER_OK;
}

static const stoker_parameter parameters[] = {
    {STOKER_PARAMETER("out_fmt", CHOICE,
                      "Four corners [N, 4, 2]; the upright box around them; or the centre, width, "
                      "height and angle [N, 5]. A final n divides those four by the picture's "
                      "width and height in turn, as Ultralytics' training does."),
     .choices = format_names, .default_json = "\"xyxyxyxy\""},
    {STOKER_PARAMETER("degrees", BOOL,
                      "Angles are degrees anticlockwise, as in torchvision, and not radians "
                      "clockwise, as in Ultralytics."),
     .default_json = "false"},
    {STOKER_PARAMETER("picture", STRING,
                      "The picture that they are of. By default the one that they move with.")},
    {0},
};

const stoker_operator convert_oriented_boxes_operator = {
    .size = sizeof(stoker_operator),
    .name = "convert_oriented_boxes",
    .doc = "Changes the format of oriented boxes.\n\n"
           "It takes pixels, and their shape tells the format: corners [N, 4, 2] or [N, 8], "
           "cxcywhr [N, 5], or xyxy [N, 4]. Only corners and xyxy move with a picture. A cxcywhr "
           "is the least rectangle around the corners, whose width is its longer side, at -45 up "
           "to 135 degrees clockwise.",
    .input = "boxes",
    .parameters = parameters,
    .state_size = sizeof(convert_oriented_boxes),
    .setup = setup,
    .run = run,
};
