/* crop_volume: a block at a given place, or in the middle. */
#include "operators/crop_start.h"
#include "operators/volume/volume_set.h"

typedef struct crop_volume {
    volume_set set;
    bool centred;
    int64_t start[SPACE], size[SPACE];
} crop_volume;

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    crop_volume *self = state;
    self->centred = !stoker_setup_count(setup, "start");
    for (int axis = 0; axis < SPACE; axis++) {
        self->start[axis] = stoker_setup_int(setup, "start", axis);
        self->size[axis] = stoker_setup_int(setup, "size", axis);
    }
    return volume_set_declare(&self->set, setup, self->size, error);
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    const crop_volume *self = state;
    int64_t extents[SPACE], start[SPACE];
    TRY(volume_set_measure(&self->set, sample, extents, error));
    for (int axis = 0; axis < SPACE; axis++)
        start[axis] = self->centred ? crop_start_centred(extents[axis] - self->size[axis])
                                    : self->start[axis];
    return volume_set_crop(&self->set, sample, start, self->size, error);
}

static const stoker_parameter parameters[] = {
    {VOLUME_SIZE_PARAMETER("Depth, height and width. One number makes a cube."), .required = true},
    {STOKER_PARAMETER("start", INT, "The block's first voxel. By default it lies in the middle."),
     .minimum = -LONGEST_EDGE, .maximum = LONGEST_EDGE, .min_count = SPACE, .max_count = SPACE},
    {VOLUME_FILL_PARAMETER},
    {0},
};

const stoker_operator crop_volume_operator = {
    .size = sizeof(stoker_operator),
    .name = "crop_volume",
    .doc = "Cuts a block out of a volume and its masks, padding where it reaches outside.\n\n"
           "It takes any dtype in a layout with DHW, and equals slicing and numpy.pad.",
    .input = "image",
    .parameters = parameters,
    .optional = true,
    .state_size = sizeof(crop_volume),
    .setup = setup,
    .run = run,
};
