/* gamma: a power of each value. */
#include "operators/colour/edits.h"

static adjustment change_of(const stoker_sample *sample)
{
    return (adjustment){.kind = ADJUST_GAMMA,
                        .amount = stoker_sample_number(sample, "gamma"),
                        .gain = stoker_sample_number(sample, "gain")};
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
    {PER_SAMPLE("gamma", FLOAT, "Above 1 darkens, and below 1 brightens.", 0, LARGEST_FACTOR),
     .required = true},
    {PER_SAMPLE("gain", FLOAT, "The factor.", 0, LARGEST_FACTOR), .default_json = "1"},
    {0},
};

const stoker_operator gamma_operator = {
    .size = sizeof(stoker_operator),
    .name = "gamma",
    .doc = "Computes gain * value ** gamma of values in 0..1.\n\n"
           "For uint8 it equals torchvision's adjust_gamma of a Pillow image. " TAKES_COLOURS,
    .input = "image",
    .parameters = parameters,
    .optional = true,
    .setup = frames_setup,
    .lookup = lookup,
    .run = run,
};
