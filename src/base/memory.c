/* Memory for pixels: blocks, a pool that reuses them, and an arena for scratch space. */
#include "base/memory.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/checked.h"

#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#define CLANG_SANITIZES_ADDRESSES
#endif
#endif

#if defined(__SANITIZE_ADDRESS__) || defined(CLANG_SANITIZES_ADDRESSES)
#include <sanitizer/asan_interface.h>
#define HIDE(memory, bytes) ASAN_POISON_MEMORY_REGION(memory, bytes)
#define SHOW(memory, bytes) ASAN_UNPOISON_MEMORY_REGION(memory, bytes)
#else
#define HIDE(memory, bytes) ((void)0)
#define SHOW(memory, bytes) ((void)0)
#endif

#define BLOCK_OVERHEAD_BYTES (2 * (size_t)MEMORY_ALIGNMENT)
#define MAPPED_FROM_BYTES (64 * KIB)
#define HUGE_PAGES_FROM_BYTES (8 * MIB)
#define COSTLY_FROM_BYTES (16 * MIB)
#define ARENA_FIRST_BYTES (16 * KIB)
#define ARENA_ALWAYS_KEPT_BYTES (4 * MIB)

enum {
    CLASSES_PER_DOUBLING = 4,
    SIZE_CLASSES = 64 * CLASSES_PER_DOUBLING,
    CHEAP_BLOCK_EXTRA_AGE = 1024,
    ARENA_RESETS_PER_REVIEW = 16
};

