/* invert: the negative. */
#include "operators/colour/single_edit.h"

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    return single_edit_setup(state, ADJUST_INVERT, NULL, setup, error);
}

const stoker_operator invert_operator = {
    .size = sizeof(stoker_operator),
    .name = "invert",
    .doc = "Subtracts each value from white.\n\n"
           "For uint8 it equals Pillow's ImageOps.invert. " TAKES_COLOURS,
    .input = "image",
    .optional = true,
    .state_size = sizeof(single_edit),
    .setup = setup,
    .lookup = single_edit_look_up,
    .run = single_edit_run,
};
