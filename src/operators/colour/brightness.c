/* brightness: each value times a factor. */
#include "operators/colour/single_edit.h"

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    return single_edit_setup(state, ADJUST_BRIGHTNESS, "factor", setup, error);
}

static const stoker_parameter parameters[] = {
    {FACTOR_PARAMETER("0 gives black, and 1 changes nothing."), .required = true},
    {0},
};

const stoker_operator brightness_operator = {
    .size = sizeof(stoker_operator),
    .name = "brightness",
    .doc = "Multiplies each value by a factor, like torchvision's adjust_brightness.\n\n"
           "For uint8 it equals Pillow's ImageEnhance.Brightness. " TAKES_COLOURS,
    .input = "image",
    .parameters = parameters,
    .optional = true,
    .state_size = sizeof(single_edit),
    .setup = setup,
    .lookup = single_edit_look_up,
    .run = single_edit_run,
};
