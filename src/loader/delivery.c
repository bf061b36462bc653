/* The consumer's side: its place in the epochs, and waiting for batches and their errors. */
#include <assert.h>
#include <inttypes.h>
#include <string.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/thread.h"
#include "io/stalls.h"
#include "loader/loader.h"

#define INTERRUPT_CHECK_NS (40 * NS_PER_MS)
/* A server's batches arrive in bursts, so memory that is idle now is needed again later. */
enum { IDLE_BATCHES_KEPT = 4, REMOTE_IDLE_BATCHES_KEPT = 64, IDLE_ROWS_KEPT = 16 };

order loader_order(stoker_loader *loader, int64_t epoch)
{
    pthread_mutex_lock(&loader->lock);
    order present = loader->cursor;
    pthread_mutex_unlock(&loader->lock);
    return order_at_epoch(&present, epoch);
}

order loader_order_in_use(stoker_loader *loader, int64_t epoch)
{
    order chosen = loader_order(loader, epoch);
    pthread_mutex_lock(&loader->lock);
    if (epoch == loader->cursor.epoch)
        chosen.layout = loader->cursor.layout;
    pthread_mutex_unlock(&loader->lock);
    return chosen;
}

static bool epoch_is_over(const stoker_loader *loader)
{
    return !schedule_share_at(&loader->schedule, &loader->cursor, loader->position).rows;
}

static bool starts_at(const job *work, const order *epoch, int64_t position)
{
    return work && work->order.epoch == epoch->epoch && work->share.start == position &&
           work->order.seed == epoch->seed && work->order.shuffle == epoch->shuffle &&
           memcmp(work->order.shifts, epoch->shifts, sizeof epoch->shifts) == 0 &&
           work->order.layout == epoch->layout && work->rows_reported == 0 && !work->fatal;
}

void loader_drop_queue(stoker_loader *loader)
{
    while (loader->queue) {
        job *work = loader->queue;
        loader->queue = work->next;
        job_cancel(work);
    }
    loader->newest = NULL;
    loader->queued = 0;
    loader->queued_bytes = 0;
    loader->stream_moved = true;
    loader->planned_turn += READ_AHEAD_REACH; /* Past what was fetched for the dropped steps. */
}

void loader_seek(stoker_loader *loader, const order *epoch, int64_t position, phase now)
{
    pthread_mutex_lock(&loader->lock);
    loader->streaming &= !loader->plan.stateful;
    if (loader->plan.stateful || !starts_at(loader->queue, epoch, position)) {
        loader_drop_queue(loader);
        loader->planned = *epoch;
        loader->planned_start = position;
        workers_wake(loader);
    }
    loader->cursor = *epoch;
    pthread_mutex_unlock(&loader->lock);
    loader->position = position;
    loader->phase = now;
    loader->consecutive_errors = 0;
}

stoker_status stoker_loader_begin(stoker_loader *loader, stoker_error **error)
{
    TRY(loader_check_process(loader, error));
    bool stays = loader->phase == PHASE_CHOSEN ||
                 (loader->phase == PHASE_RESTORED && !epoch_is_over(loader));
    int64_t epoch = loader->cursor.epoch + !stays;
    TRY(loader_check_epoch(epoch, error));
    order chosen = stays ? loader->cursor : loader_order(loader, epoch);
    loader_seek(loader, &chosen, stays ? loader->position : 0, PHASE_RUNNING);
    return STOKER_OK;
}

stoker_status stoker_loader_set_epoch(stoker_loader *loader, int64_t epoch, stoker_error **error)
{
    TRY(loader_check_process(loader, error));
    TRY(loader_check_epoch(epoch, error));
    bool keeps = epoch == loader->cursor.epoch &&
                 (loader->phase == PHASE_CHOSEN || loader->phase == PHASE_RESTORED);
    order chosen = keeps ? loader->cursor : loader_order(loader, epoch);
    loader_seek(loader, &chosen, keeps ? loader->position : 0, PHASE_CHOSEN);
    return STOKER_OK;
}

