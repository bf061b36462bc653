/* resize_volume: to a size, or by a factor. */
#include <math.h>

#include "kernels/tensor/volume.h"
#include "operators/volume/volume_set.h"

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
    self->nearest = stoker_setup_int(setup, "filter", 0) == 0;
    self->antialias = stoker_setup_int(setup, "antialias", 0);
    return volume_set_declare(&self->set, setup, self->size, error);
}

static int64_t nearest_place(int64_t place, int64_t source, int64_t target)
{
    return (2 * place + 1) * source / (2 * target);
}

static bool pick_nearest(stoker_sample *sample, const stoker_tensor *from, const stoker_tensor *to)
{
    int64_t *columns = stoker_sample_scratch(sample, size_of_array(to->shape[3], sizeof *columns));
    if (!columns)
        return false;
    for (int64_t x = 0; x < to->shape[3]; x++)
        columns[x] = nearest_place(x, from->shape[3], to->shape[3]);
    stoker_tensor row = {sizeof row, .dtype = from->dtype, .rank = 2,
                         .shape = {from->shape[3], from->shape[4]}};
    char *target = to->data;
    for (int64_t plane = 0; plane < to->shape[0] * to->shape[1]; plane++) {
        int64_t z = nearest_place(plane % to->shape[1], from->shape[1], to->shape[1]);
        char *source =
            (char *)from->data + plane / to->shape[1] * from->strides[0] + z * from->strides[1];
        for (int64_t y = 0; y < to->shape[2]; y++, target += to->strides[2]) {
            row.data = source + nearest_place(y, from->shape[2], to->shape[2]) * from->strides[2];
            tensor_take(&row, 0, columns, to->shape[3], target);
        }
    }
    return true;
}

static bool interpolate(const resize_volume *self, stoker_sample *sample, const stoker_tensor *from,
                        const stoker_tensor *to)
{
    volume_resampling job = {from->shape[0], from->shape[VOLUME_RANK - 1],
                             .antialias = self->antialias};
    memcpy(job.source_size, from->shape + 1, sizeof job.source_size);
    memcpy(job.target_size, to->shape + 1, sizeof job.target_size);
    const float *source = sample_values(sample, from, STOKER_FLOAT32);
    float *target = sample_workspace(sample, to, STOKER_FLOAT32);
    void *scratch = stoker_sample_scratch(sample, volume_resample_scratch(&job));
    if (!source || !target || !scratch)
        return false;
    /* An integer must not depend on which library rounded it. */
    if (!dtype_is_float(to->dtype) || !volume_resample_in_onednn(&job, source, target))
        volume_resample(&job, source, target, scratch);
    workspace_store(to, target, STOKER_FLOAT32);
    return true;
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    const resize_volume *self = state;
    int64_t extents[SPACE], size[SPACE];
    TRY(volume_set_measure(&self->set, sample, extents, error));
    double scale = stoker_sample_number(sample, "scale");
    for (int axis = 0; axis < SPACE; axis++) {
        if (extents[axis] == 0 || extents[axis] > LONGEST_EDGE)
            return FAIL_SAMPLE(error,
                               "a volume with an axis of length %" PRId64 " cannot be resized",
                               extents[axis]);
        int64_t scaled =
            llrint((double)extents[axis] * self->scales[axis] * (scale > 0 ? scale : 1));
        size[axis] = self->size[axis] == STOKER_VARIES ? maximum(scaled, 1) : self->size[axis];
    }
    for (size_t member = 0; member < self->set.count; member++) {
        stoker_tensor from, to;
        TRY(volume_set_open(&self->set, sample, member, size, &from, &to, error));
        bool picks = self->nearest || self->set.members[member].is_mask ||
                     from.dtype == STOKER_BOOL || memcmp(size, extents, sizeof size) == 0;
        if (stoker_tensor_count(&to) > 0 &&
            !(picks ? pick_nearest(sample, &from, &to) : interpolate(self, sample, &from, &to)))
            return FAIL_MEMORY(error);
    }
    return STOKER_OK;
}

static const char *const filters[] = {"nearest", "trilinear", NULL};

static const stoker_parameter parameters[] = {
    {VOLUME_SIZE_PARAMETER("Depth, height and width. One number makes a cube.")},
    {STOKER_PARAMETER("scale", FLOAT, "In place of size: a factor for every axis."),
     .minimum = 1e-3, .maximum = 1e3, .per_sample = true},
    {STOKER_PARAMETER("axis_scales", FLOAT,
                      "A further factor for each axis, as for a new spacing."),
     .minimum = 1e-3, .maximum = 1e3, .min_count = SPACE, .max_count = SPACE},
    {STOKER_PARAMETER("filter", CHOICE, "The filter. Masks and bools always take the nearest."),
     .choices = filters, .default_json = "\"trilinear\""},
    {STOKER_PARAMETER("antialias", BOOL, "Widen the filter along an axis that shrinks."),
     .default_json = "false"},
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
