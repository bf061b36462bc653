/* Shared memory through which a server hands large pieces to clients on its own machine. */
#include "serving/shared_memory.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

enum { HEADER_BYTES = 4096, LEAST_SLOTS = 4 };

typedef struct shared_memory_header {
    uint64_t cookie;
    _Atomic uint64_t stamps[WIRE_MOST_SLOTS];
} shared_memory_header;

_Static_assert(sizeof(shared_memory_header) <= HEADER_BYTES, "the stamps fit before the slots");

typedef struct shared_memory_slot {
    uint64_t source, offset, stamp, used;
} shared_memory_slot;

static size_t slot_start(uint32_t slot)
{
    return HEADER_BYTES + slot * WIRE_MOST_PIECE_BYTES;
}

static shared_memory_header *header_of(const shared_memory *self)
{
    return (shared_memory_header *)self->memory;
}

static bool map(shared_memory *self, int descriptor, int protection)
{
    void *memory = mmap(NULL, slot_start(self->slots), protection, MAP_SHARED, descriptor, 0);
    self->memory = memory == MAP_FAILED ? NULL : memory;
    return self->memory;
}

static void unmap(shared_memory *self)
{
    if (self->memory)
        munmap(self->memory, slot_start(self->slots));
    self->memory = NULL;
    self->slots = 0;
}

bool shared_memory_create(shared_memory *self, size_t most_bytes)
{
    self->slots = minimum((int64_t)(most_bytes / WIRE_MOST_PIECE_BYTES), WIRE_MOST_SLOTS);
    self->contents =
        self->slots >= LEAST_SLOTS ? calloc(self->slots, sizeof(shared_memory_slot)) : NULL;
    if (!self->contents)
        return false;
    int file = self->descriptor = memfd_create("stoker-slots", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (file >= 0 && ftruncate(file, (off_t)slot_start(self->slots)) == 0 &&
        fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0 &&
        getrandom(&self->cookie, sizeof self->cookie, 0) == sizeof self->cookie &&
        map(self, file, PROT_READ | PROT_WRITE)) {
        header_of(self)->cookie = self->cookie;
        return true;
    }
    shared_memory_close(self);
    return false;
}

wire_slot shared_memory_show(shared_memory *self, uint64_t source, uint64_t offset, frame piece)
{
    uint32_t chosen = 0;
    bool there = false;
    for (uint32_t i = 0; i < self->slots && !there; i++) {
        const shared_memory_slot *each = &self->contents[i];
        there = each->stamp && each->source == source && each->offset == offset;
        if (there || each->used < self->contents[chosen].used)
            chosen = i;
    }
    shared_memory_slot *slot = &self->contents[chosen];
    slot->used = ++self->clock;
    if (!there) {
        *slot = (shared_memory_slot){source, offset, slot->used, slot->used};
        header_of(self)->stamps[chosen] = slot->stamp;
        __sync_synchronize();
        memcpy(self->memory + slot_start(chosen), piece.data, piece.bytes);
    }
    return (wire_slot){.process = getpid(),
                       .descriptor = self->descriptor,
                       .cookie = self->cookie,
                       .number = chosen,
                       .bytes = piece.bytes,
                       .stamp = slot->stamp};
}

static bool is_shared_memory_size(off_t bytes)
{
    return bytes >= (off_t)slot_start(1) && bytes <= (off_t)slot_start(WIRE_MOST_SLOTS);
}

/* The numbers may mean anything here, as when the server is in a container. So only a plain file
 * is opened, it must be sealed against shrinking under the mapping, and it must hold the cookie. */
static bool attach(shared_memory *self, const wire_slot *slot)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%" PRIu32 "/fd/%" PRIu32, slot->process, slot->descriptor);
    struct stat found;
    if (stat(path, &found) != 0 || !S_ISREG(found.st_mode))
        return false;
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (file < 0)
        return false;
    int seals = fcntl(file, F_GET_SEALS);
    if (seals > 0 && seals & F_SEAL_SHRINK && fstat(file, &found) == 0 &&
        is_shared_memory_size(found.st_size)) {
        self->slots = (found.st_size - HEADER_BYTES) / WIRE_MOST_PIECE_BYTES;
        self->cookie = slot->cookie;
        map(self, file, PROT_READ);
    }
    close(file);
    return self->memory && header_of(self)->cookie == slot->cookie;
}

const char *shared_memory_look(shared_memory *self, const wire_slot *slot)
{
    if (!self->memory || self->cookie != slot->cookie) {
        unmap(self);
        if (!attach(self, slot))
            unmap(self);
    }
    return slot->number < self->slots ? self->memory + slot_start(slot->number) : NULL;
}

bool shared_memory_unchanged(const shared_memory *self, const wire_slot *slot)
{
    __sync_synchronize();
    return header_of(self)->stamps[slot->number] == slot->stamp;
}

void shared_memory_close(shared_memory *self)
{
    unmap(self);
    if (self->contents && self->descriptor >= 0)
        close(self->descriptor);
    free(self->contents);
    *self = (shared_memory){0};
}
