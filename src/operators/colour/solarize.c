/* solarize: bright values inverted. */
#include "operators/colour/edits.h"

static adjustment change_of(const stoker_sample *sample)
{
    return (adjustment){.kind = ADJUST_SOLARIZE,
                        .amount = stoker_sample_number(sample, "threshold")};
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
    {PER_SAMPLE("threshold", FLOAT, "In the picture's units, as 128 for uint8 or 0.5 for floats.",
                0, 65536),
     .required = true},
    {0},
};

const stoker_operator solarize_operator = {
    .size = sizeof(stoker_operator),
    .name = "solarize",
    .doc = "Inverts the values from a threshold up.\n\n"
           "For uint8 it equals Pillow's ImageOps.solarize. " TAKES_COLOURS,
    .input = "image",
    .parameters = parameters,
    .optional = true,
    .setup = frames_setup,
    .lookup = lookup,
    .run = run,
};
