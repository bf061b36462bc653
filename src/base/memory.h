/* Memory for pixels: blocks, a pool that reuses them, and an arena for scratch space. */
#ifndef STOKER_BASE_MEMORY_H
#define STOKER_BASE_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* All memory here is aligned to this many bytes, and as many after its end may be read, which
 * lets vector kernels load whole registers at the end of a row. */
enum { MEMORY_ALIGNMENT = 64 };

/* Large blocks are mapped directly, so that freeing one gives its memory back to the system. */
typedef struct block {
    struct block *next;
    size_t capacity;
    int64_t last_used;
} block;

block *block_new(size_t bytes);
void block_free(block *memory);

static inline void *block_data(block *memory)
{
    return (char *)memory + MEMORY_ALIGNMENT;
}

/* Thread-safe and reference-counted, so that batches can outlive their loader. In the child of
 * a fork it takes no lock and keeps nothing. */
typedef struct pool pool;

pool *pool_new(void);
pool *pool_retain(pool *blocks);
void pool_release(pool *blocks);
block *pool_take(pool *blocks, size_t bytes);
/* Takes NULL too. */
void pool_give(pool *blocks, block *memory);
/* Advances the pool's clock, and frees blocks that have been idle for over `max_age` ticks.
 * Small blocks, which cost little to keep, get longer. */
void pool_age(pool *blocks, int64_t ticks, int64_t max_age);
/* Frees the idle blocks, and from now on each that is given back. */
void pool_drain(pool *blocks);
/* The most bytes that the pool has had, in use and idle. */
size_t pool_peak_bytes(const pool *blocks);

/* One thread's memory that is all freed at once. Starts zeroed. It settles on a single block
 * that fits recent use. */
typedef struct arena {
    block *blocks;
    size_t used;        /* Of the first block. */
    size_t total;       /* Since the last reset. */
    size_t next_size;   /* For the first block after a reset. */
    size_t recent_peak; /* Of `total`, over the last `resets`. */
    int resets;
} arena;

/* NULL without memory. */
void *arena_take(arena *scratch, size_t bytes);
void *arena_zeroed(arena *scratch, size_t bytes);
char *arena_string(arena *scratch, const char *text);
void arena_reset(arena *scratch);
/* Gives all memory back. The arena can be used again. */
void arena_free(arena *scratch);

#endif
