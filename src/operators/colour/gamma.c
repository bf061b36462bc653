/* gamma: a power of each value. */
#include "operators/colour/single_edit.h"

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    return single_edit_setup(state, ADJUST_GAMMA, "gamma", setup, error);
}

static const stoker_parameter parameters[] = {
    {PER_SAMPLE("gamma", FLOAT, "Above 1 darkens, and below 1 brightens.", 0, LARGEST_FACTOR),
     .required = true},
    {PER_SAMPLE("gain", FLOAT, "The factor.", 0, LARGEST_FACTOR), .default_json = "1"},
    {0},
};

const stoker_operator gamma_operator = {
    .size = sizeof(stoker_operator),
    .name = "gamma",
    .doc = "Computes gain * value ** gamma of values in 0..1.\n\n"
           "For uint8 it equals torchvision's adjust_gamma of a Pillow image. " TAKES_COLOURS,
    .input = "image",
    .parameters = parameters,
    .optional = true,
    .state_size = sizeof(single_edit),
    .setup = setup,
    .lookup = single_edit_look_up,
    .run = single_edit_run,
};
