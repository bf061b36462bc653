/* Reads one step's items from a stream. Every rank reads all of them and keeps its own. */
#include "base/checked.h"
#include "base/error.h"
#include "loader/job.h"

static stoker_status restart(const job *work, stream_cursor *cursor, const plan *built,
                             stoker_error **error)
{
    *cursor = (stream_cursor){work->order.epoch, 0};
    stoker_status status = built->reader->restart(built->steps[0].state, cursor->epoch, error);
    if (status == STOKER_OK)
        return STOKER_OK;
    if (!*error)
        stoker_fail(error, STOKER_FATAL, "the stream cannot start");
    error_set_code(error, STOKER_FATAL);
    error_prefix(error, "%s", built->steps[0].label);
    return STOKER_FATAL;
}

/* Where the item at this position is kept, or NULL if it is passed over. */
static stream_item *item_for(const job *work, stream_item *items, int64_t position)
{
    const stoker_loader_options *options = work->options;
    stream_item *spare = &items[options->batch_size];
    if (position < work->start)
        return NULL;
    if ((position - work->start) % options->world_size == options->rank)
        return &items[(position - work->start) / options->world_size];
    return spare->sources ? NULL : spare;
}

static stoker_status pull_step(job *work, stream_cursor *cursor, runner *with, stoker_error **error)
{
    const stoker_loader_options *options = work->options;
    stream_item *items = work->items = arena_zeroed(
        &work->item_memory, size_of_array(options->batch_size + 1, sizeof(stream_item)));
    if (!items)
        return FAIL_MEMORY(error);
    if (work->start == 0 || cursor->epoch != work->order.epoch || cursor->position != work->start)
        TRY(restart(work, cursor, with->plan, error));
    int64_t end = work->start + options->batch_size * options->world_size;
    for (; cursor->position < end && !work->cancelled; cursor->position++) {
        stream_item read = {.position = cursor->position},
                    *item = item_for(work, items, cursor->position);
        sample_place place = {work->order.seed, cursor->epoch, read.position, read.position};
        stoker_status status = STOKER_TIMEOUT;
        while (status == STOKER_TIMEOUT && !work->cancelled)
            status = runner_pull(with, &place, item ? &work->item_memory : NULL, &read.sources,
                                 &read.error);
        if (status == STOKER_TIMEOUT)
            break;
        if (status != STOKER_OK && status != STOKER_BAD_SAMPLE) {
            *error = read.error;
            return status;
        }
        /* Another rank reports the errors of its own items. */
        if (item && (status == STOKER_OK || item != &items[options->batch_size]))
            *item = read;
        else
            stoker_error_free(read.error);
    }
    return STOKER_OK;
}

int64_t job_pull(job *work, stream_cursor *cursor, runner *with)
{
    stoker_error *error = NULL;
    stoker_status status = pull_step(work, cursor, with, &error);
    if (status == STOKER_OK)
        return ENDLESS;
    int64_t length = status == STOKER_END ? cursor->position : work->start;
    cursor->position = -1;
    if (length < work->start)
        stoker_fail(&error, STOKER_FATAL, "the stream ends before the position that was restored");
    if (error)
        job_give_up(work, error);
    return length;
}
