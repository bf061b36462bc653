/* balance: equally many samples of every class. */
#include "operators/sampling/common.h"

typedef struct balance {
    arena memory;
    classes groups;
    int64_t samples;
} balance;

/* Which of an epoch's orders: then one for each class. */
enum { ORDER_OF_PLACES, ORDER_OF_CLASSES, ORDER_OF_FIRST_CLASS };

static stoker_status open_sampler(void *state, stoker_setup *setup, stoker_selection *selection,
                                  stoker_error **error)
{
    balance *self = state;
    TRY(classes_read(&self->groups, setup, selection->available_count, &self->memory, error));
    selection->sample_count = self->samples = sampler_samples(setup, selection->available_count);
    selection->by_epoch = true;
    return STOKER_OK;
}

/* Deals the places out to the classes in turn, each of which goes round its own samples. */
static int64_t pick(const void *state, uint64_t key, int64_t epoch, int64_t place)
{
    const balance *self = state;
    const classes *groups = &self->groups;
    int64_t turn = shuffled_at(key, epoch, ORDER_OF_PLACES, self->samples, place);
    int64_t group = shuffled_at(key, epoch, ORDER_OF_CLASSES, groups->count, turn % groups->count);
    int64_t start = groups->starts[group], size = groups->starts[group + 1] - start;
    return groups
        ->members[start + shuffled_at(key, epoch, ORDER_OF_FIRST_CLASS + group, size,
                                      turn / groups->count % size)]
        .place;
}

static const stoker_sampler sampler = {sizeof sampler, open_sampler, pick};

static const stoker_parameter parameters[] = {
    {SAMPLES_PARAMETER("How many make an epoch; by default as many as there are.")},
    {0},
};

const stoker_operator balance_operator = {
    .size = sizeof(stoker_operator),
    .name = "balance",
    .doc = "Draws equally many samples of every class, in a random order, anew each epoch.\n\nA "
           "sample repeats only once all of its class have come.",
    .parameters = parameters,
    .state_size = sizeof(balance),
    .setup = sampler_setup,
    .release = sampler_release,
    .sampler = &sampler,
};
