/* Cuts an epoch's order into steps, and deals each step out to the ranks.
 *
 * A step is a run of positions, and is known by the first of them, which is all that a state holds.
 * Any position can start one, so a state resumes at any batch size and world size. */
#ifndef STOKER_LOADER_SCHEDULE_H
#define STOKER_LOADER_SCHEDULE_H

#include "loader/layout.h"

/* One rank's rows of one step. All ranks have equally many, unless each has a bucket. */
typedef struct step_share {
    int64_t start, end; /* The step's positions. Rows beyond them are filler. */
    int64_t rows;       /* 0 if the epoch is over. */
    int32_t rank, world_size;
    bool consecutive; /* A rank's positions follow each other, and are not every world_size-th. */
    /* If not NULL, the rank has a batch from this bucket: these positions, and then filler. */
    const bucket *bucket;
    int64_t own_start, own_end;
} step_share;

typedef struct schedule {
    const struct schedule_kind *kind;
    int64_t batch_size; /* The most rows of a share. */
    int64_t usual_rows; /* Their mean, or near it. */
    int32_t rank, world_size;
    stoker_last last;
    bool consecutive;
} schedule;

/* A way to cut. Each function gives the same on every rank and any thread. A new kind is one such
 * table, which schedule_of() chooses. */
typedef struct schedule_kind {
    /* Given a share's start, which is in the epoch, sets its end and rows, or leaves it no rows. */
    void (*cut)(const schedule *self, const order *epoch, step_share *share);
    /* The steps of a whole epoch, and where one of them starts. */
    int64_t (*count)(const schedule *self, const order *epoch);
    int64_t (*start)(const schedule *self, const order *epoch, int64_t step);
} schedule_kind;

/* `batches` is NULL unless the pipeline makes its own. */
schedule schedule_of(const stoker_loader_options *options, const layout *batches);
/* The step that starts at a position. */
step_share schedule_share_at(const schedule *self, const order *epoch, int64_t position);
/* Where the step after this one starts; the epoch's length if there is none. */
int64_t schedule_after(const schedule *self, const order *epoch, const step_share *share);
/* The most positions that a step takes, on all ranks together. */
int64_t schedule_widest_step(const schedule *self);
/* `rows` for each rank from `start` on, as a server's client asks for them. */
step_share share_of_rows(const order *epoch, int64_t start, int64_t rows, int32_t rank,
                         int32_t world_size);

static inline int64_t share_position(const step_share *share, int64_t row)
{
    if (share->bucket)
        return share->own_start + row;
    return share->consecutive ? share->start + share->rank * share->rows + row
                              : share->start + row * share->world_size + share->rank;
}

/* The row that has one of the step's positions, or -1 if another rank has it. For streams. */
static inline int64_t share_row(const step_share *share, int64_t position)
{
    int64_t offset = position - share->start;
    if (share->consecutive)
        return offset / share->rows == share->rank ? offset % share->rows : -1;
    return offset % share->world_size == share->rank ? offset / share->world_size : -1;
}

static inline bool share_row_is_filler(const step_share *share, int64_t row)
{
    return share_position(share, row) >= (share->bucket ? share->own_end : share->end);
}

#endif
