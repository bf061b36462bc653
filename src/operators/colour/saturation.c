/* saturation: a blend with each pixel's grey. */
#include "operators/colour/single_edit.h"

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    return single_edit_setup(state, ADJUST_SATURATION, "factor", setup, error);
}

static const stoker_parameter parameters[] = {
    {FACTOR_PARAMETER("0 gives a grey picture, and 1 changes nothing."), .required = true},
    {0},
};

const stoker_operator saturation_operator = {
    .size = sizeof(stoker_operator),
    .name = "saturation",
    .doc = "Moves colours away from their grey, like torchvision's adjust_saturation.\n\n"
           "For uint8 it equals Pillow's ImageEnhance.Color. " TAKES_COLOURS,
    .input = "image",
    .parameters = parameters,
    .optional = true,
    .state_size = sizeof(single_edit),
    .setup = setup,
    .run = single_edit_run,
};
