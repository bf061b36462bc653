/* Which sample stands at each position of an epoch. */
#ifndef STOKER_LOADER_ORDER_H
#define STOKER_LOADER_ORDER_H

#include <stoker/stoker.h>

#include "engine/mixture.h"
#include "pipeline/plan.h"

/* The samples of a stream whose end has not been seen. */
#define ENDLESS (INT64_MAX / 2)

typedef struct order {
    const plan *plan;
    uint64_t seed;
    bool shuffle;
    int64_t epoch, samples;
    permutation shuffled;
    const struct layout *layout;      /* If the pipeline makes the batches. */
    int64_t shifts[MOST_MIXED_PARTS]; /* Of a mix that has resumed with other weights. */
} order;

order order_of_epoch(const plan *built, uint64_t seed, bool shuffle, int64_t epoch);
/* Another epoch of the same run. */
order order_at_epoch(const order *present, int64_t epoch);
/* Positions past the end, which hold filler, start over. */
int64_t order_index(const order *epoch, int64_t position);
/* Where a sample first stands, or -1. */
int64_t order_position(const order *epoch, int64_t index);
/* The bucket of the batch that has a position, or NULL if the order has no layout. */
const bucket *order_bucket(const order *epoch, int64_t position);

/* The samples to try, in turn, as filler at a position. */
typedef struct substitutes {
    const bucket *from; /* Or NULL. */
    permutation shuffled;
} substitutes;

substitutes order_substitutes(const order *epoch, int64_t position, const bucket *from);
int64_t order_substitute(const order *epoch, const substitutes *drawn, int64_t attempt);
/* The name hash of one of the loader's own random streams. */
uint64_t order_stream_named(const char *name);

#endif
