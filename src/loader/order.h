/* Which sample stands at each position of an epoch. */
#ifndef STOKER_LOADER_ORDER_H
#define STOKER_LOADER_ORDER_H

#include <stoker/stoker.h>

#include "pipeline/plan.h"

/* The samples of a stream whose end has not been seen. */
#define ENDLESS (INT64_MAX / 2)

typedef struct order {
    const plan *plan;
    uint64_t seed;
    bool shuffle;
    int64_t epoch, samples;
    permutation shuffled;
} order;

order order_of_epoch(const plan *built, uint64_t seed, bool shuffle, int64_t epoch);
/* Positions past the end, which hold filler, start over. */
int64_t order_index(const order *epoch, int64_t position);
/* Where a sample first stands, or -1. */
int64_t order_position(const order *epoch, int64_t index);
/* The positions whose samples to try, in turn, in place of a bad one at this position. */
permutation order_substitutes(const order *epoch, int64_t position);

#endif
