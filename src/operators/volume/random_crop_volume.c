/* random_crop_volume: a block of one size at a random place. */
#include "operators/crop_start.h"
#include "operators/volume/volume_set.h"

typedef struct random_crop_volume {
    volume_set set;
    int64_t size[SPACE];
    bool pad_if_needed;
} random_crop_volume;

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    random_crop_volume *self = state;
    self->pad_if_needed = stoker_setup_int(setup, "pad_if_needed", 0);
    for (int axis = 0; axis < SPACE; axis++)
        self->size[axis] = stoker_setup_int(setup, "size", axis);
    return volume_set_declare(&self->set, setup, self->size, error);
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    const random_crop_volume *self = state;
    const char *letters = "DHW";
    int64_t extents[SPACE], start[SPACE];
    TRY(volume_set_measure(&self->set, sample, extents, error));
    for (int axis = 0; axis < SPACE; axis++) {
        if (extents[axis] < self->size[axis] && !self->pad_if_needed)
            return FAIL_SAMPLE(error,
                               "axis %c has length %" PRId64 ", too short for a crop of %" PRId64
                               "; set pad_if_needed",
                               letters[axis], extents[axis], self->size[axis]);
        start[axis] = crop_start_random(sample, extents[axis] - self->size[axis]);
    }
    return volume_set_crop(&self->set, sample, start, self->size, error);
}

static const stoker_parameter parameters[] = {
    {VOLUME_SIZE_PARAMETER("Depth, height and width. One number makes a cube."), .required = true},
    {STOKER_PARAMETER("pad_if_needed", BOOL, "Pad a volume that is too small, rather than fail."),
     .default_json = "false"},
    {VOLUME_FILL_PARAMETER},
    {0},
};

const stoker_operator random_crop_volume_operator = {
    .size = sizeof(stoker_operator),
    .name = "random_crop_volume",
    .doc = "Cuts a block out of a volume and its masks at a random place.\n\n"
           "It takes any dtype in a layout with DHW. Every place is as likely as any other.",
    .input = "image",
    .parameters = parameters,
    .optional = true,
    .random = true,
    .state_size = sizeof(random_crop_volume),
    .setup = setup,
    .run = run,
};
