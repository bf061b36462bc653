/* affine_volume: rotates, scales and shifts about the middle. */
#include "kernels/tensor/volume_warp.h"
#include "operators/crop_start.h"
#include "operators/volume/resampling.h"

static const char *const angle_names[SPACE] = {"depth_angle", "vertical_angle", "horizontal_angle"};
static const char *const padding_modes[] = {"constant", "edge", NULL};

typedef struct affine_volume {
    volume_set set;
    int64_t size[SPACE];
    double translate[SPACE];
    bool sized, nearest, repeats_edge;
} affine_volume;

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    affine_volume *self = state;
    self->sized = stoker_setup_count(setup, "size");
    for (int axis = 0; axis < SPACE; axis++) {
        self->size[axis] = stoker_setup_int(setup, "size", axis);
        self->translate[axis] = stoker_setup_float(setup, "translate", axis);
    }
    self->nearest = stoker_setup_int(setup, "filter", 0) == VOLUME_NEAREST;
    self->repeats_edge = stoker_setup_int(setup, "padding_mode", 0);
    return volume_set_declare(&self->set, setup, self->sized ? self->size : NULL, error);
}

/* Takes directions in the result to directions in the source. */
static voxel_affine draw_linear_part(stoker_sample *sample)
{
    bool rotates = stoker_random_uniform(sample) < stoker_sample_number(sample, "rotate_p");
    bool scales = stoker_random_uniform(sample) < stoker_sample_number(sample, "scale_p");
    double step = scales ? 1 / stoker_sample_number(sample, "scale") : 1;
    voxel_affine map = voxel_affine_of_grid((double[SPACE]){0}, (double[]){step, step, step});
    for (int axis = 0; rotates && axis < SPACE; axis++) {
        double angle = stoker_sample_number(sample, angle_names[axis]) * M_PI / 180;
        int one = (axis + 1) % SPACE, other = (axis + 2) % SPACE;
        voxel_affine turn = {.rows[3][3] = 1};
        turn.rows[axis][axis] = 1;
        turn.rows[one][one] = turn.rows[other][other] = cos(angle);
        turn.rows[other][one] = sin(angle);
        turn.rows[one][other] = -sin(angle);
        map = voxel_affine_product(&map, &turn);
    }
    return map;
}

/* The middle is that of the block which crop_volume cuts, so a volume that is not turned stays
 * sharp. */
static void place_middle(const affine_volume *self, volume_warp *job)
{
    for (int axis = 0; axis < SPACE; axis++) {
        double *row = job->map.rows[axis];
        row[SPACE] = (double)crop_start_centred(job->source_size[axis] - job->target_size[axis]) +
                     (double)(job->target_size[axis] - 1) / 2;
        for (int other = 0; other < SPACE; other++)
            row[SPACE] -=
                row[other] * ((double)(job->target_size[other] - 1) / 2 + self->translate[other]);
    }
}

static bool is_crop(const volume_warp *job, int64_t start[SPACE])
{
    bool plain = true;
    for (int axis = 0; axis < SPACE; axis++) {
        const double *row = job->map.rows[axis];
        start[axis] = llrint(row[SPACE]);
        plain &= (double)start[axis] == row[SPACE];
        for (int other = 0; other < SPACE; other++)
            plain &= row[other] == (axis == other);
        if (job->repeats_edge)
            plain &=
                start[axis] >= 0 && start[axis] + job->target_size[axis] <= job->source_size[axis];
    }
    return plain;
}

