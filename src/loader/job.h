/* The making of one batch: its rows, its filler and its errors. Nothing here takes a lock. */
#ifndef STOKER_LOADER_JOB_H
#define STOKER_LOADER_JOB_H

#include "loader/batch.h"
#include "loader/order.h"

typedef struct job {
    const stoker_loader_options *options;
    order order;
    int64_t start, rows;
    stoker_batch *batch;
    _Atomic(stoker_error *) fatal; /* Why there will be no batch. */
    atomic_bool cancelled;

    /* Under the loader's lock. */
    struct job *next;
    int64_t claimed, finished; /* Rows. */
    bool ready;

    /* The consumer's, once it is ready. */
    int64_t rows_reported;
    size_t errors_reported;

    bool failed[]; /* By row: its own sample was bad. */
} job;

/* NULL without memory. */
job *job_new(const plan *built, pool *blocks, const stoker_loader_options *options,
             const order *epoch, int64_t start);
void job_free(job *work);
/* Different threads may run different rows. */
void job_run_row(job *work, int64_t row, runner *with);
/* Called once, after every row. */
void job_finish(job *work, runner *with);

static inline bool job_row_is_filler(const job *work, int64_t row)
{
    return step_position(work->options, work->start, row) >= work->order.samples;
}

#endif
