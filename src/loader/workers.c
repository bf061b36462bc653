/* The pool of threads that fills batches. */
#include <assert.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/thread.h"
#include "device/batch.h"
#include "loader/loader.h"

#define CLAIM_NS INT64_C(100000)
#define KEEP_SCRATCH_NS NS_PER_SECOND
#define STOP_NS (500 * NS_PER_MS)
#define WINDOW_BYTES (1024 * MIB)
#define STRETCH_BYTES (256 * MIB)

enum { LEAST_WINDOW = 2, WINDOW_ROWS_PER_THREAD = 8, STRETCH_ROWS_PER_THREAD = 512 };

/* Unless the user has set it, the window stretches while one slow sample holds the consumer up,
 * so that the other workers need not wait for that sample too. */
static bool window_has_room(const stoker_loader *loader)
{
    const stoker_loader_options *options = &loader->options;
    if (options->prefetch)
        return loader->queued < options->prefetch;
    int64_t rows = loader->queued * loader->schedule.usual_rows;
    if (loader->queued < LEAST_WINDOW)
        return true;
    size_t bytes = size_add(loader->queued_bytes, loader->newest->bytes);
    if (rows < (int64_t)WINDOW_ROWS_PER_THREAD * options->threads)
        return bytes <= WINDOW_BYTES;
    return loader->consumer_waits && !loader->queue->ready && loader->batch_bytes &&
           bytes <= STRETCH_BYTES && rows < (int64_t)STRETCH_ROWS_PER_THREAD * options->threads;
}

job *workers_new_job(stoker_loader *loader, const order *epoch, step_share share)
{
    const stoker_loader_options *options = &loader->options;
    /* A remote job's batch is replaced by the one that arrives. */
    return job_new(loader->blocks, loader->remote ? NULL : loader->device, epoch, share,
                   filler_rule_of(options->on_error == STOKER_ON_ERROR_REPLACE,
                                  options->max_consecutive_errors));
}

static void count_bytes(stoker_loader *loader, job *work, size_t bytes)
{
    loader->queued_bytes += bytes - work->bytes;
    work->bytes = bytes;
}

static job *open_next_job(stoker_loader *loader)
{
    order *planned = &loader->planned;
    step_share share = schedule_share_at(&loader->schedule, planned, loader->planned_start);
    if (!share.rows) {
        if (loader->plan.stateful)
            return NULL;
        /* A guess, which loader_seek() undoes if the consumer goes elsewhere. */
        *planned = order_at_epoch(planned, planned->epoch + 1);
        loader->planned_start = 0;
        share = schedule_share_at(&loader->schedule, planned, 0);
    }
    job *work = workers_new_job(loader, planned, share);
    if (!work) {
        loader->out_of_memory = true;
        pthread_cond_broadcast(&loader->work_done);
        return NULL;
    }
    *(loader->queue ? &loader->newest->next : &loader->queue) = work;
    loader->newest = work;
    loader->queued++;
    work->queued = true;
    work->first_turn = loader->planned_turn;
    loader->planned_turn += share.rows;
    size_t dense_bytes = batch_bytes(work->batch);
    count_bytes(loader, work,
                dense_bytes > loader->batch_bytes ? dense_bytes : loader->batch_bytes);
    loader->planned_start = schedule_after(&loader->schedule, planned, &share);
    return work;
}

static job *unclaimed_job(const stoker_loader *loader)
{
    for (job *work = loader->requests; work; work = work->next) {
        if (work->claimed < work->share.rows)
            return work;
    }
    return loader->queue && loader->newest->claimed < loader->newest->share.rows ? loader->newest
                                                                                 : NULL;
}

static bool may_open_job(const stoker_loader *loader)
{
    return loader->streaming && !loader->out_of_memory && !loader->pulling &&
           window_has_room(loader);
}

job *workers_find_job(stoker_loader *loader)
{
    job *work = unclaimed_job(loader);
    return !work && may_open_job(loader) ? open_next_job(loader) : work;
}

void job_cancel(job *work)
{
    work->cancelled = true;
    bool finishing = work->finished == work->share.rows && !work->ready;
    if (work->finished == work->claimed && !finishing)
        job_free(work);
}

static void collect_timers(stoker_loader *loader, runner *with)
{
    for (size_t i = 0; i < loader->plan.timer_count; i++) {
        loader->timers[i].cpu_ns += with->timers[i].cpu_ns;
        loader->timers[i].samples += with->timers[i].samples;
        with->timers[i] = (timer){0};
    }
}

/* Runs up to `wanted` rows with the lock released, and returns how many to claim next time:
 * several only when samples are so quick that the lock would show. */
static int64_t run_rows(stoker_loader *loader, job *work, runner *with, int64_t wanted)
{
    int64_t first = work->claimed, count = minimum(wanted, work->share.rows - first);
    assert(count > 0 && !work->ready);
    work->claimed += count;
    workers_wake(loader);
    if (work == loader->newest)
        read_ahead_follow(loader, work);
    pthread_mutex_unlock(&loader->lock);
    int64_t started_ns = clock_ns(CLOCK_MONOTONIC);
    for (int64_t row = first; row < first + count && !work->cancelled; row++)
        read_ahead_run_row(loader, work, row, with);
    int64_t row_ns = (clock_ns(CLOCK_MONOTONIC) - started_ns) / count + 1;
    pthread_mutex_lock(&loader->lock);

    read_ahead_note(loader, with->read_stalled);
    work->finished += count;
    if (work->finished == work->share.rows && !work->cancelled) {
        pthread_mutex_unlock(&loader->lock);
        job_finish(work, with);
        size_t bytes =
            work->fatal || work->cancelled ? 0 : batch_bytes(work->batch) + work->item_memory.total;
        pthread_mutex_lock(&loader->lock);
        if (work->queued && !work->cancelled)
            count_bytes(loader, work, bytes);
        if (bytes && work->share.rows >= loader->schedule.usual_rows)
            loader->batch_bytes = bytes;
        work->ready = true;
        if (work == loader->queue || loader->requests)
            pthread_cond_broadcast(&loader->work_done);
        if (loader->ready_event >= 0)
            eventfd_write(loader->ready_event, 1);
    }
    if (work->cancelled && work->finished == work->claimed)
        job_free(work);
    collect_timers(loader, with);
    return maximum(1, minimum(CLAIM_NS / row_ns, 2 * wanted));
}

