/* invert: the negative. */
#include "operators/colour/edits.h"

static stoker_status lookup(const void *state, stoker_sample *sample, stoker_lookup *lookup,
                            stoker_error **error)
{
    (void)state, (void)sample, (void)error;
    return edits_look_up((adjustment){.kind = ADJUST_INVERT}, lookup);
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    (void)state;
    return edits_run_one(sample, (adjustment){.kind = ADJUST_INVERT}, error);
}

const stoker_operator invert_operator = {
    .size = sizeof(stoker_operator),
    .name = "invert",
    .doc = "Subtracts each value from white.\n\n"
           "For uint8 it equals Pillow's ImageOps.invert. " TAKES_COLOURS,
    .input = "image",
    .optional = true,
    .setup = frames_setup,
    .lookup = lookup,
    .run = run,
};
