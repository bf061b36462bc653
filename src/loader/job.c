/* The making of one batch: its rows, its filler and its errors. */
#include "loader/job.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/checked.h"
#include "base/error.h"

enum { LEAST_FILLER_ATTEMPTS = 1000 };

job *job_new(const plan *built, pool *blocks, const stoker_loader_options *options,
             const order *epoch, int64_t start)
{
    int64_t rows = step_rows(options, epoch->samples, start);
    job *work = calloc(1, sizeof *work + rows * sizeof(bool));
    if (!work)
        return NULL;
    work->options = options;
    work->order = *epoch;
    work->start = start;
    work->rows = rows;
    work->batch = batch_new(built, blocks, rows);
    if (work->batch)
        return work;
    free(work);
    return NULL;
}

void job_free(job *work)
{
    stoker_batch_release(work->batch);
    stoker_error_free(work->fatal);
    free(work);
}

/* Takes the error. */
static void give_up(job *work, stoker_error *error)
{
    stoker_error *none = NULL;
    if (!atomic_compare_exchange_strong(&work->fatal, &none, error))
        stoker_error_free(error);
}

static sample_place place_of(const job *work, int64_t row)
{
    int64_t position = step_position(work->options, work->start, row);
    return (sample_place){work->order.seed, work->order.epoch, position,
                          order_index(&work->order, position)};
}

/* A bad substitute is passed over in silence: it is reported at its own position. */
static void fill_with_substitute(job *work, int64_t row, runner *with)
{
    sample_place place = place_of(work, row);
    permutation substitutes = order_substitutes(&work->order, place.position);
    int64_t attempts = minimum(
        work->order.samples, maximum(LEAST_FILLER_ATTEMPTS, work->options->max_consecutive_errors));
    for (int64_t attempt = 0; !work->fatal && !work->cancelled; attempt++) {
        stoker_error *error = NULL, *last = NULL;
        place.index = permutation_at(&substitutes, attempt);
        stoker_status status = batch_fill(work->batch, row, with, &place, NULL, false, &error);
        if (status == STOKER_OK)
            return;
        if (status != STOKER_BAD_SAMPLE) {
            give_up(work, error);
            return;
        }
        if (attempt + 1 == attempts) {
            stoker_fail(&last, STOKER_FATAL,
                        "none of %" PRId64 " samples tried is good; the last: %s", attempts,
                        stoker_error_message(error));
            give_up(work, last);
        }
        stoker_error_free(error);
    }
}

void job_run_row(job *work, int64_t row, runner *with)
{
    sample_place place = place_of(work, row);
    bool filler = job_row_is_filler(work, row);
    stoker_error *error = NULL;
    stoker_status status = batch_fill(work->batch, row, with, &place, NULL, !filler, &error);
    if (status == STOKER_OK)
        return;
    if (status != STOKER_BAD_SAMPLE) {
        give_up(work, error);
        return;
    }
    if (filler) {
        stoker_error_free(error);
    } else {
        work->failed[row] = true;
        work->batch->errors[row] = error;
    }
    if (filler || work->options->on_error == STOKER_ON_ERROR_REPLACE)
        fill_with_substitute(work, row, with);
}

void job_finish(job *work, runner *with)
{
    int64_t kept = 0;
    for (int64_t row = 0; row < work->rows; row++) {
        if (!work->failed[row] || work->options->on_error == STOKER_ON_ERROR_REPLACE)
            batch_move_row(work->batch, row, kept++);
    }
    if (kept == 0)
        fill_with_substitute(work, kept++, with);
    batch_close(work->batch, kept);
}