/* Reads a new job's items with the lock released. Until then all of its rows count as claimed. */
static void pull_items(stoker_loader *loader, job *work, runner *with)
{
    work->claimed = work->share.rows;
    loader->pulling = true;
    const stoker_reader *reader = loader->plan.reader;
    int64_t delivered = loader->stream_delivered;
    if (reader->acknowledge && loader->stream_moved)
        loader->stream.open = false;
    loader->stream_delivered = 0;
    loader->stream_moved = false;
    pthread_mutex_unlock(&loader->lock);
    if (reader->acknowledge)
        reader->acknowledge(loader->plan.steps[0].state, delivered);
    int64_t samples = job_pull(work, &loader->stream, with);
    pthread_mutex_lock(&loader->lock);
    loader->pulling = false;
    collect_timers(loader, with);
    if (work->cancelled) {
        job_free(work);
        return;
    }
    loader->planned.samples = work->order.samples = samples;
    work->claimed = 0;
    work->share = schedule_share_at(&loader->schedule, &work->order, work->share.start);
    work->ready = work->share.rows == 0;
    pthread_cond_broadcast(&loader->work_done);
}

void workers_rest(stoker_loader *loader, arena *scratch)
{
    loader->idle_workers++;
    if (!scratch || !scratch->blocks)
        pthread_cond_wait(&loader->work_wanted, &loader->lock);
    else if (!condition_wait_until(&loader->work_wanted, &loader->lock,
                                   clock_ns(CLOCK_MONOTONIC) + KEEP_SCRATCH_NS))
        arena_free(scratch);
    loader->idle_workers--;
    loader->waking = false;
}

static void *work_until_stopped(void *argument)
{
    thread *self = argument;
    stoker_loader *loader = self->loader;
    pthread_setname_np(pthread_self(), "stoker-worker");
    pthread_mutex_lock(&loader->lock);
    for (int64_t wanted = 1; !loader->stopping;) {
        job *work = workers_find_job(loader);
        if (work && loader->plan.stream && !work->items)
            pull_items(loader, work, &self->runner);
        else if (work)
            wanted = run_rows(loader, work, &self->runner, wanted);
        else
            workers_rest(loader, self->runner.scratch);
    }
    return thread_exit(self);
}

int thread_start(stoker_loader *loader, void *(*body)(void *self))
{
    thread *added = &loader->threads[loader->thread_count];
    added->loader = loader;
    int problem = thread_create(&added->id, body, added);
    if (!problem) {
        loader->thread_count++;
        loader->references++;
    }
    return problem;
}

void *thread_exit(thread *self)
{
    stoker_loader *loader = self->loader;
    self->exited = true;
    pthread_cond_broadcast(&loader->work_done);
    pthread_mutex_unlock(&loader->lock);
    runner_close(&self->runner);
    loader_release(loader);
    return NULL;
}

stoker_status workers_start(stoker_loader *loader, stoker_error **error)
{
    if (!loader->blocks) {
        if (!loader->device)
            TRY(loader_device_open(&loader->options, &loader->device, error));
        loader->blocks = pool_new();
        if (!loader->blocks)
            return FAIL_MEMORY(error);
        loader->process = getpid();
    }
    while (loader->thread_count < loader->options.threads) {
        runner *with = &loader->threads[loader->thread_count].runner;
        stoker_status status = loader->remote ? STOKER_OK : runner_open(with, &loader->plan, error);
        int problem =
            status == STOKER_OK
                ? thread_start(loader, loader->remote ? loader->remote->work : work_until_stopped)
                : 0;
        if (problem)
            status = FAIL_SYSTEM(error, STOKER_FATAL, problem, "cannot start a worker thread");
        if (status != STOKER_OK) {
            runner_close(with);
            return status;
        }
    }
    return STOKER_OK;
}

/* Waking all would make each batch cost in proportion to the threads. */
void workers_wake(stoker_loader *loader)
{
    if (!loader->idle_workers || loader->waking || !(unclaimed_job(loader) || may_open_job(loader)))
        return;
    loader->waking = true;
    pthread_cond_signal(&loader->work_wanted);
}

void workers_request(stoker_loader *loader, job *work)
{
    job **link = &loader->requests;
    while (*link)
        link = &(*link)->next;
    *link = work;
    workers_wake(loader);
}

void workers_withdraw(stoker_loader *loader, const job *work)
{
    job **link = &loader->requests;
    while (*link != work)
        link = &(*link)->next;
    *link = work->next;
}

void workers_stop(stoker_loader *loader)
{
    loader->stopping = true;
    pthread_cond_broadcast(&loader->work_wanted);
    read_ahead_stop(&loader->ahead);
    int64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + STOP_NS;
    for (int i = 0; i < loader->thread_count; i++) {
        const thread *each = &loader->threads[i];
        while (!each->exited &&
               condition_wait_until(&loader->work_done, &loader->lock, deadline_ns))
            continue;
        /* A thread that has exited needs the lock no more. */
        if (each->exited)
            pthread_join(each->id, NULL);
        else
            pthread_detach(each->id);
    }
    pthread_mutex_unlock(&loader->lock);
}
