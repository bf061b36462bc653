/* hue: a turn of the colour wheel. */
#include "operators/colour/edits.h"

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    (void)state;
    return edits_run_one(
        sample, (adjustment){.kind = ADJUST_HUE, .amount = stoker_sample_number(sample, "factor")},
        error);
}

static const stoker_parameter parameters[] = {
    {PER_SAMPLE("factor", FLOAT, "The part of a whole turn.", -0.5, 0.5), .required = true},
    {0},
};

const stoker_operator hue_operator = {
    .size = sizeof(stoker_operator),
    .name = "hue",
    .doc = "Turns each pixel's hue, like torchvision's adjust_hue.\n\n"
           "For uint8 it equals a round trip through Pillow's HSV, which itself moves colours by"
           " a few levels. " TAKES_COLOURS,
    .input = "image",
    .parameters = parameters,
    .optional = true,
    .setup = frames_setup_colours,
    .run = run,
};
