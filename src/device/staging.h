/* The pinned memory that all workers of one batch write into.
 *
 * It is one buffer, and so one copy, once the size of a batch is known; until then further chunks
 * are added. On the device the chunks' contents lie end to end, which is what offsets count. */
#ifndef STOKER_DEVICE_STAGING_H
#define STOKER_DEVICE_STAGING_H

#include "device/pool.h"

enum { DEVICE_ALIGNMENT = 256 };

typedef struct staging_chunk {
    struct staging_chunk *earlier;
    device_buffer *memory;
    size_t start, used;
} staging_chunk;

typedef struct staging {
    device_pool *buffers;
    atomic_size_t *expected; /* The pool's note of how much room it is likely to need. */
    pthread_mutex_t lock;
    staging_chunk *latest;
    stoker_error *failure; /* Why it gives no more memory. */
} staging;

void staging_open(staging *self, device_pool *buffers, atomic_size_t *expected);
/* Any thread. NULL after a failure. `offset` may be NULL. */
void *staging_take(staging *self, size_t bytes, device_offset *offset);
/* The failure, if there has been one. Any thread. */
stoker_status staging_check(staging *self, stoker_error **error);
stoker_status staging_copy(staging *self, const void *source, size_t bytes, device_offset *offset,
                           stoker_error **error);

/* These are for when the workers have done. */

size_t staging_bytes(const staging *self);
/* Of memory that it gave. */
device_offset staging_offset_of(const staging *self, const void *memory);
/* Tells the pool how much room the next batch is likely to need. */
void staging_note_size(const staging *self);
/* Gives the memory back, as device_pool_give() does. It may be called again. */
void staging_close(staging *self, void *const *streams, size_t stream_count);

#endif
