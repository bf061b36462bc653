/* A remote loader's workers, which turn a server's documents into batches. */
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/tensor.h"
#include "serving/remote.h"

/* A batch on its way in. */
typedef struct arrival {
    download base;
    stoker_loader *loader;
    pool *blocks;
    job *work; /* NULL if the caller's thread waits for it. */
    arena memory;
    wire_batch head;
    stoker_batch *batch;
    /* Where the next byte goes. */
    size_t field, filled;
    int64_t row;
} arrival;

static stoker_error *error_from(stoker_status code, const wire_error *sent)
{
    stoker_error *error = NULL;
    stoker_fail(&error, code, "%s", sent->message);
    error_set_sample(&error, sent->index, sent->key);
    return error;
}

static stoker_status still_wanted(download *self, stoker_error **error)
{
    const arrival *coming = (arrival *)self;
    if (coming->work)
        return coming->work->cancelled ? STOKER_INTERRUPTED : STOKER_OK;
    return client_timed_out(&coming->loader->link->server, error) ? STOKER_IO : STOKER_OK;
}

static void arrival_clear(arrival *coming)
{
    stoker_batch_release(coming->batch);
    coming->batch = NULL;
    arena_free(&coming->memory);
    coming->field = coming->filled = 0;
    coming->row = 0;
}

static stoker_status take_head(download *self, const buffer *bytes, uint64_t total,
                               stoker_error **error)
{
    arrival *coming = (arrival *)self;
    const wire_batch *head = &coming->head;
    arrival_clear(coming);
    TRY(wire_read_batch(bytes->data, bytes->length, total, self->step.rows, &coming->memory,
                        &coming->head, error));
    stoker_batch *batch = coming->batch =
        batch_blank(coming->blocks, coming->work ? coming->loader->device : NULL, head->rows,
                    head->field_count, head->error_count);
    if (!batch)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < head->field_count; i++) {
        const wire_field *field = &head->fields[i];
        if (!batch_shape_field(batch, i, field->name, field->ragged, field->tensors))
            return FAIL_MEMORY(error);
    }
    for (size_t i = 0; i < head->error_count; i++)
        batch->errors[batch->error_count++] = error_from(STOKER_BAD_SAMPLE, &head->errors[i]);
    return STOKER_OK;
}

/* The head has shown that the tensors hold exactly what is to come. */
static void take_data(download *self, const char *data, size_t bytes)
{
    arrival *coming = (arrival *)self;
    while (bytes > 0) {
        const batch_field *field = &coming->batch->fields[coming->field];
        const stoker_tensor *tensor =
            field->ragged ? &field->ragged[coming->row].tensor : &field->dense;
        size_t room = tensor_bytes(tensor) - coming->filled, count = room < bytes ? room : bytes;
        memcpy((char *)tensor->data + coming->filled, data, count);
        data += count;
        bytes -= count;
        coming->filled = count < room ? coming->filled + count : 0;
        if (count == room && (!field->ragged || ++coming->row == coming->batch->rows)) {
            coming->field++;
            coming->row = 0;
        }
    }
}

static arrival arrival_of(stoker_loader *loader, pool *blocks, const order *epoch, step_share share,
                          filler_rule filler)
{
    wire_step step = {.seed = epoch->seed,
                      .position = share.start,
                      .epoch = epoch->epoch,
                      .rows = share.rows,
                      .rank = share.rank,
                      .world_size = share.world_size,
                      .attempts = minimum(filler.attempts, UINT32_MAX),
                      .shuffle = epoch->shuffle,
                      .replace = filler.replaces};
    memcpy(step.shifts, epoch->shifts, sizeof step.shifts);
    return (arrival){
        {WIRE_BATCH, step, still_wanted, take_head, take_data}, .loader = loader, .blocks = blocks};
}

static void fetch_job(stoker_loader *loader, connection *line, job *work)
{
    arrival coming = arrival_of(loader, loader->blocks, &work->order, work->share, work->filler);
    coming.work = work;
    stoker_error *error = NULL;
    if (connection_download(line, &coming.base, &error) == STOKER_OK) {
        for (size_t i = 0; i < coming.head.error_count; i++)
            work->failed[coming.head.errors[i].row] = true;
        if (coming.head.failure != STOKER_OK)
            error = error_from(coming.head.failure, &coming.head.cause);
        else
            batch_send(coming.batch, &error);
        stoker_batch_release(work->batch);
        work->batch = stoker_batch_retain(coming.batch);
    }
    if (error)
        job_give_up(work, error);
    arrival_clear(&coming);
}

void *remote_work(void *argument)
{
    thread *self = argument;
    stoker_loader *loader = self->loader;
    connection line = {.owner = &loader->link->server};
    pthread_setname_np(pthread_self(), "stoker-remote");
    pthread_mutex_lock(&loader->lock);
    while (!loader->stopping) {
        job *work = workers_find_job(loader);
        if (!work) {
            workers_rest(loader, NULL);
            continue;
        }
        work->claimed = work->share.rows;
        workers_wake(loader);
        pthread_mutex_unlock(&loader->lock);
        fetch_job(loader, &line, work);
        pthread_mutex_lock(&loader->lock);
        work->finished = work->share.rows;
        work->ready = true;
        if (work->cancelled)
            job_free(work);
        pthread_cond_broadcast(&loader->work_done);
    }
    pthread_mutex_unlock(&loader->lock);
    connection_close(&line);
    pthread_mutex_lock(&loader->lock);
    return thread_exit(self);
}

stoker_status remote_sample(stoker_loader *loader, int64_t epoch, int64_t position,
                            stoker_batch **batch, stoker_error **error)
{
    order chosen = loader_order(loader, epoch);
    arrival coming =
        arrival_of(loader, pool_new(), &chosen, share_of_rows(&chosen, position, 1, 0, 1),
                   filler_rule_of(false, loader->options.max_consecutive_errors));
    stoker_status status =
        coming.blocks ? remote_download(loader->link, &coming.base, error) : FAIL_MEMORY(error);
    if (status == STOKER_OK && coming.head.error_count) {
        status = error_copy(coming.batch->errors[0], error);
    } else if (status == STOKER_OK && coming.head.failure != STOKER_OK) {
        status = coming.head.failure;
        if (error)
            *error = error_from(status, &coming.head.cause);
    } else if (status == STOKER_OK) {
        *batch = stoker_batch_retain(coming.batch);
    }
    arrival_clear(&coming);
    pool_release(coming.blocks);
    return status;
}
