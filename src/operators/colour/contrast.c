/* contrast: a blend with the picture's mean grey. */
#include "operators/colour/edits.h"

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    (void)state;
    return edits_run_one(
        sample,
        (adjustment){.kind = ADJUST_CONTRAST, .amount = stoker_sample_number(sample, "factor")},
        error);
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
    .setup = frames_setup_colours,
    .run = run,
};
