/* rotate: by any angle. */
#include <math.h>

#include "operators/geometry/common.h"

typedef struct rotate {
    warp_style style;
    bool expand, has_center;
    double center[2];
} rotate;

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    rotate *self = state;
    self->expand = stoker_setup_int(setup, "expand", 0);
    self->has_center = stoker_setup_count(setup, "center");
    for (size_t axis = 0; axis < 2; axis++)
        self->center[axis] = stoker_setup_float(setup, "center", axis);
    if (!self->expand)
        return warp_style_setup(state, setup, error);
    if (self->has_center)
        return FAIL_INVALID(error, "center cannot go with expand, which keeps the whole picture");
    warp_style_read(&self->style, setup);
    return picture_output(setup, STOKER_VARIES, STOKER_VARIES, error);
}

/* As in Pillow, it grows by whole pixels on both sides, except at quarter turns. */
static int64_t expanded(double own, double other, double cosine, double sine)
{
    if (cosine == 0)
        return (int64_t)other;
    double reach = (fabs(cosine) * own + fabs(sine) * other) / 2;
    return (int64_t)(ceil(own / 2 + reach) - floor(own / 2 - reach));
}

static stoker_status warp(const void *state, stoker_sample *sample, stoker_warp *warp,
                          stoker_error **error)
{
    (void)error;
    const rotate *self = state;
    double cosine, sine, height = (double)warp->height, width = (double)warp->width;
    geometry_turn(stoker_sample_number(sample, "angle"), &cosine, &sine);
    if (self->expand) {
        warp->height = expanded(height, width, cosine, sine);
        warp->width = expanded(width, height, cosine, sine);
    }
    const double before[2] = {width / 2, height / 2};
    const double after[2] = {(double)warp->width / 2, (double)warp->height / 2};
    warp_set_affine(warp, (double[]){cosine, -sine, sine, cosine},
                    self->has_center ? self->center : after,
                    self->has_center ? self->center : before);
    warp_style_apply(&self->style, warp);
    return STOKER_OK;
}

static const stoker_parameter parameters[] = {
    {PER_SAMPLE("angle", FLOAT, "Degrees, anticlockwise.", -MOST_DEGREES, MOST_DEGREES),
     .required = true},
    {STOKER_PARAMETER("expand", BOOL, "Enlarge the result to hold the whole picture."),
     .default_json = "false"},
    {STOKER_PARAMETER("center", FLOAT, "The x and y that stay in place. By default the middle."),
     .minimum = -LONGEST_SIDE, .maximum = LONGEST_SIDE, .min_count = 2, .max_count = 2},
    GEOMETRY_WARP_PARAMETERS("nearest"),
    {0},
};

const stoker_operator rotate_operator = {
    .size = sizeof(stoker_operator),
    .name = "rotate",
    .doc = "Turns a picture, like torchvision's rotate and RandomRotation.\n\n"
           "It takes any dtype and layout. Nearest equals Pillow's Image.rotate; the other filters "
           "are within 2 levels of it.",
    .input = "image",
    .parameters = parameters,
    .optional = true,
    .state_size = sizeof(rotate),
    .setup = setup,
    .warp = warp,
};
