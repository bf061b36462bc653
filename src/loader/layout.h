/* The batches of a pipeline that groups its samples, and the order that they give an epoch.
 *
 * Sorted samples are cut into buckets, and buckets into batches, once for all epochs. An epoch only
 * shuffles the samples within each bucket, starts at another of the whole batches, and shuffles
 * those within windows of a few dozen. So all epochs have equally many batches, no epoch needs a
 * table of its own, and the order does not depend on the world size. Stored states depend on every
 * detail of this. */
#ifndef STOKER_LOADER_LAYOUT_H
#define STOKER_LOADER_LAYOUT_H

#include "loader/order.h"

enum { LAYOUT_WINDOW = 64 };

/* How large a batch may be. A state has that of its epoch's layout. */
typedef struct batch_limits {
    int64_t rows;
    double size; /* 0 unless the batching is by size. */
} batch_limits;

typedef struct laid_batch {
    int64_t first;  /* Within its bucket, once that is shuffled. */
    int64_t before; /* The rows of the layout's earlier batches. */
    int32_t bucket, rows;
} laid_batch;

/* Immutable once built, but for `next`. */
typedef struct layout {
    struct layout *next; /* A loader keeps those of the states that it has loaded. */
    const batching *groups;
    batch_limits limits;
    int64_t samples;
    bucket *buckets;
    laid_batch *batches;
    int64_t bucket_count, batch_count;
    int64_t whole_count; /* The batches after these hold what is left of each key. */
    int64_t whole_rows;
} layout;

/* Goes through an epoch's batches. */
typedef struct layout_cursor {
    const order *epoch;
    int64_t rotation;           /* The layout's batch at which the epoch starts. */
    int64_t number, start, end; /* Of the present batch. */
    const laid_batch *batch;
    uint8_t window[LAYOUT_WINDOW];
} layout_cursor;

/* Finds the layout with these limits in a list, or adds it at the end. */
stoker_status layout_get(layout **list, const plan *built, batch_limits limits,
                         const layout **found, stoker_error **error);
void layout_free_all(layout *list);
/* The most rows of this size in a batch; at least 1. */
int64_t limits_rows(batch_limits limits, double size);

/* The batch that has a position of the epoch, and the batch of a number. */
layout_cursor layout_find(const order *epoch, int64_t position);
layout_cursor layout_seek(const order *epoch, int64_t number);
/* There must be another batch. */
void layout_advance(layout_cursor *cursor);
const bucket *layout_bucket_at(const order *epoch, int64_t position);

/* These give places, for plan_pick(). Substitutes are the bucket's own samples, in the order of
 * `own`, and then ever shorter ones. */
int64_t layout_place(const order *epoch, int64_t position);
int64_t layout_substitute(const layout *self, const bucket *from, const permutation *own,
                          int64_t attempt);

#endif
