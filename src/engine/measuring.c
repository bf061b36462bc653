/* Measures a field of every sample: from the reader's table, from the cache, or from the data on
 * several threads. */
#include "engine/measuring.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "base/cpu.h"
#include "base/error.h"
#include "base/thread.h"
#include "codecs/image.h"
#include "engine/runner.h"
#include "engine/stored_sizes.h"
#include "io/storage.h"
#include "kernels/element.h"

#define REPORT_NS (40 * NS_PER_MS)
/* Reading headers is mostly waiting, so it has more threads than a small machine has CPUs. */
enum { CHUNK_SAMPLES = 64, LEAST_HEADER_THREADS = 16, MOST_THREADS = 64 };
enum { TRIALS = 64 };

typedef struct extents {
    double length, width;
} extents;

typedef struct survey {
    stoker_setup *setup;
    const plan *start; /* It ends with the step that writes the field, as its output `output`. */
    size_t output;
    const measure *wanted;
    bool may_ask; /* The reader's table may have the lengths. */
    stored_sizes stored;
    int64_t chunk_count;
    atomic_llong next_chunk, done;
    atomic_bool stopped;
    _Atomic(stoker_error *) failure;

    pthread_t opener; /* The one thread that may report progress. */
    int64_t next_report_ns;
    pthread_mutex_t lock;
    pthread_cond_t helper_ended;
    int helpers_running;
} survey;

bool sample_only_measures(const stoker_sample *sample, size_t output)
{
    return sample->measured == sample->step->outputs.items[output];
}

bool sample_needs_only_header(const stoker_sample *sample, size_t output)
{
    if (!sample->measured)
        return false;
    const plan_value *bytes = sample->step->outputs.items[output];
    const plan_step *first = sample->plan->stages[sample->plan->stage_count - 1].steps;
    return bytes->readers == 1 && first->known->op.extensions == image_extensions &&
           first->inputs.items[0] == bytes;
}

static bool goes_on(void *user)
{
    survey *self = user;
    if (pthread_equal(pthread_self(), self->opener) && !self->stopped &&
        clock_ns(CLOCK_MONOTONIC) >= self->next_report_ns) {
        if (!stoker_setup_progress(self->setup, "measuring lengths", self->done,
                                   self->start->samples))
            self->stopped = true;
        self->next_report_ns = clock_ns(CLOCK_MONOTONIC) + REPORT_NS;
    }
    return !self->stopped;
}

static stoker_status run_sample(const survey *self, runner *with, const sample_place *place,
                                extents *found, stoker_error **error)
{
    const measure *wanted = self->wanted;
    plan_value *const *inputs = self->setup->step->inputs.items + wanted->input;
    stoker_error *failure = NULL;
    runner_begin(with, place, NULL);
    stoker_status status = runner_run_sample(with, &failure);
    if (status == STOKER_OK) {
        const stoker_tensor *field = &with->values[inputs[0]->number];
        found->length = field->rank ? (double)field->shape[wanted->axis]
                                    : element_load(field->data, field->dtype);
        found->width = wanted->widths ? (double)field->shape[wanted->axis + 1] : 0;
        if (wanted->in_seconds) {
            const stoker_tensor *rate = &with->values[inputs[1]->number];
            found->length /= element_load(rate->data, rate->dtype);
        }
    }
    return runner_end(with, status, failure, error);
}

/* A bad sample is passed over in silence: it is reported at its own position. */
static stoker_status measure_sample(survey *self, runner *with, int64_t index, uint64_t seed,
                                    extents *found, stoker_error **error)
{
    sample_place place = {seed, .position = index, .index = index};
    *found = (extents){NAN, NAN};
    if (!goes_on(self))
        return STOKER_INTERRUPTED;
    with->measured = self->start->fields.items[0];
    if (self->wanted->makes_batches && run_sample(self, with, &place, found, NULL) == STOKER_OK)
        return STOKER_OK;
    with->measured = NULL;
    stoker_error *failure = NULL;
    stoker_status status = run_sample(self, with, &place, found, &failure);
    status = failure && status != STOKER_BAD_SAMPLE ? error_copy(failure, error) : STOKER_OK;
    stoker_error_free(failure);
    return status;
}

