/* contrast: a blend with the picture's mean grey. */
#include "operators/colour/single_edit.h"

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    return single_edit_setup(state, ADJUST_CONTRAST, "factor", setup, error);
}

static const stoker_parameter parameters[] = {
    {FACTOR_PARAMETER("0 gives plain grey, and 1 changes nothing."), .required = true},
    {0},
};

const stoker_operator contrast_operator = {
    .size = sizeof(stoker_operator),
    .name = "contrast",
    .doc = "Moves values away from the mean grey, like torchvision's adjust_contrast.\n\n"
           "For uint8 it equals Pillow's ImageEnhance.Contrast. Each frame has its own "
           "mean. " TAKES_COLOURS,
    .input = "image",
    .parameters = parameters,
    .optional = true,
    .state_size = sizeof(single_edit),
    .setup = setup,
    .run = single_edit_run,
};
