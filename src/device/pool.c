/* Pinned and device buffers, reused once the streams that read them have moved on. */
#include "device/pool.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/host.h"

#define UNIT_BYTES (256 * KIB)
#define PAGE_BYTES (4 * KIB)

/* Allocating and freeing can stall the whole device, so buffers are roomy and are kept long. */
enum { HEADROOM_DIVISOR = 8, MOST_OVERSIZE = 4, IDLE_BATCHES_KEPT = 64, MOST_BUSY_PINNED = 4 };
/* Needing a buffer after one was freed means that it was freed too soon. */
enum { PATIENCE_GROWTH = 8 };

stoker_status device_pool_open(int32_t index, bool computes, device_pool **opened,
                               stoker_error **error)
{
    const void *table;
    TRY(host_find(HOST_CUDA, &table, error));
    device_pool *buffers = calloc(1, sizeof *buffers);
    if (!buffers)
        return FAIL_MEMORY(error);
    buffers->driver = table;
    stoker_status status = buffers->driver->open(index, computes, &buffers->context, error);
    if (status != STOKER_OK) {
        free(buffers);
        return status;
    }
    buffers->references = 1;
    buffers->process = getpid();
    buffers->index = index;
    buffers->computes = computes;
    buffers->idle_batches_kept = IDLE_BATCHES_KEPT;
    pthread_mutex_init(&buffers->lock, NULL);
    pthread_mutex_init(&buffers->stream_lock, NULL);
    *opened = buffers;
    return STOKER_OK;
}

device_pool *device_pool_retain(device_pool *buffers)
{
    buffers->references++;
    return buffers;
}

bool device_pool_is_forked(const device_pool *buffers)
{
    return buffers->process != getpid();
}

void device_pool_release(device_pool *buffers)
{
    if (!buffers || device_pool_is_forked(buffers) || --buffers->references > 0)
        return;
    device_pool_drain(buffers);
    buffers->driver->close(buffers->context);
    pthread_mutex_destroy(&buffers->lock);
    pthread_mutex_destroy(&buffers->stream_lock);
    free(buffers);
}

static void drop_last_event(const device_pool *buffers, device_buffer *each)
{
    buffers->driver->free_event(buffers->context, each->events[--each->event_count]);
}

static bool is_busy(const device_pool *buffers, device_buffer *each)
{
    while (each->event_count &&
           buffers->driver->is_reached(buffers->context, each->events[each->event_count - 1]))
        drop_last_event(buffers, each);
    return each->event_count || each->untracked;
}

/* A wait fails only in a broken context, which runs nothing any more. */
static void wait_until_free(const device_pool *buffers, device_buffer *each)
{
    if (each->untracked)
        buffers->driver->wait(buffers->context, NULL, NULL);
    each->untracked = false;
    for (; each->event_count; drop_last_event(buffers, each))
        buffers->driver->wait(buffers->context, each->events[each->event_count - 1], NULL);
}

static void free_chain(device_pool *buffers, device_buffer *chain)
{
    while (chain) {
        device_buffer *each = chain;
        chain = each->next;
        wait_until_free(buffers, each);
        buffers->driver->free(buffers->context, each->pinned, each->address);
        pthread_mutex_lock(&buffers->lock);
        buffers->bytes[each->pinned] -= each->capacity;
        pthread_mutex_unlock(&buffers->lock);
        free(each->events);
        free(each);
    }
}

static device_buffer *unlink_buffer(device_buffer **link)
{
    device_buffer *each = link ? *link : NULL;
    if (each) {
        *link = each->next;
        each->next = NULL;
    }
    return each;
}

/* Frees the idle buffers that were last used before `time`. */
static void free_idle(device_pool *buffers, int64_t time)
{
    pthread_mutex_lock(&buffers->lock);
    device_buffer **link = &buffers->idle;
    while (*link && (*link)->last_used >= time)
        link = &(*link)->next;
    device_buffer *stale = *link;
    *link = NULL;
    buffers->has_shrunk |= stale && time < INT64_MAX;
    pthread_mutex_unlock(&buffers->lock);
    free_chain(buffers, stale);
}

/* A field of labels, which may be kept for long, has a pinned buffer to itself. */
static size_t unit_for(const device_pool *buffers, size_t bytes)
{
    return buffers->computes || bytes >= UNIT_BYTES ? UNIT_BYTES : PAGE_BYTES;
}

/* The latest that is free. Failing that, for device memory, the one likely to be free soonest. */
static device_buffer *take_idle(device_pool *buffers, bool pinned, size_t bytes)
{
    device_buffer **chosen = NULL;
    size_t most = size_multiply(size_add(bytes, unit_for(buffers, bytes)), MOST_OVERSIZE);
    pthread_mutex_lock(&buffers->lock);
    for (device_buffer **link = &buffers->idle; *link; link = &(*link)->next) {
        device_buffer *each = *link;
        if (each->pinned != pinned || each->capacity < bytes || each->capacity > most ||
            each->untracked)
            continue;
        bool busy = is_busy(buffers, each);
        if (!busy || !pinned)
            chosen = link;
        if (!busy)
            break;
    }
    device_buffer *found = unlink_buffer(chosen);
    pthread_mutex_unlock(&buffers->lock);
    return found;
}

