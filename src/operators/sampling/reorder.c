/* reorder: an order that the user gives, for one epoch or for several. */
#include <inttypes.h>

#include "operators/sampling/common.h"

typedef struct reorder {
    arena memory;
    numbers indices;
    int64_t samples;
} reorder;

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    (void)state;
    if (!!stoker_setup_count(setup, "indices") + stoker_setup_count(setup, "path") != 1)
        return FAIL_INVALID(error, "give either indices or path");
    return STOKER_OK;
}

static stoker_status open_sampler(void *state, stoker_setup *setup, stoker_selection *selection,
                                  stoker_error **error)
{
    reorder *self = state;
    TRY(indices_read(&self->indices, setup, selection->available_count, &self->memory, error));
    selection->sample_count = self->samples = sampler_samples(setup, self->indices.count);
    if (self->indices.count % self->samples != 0) {
        return FAIL_INVALID(error, "%" PRId64 " indices do not make whole epochs of %" PRId64,
                            self->indices.count, self->samples);
    }
    selection->fingerprint = self->indices.hash;
    selection->by_epoch = self->samples < self->indices.count;
    selection->fixes_order = true;
    return STOKER_OK;
}

static int64_t pick(const void *state, uint64_t key, int64_t epoch, int64_t place)
{
    (void)key;
    const reorder *self = state;
    int64_t epochs = self->indices.count / self->samples;
    return (int64_t)self->indices.values[epoch % epochs * self->samples + place];
}

static const stoker_sampler sampler = {sizeof sampler, open_sampler, pick};

static const stoker_parameter parameters[] = {
    {LIST_PARAMETER("indices", INT, "The samples, in order. They may repeat or be left out.")},
    {PATH_PARAMETER("`indices`")},
    {SAMPLES_PARAMETER("How many make an epoch; by default all of them.")},
    {0},
};

const stoker_operator reorder_operator = {
    .size = sizeof(stoker_operator),
    .name = "reorder",
    .doc = "Gives the samples in exactly this order, whatever the loader's `shuffle` says.\n\nThe "
           "list may hold several epochs, one after the other; after the last it starts over.",
    .parameters = parameters,
    .state_size = sizeof(reorder),
    .setup = setup,
    .release = sampler_release,
    .sampler = &sampler,
};
