/* The making of one batch: its rows, its filler and its errors. Nothing here takes a lock. */
#ifndef STOKER_LOADER_JOB_H
#define STOKER_LOADER_JOB_H

#include "loader/batch.h"
#include "loader/schedule.h"

/* What a stream gave for one row: its sources, or an error, or past its end neither. */
typedef struct stream_item {
    int64_t position;
    const stoker_tensor *const *sources;
    stoker_error *error;
} stream_item;

/* How far a stream has been read. */
typedef struct stream_cursor {
    bool open; /* Otherwise the stream must restart. */
    int64_t epoch, position;
} stream_cursor;

typedef struct filler_rule {
    bool replaces;    /* A bad sample's row gets filler, and is not removed. */
    int64_t attempts; /* How many samples to try for one row. */
} filler_rule;

typedef struct job {
    order order;
    step_share share;
    filler_rule filler;
    stoker_batch *batch;
    _Atomic(stoker_error *) fatal; /* Why there will be no batch. */
    atomic_bool cancelled;

    /* For a stream: an item for each row, then one of another rank's to serve as filler. */
    stream_item *items;
    int64_t item_count;
    arena item_memory;
    atomic_bool vacant; /* No item is good, so the step gives its errors but no batch. */

    /* Under the loader's lock. */
    struct job *next;
    int64_t claimed, finished; /* Rows. */
    int64_t first_turn;        /* The rows of the queue are numbered in turn, for reading ahead. */
    bool queued, ready;        /* One that is not queued is a request. */
    size_t bytes;              /* Its part of the queue's: a guess, until it is ready. */

    /* The consumer's, once it is ready. */
    int64_t rows_reported;
    size_t errors_reported;

    bool failed[]; /* By row: its own sample was bad. */
} job;

filler_rule filler_rule_of(bool replaces, int64_t max_consecutive_errors);
/* NULL without memory. `device` may be NULL. */
job *job_new(pool *blocks, struct loader_device *device, const order *epoch, step_share share,
             filler_rule filler);
void job_free(job *work);
/* Takes the error, which means that there will be no batch. */
void job_give_up(job *work, stoker_error *error);
/* Reads the step's items from a stream. Returns the epoch's length, or ENDLESS. */
int64_t job_pull(job *work, stream_cursor *cursor, runner *with);
/* Different threads may run different rows. */
void job_run_row(job *work, int64_t row, runner *with);
/* Called once, after every row. */
void job_finish(job *work, runner *with);

/* Such a job gives no batch, but the same one may work when it is made again. */
static inline bool job_storage_failed(const job *work)
{
    const stoker_error *fatal = work->fatal;
    return fatal && stoker_error_code(fatal) == STOKER_IO;
}

#endif
