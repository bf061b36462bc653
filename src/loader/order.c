/* Which sample stands at each position of an epoch. */
#include "loader/order.h"

#include <string.h>

#include "loader/layout.h"

/* The leading NUL keeps these apart from the streams of steps. */
uint64_t order_stream_named(const char *name)
{
    return hash_string(hash_string(HASH_START, ""), name);
}

order order_of_epoch(const plan *built, uint64_t seed, bool shuffle, int64_t epoch)
{
    int64_t samples = built->stream ? ENDLESS : built->samples;
    random_stream stream = random_open(seed, order_stream_named("shuffle"), epoch, 0);
    return (order){built,
                   seed,
                   shuffle,
                   epoch,
                   samples,
                   permutation_draw(&stream, samples),
                   .layout = built->layout};
}

order order_at_epoch(const order *present, int64_t epoch)
{
    order other = order_of_epoch(present->plan, present->seed, present->shuffle, epoch);
    memcpy(other.shifts, present->shifts, sizeof other.shifts);
    return other;
}

int64_t order_index(const order *epoch, int64_t position)
{
    position %= epoch->samples;
    if (epoch->layout)
        return plan_pick(epoch->plan, 0, 0, layout_place(epoch, position));
    if (epoch->plan->mixture)
        return mixture_pick(epoch->plan->mixture,
                            (mixed_epoch){epoch->seed, epoch->shuffle, epoch->epoch}, position,
                            epoch->shifts);
    bool shuffles = epoch->shuffle && !epoch->plan->fixes_order;
    return plan_pick(epoch->plan, epoch->seed, epoch->epoch,
                     shuffles ? permutation_at(&epoch->shuffled, position) : position);
}

int64_t order_position(const order *epoch, int64_t index)
{
    if (!epoch->plan->sampled && !epoch->layout)
        return epoch->shuffle ? permutation_position_of(&epoch->shuffled, index) : index;
    for (int64_t position = 0; position < epoch->samples; position++) {
        if (order_index(epoch, position) == index)
            return position;
    }
    return -1;
}

const bucket *order_bucket(const order *epoch, int64_t position)
{
    return epoch->layout ? layout_bucket_at(epoch, position) : NULL;
}

substitutes order_substitutes(const order *epoch, int64_t position, const bucket *from)
{
    random_stream stream =
        random_open(epoch->seed, order_stream_named("filler"), epoch->epoch, position);
    return (substitutes){from, permutation_draw(&stream, from ? from->count : epoch->samples)};
}

int64_t order_substitute(const order *epoch, const substitutes *drawn, int64_t attempt)
{
    if (!drawn->from)
        return order_index(epoch, permutation_at(&drawn->shuffled, attempt));
    return plan_pick(epoch->plan, 0, 0,
                     layout_substitute(epoch->layout, drawn->from, &drawn->shuffled, attempt));
}
