/* A device, with its pinned and device memory. A buffer that comes back carries events of the
 * streams that may still use it, and nothing writes to it before they have been reached.
 *
 * Thread-safe and reference-counted, so that batches can outlive their loader. */
#ifndef STOKER_DEVICE_POOL_H
#define STOKER_DEVICE_POOL_H

#include <pthread.h>
#include <stdatomic.h>
#include <sys/types.h>

#include "device/driver.h"

typedef struct device_buffer {
    struct device_buffer *next;
    uint8_t *address;
    size_t capacity;
    bool pinned;
    bool untracked; /* Some stream could get no event, so only an idle device has done with it. */
    int64_t last_used;
    device_event **events;
    size_t event_count;
} device_buffer;

enum { MOST_STAGINGS = 32 };

typedef struct device_pool {
    atomic_long references;
    pid_t process;
    const device_driver *driver;
    device_context *context;
    int32_t index;
    bool computes; /* Or else it only pins memory. */
    /* What recent batches have needed; by field if it only pins. Later fields share the last. */
    atomic_size_t staging_bytes[MOST_STAGINGS];
    pthread_mutex_t stream_lock; /* Keeps one batch's work together on Stoker's stream. */

    pthread_mutex_t lock; /* Guards all that follows. */
    device_buffer *idle;  /* The most recently used first. */
    bool drained;
    int64_t clock, idle_batches_kept;
    bool has_shrunk;                /* Since the last allocation. */
    size_t bytes[2], peak_bytes[2]; /* By `pinned`. */
} device_pool;

stoker_status device_pool_open(int32_t index, bool computes, device_pool **opened,
                               stoker_error **error);
device_pool *device_pool_retain(device_pool *buffers);
/* Takes NULL too. */
void device_pool_release(device_pool *buffers);
/* In the child of a fork no call may reach the driver, and memory is simply left behind. */
bool device_pool_is_forked(const device_pool *buffers);

/* It can be written at once. */
stoker_status device_pool_take_pinned(device_pool *buffers, size_t bytes, device_buffer **taken,
                                      stoker_error **error);
/* Device memory, which later work on `stream` can write. */
stoker_status device_pool_take(device_pool *buffers, size_t bytes, void *stream,
                               device_buffer **taken, stoker_error **error);
/* Work that is on these streams by now may go on using the buffer, which may be NULL. */
void device_pool_give(device_pool *buffers, device_buffer *given, void *const *streams,
                      size_t stream_count);
/* Once a batch: frees what has long been idle, and waits if the device is far behind. A batch has
 * up to `per_batch` pinned buffers. */
void device_pool_tend(device_pool *buffers, size_t per_batch);
/* Frees the idle buffers, and from now on each that is given back. */
void device_pool_drain(device_pool *buffers);

#endif