static stoker_status take_new(device_pool *buffers, bool pinned, size_t bytes,
                              device_buffer **taken, stoker_error **error)
{
    device_buffer *made = calloc(1, sizeof *made);
    if (!made)
        return FAIL_MEMORY(error);
    void *address = NULL;
    size_t capacity =
        size_round_up(size_add(bytes, bytes / HEADROOM_DIVISOR), unit_for(buffers, bytes));
    const device_driver *driver = buffers->driver;
    if (driver->allocate(buffers->context, pinned, capacity, &address, NULL) != STOKER_OK) {
        free_idle(buffers, INT64_MAX);
        capacity = bytes;
        stoker_status status = driver->allocate(buffers->context, pinned, bytes, &address, error);
        if (status != STOKER_OK) {
            free(made);
            return status;
        }
    }
    *made = (device_buffer){.address = address, .capacity = capacity, .pinned = pinned};
    pthread_mutex_lock(&buffers->lock);
    if (buffers->has_shrunk)
        buffers->idle_batches_kept *= PATIENCE_GROWTH;
    buffers->has_shrunk = false;
    buffers->bytes[pinned] += capacity;
    if (buffers->bytes[pinned] > buffers->peak_bytes[pinned])
        buffers->peak_bytes[pinned] = buffers->bytes[pinned];
    pthread_mutex_unlock(&buffers->lock);
    *taken = made;
    return STOKER_OK;
}

static void put_back(device_pool *buffers, device_buffer *given)
{
    pthread_mutex_lock(&buffers->lock);
    bool kept = !buffers->drained;
    given->last_used = buffers->clock;
    given->next = kept ? buffers->idle : NULL;
    if (kept)
        buffers->idle = given;
    pthread_mutex_unlock(&buffers->lock);
    if (!kept)
        free_chain(buffers, given);
}

stoker_status device_pool_take_pinned(device_pool *buffers, size_t bytes, device_buffer **taken,
                                      stoker_error **error)
{
    *taken = take_idle(buffers, true, bytes);
    return *taken ? STOKER_OK : take_new(buffers, true, bytes, taken, error);
}

stoker_status device_pool_take(device_pool *buffers, size_t bytes, void *stream,
                               device_buffer **taken, stoker_error **error)
{
    device_buffer *found = take_idle(buffers, false, bytes);
    if (!found)
        return take_new(buffers, false, bytes, taken, error);
    stoker_status status = STOKER_OK;
    for (size_t i = 0; status == STOKER_OK && i < found->event_count; i++)
        status = buffers->driver->follow(buffers->context, stream, found->events[i], error);
    if (status != STOKER_OK) {
        put_back(buffers, found);
        return status;
    }
    while (found->event_count)
        drop_last_event(buffers, found);
    *taken = found;
    return STOKER_OK;
}

void device_pool_give(device_pool *buffers, device_buffer *given, void *const *streams,
                      size_t stream_count)
{
    if (!given || device_pool_is_forked(buffers))
        return;
    free(given->events);
    given->events = calloc(stream_count + 1, sizeof(device_event *));
    given->untracked = !given->events;
    for (size_t i = 0; !given->untracked && i < stream_count; i++) {
        given->untracked = buffers->driver->record(buffers->context, streams[i], &given->events[i],
                                                   NULL) != STOKER_OK;
        given->event_count += !given->untracked;
    }
    put_back(buffers, given);
}

/* A consumer that never waits for the device would otherwise pin memory without bound. */
static device_buffer *take_overdue(device_pool *buffers, size_t most_busy)
{
    device_buffer **oldest = NULL;
    size_t busy = 0;
    pthread_mutex_lock(&buffers->lock);
    for (device_buffer **link = &buffers->idle; *link; link = &(*link)->next) {
        if ((*link)->pinned && is_busy(buffers, *link)) {
            oldest = link;
            busy++;
        }
    }
    device_buffer *overdue = busy > most_busy ? unlink_buffer(oldest) : NULL;
    pthread_mutex_unlock(&buffers->lock);
    return overdue;
}

void device_pool_tend(device_pool *buffers, size_t per_batch)
{
    for (device_buffer *overdue; (overdue = take_overdue(buffers, MOST_BUSY_PINNED * per_batch));) {
        wait_until_free(buffers, overdue);
        put_back(buffers, overdue);
    }
    pthread_mutex_lock(&buffers->lock);
    int64_t long_ago = ++buffers->clock - buffers->idle_batches_kept;
    pthread_mutex_unlock(&buffers->lock);
    free_idle(buffers, long_ago);
}

void device_pool_drain(device_pool *buffers)
{
    pthread_mutex_lock(&buffers->lock);
    buffers->drained = true;
    pthread_mutex_unlock(&buffers->lock);
    free_idle(buffers, INT64_MAX);
}
