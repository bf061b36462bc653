/* Deals the slots of a mix out to its parts, by halving the parts until one is left. */
#include "engine/mixture.h"

#include <assert.h>
#include <math.h>

#include "base/random.h"

/* Up to here a double counts slots exactly. */
#define SLOT_LIMIT (INT64_C(1) << 52)

/* Of the slots of some parts, those of their first half. */
typedef struct division {
    int64_t before; /* How many come before the one that was asked about. */
    bool has_slot;
} division;

static uint64_t stream_named(const char *name)
{
    return hash_string(hash_string(HASH_START, ""), name);
}

static int64_t stratum_start(int64_t stratum, double length)
{
    return llround((double)stratum * length);
}

/* The lighter half has one slot in each stratum, so its count is never a whole slot off. Which one
 * is drawn: in a fixed pattern, a rank that takes every other position could see one part only. */
static division divide(const mixture *self, uint64_t seed, size_t low, size_t high, int64_t slot)
{
    double halves[2] = {0};
    for (size_t part = low; part < high; part++)
        halves[part >= (low + high) / 2] += self->weights[part];
    const bool first_is_lighter = halves[0] <= halves[1];
    const double lighter = halves[!first_is_lighter];
    const double length = lighter > 0 ? (halves[0] + halves[1]) / lighter : INFINITY;
    division light = {0};
    if (length < (double)SLOT_LIMIT) {
        int64_t stratum = (int64_t)((double)slot / length);
        while (stratum_start(stratum, length) > slot)
            stratum--;
        while (stratum_start(stratum + 1, length) <= slot)
            stratum++;
        random_stream stream = random_open(seed, stream_named("mix"),
                                           (int64_t)(low * MOST_MIXED_PARTS + high), stratum);
        const int64_t chosen = random_integer(&stream, stratum_start(stratum, length),
                                              stratum_start(stratum + 1, length));
        light = (division){stratum + (chosen < slot), chosen == slot};
    }
    return first_is_lighter ? light : (division){slot - light.before, !light.has_slot};
}

static int64_t slot_of(const mixture *self, mixed_epoch at, int64_t position)
{
    assert(position >= 0 && position <= self->samples);
    return at.epoch % (SLOT_LIMIT / self->samples) * self->samples + position;
}

static uint64_t seed_of(mixed_epoch at)
{
    return at.shuffle ? at.seed : 0;
}

int64_t mixture_pick(const mixture *self, mixed_epoch at, int64_t position, const int64_t *shifts)
{
    int64_t slot = slot_of(self, at, position);
    size_t part = 0;
    for (size_t high = self->count; high - part > 1;) {
        const division first = divide(self, seed_of(at), part, high, slot);
        slot = first.has_slot ? first.before : slot - first.before;
        *(first.has_slot ? &high : &part) = (part + high) / 2;
    }
    const int64_t draw = draws_add(slot, shifts ? shifts[part] : 0);
    const int64_t start = self->starts[part], size = self->starts[part + 1] - start;
    if (!at.shuffle)
        return start + draw % size;
    random_stream stream = random_open(at.seed, stream_named("pass"), (int64_t)part, draw / size);
    const permutation pass = permutation_draw(&stream, size);
    return start + permutation_at(&pass, draw % size);
}

static void count_among(const mixture *self, uint64_t seed, size_t low, size_t high, int64_t slots,
                        int64_t *counts)
{
    if (high - low == 1) {
        counts[low] = slots;
        return;
    }
    const int64_t first = divide(self, seed, low, high, slots).before;
    count_among(self, seed, low, (low + high) / 2, first, counts);
    count_among(self, seed, (low + high) / 2, high, slots - first, counts);
}

void mixture_count(const mixture *self, mixed_epoch at, int64_t position,
                   int64_t counts[MOST_MIXED_PARTS])
{
    count_among(self, seed_of(at), 0, self->count, slot_of(self, at, position), counts);
}
