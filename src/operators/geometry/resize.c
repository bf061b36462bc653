/* resize: to a size, by the shorter or the longer side, or by a factor. */
#include <math.h>

#include "base/checked.h"
#include "operators/picture_field.h"

typedef enum rounding { TORCHVISION, TRANSFORMERS, TIMM, FLOOR, NEAREST, CEIL } rounding;
static const char *const rounding_names[] = {"torchvision", "transformers", "timm", "floor",
                                             "nearest",     "ceil",         NULL};

typedef enum fit { STRETCH, INSIDE, COVER } fit;
static const char *const fit_names[] = {"stretch", "inside", "cover", NULL};

typedef struct resize {
    int64_t size[2];
    bool by_shorter, by_longer, scaled;
    fit fit;
    rounding rounding;
    stoker_filter filter;
} resize;

/* A side that has the length `from` is to have the length `to`, and the other one follows. */
typedef struct proportion {
    double to, from;
} proportion;

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    resize *self = state;
    self->by_shorter = stoker_setup_count(setup, "shorter");
    self->by_longer = stoker_setup_count(setup, "longer");
    self->scaled = stoker_setup_count(setup, "scale");
    self->fit = stoker_setup_int(setup, "fit", 0);
    self->rounding = stoker_setup_int(setup, "rounding", 0);
    self->filter = stoker_setup_int(setup, "filter", 0);
    TRY(picture_apply_antialias(setup, &self->filter, error));
    bool by_side = self->by_shorter || self->by_longer, by_size = stoker_setup_count(setup, "size");
    if (by_side ? by_size : !by_size && !self->scaled)
        return FAIL_INVALID(error, "give either size, or shorter, longer or both, or scale alone");
    if (self->fit != STRETCH && !by_size)
        return FAIL_INVALID(error, "fit needs a size");
    if (by_size && self->fit == STRETCH && self->scaled)
        return FAIL_INVALID(error, "scale keeps the aspect ratio, so with size it needs a fit");
    if (self->rounding == TRANSFORMERS && (!self->by_shorter || self->scaled))
        return FAIL_INVALID(error,
                            "the rounding of transformers needs shorter, and takes no scale");
    if (by_size && self->fit == STRETCH)
        return picture_output_of_size(setup, self->size, error);
    for (size_t axis = 0; axis < 2; axis++)
        self->size[axis] = stoker_setup_int(setup, "size", axis);
    return picture_output(setup, STOKER_VARIES, STOKER_VARIES, error);
}

/* `sides` are the shorter and the longer one. The limit scales sides that are rounded already. */
static void as_torchvision(int64_t wanted, int64_t limit, int64_t sides[2])
{
    if (wanted) {
        sides[1] = wanted * sides[1] / sides[0];
        sides[0] = wanted;
    }
    if (limit && (!wanted || sides[1] > limit)) {
        sides[0] = maximum(1, limit * sides[0] / sides[1]);
        sides[1] = limit;
    }
}

/* Each operation rounds as it does there, so the longer side may end a pixel short of the limit. */
static void as_transformers(int64_t wanted, int64_t limit, int64_t sides[2])
{
    const double shorter = (double)sides[0], longer = (double)sides[1];
    double exact = (double)wanted;
    if (limit && longer / shorter * exact > (double)limit)
        exact = (double)limit * shorter / longer;
    if (llrint(exact) == sides[0])
        return;
    sides[0] = maximum(1, llrint(exact));
    sides[1] = (int64_t)(exact * longer / shorter);
}

static proportion lesser(proportion one, proportion other, bool wanted)
{
    return (one.to / one.from < other.to / other.from) == wanted ? one : other;
}

