/* Which sample stands at each position of an epoch. */
#include "loader/order.h"

/* The leading NUL keeps these apart from the streams of steps. */
static uint64_t stream_named(const char *name)
{
    return hash_string(hash_string(HASH_START, ""), name);
}

order order_of_epoch(const plan *built, uint64_t seed, bool shuffle, int64_t epoch)
{
    int64_t samples = built->stream ? ENDLESS : built->samples;
    random_stream stream = random_open(seed, stream_named("shuffle"), epoch, 0);
    return (order){built, seed, shuffle, epoch, samples, permutation_draw(&stream, samples)};
}

int64_t order_index(const order *epoch, int64_t position)
{
    position %= epoch->samples;
    bool shuffles = epoch->shuffle && !epoch->plan->fixes_order;
    return plan_pick(epoch->plan, epoch->seed, epoch->epoch,
                     shuffles ? permutation_at(&epoch->shuffled, position) : position);
}

int64_t order_position(const order *epoch, int64_t index)
{
    if (!epoch->plan->sampled)
        return epoch->shuffle ? permutation_position_of(&epoch->shuffled, index) : index;
    for (int64_t position = 0; position < epoch->samples; position++) {
        if (order_index(epoch, position) == index)
            return position;
    }
    return -1;
}

permutation order_substitutes(const order *epoch, int64_t position)
{
    random_stream stream = random_open(epoch->seed, stream_named("filler"), epoch->epoch, position);
    return permutation_draw(&stream, epoch->samples);
}
