/* solarize: bright values inverted. */
#include "operators/colour/single_edit.h"

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    return single_edit_setup(state, ADJUST_SOLARIZE, "threshold", setup, error);
}

static const stoker_parameter parameters[] = {
    {PER_SAMPLE("threshold", FLOAT, "In the picture's units, as 128 for uint8 or 0.5 for floats.",
                0, 65536),
     .required = true},
    {0},
};

const stoker_operator solarize_operator = {
    .size = sizeof(stoker_operator),
    .name = "solarize",
    .doc = "Inverts the values from a threshold up.\n\n"
           "For uint8 it equals Pillow's ImageOps.solarize. " TAKES_COLOURS,
    .input = "image",
    .parameters = parameters,
    .optional = true,
    .state_size = sizeof(single_edit),
    .setup = setup,
    .lookup = single_edit_look_up,
    .run = single_edit_run,
};
