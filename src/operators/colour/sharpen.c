/* sharpen: a blend with a smoothed picture. */
#include "operators/colour/single_edit.h"

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    return single_edit_setup(state, ADJUST_SHARPNESS, "factor", setup, error);
}

static const stoker_parameter parameters[] = {
    {FACTOR_PARAMETER("0 smooths, and 1 changes nothing."), .default_json = "2"},
    {0},
};

const stoker_operator sharpen_operator = {
    .size = sizeof(stoker_operator),
    .name = "sharpen",
    .doc = "Moves values away from a smoothed picture, like torchvision's adjust_sharpness.\n\n"
           "For uint8 it equals Pillow's ImageEnhance.Sharpness. The outermost pixels stay as "
           "they are. " TAKES_COLOURS,
    .input = "image",
    .parameters = parameters,
    .optional = true,
    .state_size = sizeof(single_edit),
    .setup = setup,
    .run = single_edit_run,
};
