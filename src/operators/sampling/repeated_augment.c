/* repeated_augment: each of some samples several times in a row. */
#include "operators/sampling/common.h"

typedef struct repeated_augment {
    int64_t available, repeats;
} repeated_augment;

static stoker_status open_sampler(void *state, stoker_setup *setup, stoker_selection *selection,
                                  stoker_error **error)
{
    (void)error;
    repeated_augment *self = state;
    self->available = selection->available_count;
    self->repeats = stoker_setup_int(setup, "repeats", 0);
    selection->sample_count = sampler_samples(setup, self->available);
    selection->fingerprint = (uint64_t)self->repeats;
    selection->by_epoch = selection->fixes_order = true;
    return STOKER_OK;
}

static int64_t pick(const void *state, uint64_t key, int64_t epoch, int64_t place)
{
    const repeated_augment *self = state;
    const int64_t turn = place / self->repeats;
    return shuffled_at(key, epoch, turn / self->available, self->available, turn % self->available);
}

static const stoker_sampler sampler = {sizeof sampler, open_sampler, pick};

static const stoker_parameter parameters[] = {
    {STOKER_PARAMETER("repeats", INT, "How often a sample comes."), .minimum = 1,
     .maximum = INT32_MAX, .default_json = "3"},
    {SAMPLES_PARAMETER(
        "How many make an epoch, repeats included; by default as many as there are.")},
    {0},
};

const stoker_operator repeated_augment_operator = {
    .size = sizeof(stoker_operator),
    .name = "repeated_augment",
    .doc =
        "Shuffles, and gives each sample several times in a row, like timm's RepeatAugSampler.\n\n"
        "Each repeat has its own random draws. An epoch keeps its length, so it has a random "
        "part of the samples. The order is this step's, whatever the loader's `shuffle` says.",
    .parameters = parameters,
    .state_size = sizeof(repeated_augment),
    .setup = sampler_setup,
    .sampler = &sampler,
};
