/* trivial_augment: one random change of a random magnitude. */
#include "operators/policy/policy.h"

static const strongest wide_magnitudes = {
    .shear = 0.99, .degrees = 135, .enhancement = 0.99, .shift_pixels = 32, .dropped_bits = 6};

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    int bins = (int)stoker_setup_int(setup, "num_magnitude_bins", 0);
    return policy_setup(state, &wide_magnitudes, bins, setup, error);
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    const policy *self = state;
    drawn_member drawn;
    drawn.kind = stoker_random_integer(sample, 0, INVERT);
    drawn.bin = (int)stoker_random_integer(sample, 0, self->bins);
    drawn.negative = stoker_random_integer(sample, 0, 2);
    return policy_apply(self, sample, &drawn, 1, error);
}

static const stoker_parameter parameters[] = {
    {BINS_PARAMETER},
    {POLICY_FILTER_PARAMETER},
    {POLICY_FILL_PARAMETER},
    {0},
};

const stoker_operator trivial_augment_operator = {
    .size = sizeof(stoker_operator),
    .name = "trivial_augment",
    .doc = "Applies one of 14 changes at a random magnitude, like torchvision's "
           "TrivialAugmentWide.\n\n"
           "All changes, magnitudes and directions are equally likely. " POLICY_DOC,
    .input = "image",
    .parameters = parameters,
    .optional = true,
    .random = true,
    .state_size = sizeof(policy),
    .setup = setup,
    .run = run,
};
