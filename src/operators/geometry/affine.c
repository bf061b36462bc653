/* affine: turning, shifting, scaling and shearing in one resampling. */
#include <math.h>

#include "operators/geometry/common.h"
#include "pipeline/setup_facts.h"

enum { EVEN, TRUNCATE };
static const char *const roundings[] = {"even", "truncate", NULL};

typedef struct affine {
    warp_style style;
    int64_t size[2];
    bool relative, truncates, has_center;
    double center[2];
} affine;

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    affine *self = state;
    warp_style_read(&self->style, setup);
    setup_declare_affine(setup);
    self->relative = stoker_setup_int(setup, "relative", 0);
    self->truncates = stoker_setup_int(setup, "rounding", 0) == TRUNCATE;
    self->has_center = stoker_setup_count(setup, "center");
    for (size_t axis = 0; axis < 2; axis++)
        self->center[axis] = stoker_setup_float(setup, "center", axis);
    return geometry_output(setup, self->size, error);
}

/* Undoes, in this order: the turn, the shear along y, that along x, and the scales. */
static void undo(const stoker_sample *sample, double linear[4])
{
    double cosine, sine;
    geometry_turn(stoker_sample_number(sample, "angle"), &cosine, &sine);
    double slope_x = tan(stoker_sample_number(sample, "shear_x") * (M_PI / 180));
    double slope_y = tan(stoker_sample_number(sample, "shear_y") * (M_PI / 180));
    double scale = stoker_sample_number(sample, "scale");
    const double turned[4] = {cosine, sine, -sine, cosine};
    for (int column = 0; column < 2; column++) {
        double y = turned[2 + column] + slope_y * turned[column];
        double x = turned[column] + slope_x * y;
        linear[column] = x / (scale * stoker_sample_number(sample, "scale_x"));
        linear[2 + column] = y / (scale * stoker_sample_number(sample, "scale_y"));
    }
}

static stoker_status warp(const void *state, stoker_sample *sample, stoker_warp *warp,
                          stoker_error **error)
{
    (void)error;
    const affine *self = state;
    const double before[2] = {(double)warp->width, (double)warp->height};
    if (self->size[0]) {
        warp->height = self->size[0];
        warp->width = self->size[1];
    }
    const double after[2] = {(double)warp->width, (double)warp->height};
    double linear[4], center[2], moved[2];
    for (int axis = 0; axis < 2; axis++) {
        double shift = stoker_sample_number(sample, axis ? "translate_y" : "translate_x");
        center[axis] = self->has_center ? self->center[axis] : before[axis] / 2;
        if (self->relative)
            shift = self->truncates ? trunc(shift * after[axis]) : rint(shift * after[axis]);
        moved[axis] = center[axis] + (after[axis] - before[axis]) / 2 + shift;
    }
    undo(sample, linear);
    warp_set_affine(warp, linear, moved, center);
    warp_style_apply(&self->style, warp);
    return STOKER_OK;
}

#define SHIFT(name, doc)                                                                           \
    PER_SAMPLE(name, FLOAT, doc, -LONGEST_SIDE, LONGEST_SIDE), .default_json = "0"
#define SCALE(name, doc) PER_SAMPLE(name, FLOAT, doc, 0.001, 1000), .default_json = "1"
#define SHEAR(name, doc) PER_SAMPLE(name, FLOAT, doc, -89, 89), .default_json = "0"

static const stoker_parameter parameters[] = {
    {PER_SAMPLE("angle", FLOAT, "Degrees, clockwise as in torchvision's affine.", -MOST_DEGREES,
                MOST_DEGREES),
     .default_json = "0"},
    {SHIFT("translate_x", "Pixels to the right.")},
    {SHIFT("translate_y", "Pixels down.")},
    {STOKER_PARAMETER("relative", BOOL,
                      "The translations are shares of the result's width and height, and are "
                      "rounded to pixels, as in RandomAffine."),
     .default_json = "false"},
    {SCALE("scale", "Above 1 enlarges.")},
    {SCALE("scale_x", "A further factor for the width.")},
    {SCALE("scale_y", "A further factor for the height.")},
    {SHEAR("shear_x", "Degrees of shear along x.")},
    {SHEAR("shear_y", "Degrees of shear along y.")},
    {STOKER_PARAMETER("center", FLOAT, "The x and y to turn about. By default the middle."),
     .minimum = -LONGEST_SIDE, .maximum = LONGEST_SIDE, .min_count = 2, .max_count = 2},
    {SIZE_PARAMETER("Height and width of the result, which has the same middle. By default the "
                    "picture's.")},
    GEOMETRY_WARP_PARAMETERS("nearest"),
    {STOKER_PARAMETER("rounding", CHOICE,
                      "Of relative translations: to the nearest pixel, or towards 0 as in "
                      "Albumentations."),
     .choices = roundings, .default_json = "\"even\""},
    {0},
};

const stoker_operator affine_operator = {
    .size = sizeof(stoker_operator),
    .name = "affine",
    .doc = "Scales, shears, turns and shifts a picture, like torchvision's affine and "
           "RandomAffine.\n\n"
           "It takes any dtype and layout. Nearest equals Pillow's Image.transform, but for points "
           "that lie on the very edge of a pixel; the other filters are within 2 levels of it. "
           "For a given matrix, see warp.",
    .input = "image",
    .parameters = parameters,
    .optional = true,
    .state_size = sizeof(affine),
    .setup = setup,
    .warp = warp,
};
