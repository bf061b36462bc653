/* equalize: a flat histogram. */
#include "operators/colour/edits.h"

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    (void)state;
    return edits_run_one(sample, (adjustment){.kind = ADJUST_EQUALIZE}, error);
}

const stoker_operator equalize_operator = {
    .size = sizeof(stoker_operator),
    .name = "equalize",
    .doc = "Flattens the histogram of each channel.\n\n"
           "For uint8 it equals Pillow's ImageOps.equalize. Other dtypes are rounded to 256 "
           "levels first. " TAKES_COLOURS,
    .input = "image",
    .optional = true,
    .setup = frames_setup,
    .run = run,
};
