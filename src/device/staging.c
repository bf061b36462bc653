/* The pinned memory that all workers of one batch write into. */
#include "device/staging.h"

#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/memory.h"

enum { FORGETTING_DIVISOR = 64 };

void staging_open(staging *self, device_pool *buffers, atomic_size_t *expected)
{
    *self = (staging){.buffers = buffers, .expected = expected};
    pthread_mutex_init(&self->lock, NULL);
}

size_t staging_bytes(const staging *self)
{
    return self->latest ? self->latest->start + self->latest->used : 0;
}

static stoker_status add_chunk(staging *self, size_t bytes, stoker_error **error)
{
    size_t start = staging_bytes(self);
    size_t wanted = self->latest ? start : *self->expected;
    staging_chunk *chunk = malloc(sizeof *chunk);
    if (!chunk)
        return FAIL_MEMORY(error);
    *chunk = (staging_chunk){.earlier = self->latest, .start = start};
    stoker_status status = device_pool_take_pinned(
        self->buffers, size_add(wanted > bytes ? wanted : bytes, MEMORY_ALIGNMENT), &chunk->memory,
        error);
    if (status == STOKER_OK)
        self->latest = chunk;
    else
        free(chunk);
    return status;
}

void *staging_take(staging *self, size_t bytes, device_offset *offset)
{
    bytes = size_round_up(bytes ? bytes : 1, DEVICE_ALIGNMENT);
    uint8_t *taken = NULL;
    pthread_mutex_lock(&self->lock);
    const staging_chunk *last = self->latest;
    bool fits = last && bytes <= last->memory->capacity - MEMORY_ALIGNMENT - last->used;
    if (!self->failure && (fits || add_chunk(self, bytes, &self->failure) == STOKER_OK)) {
        if (offset)
            *offset = staging_bytes(self);
        taken = self->latest->memory->address + self->latest->used;
        self->latest->used += bytes;
    }
    pthread_mutex_unlock(&self->lock);
    return taken;
}

stoker_status staging_check(staging *self, stoker_error **error)
{
    pthread_mutex_lock(&self->lock);
    stoker_status status = self->failure ? error_copy(self->failure, error) : STOKER_OK;
    pthread_mutex_unlock(&self->lock);
    return status;
}

stoker_status staging_copy(staging *self, const void *source, size_t bytes, device_offset *offset,
                           stoker_error **error)
{
    void *target = staging_take(self, bytes, offset);
    if (!target)
        return staging_check(self, error);
    memcpy(target, source, bytes);
    return STOKER_OK;
}

device_offset staging_offset_of(const staging *self, const void *memory)
{
    const staging_chunk *chunk = self->latest;
    while ((uintptr_t)memory - (uintptr_t)chunk->memory->address >= chunk->used)
        chunk = chunk->earlier;
    return chunk->start + ((uintptr_t)memory - (uintptr_t)chunk->memory->address);
}

void staging_note_size(const staging *self)
{
    size_t before = *self->expected, now = staging_bytes(self);
    before -= before / FORGETTING_DIVISOR;
    *self->expected = now > before ? now : before;
}

void staging_close(staging *self, void *const *streams, size_t stream_count)
{
    while (self->latest) {
        staging_chunk *chunk = self->latest;
        self->latest = chunk->earlier;
        device_pool_give(self->buffers, chunk->memory, streams, stream_count);
        free(chunk);
    }
    stoker_error_free(self->failure);
    self->failure = NULL;
}
