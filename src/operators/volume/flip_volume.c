/* flip_volume: mirrors along any of the three axes. */
#include "operators/volume/volume_set.h"

static const char *const axis_names[] = {"depth", "vertical", "horizontal", NULL};

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    bool any = false;
    for (int axis = 0; axis < SPACE; axis++)
        any |= stoker_setup_varies(setup, axis_names[axis]) ||
               stoker_setup_float(setup, axis_names[axis], 0) > 0;
    if (!any)
        return FAIL_INVALID(error, "give the chance of depth, vertical or horizontal");
    return volume_set_declare(state, setup, NULL, error);
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    const volume_set *set = state;
    int64_t size[SPACE];
    bool flips[SPACE];
    double start[SPACE], step[SPACE];
    TRY(volume_set_measure(set, sample, size, error));
    for (int axis = 0; axis < SPACE; axis++) {
        double chance = stoker_sample_number(sample, axis_names[axis]);
        flips[axis] = stoker_random_uniform(sample) < chance;
        start[axis] = flips[axis] ? (double)(size[axis] - 1) : 0;
        step[axis] = flips[axis] ? -1 : 1;
    }
    for (size_t member = 0; member < set->count; member++) {
        stoker_tensor from, to;
        TRY(volume_set_open(set, sample, member, size, &from, &to, error));
        for (int axis = 0; axis < SPACE; axis++) {
            if (flips[axis])
                from = tensor_narrowed(&from, axis + 1, size[axis] - 1, size[axis], -1);
        }
        tensor_copy(&from, &to);
    }
    voxel_affine map = voxel_affine_of_grid(start, step);
    return volume_set_move_affines(set, sample, &map, error);
}

#define CHANCE_PARAMETER(name, doc)                                                                \
    STOKER_PARAMETER(name, FLOAT, doc), .maximum = 1, .per_sample = true, .default_json = "0"

static const stoker_parameter parameters[] = {
    {CHANCE_PARAMETER("depth", "The chance that D is reversed.")},
    {CHANCE_PARAMETER("vertical", "The chance that H is.")},
    {CHANCE_PARAMETER("horizontal", "The chance that W is.")},
    {0},
};

const stoker_operator flip_volume_operator = {
    .size = sizeof(stoker_operator),
    .name = "flip_volume",
    .doc = "Mirrors a volume and its masks along each axis with a chance of its own, in one "
           "pass.\n\nIt takes any dtype in a layout with DHW, and equals numpy.flip.",
    .input = "image",
    .parameters = parameters,
    .optional = true,
    .random = true,
    .state_size = sizeof(volume_set),
    .setup = setup,
    .run = run,
};