static proportion proportion_of(const resize *self, const stoker_sample *sample,
                                const stoker_region *region)
{
    const double height = (double)region->height, width = (double)region->width;
    const proportion shorter = {stoker_sample_number(sample, "shorter"), fmin(height, width)};
    const proportion longer = {stoker_sample_number(sample, "longer"), fmax(height, width)};
    if (self->size[0])
        return lesser((proportion){(double)self->size[0], height},
                      (proportion){(double)self->size[1], width}, self->fit == INSIDE);
    if (self->by_shorter)
        return self->by_longer ? lesser(shorter, longer, true) : shorter;
    return self->by_longer ? longer : (proportion){1, 1};
}

/* The order of the operations decides ties, and is that of the library in question. */
static int64_t resized_side(rounding how, proportion by, int64_t side)
{
    double length = (double)side;
    length = how == TIMM      ? rint(length / (by.from / by.to))
             : how == NEAREST ? rint(length * (by.to / by.from))
             : how == CEIL    ? ceil(length == by.from ? by.to : length * (by.to / by.from))
             : how == FLOOR   ? length * (by.to / by.from)
                              : length * by.to / by.from;
    return (int64_t)fmin(fmax(length, 1), INT32_MAX);
}

static stoker_status region(const void *state, stoker_sample *sample, stoker_region *region,
                            stoker_error **error)
{
    (void)error;
    const resize *self = state;
    region->filter = self->filter;
    if (self->size[0] && self->fit == STRETCH) {
        region->resized_height = self->size[0];
        region->resized_width = self->size[1];
    } else if (self->size[0] || self->scaled || self->rounding > TRANSFORMERS) {
        proportion by = proportion_of(self, sample, region);
        by.to *= self->scaled ? stoker_sample_number(sample, "scale") : 1;
        region->resized_height = resized_side(self->rounding, by, region->height);
        region->resized_width = resized_side(self->rounding, by, region->width);
    } else {
        int64_t sides[2] = {minimum(region->height, region->width),
                            maximum(region->height, region->width)};
        (self->rounding == TRANSFORMERS ? as_transformers : as_torchvision)(
            self->by_shorter ? (int64_t)stoker_sample_number(sample, "shorter") : 0,
            self->by_longer ? (int64_t)stoker_sample_number(sample, "longer") : 0, sides);
        bool upright = region->width <= region->height;
        region->resized_height = sides[upright];
        region->resized_width = sides[!upright];
    }
    return STOKER_OK;
}

static const stoker_parameter parameters[] = {
    {SIZE_PARAMETER("Height and width. One number makes a square.")},
    {STOKER_PARAMETER("shorter", INT, "The length of the shorter side; keeps the aspect ratio."),
     .minimum = 1, .maximum = LONGEST_SIDE, .per_sample = true},
    {STOKER_PARAMETER("longer", INT,
                      "The length of the longer side; with `shorter`, a limit on it."),
     .minimum = 1, .maximum = LONGEST_SIDE, .per_sample = true},
    {FILTER_PARAMETER},
    {ANTIALIAS_PARAMETER},
    {STOKER_PARAMETER(
         "fit", CHOICE,
         "With `size`: or keep the aspect ratio, and just fit inside it or just cover it."),
     .choices = fit_names, .default_json = "\"stretch\""},
    {STOKER_PARAMETER("scale", FLOAT, "A factor for both sides, alone or after the others."),
     .minimum = 0.001, .maximum = 1000, .per_sample = true},
    {STOKER_PARAMETER("rounding", CHOICE,
                      "Whose arithmetic gives the sides where the aspect ratio is kept. That of "
                      "transformers is DETR's. The last three multiply both sides by one factor; "
                      "nearest is that of Albumentations, and ceil that of Ultralytics."),
     .choices = rounding_names, .default_json = "\"torchvision\""},
    {0},
};

const stoker_operator resize_operator = {
    .size = sizeof(stoker_operator),
    .name = "resize",
    .doc = "Resizes a picture.\n\n"
           "The filters are Pillow's, and sizes are by default rounded as in torchvision. Channels "
           "are "
           "filtered independently, alpha too.",
    .input = "image",
    .parameters = parameters,
    .optional = true,
    .state_size = sizeof(resize),
    .setup = setup,
    .region = region,
};
