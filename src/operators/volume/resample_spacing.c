/* resample_spacing: to voxels of a given size. */
#include "operators/volume/resampling.h"

typedef struct resample_spacing {
    volume_set set;
    const char *source;
    double spacing[SPACE];
    bool nearest, antialias;
} resample_spacing;

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    resample_spacing *self = state;
    for (int axis = 0; axis < SPACE; axis++)
        self->spacing[axis] = stoker_setup_float(setup, "spacing", axis);
    self->nearest = stoker_setup_int(setup, "filter", 0) == VOLUME_NEAREST;
    self->antialias = stoker_setup_int(setup, "antialias", 0);
    self->source = stoker_setup_string(setup, "source", 0);
    const int64_t size[SPACE] = {STOKER_VARIES, STOKER_VARIES, STOKER_VARIES};
    const stoker_tensor *source;
    TRY(volume_set_declare(&self->set, setup, size, error));
    TRY(numeric_input(setup, self->source, &source, error));
    return source->rank == 1 ? STOKER_OK
                             : volume_check_affine(source, self->source, STOKER_INVALID, error);
}

static stoker_status present_spacing(const resample_spacing *self, const stoker_sample *sample,
                                     double spacing[SPACE], stoker_error **error)
{
    const stoker_tensor *source = stoker_sample_input(sample, volume_set_fields(&self->set));
    voxel_affine affine = {0};
    if (source->rank != 1)
        TRY(volume_read_affine(source, self->source, &affine, error));
    else if (source->shape[0] != SPACE)
        return FAIL_SAMPLE(error, "\"%s\" has shape %s, not a spacing for each of 3 axes",
                           self->source, shape_printed(source).text);
    for (int axis = 0; axis < SPACE; axis++) {
        spacing[axis] =
            source->rank == 1 ? tensor_number(source, axis) : voxel_affine_spacing(&affine, axis);
        if (!(spacing[axis] > 0 && isfinite(spacing[axis])))
            return FAIL_SAMPLE(error, "\"%s\" gives a spacing of %g", self->source, spacing[axis]);
    }
    return STOKER_OK;
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    const resample_spacing *self = state;
    volume_resampling grid = {.antialias = self->antialias, .by_steps = true};
    double present[SPACE];
    TRY(volume_set_measure_grid(&self->set, sample, grid.source_size, error));
    TRY(present_spacing(self, sample, present, error));
    for (int axis = 0; axis < SPACE; axis++) {
        double step = self->spacing[axis] / present[axis];
        /* A header has float32, in which a spacing such as 0.8 is not quite that. */
        grid.steps[axis] = self->spacing[axis] == 0 || fabs(step - 1) < 1e-6 ? 1 : step;
        double extent = rint((double)(grid.source_size[axis] - 1) / grid.steps[axis] + 1);
        if (!(extent <= LONGEST_EDGE && grid.steps[axis] <= LONGEST_EDGE))
            return FAIL_SAMPLE(error,
                               "a spacing of %g is too far from %g to resample; is it in "
                               "another unit?",
                               present[axis], self->spacing[axis]);
        grid.target_size[axis] = (int64_t)extent;
    }
    return volume_set_resample(&self->set, sample, &grid, self->nearest, error);
}

static const stoker_parameter parameters[] = {
    {STOKER_PARAMETER("spacing", FLOAT,
                      "Along D, H and W, in the affine's unit, which is nearly always mm. One "
                      "number serves all three, and 0 leaves an axis as it is."),
     .required = true, .maximum = 1e9, .min_count = SPACE, .max_count = SPACE},
    {STOKER_PARAMETER("source", STRING,
                      "The field that tells the present spacing: an affine, or three numbers."),
     .default_json = "\"affine\""},
    {VOLUME_FILTER_PARAMETER},
    {VOLUME_ANTIALIAS_PARAMETER},
    {0},
};

const stoker_operator resample_spacing_operator = {
    .size = sizeof(stoker_operator),
    .name = "resample_spacing",
    .doc = "Resamples a volume and its masks to voxels of a given size, like MONAI's Spacing.\n\n"
           "It takes any dtype in a layout with DHW, and interpolates in float32; integers are "
           "then rounded. The first voxel stays where it is, and an axis of n voxels gets "
           "round((n - 1) * old / new + 1). It equals MONAI to 1e-5 of the values' range, but "
           "keeps any shear of the affine.",
    .input = "image",
    .parameters = parameters,
    .optional = true,
    .state_size = sizeof(resample_spacing),
    .setup = setup,
    .run = run,
};
