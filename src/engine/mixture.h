/* Which sample of which part a mix has at each position. docs/determinism.md defines it.
 *
 * The positions of all epochs form one sequence of slots. Each slot belongs to a part, and a part's
 * slots take its draws in turn. Both follow from the slot's number alone. */
#ifndef STOKER_ENGINE_MIXTURE_H
#define STOKER_ENGINE_MIXTURE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A state has a count for each part, and must stay under 1 KB. */
enum { MOST_MIXED_PARTS = 32 };
/* A part's draws are counted modulo this. */
#define DRAW_LIMIT (INT64_C(1) << 40)
#define LARGEST_MIX_WEIGHT 1e15
#define MOST_MIXED_SAMPLES INT64_C(1000000000000)

typedef struct mixture {
    size_t count;
    int64_t samples;      /* Of an epoch. */
    uint64_t fingerprint; /* Of the parts, without the weights. */
    double weights[MOST_MIXED_PARTS];
    int64_t starts[MOST_MIXED_PARTS + 1]; /* The index of each part's first sample, then the end. */
} mixture;

typedef struct mixed_epoch {
    uint64_t seed;
    bool shuffle;
    int64_t epoch;
} mixed_epoch;

/* The index of the sample at a position. `shifts`, unless NULL, is added to each part's draws. */
int64_t mixture_pick(const mixture *self, mixed_epoch at, int64_t position, const int64_t *shifts);
/* How many slots each part has had before a position, which may be the epoch's end. */
void mixture_count(const mixture *self, mixed_epoch at, int64_t position,
                   int64_t counts[MOST_MIXED_PARTS]);

static inline int64_t draws_add(int64_t one, int64_t other)
{
    return (int64_t)(((uint64_t)one + (uint64_t)other) % DRAW_LIMIT);
}

#endif