stoker_status stoker_loader_set_step(stoker_loader *loader, int64_t epoch, int64_t step,
                                     stoker_error **error)
{
    TRY(loader_check_process(loader, error));
    TRY(loader_check_epoch(epoch, error));
    if (step < 0)
        return FAIL_INVALID(error, "there is no step %" PRId64, step);
    const schedule *cuts = &loader->schedule;
    order chosen = loader_order(loader, epoch);
    bool is_over = step >= cuts->kind->count(cuts, &chosen);
    loader_seek(loader, &chosen, is_over ? chosen.samples : cuts->kind->start(cuts, &chosen, step),
                PHASE_CHOSEN);
    return STOKER_OK;
}

stoker_status stoker_loader_deal_consecutively(stoker_loader *loader, bool consecutive,
                                               stoker_error **error)
{
    TRY(loader_check_process(loader, error));
    if (loader->remote)
        return FAIL_INVALID(error, "a server deals its steps out in one way only");
    consecutive &= loader->options.world_size > 1;
    if (consecutive == loader->schedule.consecutive)
        return STOKER_OK;
    pthread_mutex_lock(&loader->lock);
    loader->schedule.consecutive = consecutive;
    /* A stream's items are dealt as they come, before it is known that their step is the last. */
    if (loader->plan.stream && loader->options.last == STOKER_LAST_PARTIAL)
        loader->schedule.last = consecutive ? STOKER_LAST_PAD : STOKER_LAST_PARTIAL;
    loader_drop_queue(loader);
    pthread_mutex_unlock(&loader->lock);
    order present = loader->cursor;
    loader_seek(loader, &present, loader->position, loader->phase);
    return STOKER_OK;
}

int64_t stoker_loader_epoch(const stoker_loader *loader)
{
    return loader->cursor.epoch;
}

void stoker_loader_interrupt(stoker_loader *loader)
{
    loader->interrupted = true;
}

/* Waits, with the lock held, for the job at `*link` to exist and be ready. */
static stoker_status await(stoker_loader *loader, job *const *link, int64_t timeout_ms,
                           stoker_error **error)
{
    int64_t started_ns = clock_ns(CLOCK_MONOTONIC), now_ns = started_ns;
    bool endless = timeout_ms < 0 || timeout_ms > INT64_MAX / 2 / NS_PER_MS;
    int64_t deadline_ns = endless ? INT64_MAX : started_ns + timeout_ms * NS_PER_MS;
    stoker_status status = STOKER_OK;
    while (status == STOKER_OK && !(*link && (*link)->ready)) {
        if (!*link && loader->out_of_memory) {
            status = FAIL(error, STOKER_NO_MEMORY, "out of memory for a batch of %" PRId64 " rows",
                          loader->options.batch_size);
        } else if (atomic_exchange(&loader->interrupted, false)) {
            status = STOKER_INTERRUPTED;
        } else if (loader->remote && loader->remote->is_gone(loader, error)) {
            status = STOKER_IO;
        } else if (now_ns >= deadline_ns) {
            status = STOKER_TIMEOUT;
        } else {
            condition_wait_until(&loader->work_done, &loader->lock,
                                 minimum(deadline_ns, now_ns + INTERRUPT_CHECK_NS));
            now_ns = clock_ns(CLOCK_MONOTONIC);
            if (now_ns - started_ns >= INTERRUPT_CHECK_NS || now_ns >= deadline_ns) {
                pthread_mutex_unlock(&loader->lock);
                stalls_report();
                pthread_mutex_lock(&loader->lock);
            }
        }
    }
    loader->wait_ns += now_ns - started_ns;
    return status;
}

