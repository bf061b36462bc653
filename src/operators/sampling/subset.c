/* subset: some of the samples, by a range or a list. */
#include "operators/sampling/common.h"

typedef struct subset {
    arena memory;
    numbers indices;
    int64_t start, step;
} subset;

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    (void)state;
    bool ranged = stoker_setup_count(setup, "start") || stoker_setup_count(setup, "stop") ||
                  stoker_setup_count(setup, "step");
    if (ranged + !!stoker_setup_count(setup, "indices") + stoker_setup_count(setup, "path") != 1)
        return FAIL_INVALID(error, "give one of indices, path, and a range (start, stop, step)");
    return STOKER_OK;
}

/* As in a Python slice. */
static int64_t bound(const stoker_setup *setup, const char *name, int64_t fallback,
                     int64_t available)
{
    int64_t given = stoker_setup_count(setup, name) ? stoker_setup_int(setup, name, 0) : fallback;
    return given < 0 ? maximum(given + available, 0) : minimum(given, available);
}

static stoker_status open_sampler(void *state, stoker_setup *setup, stoker_selection *selection,
                                  stoker_error **error)
{
    subset *self = state;
    int64_t available = selection->available_count;
    if (stoker_setup_count(setup, "indices") || stoker_setup_count(setup, "path")) {
        TRY(indices_read(&self->indices, setup, available, &self->memory, error));
        selection->sample_count = self->indices.count;
        selection->fingerprint = self->indices.hash;
        return STOKER_OK;
    }
    self->start = bound(setup, "start", 0, available);
    self->step = maximum(1, stoker_setup_int(setup, "step", 0));
    selection->sample_count =
        divide_up(maximum(0, bound(setup, "stop", available, available) - self->start), self->step);
    selection->fingerprint = hash_number(hash_number(HASH_START, self->start), self->step);
    return STOKER_OK;
}

static int64_t pick(const void *state, uint64_t key, int64_t epoch, int64_t place)
{
    (void)key, (void)epoch;
    const subset *self = state;
    return self->indices.values ? (int64_t)self->indices.values[place]
                                : self->start + place * self->step;
}

static const stoker_sampler sampler = {sizeof sampler, open_sampler, pick};

static const stoker_parameter parameters[] = {
    {LIST_PARAMETER("indices", INT, "The samples to keep, in this order. They may repeat.")},
    {PATH_PARAMETER("`indices`")},
    {STOKER_PARAMETER("start", INT, "The first sample; negative counts from the end.")},
    {STOKER_PARAMETER("stop", INT, "The sample after the last, likewise.")},
    {STOKER_PARAMETER("step", INT, "Keep one in this many."), .minimum = 1,
     .maximum = MOST_SAMPLES},
    {0},
};

const stoker_operator subset_operator = {
    .size = sizeof(stoker_operator),
    .name = "subset",
    .doc = "Keeps some samples: those in a list, or in a range like a Python slice.\n\nSamples "
           "keep their `index`.",
    .parameters = parameters,
    .state_size = sizeof(subset),
    .setup = setup,
    .release = sampler_release,
    .sampler = &sampler,
};
