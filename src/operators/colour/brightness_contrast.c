/* brightness_contrast: a factor and an offset for each value. */
#include "operators/colour/single_edit.h"

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    return single_edit_setup(state, ADJUST_LINEAR, NULL, setup, error);
}

static const stoker_parameter parameters[] = {
    {PER_SAMPLE("gain", FLOAT, "The factor.", 0, LARGEST_FACTOR), .default_json = "1"},
    {PER_SAMPLE("offset", FLOAT, "What is then added, as a part of white.", -LARGEST_FACTOR,
                LARGEST_FACTOR),
     .default_json = "0"},
    {0},
};

const stoker_operator brightness_contrast_operator = {
    .size = sizeof(stoker_operator),
    .name = "brightness_contrast",
    .doc = "Computes gain * value + offset, like Albumentations' RandomBrightnessContrast.\n\n"
           "The result is clipped to black and white, and for uint8 rounded down. " TAKES_COLOURS,
    .input = "image",
    .parameters = parameters,
    .optional = true,
    .state_size = sizeof(single_edit),
    .setup = setup,
    .lookup = single_edit_look_up,
    .run = single_edit_run,
};
