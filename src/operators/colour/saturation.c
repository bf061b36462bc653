/* saturation: a blend with each pixel's grey. */
#include "operators/colour/edits.h"

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    (void)state;
    return edits_run_one(
        sample,
        (adjustment){.kind = ADJUST_SATURATION, .amount = stoker_sample_number(sample, "factor")},
        error);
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
    .setup = frames_setup_colours,
    .run = run,
};
