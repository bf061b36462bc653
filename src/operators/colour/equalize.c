/* equalize: a flat histogram. */
#include "operators/colour/single_edit.h"

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    return single_edit_setup(state, ADJUST_EQUALIZE, NULL, setup, error);
}

const stoker_operator equalize_operator = {
    .size = sizeof(stoker_operator),
    .name = "equalize",
    .doc = "Flattens the histogram of each channel.\n\n"
           "For uint8 it equals Pillow's ImageOps.equalize. Other dtypes are rounded to 256 "
           "levels first. " TAKES_COLOURS,
    .input = "image",
    .optional = true,
    .state_size = sizeof(single_edit),
    .setup = setup,
    .run = single_edit_run,
};
