/* autocontrast: the whole range of values. */
#include "operators/colour/single_edit.h"

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    return single_edit_setup(state, ADJUST_AUTOCONTRAST, NULL, setup, error);
}

const stoker_operator autocontrast_operator = {
    .size = sizeof(stoker_operator),
    .name = "autocontrast",
    .doc = "Stretches each channel so that it reaches from black to white.\n\n"
           "For uint8 it equals Pillow's ImageOps.autocontrast. A flat channel stays as it "
           "is. " TAKES_COLOURS,
    .input = "image",
    .optional = true,
    .state_size = sizeof(single_edit),
    .setup = setup,
    .run = single_edit_run,
};