/* Goes on through a ready job's rows, and stops at each error that the consumer must see. */
static stoker_status report_errors(stoker_loader *loader, job *work, stoker_error **error)
{
    while (work->rows_reported < work->share.rows &&
           !share_row_is_filler(&work->share, work->rows_reported)) {
        if (!work->failed[work->rows_reported]) {
            work->rows_reported++;
            loader->consecutive_errors = 0;
            continue;
        }
        const stoker_error *bad = stoker_batch_error(work->batch, work->errors_reported);
        if (loader->consecutive_errors == loader->options.max_consecutive_errors) {
            return FAIL(error, STOKER_FATAL,
                        "more than %" PRId64 " samples in a row are bad; the last: %s",
                        loader->consecutive_errors, stoker_error_message(bad));
        }
        work->rows_reported++;
        work->errors_reported++;
        loader->consecutive_errors++;
        if (loader->options.on_error == STOKER_ON_ERROR_RAISE)
            return error_copy(bad, error);
        stoker_log(STOKER_LOG_WARNING, "%s", stoker_error_message(bad));
    }
    return work->fatal ? error_copy(work->fatal, error) : STOKER_OK;
}

/* Takes the batch out of a job that is in no list any more. Releases the lock. */
static stoker_batch *hand_over(stoker_loader *loader, job *work)
{
    stoker_batch *batch = stoker_batch_retain(work->batch);
    loader->batches++;
    loader->samples += batch->rows;
    pthread_mutex_unlock(&loader->lock);
    int64_t kept = loader->remote ? REMOTE_IDLE_BATCHES_KEPT : IDLE_BATCHES_KEPT;
    pool_age(loader->blocks, work->share.rows, kept * loader->schedule.usual_rows + IDLE_ROWS_KEPT);
    job_free(work);
    return batch;
}

/* Needs the lock. The workers start again from the cursor once the consumer asks. */
static void forget_failed_jobs(stoker_loader *loader)
{
    loader_drop_queue(loader);
    loader->planned = loader->cursor;
    loader->planned_start = loader->position;
    loader->streaming = loader->consumer_waits = false;
}

static bool front_failed(const stoker_loader *loader)
{
    return loader->queue && loader->queue->ready && job_storage_failed(loader->queue);
}

static stoker_status await_front(stoker_loader *loader, int64_t timeout_ms, job **front,
                                 stoker_error **error)
{
    pthread_mutex_lock(&loader->lock);
    stoker_status status = workers_start(loader, error);
    if (status == STOKER_OK) {
        /* Storage that failed while the consumer was away may be back. */
        if (!loader->consumer_waits && front_failed(loader))
            forget_failed_jobs(loader);
        loader->streaming = true;
        loader->out_of_memory = false;
        /* It stays set between the calls of a consumer that polls. */
        loader->consumer_waits = !loader->queue || !loader->queue->ready;
        if (loader->consumer_waits)
            workers_wake(loader);
        status = await(loader, &loader->queue, timeout_ms, error);
    }
    if (status == STOKER_OK && front_failed(loader)) {
        status = error_copy(loader->queue->fatal, error);
        forget_failed_jobs(loader);
    }
    *front = loader->queue;
    pthread_mutex_unlock(&loader->lock);
    return status;
}

/* Moves past the front job. Gives its batch if `batch` is not NULL. */
static void take_front(stoker_loader *loader, job *front, stoker_batch **batch)
{
    assert(front->ready && front->share.start == loader->position);
    loader->position = schedule_after(&loader->schedule, &front->order, &front->share);
    pthread_mutex_lock(&loader->lock);
    loader->bad_samples += (int64_t)front->errors_reported;
    loader->cursor.samples = front->order.samples;
    loader->stream_delivered = loader->position;
    loader->queue = front->next;
    loader->queued_bytes -= front->bytes;
    if (--loader->queued == 0)
        loader->newest = NULL;
    loader->consumer_waits = false;
    workers_wake(loader);
    if (batch) {
        *batch = hand_over(loader, front);
    } else {
        pthread_mutex_unlock(&loader->lock);
        job_free(front);
    }
}

