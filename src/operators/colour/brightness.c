/* brightness: each value times a factor. */
#include "operators/colour/edits.h"

static adjustment change_of(const stoker_sample *sample)
{
    return (adjustment){.kind = ADJUST_BRIGHTNESS,
                        .amount = stoker_sample_number(sample, "factor")};
}

static stoker_status lookup(const void *state, stoker_sample *sample, stoker_lookup *lookup,
                            stoker_error **error)
{
    (void)state, (void)error;
    return edits_look_up(change_of(sample), lookup);
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    (void)state;
    return edits_run_one(sample, change_of(sample), error);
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
    .setup = frames_setup,
    .lookup = lookup,
    .run = run,
};
