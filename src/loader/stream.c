/* Reads one step's items from a stream. Every rank reads all of them and keeps its own. */
#include "base/checked.h"
#include "base/error.h"
#include "loader/job.h"

static stoker_status restart(const job *work, stream_cursor *cursor, const plan *built,
                             stoker_error **error)
{
    *cursor = (stream_cursor){true, work->order.epoch,
                              built->reader->acknowledge ? work->share.start : 0};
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
    stream_item *spare = &items[work->item_count - 1];
    if (position < work->share.start)
        return NULL;
    int64_t row = share_row(&work->share, position);
    if (row >= 0)
        return &items[row];
    return spare->sources ? NULL : spare;
}

static stoker_status pull_step(job *work, stream_cursor *cursor, runner *with, stoker_error **error)
{
    stream_item *items = work->items =
        arena_zeroed(&work->item_memory, size_of_array(work->share.rows + 1, sizeof(stream_item)));
    if (!items)
        return FAIL_MEMORY(error);
    work->item_count = work->share.rows + 1;
    if (!cursor->open || work->share.start == 0 || cursor->epoch != work->order.epoch ||
        cursor->position != work->share.start)
        TRY(restart(work, cursor, with->plan, error));
    for (; cursor->position < work->share.end && !work->cancelled; cursor->position++) {
        stream_item read = {.position = cursor->position},
                    *item = item_for(work, items, cursor->position);
        sample_place place = {work->order.seed, cursor->epoch, read.position,
                              .index = read.position};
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
        if (item && (status == STOKER_OK || item != &items[work->share.rows]))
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
    int64_t length = status == STOKER_END ? cursor->position : work->share.start;
    cursor->open = false;
    if (length < work->share.start)
        stoker_fail(&error, STOKER_FATAL, "the stream ends before the position that was restored");
    if (error)
        job_give_up(work, error);
    return length;
}
