/* Hashes, random streams and permutations. */
#include "base/random.h"

#include <math.h>
#include <string.h>

/* A narrower Feistel network reaches too few of the orders of a tiny data set. */
enum { SMALLEST_HALF_BITS = 4 };

uint64_t hash_bytes(uint64_t hash, const void *data, size_t bytes)
{
    for (size_t i = 0; i < bytes; i++)
        hash = (hash ^ ((const uint8_t *)data)[i]) * UINT64_C(0x100000001b3);
    return hash;
}

uint64_t hash_string(uint64_t hash, const char *text)
{
    return hash_bytes(hash, text, strlen(text) + 1);
}

uint64_t hash_number(uint64_t hash, uint64_t number)
{
    uint8_t bytes[8];
    for (int i = 0; i < 8; i++)
        bytes[i] = (uint8_t)(number >> 8 * i);
    return hash_bytes(hash, bytes, sizeof bytes);
}

void philox(const uint32_t counter[4], uint64_t key, uint32_t result[4])
{
    uint32_t key_low = (uint32_t)key, key_high = key >> 32;
    memcpy(result, counter, 4 * sizeof *result);
    for (int round = 0; round < 10; round++) {
        uint64_t first = (uint64_t)result[0] * 0xD2511F53;
        uint64_t second = (uint64_t)result[2] * 0xCD9E8D57;
        result[0] = (second >> 32) ^ result[1] ^ key_low;
        result[1] = (uint32_t)second;
        result[2] = (first >> 32) ^ result[3] ^ key_high;
        result[3] = (uint32_t)first;
        key_low += 0x9E3779B9;
        key_high += 0xBB67AE85;
    }
}

random_stream random_open(uint64_t seed, uint64_t name_hash, int64_t epoch, int64_t position)
{
    return (random_stream){
        .key = seed ^ name_hash,
        .counter = {0, (uint32_t)epoch, (uint32_t)position, (uint64_t)position >> 32},
    };
}

uint64_t random_bits(random_stream *stream)
{
    if (stream->words_left == 0) {
        philox(stream->counter, stream->key, stream->words);
        stream->counter[0]++;
        stream->words_left = 4;
    }
    const uint32_t *words = stream->words + 4 - stream->words_left;
    stream->words_left -= 2;
    return words[0] | (uint64_t)words[1] << 32;
}

double random_uniform(random_stream *stream)
{
    return (double)(random_bits(stream) >> 11) * 0x1p-53;
}

double random_normal(random_stream *stream)
{
    double radius = sqrt(-2 * log(1 - random_uniform(stream)));
    return radius * cos(2 * M_PI * random_uniform(stream));
}

int64_t random_integer(random_stream *stream, int64_t low, int64_t high)
{
    uint64_t range = high > low ? (uint64_t)high - (uint64_t)low : 1;
    uint64_t biased_below = -range % range;
    uint64_t bits;
    do
        bits = random_bits(stream);
    while (bits < biased_below);
    return (int64_t)((uint64_t)low + bits % range);
}

permutation permutation_draw(random_stream *stream, int64_t count)
{
    permutation order = {.count = count, .half_bits = SMALLEST_HALF_BITS};
    while (order.half_bits < 32 && (uint64_t)(count - 1) >> 2 * order.half_bits)
        order.half_bits++;
    for (int round = 0; round < PERMUTATION_ROUNDS; round++)
        order.keys[round] = random_bits(stream);
    return order;
}

/* The finaliser of SplitMix64. */
static uint64_t mix(uint64_t bits)
{
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

int64_t permutation_at(const permutation *order, int64_t position)
{
    uint64_t mask = (UINT64_C(1) << order->half_bits) - 1;
    uint64_t value = position;
    do {
        uint64_t left = value >> order->half_bits, right = value & mask;
        for (int round = 0; round < PERMUTATION_ROUNDS; round++) {
            /* Adding, unlike exclusive or, reaches the odd permutations too. */
            uint64_t mixed = (left + mix(right ^ order->keys[round])) & mask;
            left = right;
            right = mixed;
        }
        value = left << order->half_bits | right;
    } while (value >= (uint64_t)order->count);
    return (int64_t)value;
}

int64_t permutation_position_of(const permutation *order, int64_t thing)
{
    uint64_t mask = (UINT64_C(1) << order->half_bits) - 1;
    uint64_t value = thing;
    do {
        uint64_t left = value >> order->half_bits, right = value & mask;
        for (int round = PERMUTATION_ROUNDS - 1; round >= 0; round--) {
            uint64_t unmixed = (right - mix(left ^ order->keys[round])) & mask;
            right = left;
            left = unmixed;
        }
        value = left << order->half_bits | right;
    } while (value >= (uint64_t)order->count);
    return (int64_t)value;
}