static stoker_status measure_one(survey *self, runner *with, int64_t place, stoker_error **error)
{
    const plan *start = self->start;
    const measure *wanted = self->wanted;
    int64_t index = plan_pick(self->setup->built, 0, 0, place);
    if (self->may_ask &&
        start->reader->number(start->steps[0].state, index, self->output, &wanted->lengths[place]))
        return STOKER_OK;
    extents found;
    TRY(measure_sample(self, with, index, 0, &found, error));
    wanted->lengths[place] = found.length;
    if (wanted->widths)
        wanted->widths[place] = found.width;
    return STOKER_OK;
}

static stoker_status measure_twice(survey *self, runner *with, int64_t trial, stoker_error **error)
{
    const plan *built = self->setup->built;
    int64_t index = plan_pick(built, 0, 0, trial * built->samples / TRIALS);
    extents first, second;
    TRY(measure_sample(self, with, index, 2 * trial, &first, error));
    TRY(measure_sample(self, with, index, 2 * trial + 1, &second, error));
    if (!islessgreater(first.length, second.length) && !islessgreater(first.width, second.width))
        return STOKER_OK;
    char *key = plan_key(built, index);
    if (!key)
        return FAIL_MEMORY(error);
    stoker_fail(error, STOKER_INVALID,
                "an earlier step gives %s another size each time, and batches are planned before "
                "they are made; put this step before that one",
                key);
    free(key);
    return STOKER_INVALID;
}

/* Most random steps leave the size alone, and nothing declares which, so they are tried. */
static stoker_status check_steady(survey *self, stoker_error **error)
{
    runner with;
    storage_scope scope = {.keep_waiting = goes_on, .user = self};
    storage_scope_begin(&scope);
    stoker_status status = runner_open(&with, self->start, error);
    for (int64_t trial = 0; status == STOKER_OK && trial < TRIALS; trial++)
        status = measure_twice(self, &with, trial, error);
    runner_close(&with);
    return storage_scope_end(&scope, status, error);
}

/* Bad samples are always tried again, and one that reads no file cannot be checked later. */
static stoker_status measure_chunk(survey *self, runner *with, size_chunk chunk,
                                   stoker_error **error)
{
    const double *lengths = self->wanted->lengths;
    bool loaded = stored_sizes_load(&self->stored, chunk), keeps = !loaded;
    file_watch read = {0};
    file_watch_set(self->stored.records ? &read : NULL);
    stoker_status status = STOKER_OK;
    for (int64_t place = chunk.first; status == STOKER_OK && place < chunk.first + chunk.count;
         place++) {
        int64_t reads = read.reads;
        if (!loaded || isnan(lengths[place]))
            status = measure_one(self, with, place, error);
        keeps &= read.reads > reads || isnan(lengths[place]);
    }
    file_watch_set(NULL);
    if (status == STOKER_OK && keeps)
        stored_sizes_keep(&self->stored, chunk, &read);
    free(read.paths.data);
    free(read.last.data);
    self->done += chunk.count;
    return status;
}

static void take_chunks(survey *self)
{
    runner with;
    stoker_error *failure = NULL, *none = NULL;
    storage_scope scope = {.keep_waiting = goes_on, .user = self};
    storage_scope_begin(&scope);
    stoker_status status = runner_open(&with, self->start, &failure);
    for (int64_t number; status == STOKER_OK && goes_on(self) &&
                         (number = self->next_chunk++) < self->chunk_count;) {
        int64_t first = number * CHUNK_SAMPLES;
        size_chunk chunk = {number, first, minimum(CHUNK_SAMPLES, self->start->samples - first)};
        status = measure_chunk(self, &with, chunk, &failure);
    }
    runner_close(&with);
    /* What fails after the stop may have failed because of it. */
    if (storage_scope_end(&scope, status, &failure) == STOKER_OK ||
        atomic_exchange(&self->stopped, true) ||
        !atomic_compare_exchange_strong(&self->failure, &none, failure))
        stoker_error_free(failure);
}