block *block_new(size_t bytes)
{
    size_t total = size_round_up(size_add(bytes, BLOCK_OVERHEAD_BYTES), MEMORY_ALIGNMENT);
    if (total > SIZE_MAX / 2)
        return NULL;
    block *memory;
    if (bytes < MAPPED_FROM_BYTES) {
        memory = aligned_alloc(MEMORY_ALIGNMENT, total);
    } else {
        memory = mmap(NULL, total, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (memory == MAP_FAILED)
            return NULL;
        if (bytes >= HUGE_PAGES_FROM_BYTES)
            madvise(memory, total, MADV_HUGEPAGE);
    }
    if (memory)
        *memory = (block){.capacity = bytes};
    return memory;
}

void block_free(block *memory)
{
    SHOW(block_data(memory), memory->capacity);
    if (memory->capacity < MAPPED_FROM_BYTES)
        free(memory);
    else
        munmap(memory, memory->capacity + BLOCK_OVERHEAD_BYTES);
}

static void free_chain(block *memory)
{
    while (memory) {
        block *next = memory->next;
        block_free(memory);
        memory = next;
    }
}

struct pool {
    atomic_long references;
    atomic_size_t bytes, peak_bytes;
    pid_t process;
    pthread_mutex_t lock;
    bool drained;
    int64_t clock, last_sweep;
    block *idle[SIZE_CLASSES]; /* The most recently used first. */
};

/* Rounds `*bytes` up to a size class, and returns its number. */
static size_t size_class(size_t *bytes)
{
    uint64_t last = *bytes > MEMORY_ALIGNMENT ? *bytes - 1 : MEMORY_ALIGNMENT - 1;
    size_t shift = 61 - __builtin_clzll(last);
    *bytes = size_round_up(last + 1, (size_t)1 << shift);
    return shift * CLASSES_PER_DOUBLING + (last >> shift) % CLASSES_PER_DOUBLING;
}

static bool pool_lock(pool *blocks)
{
    return blocks->process == getpid() && pthread_mutex_lock(&blocks->lock) == 0;
}

pool *pool_new(void)
{
    pool *blocks = calloc(1, sizeof *blocks);
    if (blocks) {
        blocks->references = 1;
        blocks->process = getpid();
        pthread_mutex_init(&blocks->lock, NULL);
    }
    return blocks;
}

pool *pool_retain(pool *blocks)
{
    blocks->references++;
    return blocks;
}

void pool_release(pool *blocks)
{
    if (!blocks || --blocks->references > 0)
        return;
    pool_drain(blocks);
    free(blocks);
}

block *pool_take(pool *blocks, size_t bytes)
{
    size_t number = size_class(&bytes);
    block *memory = NULL;
    if (pool_lock(blocks)) {
        memory = blocks->idle[number];
        if (memory)
            blocks->idle[number] = memory->next;
        pthread_mutex_unlock(&blocks->lock);
    }
    if (memory)
        return memory;
    memory = block_new(bytes);
    if (memory) {
        size_t held = atomic_fetch_add(&blocks->bytes, bytes) + bytes;
        size_t peak = atomic_load(&blocks->peak_bytes);
        while (held > peak && !atomic_compare_exchange_weak(&blocks->peak_bytes, &peak, held))
            continue;
    }
    return memory;
}

void pool_give(pool *blocks, block *memory)
{
    if (!memory)
        return;
    size_t bytes = memory->capacity;
    bool kept = false;
    if (pool_lock(blocks)) {
        kept = !blocks->drained;
        if (kept) {
            block **first = &blocks->idle[size_class(&bytes)];
            memory->last_used = blocks->clock;
            memory->next = *first;
            *first = memory;
        }
        pthread_mutex_unlock(&blocks->lock);
    }
    if (!kept) {
        blocks->bytes -= bytes;
        block_free(memory);
    }
}

/* Unlinks and returns the blocks last used before `time`. Call with the lock held. */
static block *take_stale(pool *blocks, int64_t time)
{
    block *stale = NULL;
    for (size_t number = 0; number < SIZE_CLASSES; number++) {
        block **link = &blocks->idle[number];
        bool cheap = *link && (*link)->capacity < COSTLY_FROM_BYTES;
        while (*link && (*link)->last_used + (cheap ? CHEAP_BLOCK_EXTRA_AGE : 0) >= time)
            link = &(*link)->next;
        while (*link) {
            block *memory = *link;
            *link = memory->next;
            blocks->bytes -= memory->capacity;
            memory->next = stale;
            stale = memory;
        }
    }
    return stale;
}

void pool_age(pool *blocks, int64_t ticks, int64_t max_age)
{
    if (!pool_lock(blocks))
        return;
    block *stale = NULL;
    blocks->clock += ticks;
    if (blocks->clock - blocks->last_sweep >= max_age / 4) {
        blocks->last_sweep = blocks->clock;
        stale = take_stale(blocks, blocks->clock - max_age);
    }
    pthread_mutex_unlock(&blocks->lock);
    free_chain(stale);
}

void pool_drain(pool *blocks)
{
    if (!pool_lock(blocks))
        return;
    blocks->drained = true;
    block *stale = take_stale(blocks, INT64_MAX);
    pthread_mutex_unlock(&blocks->lock);
    free_chain(stale);
}

size_t pool_peak_bytes(const pool *blocks)
{
    return blocks->peak_bytes;
}

void *arena_take(arena *scratch, size_t bytes)
{
    /* The gap keeps one part's over-read away from the next, where a sanitizer can watch it. */
    size_t taken = size_round_up(size_add(bytes, 2 * (size_t)MEMORY_ALIGNMENT), MEMORY_ALIGNMENT);
    block *first = scratch->blocks;
    if (!first || taken > first->capacity - scratch->used) {
        size_t capacity = first || !scratch->next_size ? ARENA_FIRST_BYTES : scratch->next_size;
        first = block_new(taken > capacity ? taken : capacity);
        if (!first)
            return NULL;
        HIDE(block_data(first), first->capacity);
        first->next = scratch->blocks;
        scratch->blocks = first;
        scratch->used = 0;
    }
    char *memory = (char *)block_data(first) + scratch->used;
    scratch->used += taken;
    scratch->total += taken;
    SHOW(memory, bytes + MEMORY_ALIGNMENT);
    return memory;
}

void *arena_zeroed(arena *scratch, size_t bytes)
{
    void *memory = arena_take(scratch, bytes);
    return memory ? memset(memory, 0, bytes) : NULL;
}

char *arena_string(arena *scratch, const char *text)
{
    size_t bytes = strlen(text) + 1;
    char *copy = arena_take(scratch, bytes);
    return copy ? memcpy(copy, text, bytes) : NULL;
}

void arena_reset(arena *scratch)
{
    block *first = scratch->blocks;
    if (!first)
        return;
    if (scratch->total > scratch->recent_peak)
        scratch->recent_peak = scratch->total;
    /* Pages that are never touched cost nothing, so leave room to grow. */
    size_t fitting = size_add(scratch->recent_peak, scratch->recent_peak / 2);
    bool replace = first->next != NULL;
    if (++scratch->resets == ARENA_RESETS_PER_REVIEW) {
        replace |= first->capacity > ARENA_ALWAYS_KEPT_BYTES && first->capacity / 2 > fitting;
        scratch->resets = 0;
        scratch->recent_peak = 0;
    }
    if (replace) {
        free_chain(first);
        scratch->blocks = NULL;
        scratch->next_size = fitting;
    } else {
        HIDE(block_data(first), scratch->used);
    }
    scratch->used = 0;
    scratch->total = 0;
}

void arena_free(arena *scratch)
{
    free_chain(scratch->blocks);
    *scratch = (arena){0};
}
