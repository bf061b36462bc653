/* rand_augment: a few random changes of one magnitude. */
#include <math.h>

#include "operators/policy/policy.h"

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    int bins = (int)stoker_setup_int(setup, "num_magnitude_bins", 0);
    if (stoker_setup_int(setup, "magnitude", 0) >= bins)
        return FAIL_INVALID(error, "magnitude must be below num_magnitude_bins, which is %d", bins);
    return policy_setup(state, &usual_magnitudes, bins, setup, error);
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    const policy *self = state;
    size_t count = (size_t)stoker_sample_number(sample, "num_ops");
    int bin = (int)fmin(stoker_sample_number(sample, "magnitude"), self->bins - 1);
    drawn_member members[MOST_MEMBERS];
    for (size_t i = 0; i < count; i++) {
        members[i].kind = stoker_random_integer(sample, 0, INVERT);
        members[i].bin = bin;
        members[i].negative = stoker_random_integer(sample, 0, 2);
    }
    return policy_apply(self, sample, members, count, error);
}

static const stoker_parameter parameters[] = {
    {PER_SAMPLE("num_ops", INT, "How many changes to apply.", 0, MOST_MEMBERS),
     .default_json = "2"},
    {PER_SAMPLE("magnitude", INT,
                "Their strength, below num_magnitude_bins. A larger draw counts as the largest.", 0,
                MOST_BINS - 1),
     .default_json = "9"},
    {BINS_PARAMETER},
    {POLICY_FILTER_PARAMETER},
    {POLICY_FILL_PARAMETER},
    {0},
};

const stoker_operator rand_augment_operator = {
    .size = sizeof(stoker_operator),
    .name = "rand_augment",
    .doc = "Applies several of 14 changes, each chosen at random, like torchvision's "
           "RandAugment.\n\n"
           "They share one magnitude, and each has a random direction. " POLICY_DOC,
    .input = "image",
    .parameters = parameters,
    .optional = true,
    .random = true,
    .state_size = sizeof(policy),
    .setup = setup,
    .run = run,
};