/* Waits until the front job has the next batch to deliver, and passes those that have none. */
static stoker_status await_batch(stoker_loader *loader, int64_t timeout_ms, job **found,
                                 stoker_error **error)
{
    TRY(loader_check_process(loader, error));
    if (loader->phase != PHASE_RUNNING)
        TRY(stoker_loader_begin(loader, error));
    while (!epoch_is_over(loader)) {
        TRY(await_front(loader, timeout_ms, found, error));
        job *front = *found;
        assert(front);
        TRY(report_errors(loader, front, error));
        if (front->share.rows == 0 && front->share.start == 0)
            return FAIL(error, STOKER_FATAL,
                        "%s: the stream ended before it filled a step of epoch %" PRId64,
                        loader->plan.steps[0].label, front->order.epoch);
        if (front->share.rows > 0) {
            if (loader->unseen && !batch_take_errors(front->batch, loader->unseen))
                return FAIL_MEMORY(error);
            stoker_batch_release(loader->unseen);
            loader->unseen = front->vacant ? stoker_batch_retain(front->batch) : NULL;
            if (!front->vacant)
                return STOKER_OK;
        }
        take_front(loader, front, NULL);
    }
    return STOKER_END;
}

stoker_status stoker_loader_peek(stoker_loader *loader, int64_t timeout_ms, stoker_batch **batch,
                                 stoker_error **error)
{
    job *front;
    TRY(await_batch(loader, timeout_ms, &front, error));
    *batch = stoker_batch_retain(front->batch);
    return STOKER_OK;
}

stoker_status stoker_loader_next(stoker_loader *loader, int64_t timeout_ms, stoker_batch **batch,
                                 stoker_error **error)
{
    job *front;
    stoker_status status = await_batch(loader, timeout_ms, &front, error);
    if (status == STOKER_OK)
        take_front(loader, front, batch);
    else if (status == STOKER_END)
        loader->phase = PHASE_ENDED;
    return status;
}

/* Needs the lock. */
static stoker_status request(stoker_loader *loader, job *work, stoker_error **error)
{
    workers_request(loader, work);
    stoker_status status = await(loader, &work, STOKER_FOREVER, error);
    workers_withdraw(loader, work);
    TRY(status);
    if (loader->options.on_error == STOKER_ON_ERROR_RAISE && work->batch->error_count)
        return error_copy(work->batch->errors[0], error);
    return work->fatal ? error_copy(work->fatal, error) : STOKER_OK;
}

stoker_status stoker_loader_batch(stoker_loader *loader, int64_t epoch, int64_t step,
                                  stoker_batch **batch, stoker_error **error)
{
    TRY(loader_check_access(loader, epoch, error));
    order chosen = loader_order(loader, epoch);
    int64_t steps = loader->schedule.kind->count(&loader->schedule, &chosen);
    if (step < 0 || step >= steps)
        return FAIL_INVALID(error, "there is no step %" PRId64 " in an epoch of %" PRId64, step,
                            steps);
    return stoker_loader_batch_at(loader, epoch,
                                  loader->schedule.kind->start(&loader->schedule, &chosen, step),
                                  batch, error);
}

stoker_status stoker_loader_batch_at(stoker_loader *loader, int64_t epoch, int64_t position,
                                     stoker_batch **batch, stoker_error **error)
{
    TRY(loader_check_access(loader, epoch, error));
    order chosen = loader_order(loader, epoch);
    step_share share = schedule_share_at(&loader->schedule, &chosen, maximum(position, 0));
    if (position < 0 || !share.rows) {
        return FAIL_INVALID(error, "no step starts at position %" PRId64 " of %" PRId64, position,
                            loader->plan.samples);
    }
    job *work = NULL;
    pthread_mutex_lock(&loader->lock);
    stoker_status status = workers_start(loader, error);
    if (status == STOKER_OK) {
        work = workers_new_job(loader, &chosen, share);
        status = work ? request(loader, work, error) : FAIL_MEMORY(error);
    }
    if (status == STOKER_OK) {
        loader->bad_samples += (int64_t)work->batch->error_count;
        *batch = hand_over(loader, work);
        return STOKER_OK;
    }
    if (work)
        job_cancel(work);
    pthread_mutex_unlock(&loader->lock);
    return status;
}
