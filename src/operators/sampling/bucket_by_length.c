/* bucket_by_length: an order in which each batch has samples of similar length. */
#include <inttypes.h>
#include <math.h>

#include "operators/sampling/lengths.h"
#include "pipeline/setup_facts.h"

typedef struct bucket_by_length {
    arena memory;
    const keyed_place *sorted;
    int64_t samples, batch_size, batches, buckets;
    bool listed; /* The lengths are in an argument or a file, not in a field. */
} bucket_by_length;

/* Which of an epoch's orders: then one for each bucket. */
enum { ORDER_OF_BATCHES, ORDER_OF_FIRST_BUCKET };

static const char *default_field(const stoker_setup *setup)
{
    return setup_field(setup, "duration") ? "duration" : "audio";
}

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    bucket_by_length *self = state;
    const char *name = stoker_setup_string(setup, "field", 0);
    size_t lists = (stoker_setup_count(setup, "lengths") > 0) + stoker_setup_count(setup, "path");
    if (lists + (name != NULL) > 1)
        return FAIL_INVALID(error, "give only one of field, lengths and path");
    self->listed = lists;
    const stoker_tensor *field;
    stoker_status status =
        lists ? STOKER_OK
              : stoker_setup_input(setup, name ? name : default_field(setup), &field, error);
    if (status == STOKER_INVALID && !name)
        error_prefix(error, "give field, lengths or path, or put it after decode_audio");
    return status;
}

static stoker_status take_lengths(numbers *list, stoker_setup *setup, int64_t count, arena *memory,
                                  stoker_error **error)
{
    double *lengths = arena_take(memory, size_of_array(count, sizeof *lengths));
    if (!lengths)
        return FAIL_MEMORY(error);
    TRY(stoker_setup_lengths(setup, 0, lengths, error));
    *list = (numbers){.values = lengths, .count = count};
    TRY(lengths_check_known(lengths, count, "the shortest", error));
    for (int64_t i = 0; i < count; i++)
        lengths[i] = isnan(lengths[i]) ? 0 : lengths[i];
    numbers_hash(list);
    return STOKER_OK;
}

static stoker_status sort(bucket_by_length *self, const numbers *lengths, stoker_error **error)
{
    if (lengths->count != self->samples)
        return FAIL_INVALID(error, "there are %" PRId64 " lengths for %" PRId64 " samples",
                            lengths->count, self->samples);
    return places_sort(lengths->values, self->samples, &self->memory, &self->sorted, error);
}

static stoker_status open_sampler(void *state, stoker_setup *setup, stoker_selection *selection,
                                  stoker_error **error)
{
    bucket_by_length *self = state;
    selection->sample_count = self->samples = selection->available_count;
    self->batch_size = stoker_setup_int(setup, "batch_size", 0);
    self->batches = divide_up(self->samples, self->batch_size);
    setup_set_step_samples(setup, self->batch_size);
    self->buckets = minimum(stoker_setup_int(setup, "buckets", 0), self->batches);
    arena briefly = {0};
    numbers lengths = {0};
    stoker_status status = self->listed
                               ? numbers_read(&lengths, setup, "lengths", &briefly, error)
                               : take_lengths(&lengths, setup, self->samples, &briefly, error);
    if (status == STOKER_OK)
        status = sort(self, &lengths, error);
    arena_free(&briefly);
    selection->fingerprint =
        hash_number(hash_number(lengths.hash, self->batch_size), self->buckets);
    selection->by_epoch = selection->fixes_order = true;
    return status;
}

/* Where a batch starts among the sorted samples, given which one is short. */
static int64_t batch_start(const bucket_by_length *self, int64_t batch, int64_t short_batch)
{
    int64_t missing = self->batches * self->batch_size - self->samples;
    return batch * self->batch_size - (batch > short_batch ? missing : 0);
}

/* The sorted samples are cut into batches, and runs of batches are buckets. Whichever batch comes
 * last in an epoch is the short one, so a loader that drops it drops other lengths each time. */
static int64_t pick(const void *state, uint64_t key, int64_t epoch, int64_t place)
{
    const bucket_by_length *self = state;
    int64_t batches = self->batches, buckets = self->buckets;
    int64_t batch = shuffled_at(key, epoch, ORDER_OF_BATCHES, batches, place / self->batch_size);
    int64_t last = shuffled_at(key, epoch, ORDER_OF_BATCHES, batches, batches - 1);
    int64_t range = batch * buckets / batches;
    int64_t first = batch_start(self, divide_up(range * batches, buckets), last);
    int64_t end = batch_start(self, divide_up((range + 1) * batches, buckets), last);
    int64_t inside = batch_start(self, batch, last) + place % self->batch_size - first;
    inside = shuffled_at(key, epoch, ORDER_OF_FIRST_BUCKET + range, end - first, inside);
    return self->sorted[first + inside].place;
}

static const stoker_sampler sampler = {sizeof sampler, open_sampler, pick};

static const stoker_parameter parameters[] = {
    {STOKER_PARAMETER("batch_size", INT,
                      "The samples in a step on all ranks together: the loader's batch_size times "
                      "its world_size, or a multiple of that."),
     .required = true, .minimum = 1, .maximum = 1e9},
    {STOKER_PARAMETER("buckets", INT,
                      "Ranges of length, with about equally many samples in each. More of them "
                      "need less padding, and mix less."),
     .minimum = 1, .maximum = 1e6, .default_json = "30"},
    {STOKER_PARAMETER(
        "field", STRING,
        "A number, or a tensor whose last axis, or T of TF, is measured. By default duration if "
        "the sample has that, or else audio.")},
    {LIST_PARAMETER("lengths", FLOAT, "In place of field: a length for each sample.")},
    {PATH_PARAMETER("lengths")},
    {0},
};

const stoker_operator bucket_by_length_operator = {
    .size = sizeof(stoker_operator),
    .name = "bucket_by_length",
    .doc = "Shuffles so that each batch has samples of similar length.\n\nEvery sample still comes "
           "once an epoch. It takes the place of the loader's `shuffle`, whether that is on or "
           "off. A manifest's column costs nothing; for any other field, every sample goes through "
           "the steps that make it when the loader first opens.",
    .parameters = parameters,
    .state_size = sizeof(bucket_by_length),
    .setup = setup,
    .release = sampler_release,
    .sampler = &sampler,
};
