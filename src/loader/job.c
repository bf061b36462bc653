/* The making of one batch: its rows, its filler and its errors. */
#include "loader/job.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/checked.h"
#include "base/error.h"

enum { LEAST_FILLER_ATTEMPTS = 1000 };

filler_rule filler_rule_of(bool replaces, int64_t max_consecutive_errors)
{
    return (filler_rule){replaces, maximum(LEAST_FILLER_ATTEMPTS, max_consecutive_errors)};
}

job *job_new(pool *blocks, struct loader_device *device, const order *epoch, step_share share,
             filler_rule filler)
{
    assert(share.rows > 0);
    job *work = calloc(1, sizeof *work + share.rows * sizeof(bool));
    if (!work)
        return NULL;
    work->order = *epoch;
    work->share = share;
    work->filler = filler;
    work->batch = batch_new(epoch->plan, blocks, device, share.rows);
    if (work->batch)
        return work;
    free(work);
    return NULL;
}

void job_free(job *work)
{
    stoker_batch_release(work->batch);
    stoker_error_free(work->fatal);
    for (int64_t row = 0; row < work->item_count; row++)
        stoker_error_free(work->items[row].error);
    arena_free(&work->item_memory);
    free(work);
}

void job_give_up(job *work, stoker_error *error)
{
    stoker_error *none = NULL;
    if (!atomic_compare_exchange_strong(&work->fatal, &none, error))
        stoker_error_free(error);
}

static sample_place place_of(const job *work, int64_t row)
{
    int64_t position = share_position(&work->share, row);
    return (sample_place){work->order.seed, work->order.epoch, position,
                          order_index(&work->order, position), work->share.bucket};
}

static stoker_status fill(job *work, int64_t row, runner *with, const sample_place *place,
                          const stream_item *item, bool valid, stoker_error **error)
{
    if (item && !item->sources)
        return item->error ? error_copy(item->error, error)
                           : FAIL_SAMPLE(error, "the stream has no other item");
    return batch_fill(work->batch, row, with, place, item ? item->sources : NULL, valid, error);
}

/* A bad substitute is passed over in silence: it is reported at its own position. A stream has
 * only the items of this step to offer. */
static void fill_with_substitute(job *work, int64_t row, runner *with)
{
    sample_place place = place_of(work, row);
    substitutes drawn = order_substitutes(&work->order, place.position, place.bucket);
    int64_t attempts =
        work->items ? work->item_count : minimum(work->order.samples, work->filler.attempts);
    stoker_status status = STOKER_BAD_SAMPLE;
    stoker_error *error = NULL;
    for (int64_t attempt = 0; status == STOKER_BAD_SAMPLE && attempt < attempts; attempt++) {
        stoker_error_free(error);
        error = NULL;
        if (work->fatal || work->cancelled)
            return;
        const stream_item *item = work->items ? &work->items[(row + attempt) % attempts] : NULL;
        place.index = item ? item->position : order_substitute(&work->order, &drawn, attempt);
        status = fill(work, row, with, &place, item, false, &error);
    }
    if (status == STOKER_BAD_SAMPLE && work->items && work->share.world_size == 1) {
        work->vacant = true;
        stoker_error_free(error);
    } else if (status == STOKER_BAD_SAMPLE) {
        error_set_code(&error, STOKER_FATAL);
        error_prefix(&error, "none of %" PRId64 " samples tried is good; the last", attempts);
        job_give_up(work, error);
    } else if (status != STOKER_OK) {
        job_give_up(work, error);
    }
}

void job_run_row(job *work, int64_t row, runner *with)
{
    sample_place place = place_of(work, row);
    bool filler = share_row_is_filler(&work->share, row);
    if (filler && place.bucket) {
        fill_with_substitute(work, row, with);
        return;
    }
    stoker_error *error = NULL;
    stoker_status status =
        fill(work, row, with, &place, work->items ? &work->items[row] : NULL, !filler, &error);
    if (status == STOKER_OK)
        return;
    if (status != STOKER_BAD_SAMPLE) {
        job_give_up(work, error);
        return;
    }
    if (filler) {
        stoker_error_free(error);
    } else {
        work->failed[row] = true;
        work->batch->errors[row] = error;
    }
    if (filler || work->filler.replaces)
        fill_with_substitute(work, row, with);
}

void job_finish(job *work, runner *with)
{
    if (job_storage_failed(work))
        return;
    int64_t kept = 0;
    for (int64_t row = 0; row < work->share.rows; row++) {
        if (!work->failed[row] || work->filler.replaces)
            batch_move_row(work->batch, row, kept++);
    }
    if (kept == 0)
        fill_with_substitute(work, kept++, with);
    batch_close(work->batch, kept);
    sample_place first = place_of(work, 0);
    stoker_error *error = NULL;
    if (!work->fatal && !work->vacant && !work->cancelled &&
        batch_run_steps(work->batch, with, &first, &error) != STOKER_OK)
        job_give_up(work, error);
}