static bool warp_member(stoker_sample *sample, volume_warp job, bool nearest, double fill,
                        const stoker_tensor *from, const stoker_tensor *to)
{
    job.outer = from->shape[0];
    job.inner = from->shape[VOLUME_RANK - 1];
    if (nearest) {
        uint64_t value;
        element_store(&value, from->dtype, fill);
        volume_warp_nearest(&job, stoker_dtype_size(from->dtype), from->data, &value, to->data);
        return true;
    }
    const float *source = sample_values(sample, from, STOKER_FLOAT32);
    float *target = sample_workspace(sample, to, STOKER_FLOAT32);
    if (!source || !target)
        return false;
    volume_warp_linear(&job, source, (float)fill, target);
    workspace_store(to, target, STOKER_FLOAT32);
    return true;
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    const affine_volume *self = state;
    volume_warp job = {.map = draw_linear_part(sample), .repeats_edge = self->repeats_edge};
    TRY(volume_set_measure_grid(&self->set, sample, job.source_size, error));
    if (job.source_size[0] * job.source_size[1] * job.source_size[2] > INT32_MAX)
        return FAIL_SAMPLE(error, "the volume has more than %d voxels; crop it first", INT32_MAX);
    memcpy(job.target_size, self->sized ? self->size : job.source_size, sizeof job.target_size);
    place_middle(self, &job);
    int64_t start[SPACE];
    if (is_crop(&job, start))
        return volume_set_crop(&self->set, sample, start, job.target_size, error);
    for (size_t i = 0; i < self->set.count; i++) {
        const volume_member *member = &self->set.members[i];
        stoker_tensor from, to;
        TRY(volume_set_open(&self->set, sample, i, job.target_size, &from, &to, error));
        bool picks = self->nearest || member->is_mask || from.dtype == STOKER_BOOL;
        if (stoker_tensor_count(&to) > 0 &&
            !warp_member(sample, job, picks, member->fill, &from, &to))
            return FAIL_MEMORY(error);
    }
    return volume_set_move_affines(&self->set, sample, &job.map, error);
}

#define ANGLE_PARAMETER(name, doc) PER_SAMPLE(name, FLOAT, doc, -360, 360), .default_json = "0"

static const stoker_parameter parameters[] = {
    {ANGLE_PARAMETER("depth_angle", "Degrees about the axis D.")},
    {ANGLE_PARAMETER("vertical_angle", "Degrees about H.")},
    {ANGLE_PARAMETER("horizontal_angle", "Degrees about W.")},
    {PER_SAMPLE("scale", FLOAT, "Above 1 enlarges what is shown.", 1e-3, 1e3), .default_json = "1"},
    {PER_SAMPLE("rotate_p", FLOAT, "The chance that the angles apply.", 0, 1), .default_json = "1"},
    {PER_SAMPLE("scale_p", FLOAT, "The chance that the scale does.", 0, 1), .default_json = "1"},
    {STOKER_PARAMETER("translate", FLOAT,
                      "How many voxels the result is then moved along D, H and W."),
     .minimum = -LONGEST_EDGE, .maximum = LONGEST_EDGE, .min_count = SPACE, .max_count = SPACE},
    {VOLUME_SIZE_PARAMETER(
        "Of the result, which is the middle of the whole; by default the input's.")},
    {VOLUME_FILTER_PARAMETER},
    {STOKER_PARAMETER("padding_mode", CHOICE, "What lies outside: fill, or the nearest voxel."),
     .choices = padding_modes, .default_json = "\"constant\""},
    {VOLUME_FILL_PARAMETER},
    {0},
};

const stoker_operator affine_volume_operator = {
    .size = sizeof(stoker_operator),
    .name = "affine_volume",
    .doc = "Rotates and scales a volume and its masks about their middle, in one pass.\n\n"
           "It takes any dtype in a layout with DHW, and interpolates in float32. Voxels count as "
           "cubes. It equals MONAI's Affine to 1e-4 of the values' range, whose rotate_params are "
           "these angles in radians and whose scale_params are 1 / scale. With neither rotation "
           "nor scale it is crop_volume.",
    .input = "image",
    .parameters = parameters,
    .optional = true,
    .random = true,
    .state_size = sizeof(affine_volume),
    .setup = setup,
    .run = run,
};
