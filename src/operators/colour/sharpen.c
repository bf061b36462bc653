/* sharpen: a blend with a smoothed picture. */
#include "operators/colour/edits.h"

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    (void)state;
    return edits_run_one(
        sample,
        (adjustment){.kind = ADJUST_SHARPNESS, .amount = stoker_sample_number(sample, "factor")},
        error);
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
    .setup = frames_setup,
    .run = run,
};
