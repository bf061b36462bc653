/* block_shuffle: a shuffle that keeps reads close together. */
#include "operators/sampling/common.h"

typedef struct block_shuffle {
    arena memory;
    int64_t samples, block_size, window_size;
} block_shuffle;

/* Which of an epoch's orders: then one for each window. */
enum { ORDER_OF_START, ORDER_OF_BLOCKS, ORDER_OF_FIRST_WINDOW };

static stoker_status open_sampler(void *state, stoker_setup *setup, stoker_selection *selection,
                                  stoker_error **error)
{
    (void)error;
    block_shuffle *self = state;
    selection->sample_count = self->samples = selection->available_count;
    self->block_size = stoker_setup_int(setup, "block_size", 0);
    self->window_size = self->block_size * stoker_setup_int(setup, "blocks", 0);
    selection->fingerprint =
        hash_number(hash_number(HASH_START, self->block_size), self->window_size);
    selection->by_epoch = selection->fixes_order = true;
    return STOKER_OK;
}

/* The blocks start at a new sample each epoch, so the short one, which stays last, moves about. */
static int64_t pick(const void *state, uint64_t key, int64_t epoch, int64_t place)
{
    const block_shuffle *self = state;
    int64_t window = place / self->window_size, first = window * self->window_size;
    place = first + shuffled_at(key, epoch, ORDER_OF_FIRST_WINDOW + window,
                                minimum(self->window_size, self->samples - first), place - first);
    int64_t number = place / self->block_size, whole_blocks = self->samples / self->block_size;
    if (number < whole_blocks)
        number = shuffled_at(key, epoch, ORDER_OF_BLOCKS, whole_blocks, number);
    int64_t start = shuffled_at(key, epoch, ORDER_OF_START, self->samples, 0);
    return (start + number * self->block_size + place % self->block_size) % self->samples;
}

static const stoker_sampler sampler = {sizeof sampler, open_sampler, pick};

static const stoker_parameter parameters[] = {
    {STOKER_PARAMETER("block_size", INT, "Samples in a run."), .minimum = 1, .maximum = 1e9,
     .default_json = "256"},
    {STOKER_PARAMETER("blocks", INT, "Runs that are mixed together."), .minimum = 1, .maximum = 1e9,
     .default_json = "64"},
    {0},
};

const stoker_operator block_shuffle_operator = {
    .size = sizeof(stoker_operator),
    .name = "block_shuffle",
    .doc = "Shuffles runs of neighbouring samples, and then the samples within a few runs at a "
           "time.\n\nFor disks that seek slowly. Every sample still comes once an epoch. It takes "
           "the place of the loader's `shuffle`, whether that is on or off.",
    .parameters = parameters,
    .state_size = sizeof(block_shuffle),
    .setup = sampler_setup,
    .release = sampler_release,
    .sampler = &sampler,
};
