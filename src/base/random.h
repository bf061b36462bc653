/* Hashes, random streams and permutations. Users' results and stored states depend on every bit
 * of these, so they can never change; docs/determinism.md defines them. */
#ifndef STOKER_BASE_RANDOM_H
#define STOKER_BASE_RANDOM_H

#include <stddef.h>
#include <stdint.h>

#define HASH_START UINT64_C(0xcbf29ce484222325)

/* 64-bit FNV-1a, continued from `hash`. */
uint64_t hash_bytes(uint64_t hash, const void *data, size_t bytes);
/* A string with its terminator. */
uint64_t hash_string(uint64_t hash, const char *text);
/* A number's eight bytes, the lowest first. */
uint64_t hash_number(uint64_t hash, uint64_t number);

/* Philox4x32-10. */
void philox(const uint32_t counter[4], uint64_t key, uint32_t result[4]);

typedef struct random_stream {
    uint64_t key;
    uint32_t counter[4];
    uint32_t words[4];
    int words_left;
} random_stream;

#define EPOCH_LIMIT (INT64_C(1) << 32)

random_stream random_open(uint64_t seed, uint64_t name_hash, int64_t epoch, int64_t position);
uint64_t random_bits(random_stream *stream);
double random_uniform(random_stream *stream);
double random_normal(random_stream *stream);
/* In [low, high), or `low` if that is empty. */
int64_t random_integer(random_stream *stream, int64_t low, int64_t high);

/* An order of `count` things that is computed for each position, with no table. */
enum { PERMUTATION_ROUNDS = 8 };
typedef struct permutation {
    int64_t count;
    int half_bits;
    uint64_t keys[PERMUTATION_ROUNDS];
} permutation;

permutation permutation_draw(random_stream *stream, int64_t count);
int64_t permutation_at(const permutation *order, int64_t position);
int64_t permutation_position_of(const permutation *order, int64_t thing);

#endif
