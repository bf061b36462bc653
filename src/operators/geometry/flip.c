/* flip: a mirror image. */
#include "operators/picture_field.h"

static const char *const axis_names[] = {"horizontal", "vertical", NULL};

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    bool *vertical = state;
    *vertical = stoker_setup_int(setup, "axis", 0);
    return picture_output_alike(setup, error);
}

static stoker_status region(const void *state, stoker_sample *sample, stoker_region *region,
                            stoker_error **error)
{
    (void)sample, (void)error;
    const bool *vertical = state;
    region->flip_vertical = *vertical;
    region->flip_horizontal = !*vertical;
    return STOKER_OK;
}

static const stoker_parameter parameters[] = {
    {STOKER_PARAMETER("axis", CHOICE, "Horizontal swaps left and right."), .choices = axis_names,
     .default_json = "\"horizontal\""},
    {0},
};

const stoker_operator flip_operator = {
    .size = sizeof(stoker_operator),
    .name = "flip",
    .doc = "Mirrors a picture.\n\nIt always does, unless `p` is given: use 0.5 for a random flip.",
    .input = "image",
    .parameters = parameters,
    .optional = true,
    .state_size = sizeof(bool),
    .setup = setup,
    .region = region,
};
