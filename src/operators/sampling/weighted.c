/* weighted: samples drawn with replacement, by their own weights or their classes'. */
#include <inttypes.h>

#include "operators/draws.h"
#include "operators/sampling/common.h"

typedef struct weighted {
    arena memory;
    numbers totals; /* The running sum of the samples' weights. */
} weighted;

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    (void)state;
    if (!!stoker_setup_count(setup, "weights") + !!stoker_setup_count(setup, "class_weights") +
            stoker_setup_count(setup, "path") !=
        1)
        return FAIL_INVALID(error, "give one of weights, class_weights and path");
    return STOKER_OK;
}

static stoker_status weigh_by_class(weighted *self, stoker_setup *setup, int64_t available,
                                    stoker_error **error)
{
    numbers by_class;
    TRY(numbers_read(&by_class, setup, "class_weights", &self->memory, error));
    int64_t *labels = arena_take(&self->memory, size_of_array(available, sizeof *labels));
    double *weights = arena_take(&self->memory, size_of_array(available, sizeof *weights));
    if (!labels || !weights)
        return FAIL_MEMORY(error);
    TRY(stoker_setup_labels(setup, labels, error));
    for (int64_t i = 0; i < available; i++) {
        if (labels[i] != STOKER_NO_LABEL && (labels[i] < 0 || labels[i] >= by_class.count))
            return FAIL_INVALID(error, "class_weights has no weight for label %" PRId64, labels[i]);
        weights[i] = labels[i] == STOKER_NO_LABEL ? 0 : by_class.values[labels[i]];
    }
    self->totals = (numbers){weights, available, by_class.hash};
    return STOKER_OK;
}

static stoker_status open_sampler(void *state, stoker_setup *setup, stoker_selection *selection,
                                  stoker_error **error)
{
    weighted *self = state;
    numbers *totals = &self->totals;
    TRY(stoker_setup_count(setup, "class_weights")
            ? weigh_by_class(self, setup, selection->available_count, error)
            : numbers_read(totals, setup, "weights", &self->memory, error));
    if (totals->count != selection->available_count) {
        return FAIL_INVALID(error, "there are %" PRId64 " weights for %" PRId64 " samples",
                            totals->count, selection->available_count);
    }
    for (int64_t i = 1; i < totals->count; i++)
        totals->values[i] += totals->values[i - 1];
    if (totals->values[totals->count - 1] == 0)
        return FAIL_INVALID(error, "every weight is 0");
    selection->sample_count = sampler_samples(setup, selection->available_count);
    selection->fingerprint = totals->hash;
    selection->by_epoch = true;
    return STOKER_OK;
}

static int64_t pick(const void *state, uint64_t key, int64_t epoch, int64_t place)
{
    const numbers *totals = &((const weighted *)state)->totals;
    random_stream stream = random_open(key, 0, epoch, place);
    return draw_weighted(totals->values, totals->count, random_uniform(&stream));
}

static const stoker_sampler sampler = {sizeof sampler, open_sampler, pick};

static const stoker_parameter parameters[] = {
    {LIST_PARAMETER("weights", FLOAT, "One for each sample.")},
    {PATH_PARAMETER("`weights`")},
    {LIST_PARAMETER("class_weights", FLOAT,
                    "In place of `weights`: a sample's weight, by its label.")},
    {SAMPLES_PARAMETER("How many make an epoch; by default as many as there are.")},
    {0},
};

const stoker_operator weighted_operator = {
    .size = sizeof(stoker_operator),
    .name = "weighted",
    .doc = "Draws each epoch's samples at random, in proportion to their weights.\n\nDraws are "
           "independent, so a sample may come several times or not at all, as with PyTorch's "
           "WeightedRandomSampler.",
    .parameters = parameters,
    .state_size = sizeof(weighted),
    .setup = setup,
    .release = sampler_release,
    .sampler = &sampler,
};
