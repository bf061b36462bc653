/* Hides slow storage. Once reads keep workers waiting, extra threads open and read the coming
 * samples, and hand them to the workers in memory. With fast storage they never start. */
#ifndef STOKER_LOADER_READ_AHEAD_H
#define STOKER_LOADER_READ_AHEAD_H

#include <pthread.h>

#include "loader/job.h"

enum { READ_AHEAD_THREADS = 256, READ_AHEAD_ROWS_PER_THREAD = 4 };
/* The most rows by which it is ahead of the workers. */
enum { READ_AHEAD_REACH = READ_AHEAD_ROWS_PER_THREAD * READ_AHEAD_THREADS };

/* Starts zeroed. All but `active` needs the loader's lock. */
typedef struct read_ahead {
    struct fetch_window *window; /* NULL until it is first needed. */
    atomic_bool active;
    int stall_score;
    int64_t claimed_turn, next_turn; /* As a job's first_turn counts them. */
    /* The step that has next_turn or ends before it, and the turn of its first row. */
    order reading;
    step_share share;
    int64_t share_turn;
} read_ahead;

/* These need the lock. They tell how far the workers have come, whether a read kept one waiting,
 * and that the loader is stopping. */
void read_ahead_follow(stoker_loader *loader, const job *work);
void read_ahead_note(stoker_loader *loader, bool stalled);
void read_ahead_stop(read_ahead *ahead);
/* job_run_row() with whatever was fetched for the row. Call it without the lock. */
void read_ahead_run_row(stoker_loader *loader, job *work, int64_t row, runner *with);
void read_ahead_free(read_ahead *ahead);

#endif
