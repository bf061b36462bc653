/* The batches that a server is computing or keeping, within a budget of memory. A batch is a pure
 * function of its step, so all who ask for one share it, and one that was dropped is made again.
 * For the server's thread only, but for batch_cache_take_back(). */
#ifndef STOKER_SERVING_BATCH_CACHE_H
#define STOKER_SERVING_BATCH_CACHE_H

#include "loader/loader.h"
#include "serving/document.h"

enum { BATCH_CACHE_ENTRIES = 2048 };

typedef struct cached_batch {
    struct batch_cache *owner;
    atomic_long references; /* The cache's, and one for each loan. */
    atomic_long loans;
    wire_step step;
    uint64_t serial; /* Once it is ready. No other item has had it. */
    job *work;       /* Until it is ready. */
    document made;
    size_t bytes; /* An estimate, until it is ready. */
    int64_t ready_ns, used_ns;
    bool delivered; /* Some client has had its last piece. */
} cached_batch;

/* Starts zeroed but for `loader`, `budget_bytes` and a first guess at `row_bytes`. */
typedef struct batch_cache {
    stoker_loader *loader;
    size_t budget_bytes, held_bytes, row_bytes;
    atomic_size_t lent_bytes;
    cached_batch *items[BATCH_CACHE_ENTRIES];
    uint64_t digests[BATCH_CACHE_ENTRIES];
    size_t count;
    int64_t computing, computing_rows;
    _Atomic int64_t computed, computed_rows;
} batch_cache;

/* The bytes of a row that are known beforehand: at least 1. */
size_t batch_cache_fixed_row_bytes(const plan *built);
cached_batch *batch_cache_find(batch_cache *self, const wire_step *step);
/* Starts to compute a batch. Gives STOKER_TIMEOUT if there is no room for it yet. */
stoker_status batch_cache_start(batch_cache *self, const wire_step *step, stoker_error **error);
/* Takes in what the workers have finished, and drops what nobody has wanted for long. */
void batch_cache_tidy(batch_cache *self);
/* Notes that a piece was sent. The item may be gone afterwards. */
void batch_cache_sent(batch_cache *self, cached_batch *item, bool last_piece);
/* Keeps an item's memory alive, until batch_cache_take_back() on any thread. False if clients that
 * do not read could pin too much that way. */
bool batch_cache_lend(cached_batch *item);
void batch_cache_take_back(void *data, void *item);
/* After every loan has been taken back. */
void batch_cache_clear(batch_cache *self);

#endif
