/* cache: keeps samples as they are at this step, so that the steps before it run only once.
 *
 * Nothing is ever evicted. Every epoch reads every sample once, so replacing one kept sample by
 * another could only turn a later hit into a miss. That also makes it free of locks.
 *
 * A stateful step, such as a Python function, may give other results in another epoch, and which
 * samples are kept depends on timing. So after one, nothing is kept without the user's word. */
#include <inttypes.h>
#include <string.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/tensor.h"
#include "engine/runner.h"

enum { MEGABYTE = 1000000 };

/* A kept sample is a tensor for each input, followed by their data. */
typedef struct store {
    atomic_size_t used;
    atomic_bool full;
    _Atomic(const stoker_tensor *) samples[]; /* By index. */
} store;

typedef struct cache {
    /* Starts with the store; NULL if nothing is kept. Pages cost nothing until they are written. */
    block *memory;
} cache;

static stoker_status check_place(const stoker_setup *setup, stoker_error **error)
{
    const plan *built = setup->built;
    if (!built->reader || built->stream)
        return FAIL_INVALID(error, "it needs a reader that is not a stream");
    if (built->cache_step)
        return FAIL_INVALID(error, "a pipeline can have only one");
    if (built->first_random) {
        return FAIL_INVALID(
            error, "it cannot follow %s, which is random: every epoch would get the same draws",
            built->first_random);
    }
    return STOKER_OK;
}

static bool follows_stateful_step(const stoker_setup *setup)
{
    const plan *built = setup->built;
    bool follows = built->first_part && built->stateful;
    for (const plan_step *step = built->steps; step < setup->step; step++)
        follows |= step->known->op.stateful;
    return follows;
}

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    cache *self = state;
    TRY(check_place(setup, error));
    if (follows_stateful_step(setup) && !stoker_setup_int(setup, "pure", 0)) {
        if (!setup->request->dry)
            stoker_log(STOKER_LOG_WARNING,
                       "cache: it keeps nothing, as an earlier step such as a Python function may "
                       "give other results in another epoch; if none does, set pure to true");
        return STOKER_OK;
    }
    setup->built->cache_step = setup->step;
    const stoker_tensor *field;
    const char *name;
    for (size_t i = 0; (name = stoker_setup_field_name(setup, i)); i++)
        TRY(stoker_setup_input(setup, name, &field, error));
    if (setup->request->dry)
        return STOKER_OK;

    int64_t megabytes = stoker_setup_int(setup, "megabytes", 0),
            samples = setup->built->data_set.sample_count;
    size_t budget = size_of_array(megabytes, MEGABYTE);
    size_t table_bytes = size_round_up(
        size_add(sizeof(store), size_of_array(samples, sizeof(void *))), MEMORY_ALIGNMENT);
    if (table_bytes >= budget)
        return FAIL_INVALID(error, "%" PRId64 " MB do not even hold a table of %" PRId64 " samples",
                            megabytes, samples);
    /* A block this large is mapped afresh, and so is zero. */
    self->memory = block_new(budget);
    if (!self->memory)
        return FAIL(error, STOKER_NO_MEMORY,
                    "cannot reserve %" PRId64 " MB; give a lower number as megabytes", megabytes);
    ((store *)block_data(self->memory))->used = table_bytes;
    return STOKER_OK;
}

/* NULL once the budget is spent. */
static char *reserve(const cache *self, size_t bytes)
{
    store *kept = block_data(self->memory);
    size_t used = atomic_load(&kept->used);
    while (bytes <= self->memory->capacity - used) {
        if (atomic_compare_exchange_weak(&kept->used, &used, used + bytes))
            return (char *)kept + used;
    }
    if (!atomic_exchange(&kept->full, true))
        stoker_log(STOKER_LOG_INFO,
                   "cache: it is full; the other samples are computed anew each time");
    return NULL;
}

/* The gap after each part lets a kernel read past it while another thread fills the next. */
static size_t room_for(size_t bytes)
{
    return size_round_up(size_add(bytes, MEMORY_ALIGNMENT), MEMORY_ALIGNMENT);
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    const cache *self = state;
    if (!self->memory)
        return STOKER_OK;
    store *kept = block_data(self->memory);
    if (sample->has_drawn)
        return FAIL(error, STOKER_FATAL,
                    "an earlier step drew random numbers, so its result cannot be kept");
    if (atomic_load(&kept->samples[sample->place.index]))
        return STOKER_OK;
    size_t count = sample->step->inputs.count, bytes = room_for(count * sizeof(stoker_tensor));
    for (size_t i = 0; i < count; i++)
        bytes = size_add(bytes, room_for(tensor_bytes(stoker_sample_input(sample, i))));
    char *memory = reserve(self, bytes);
    if (!memory)
        return STOKER_OK;
    stoker_tensor *tensors = (void *)memory;
    memory += room_for(count * sizeof(stoker_tensor));
    for (size_t i = 0; i < count; i++) {
        tensors[i] = *stoker_sample_input(sample, i);
        tensors[i].data = memcpy(memory, tensors[i].data, tensor_bytes(&tensors[i]));
        memory += room_for(tensor_bytes(&tensors[i]));
    }
    atomic_store(&kept->samples[sample->place.index], tensors);
    return STOKER_OK;
}

const stoker_tensor *cache_find(const plan_step *step, const sample_place *place)
{
    const cache *self = step->state;
    store *kept = block_data(self->memory);
    return atomic_load(&kept->samples[place->index]);
}

static void release(void *state)
{
    const cache *self = state;
    if (self->memory)
        block_free(self->memory);
}

static const stoker_parameter parameters[] = {
    {STOKER_PARAMETER("megabytes", INT, "The most memory to use, in each loader."), .minimum = 1,
     .maximum = 1 << 30, .default_json = "1000"},
    {STOKER_PARAMETER("pure", BOOL,
                      "The Python steps before it give the same result for a sample every time."),
     .default_json = "false"},
    {0},
};

const stoker_operator cache_operator = {
    .size = sizeof(stoker_operator),
    .name = "cache",
    .doc = "Keeps samples in memory, so that the steps before it run only once for each.\n\n"
           "It keeps those that come first until the budget is spent and evicts none, so a cache "
           "of half the data set saves half the work. It cannot follow a random step. After a "
           "Python step it keeps nothing unless pure is true. Every loader "
           "has its own, and a shuffle deals samples to other ranks each epoch: a rank gains only "
           "the share of the whole data set that it has seen and can hold.",
    .parameters = parameters,
    .state_size = sizeof(cache),
    .setup = setup,
    .release = release,
    .run = run,
};
