/* posterize: fewer levels. */
#include "operators/colour/single_edit.h"

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    return single_edit_setup(state, ADJUST_POSTERIZE, "bits", setup, error);
}

static const stoker_parameter parameters[] = {
    {PER_SAMPLE("bits", INT, "How many to keep.", 0, 8), .required = true},
    {0},
};

const stoker_operator posterize_operator = {
    .size = sizeof(stoker_operator),
    .name = "posterize",
    .doc = "Keeps only the highest bits of each value.\n\n"
           "For uint8 it equals Pillow's ImageOps.posterize. " TAKES_COLOURS,
    .input = "image",
    .parameters = parameters,
    .optional = true,
    .state_size = sizeof(single_edit),
    .setup = setup,
    .lookup = single_edit_look_up,
    .run = single_edit_run,
};
