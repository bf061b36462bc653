/* Reads a column on many threads, where each sample's value is a wait for storage. */
#include <stdatomic.h>

#include "base/checked.h"
#include "base/cpu.h"
#include "base/error.h"
#include "base/thread.h"
#include "engine/columns.h"
#include "io/storage.h"
#include "pipeline/plan.h"

enum { MOST_THREADS = 64, SLOW_ROW_NS = 500000 };
#define REPORT_NS (40 * NS_PER_MS)

typedef struct crew {
    const plan *built;
    atomic_bool stopped;
    pthread_mutex_t lock;
    pthread_cond_t slice_ended;
    int running;
} crew;

typedef struct slice {
    crew *owner;
    pthread_t thread;
    bool has_thread;
    column_query query;
    arena scratch;
    stoker_status status;
    stoker_error *error;
} slice;

/* Hands the first failure on to the whole. */
static stoker_status get_rows(const plan *built, column_query *whole, int64_t first, int64_t end,
                              stoker_error **error)
{
    column_query run = *whole;
    run.indices += first;
    run.values += first;
    run.count = end - first;
    stoker_status status = run.count ? plan_get_column(built, &run, error) : STOKER_OK;
    whole->failure = run.failure;
    return status;
}

static bool goes_on(void *owner)
{
    return !((crew *)owner)->stopped;
}

static void *read_slice(void *user)
{
    slice *self = user;
    crew *owner = self->owner;
    storage_scope scope = {.keep_waiting = goes_on, .user = owner};
    storage_scope_begin(&scope);
    for (int64_t row = 0; self->status == STOKER_OK && row < self->query.count; row++)
        self->status = goes_on(owner)
                           ? get_rows(owner->built, &self->query, row, row + 1, &self->error)
                           : STOKER_INTERRUPTED;
    self->status = storage_scope_end(&scope, self->status, &self->error);
    pthread_mutex_lock(&owner->lock);
    owner->running--;
    pthread_cond_signal(&owner->slice_ended);
    pthread_mutex_unlock(&owner->lock);
    return NULL;
}

static void await_slices(crew *self, stoker_setup *setup, int64_t done)
{
    for (bool waits = true; waits;) {
        pthread_mutex_lock(&self->lock);
        if (self->running)
            condition_wait_until(&self->slice_ended, &self->lock,
                                 clock_ns(CLOCK_MONOTONIC) + REPORT_NS);
        waits = self->running > 0;
        pthread_mutex_unlock(&self->lock);
        if (!self->stopped &&
            !stoker_setup_progress(setup, READING_COLUMNS, done, self->built->samples))
            self->stopped = true;
    }
}

static stoker_status gather(slice *from, column_query *whole, stoker_error **error)
{
    if (from->status != STOKER_OK)
        return from->error ? error_copy(from->error, error) : from->status;
    if (!whole->failure) {
        whole->failure = from->query.failure;
        from->query.failure = NULL;
    }
    for (table_value *value = from->query.values; value < from->query.values + from->query.count;
         value++) {
        if (value->kind == TABLE_TEXT && value->text.size)
            TRY(query_keep_text(whole, value - whole->values, value->text, error));
    }
    return STOKER_OK;
}

static stoker_status get_on_threads(stoker_setup *setup, column_query *whole, int64_t first,
                                    int64_t done, stoker_error **error)
{
    const int64_t rows = divide_up(whole->count - first, MOST_THREADS);
    const int count = (int)divide_up(whole->count - first, rows);
    slice *slices = arena_zeroed(whole->scratch, count * sizeof *slices);
    if (!slices)
        return FAIL_MEMORY(error);
    crew self = {setup->built, .lock = PTHREAD_MUTEX_INITIALIZER, .running = count};
    condition_init(&self.slice_ended);
    for (slice *each = slices; each < slices + count; each++, first += rows) {
        each->owner = &self;
        each->query = (column_query){
            whole->name,           whole->indices + first, minimum(rows, whole->count - first),
            whole->values + first, &each->scratch,         .meant = whole->meant};
        each->has_thread = thread_create(&each->thread, read_slice, each) == 0;
        if (!each->has_thread)
            read_slice(each);
    }
    await_slices(&self, setup, done);
    stoker_status status = self.stopped ? STOKER_INTERRUPTED : STOKER_OK;
    for (slice *each = slices; each < slices + count; each++) {
        if (each->has_thread)
            pthread_join(each->thread, NULL);
        if (status == STOKER_OK)
            status = gather(each, whole, error);
        stoker_error_free(each->query.failure);
        stoker_error_free(each->error);
        arena_free(&each->scratch);
    }
    pthread_cond_destroy(&self.slice_ended);
    return status;
}

/* The first row may have brought in a page that has all of them, so the second is timed. */
stoker_status setup_fill_query(stoker_setup *setup, column_query *query, int64_t done,
                               stoker_error **error)
{
    const plan *built = setup->built;
    if (query->count < MOST_THREADS)
        return plan_get_column(built, query, error);
    TRY(get_rows(built, query, 0, 1, error));
    const int64_t started_ns = clock_ns(CLOCK_MONOTONIC);
    TRY(get_rows(built, query, 1, 2, error));
    return clock_ns(CLOCK_MONOTONIC) - started_ns < SLOW_ROW_NS
               ? get_rows(built, query, 2, query->count, error)
               : get_on_threads(setup, query, 2, done, error);
}
