/* autocontrast: the whole range of values. */
#include "operators/colour/edits.h"

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    (void)state;
    return edits_run_one(sample, (adjustment){.kind = ADJUST_AUTOCONTRAST}, error);
}

const stoker_operator autocontrast_operator = {
    .size = sizeof(stoker_operator),
    .name = "autocontrast",
    .doc = "Stretches each channel so that it reaches from black to white.\n\n"
           "For uint8 it equals Pillow's ImageOps.autocontrast. A flat channel stays as it "
           "is. " TAKES_COLOURS,
    .input = "image",
    .optional = true,
    .setup = frames_setup,
    .run = run,
};