static void *help(void *user)
{
    survey *self = user;
    pthread_setname_np(pthread_self(), "stoker-measure");
    take_chunks(self);
    pthread_mutex_lock(&self->lock);
    self->helpers_running--;
    pthread_cond_signal(&self->helper_ended);
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

/* Fewer helpers, or none, only cost time. */
static void run_threads(survey *self, int64_t threads)
{
    pthread_t helpers[MOST_THREADS];
    int started = 0;
    condition_init(&self->helper_ended);
    pthread_mutex_lock(&self->lock);
    while (started < threads - 1 && thread_create(&helpers[started], help, self) == 0)
        self->helpers_running = ++started;
    pthread_mutex_unlock(&self->lock);
    take_chunks(self);
    for (bool waits = true; waits; goes_on(self)) {
        pthread_mutex_lock(&self->lock);
        waits = self->helpers_running > 0;
        if (waits)
            condition_wait_until(&self->helper_ended, &self->lock,
                                 clock_ns(CLOCK_MONOTONIC) + REPORT_NS);
        pthread_mutex_unlock(&self->lock);
    }
    while (started > 0)
        pthread_join(helpers[--started], NULL);
    pthread_cond_destroy(&self->helper_ended);
}

/* The plan's own flag also counts the steps that come later. */
static bool has_stateful_step(const plan *start)
{
    bool found = start->first_part && start->stateful;
    for (size_t i = 0; i < start->step_count; i++)
        found |= start->steps[i].known->op.stateful;
    return found;
}

static stoker_status measure_all(stoker_setup *setup, const plan *start, size_t output,
                                 const measure *wanted, stoker_error **error)
{
    survey self = {setup,
                   start,
                   output,
                   wanted,
                   .may_ask = start->step_count == 1 && start->reader->number &&
                              start->fields.items[0]->declared.rank == 0,
                   .chunk_count = divide_up(start->samples, CHUNK_SAMPLES),
                   .opener = pthread_self(),
                   .lock = PTHREAD_MUTEX_INITIALIZER};
    bool stateful = has_stateful_step(start);
    bool draws = start->first_random && start->first_random != setup->step->label;
    if (wanted->makes_batches && !self.may_ask && (draws || stateful))
        TRY(check_steady(&self, error));
    if (!self.may_ask && self.chunk_count > 1)
        stored_sizes_open(&self.stored, setup, wanted, self.chunk_count);
    bool from_headers = wanted->makes_batches && start->stage_count <= 2;
    int64_t threads = maximum(cpu_default_threads(), from_headers ? LEAST_HEADER_THREADS : 1);
    /* A program whose function is not safe on several threads has set only the loader's. */
    run_threads(&self, stateful ? 1 : minimum(minimum(threads, MOST_THREADS), self.chunk_count));
    stored_sizes_close(&self.stored);
    stoker_error *failure = self.failure;
    stoker_status status = failure        ? error_copy(failure, error)
                           : self.stopped ? STOKER_INTERRUPTED
                                          : STOKER_OK;
    stoker_error_free(failure);
    return status;
}

/* How many steps it takes to make the value, and which of the last one's outputs it is. */
static size_t steps_to_make(const plan *built, const plan_value *value, size_t *output)
{
    for (size_t count = 1;; count++) {
        const value_list *outputs = &built->steps[count - 1].outputs;
        for (*output = 0; *output < outputs->count; ++*output) {
            if (outputs->items[*output] == value)
                return count;
        }
    }
}

stoker_status setup_measure(stoker_setup *setup, const measure *wanted, stoker_error **error)
{
    const plan *built = setup->built;
    plan_value **value = setup->step->inputs.items + wanted->input;
    if ((*value)->per_batch)
        return FAIL_INVALID(error, "lengths must come from a field of each sample");
    size_t output, count = steps_to_make(built, *value, &output);
    plan narrowed = *built, start;
    narrowed.fields = (value_list){value, 1, 1};
    stoker_status status = plan_start(&start, &narrowed, count, error);
    if (status == STOKER_OK)
        status = measure_all(setup, &start, output, wanted, error);
    plan_start_free(&start);
    return status;
}

stoker_status stoker_setup_lengths(stoker_setup *setup, size_t input, double *lengths,
                                   stoker_error **error)
{
    const plan *built = setup->built;
    const value_list *inputs = &setup->step->inputs;
    if (!setup->step->known->op.sampler || setup->request->dry || !built->reader || built->stream)
        return FAIL_INVALID(error, "lengths can be asked for only while a sampler opens");
    if (input >= inputs->count)
        return FAIL_INVALID(error, "lengths must come from a field of each sample");
    if (built->by_epoch)
        return FAIL_INVALID(
            error,
            "it goes by length, so it must come before any sampling that changes with the epoch");
    const stoker_tensor *field = &inputs->items[input]->declared;
    int axis = strcmp(field->layout, "TF") == 0 ? 0 : field->rank - 1;
    return setup_measure(setup, &(measure){input, axis, .lengths = lengths}, error);
}
