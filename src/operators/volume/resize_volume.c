/* resize_volume: to a size, or by a factor. */
#include "operators/volume/resampling.h"

typedef struct resize_volume {
    volume_set set;
    int64_t size[SPACE]; /* STOKER_VARIES where a scale decides. */
    double scales[SPACE];
    bool nearest, antialias;
} resize_volume;

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    resize_volume *self = state;
    bool sized = stoker_setup_count(setup, "size");
    if (sized == (stoker_setup_count(setup, "scale") || stoker_setup_count(setup, "axis_scales")))
        return FAIL_INVALID(error, "give size, or else scale, axis_scales or both");
    for (int axis = 0; axis < SPACE; axis++) {
        self->size[axis] = sized ? stoker_setup_int(setup, "size", axis) : STOKER_VARIES;
        self->scales[axis] = stoker_setup_count(setup, "axis_scales")
                                 ? stoker_setup_float(setup, "axis_scales", axis)
                                 : 1;
    }
    self->nearest = stoker_setup_int(setup, "filter", 0) == VOLUME_NEAREST;
    self->antialias = stoker_setup_int(setup, "antialias", 0);
    return volume_set_declare(&self->set, setup, self->size, error);
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    const resize_volume *self = state;
    volume_resampling grid = {.antialias = self->antialias};
    TRY(volume_set_measure_grid(&self->set, sample, grid.source_size, error));
    double scale = stoker_sample_number(sample, "scale");
    for (int axis = 0; axis < SPACE; axis++) {
        int64_t scaled =
            llrint((double)grid.source_size[axis] * self->scales[axis] * (scale > 0 ? scale : 1));
        grid.target_size[axis] =
            self->size[axis] == STOKER_VARIES ? maximum(scaled, 1) : self->size[axis];
    }
    return volume_set_resample(&self->set, sample, &grid, self->nearest, error);
}

static const stoker_parameter parameters[] = {
    {VOLUME_SIZE_PARAMETER("Depth, height and width. One number makes a cube.")},
    {STOKER_PARAMETER("scale", FLOAT, "In place of size: a factor for every axis."),
     .minimum = 1e-3, .maximum = 1e3, .per_sample = true},
    {STOKER_PARAMETER("axis_scales", FLOAT, "A further factor for each axis."), .minimum = 1e-3,
     .maximum = 1e3, .min_count = SPACE, .max_count = SPACE},
    {VOLUME_FILTER_PARAMETER},
    {VOLUME_ANTIALIAS_PARAMETER},
    {0},
};

const stoker_operator resize_volume_operator = {
    .size = sizeof(stoker_operator),
    .name = "resize_volume",
    .doc =
        "Resizes a volume and its masks.\n\n"
        "It takes any dtype in a layout with DHW, and interpolates in float32. It equals "
        "scipy.ndimage.zoom with grid_mode, and PyTorch's trilinear and nearest-exact, to 1e-5 of "
        "the values' range; integers are then rounded. Scaled sizes are rounded to nearest.",
    .input = "image",
    .parameters = parameters,
    .optional = true,
    .state_size = sizeof(resize_volume),
    .setup = setup,
    .run = run,
};
