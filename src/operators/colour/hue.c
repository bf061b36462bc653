/* hue: a turn of the colour wheel. */
#include "operators/colour/single_edit.h"

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    return single_edit_setup(state, ADJUST_HUE, "factor", setup, error);
}

static const stoker_parameter parameters[] = {
    {PER_SAMPLE("factor", FLOAT, "The part of a whole turn.", -0.5, 0.5), .required = true},
    {0},
};

const stoker_operator hue_operator = {
    .size = sizeof(stoker_operator),
    .name = "hue",
    .doc = "Turns each pixel's hue, like torchvision's adjust_hue.\n\n"
           "For uint8 it equals a round trip through Pillow's HSV, which itself moves colours by"
           " a few levels. " TAKES_COLOURS,
    .input = "image",
    .parameters = parameters,
    .optional = true,
    .state_size = sizeof(single_edit),
    .setup = setup,
    .run = single_edit_run,
};
