/* Shared memory through which a server hands large pieces to clients on its own machine. A socket
 * copies a piece three times for each client; this copies it once, and once more for all of them.
 *
 * The server never waits for a reader. It stamps a slot each time that it fills it, and a client
 * checks after copying that the stamp is still the one that it was told. */
#ifndef STOKER_SERVING_SHARED_MEMORY_H
#define STOKER_SERVING_SHARED_MEMORY_H

#include "io/sockets/messages.h"
#include "serving/wire.h"

/* Starts zeroed. */
typedef struct shared_memory {
    char *memory;
    uint32_t slots;
    uint64_t cookie;
    /* The server's only. */
    int descriptor;
    uint64_t clock;
    struct shared_memory_slot *contents;
} shared_memory;

/* False where the system does not allow it. Memory is taken only as slots are used. */
bool shared_memory_create(shared_memory *self, size_t most_bytes);
/* Puts a piece into a slot, unless it is in one. `source` and `offset` identify its bytes. */
wire_slot shared_memory_show(shared_memory *self, uint64_t source, uint64_t offset, frame piece);

/* Maps the memory that a slot is in, if need be, and gives the slot's bytes. NULL if this
 * process cannot see it. */
const char *shared_memory_look(shared_memory *self, const wire_slot *slot);
/* Whether what has been copied from a slot was the piece. */
bool shared_memory_unchanged(const shared_memory *self, const wire_slot *slot);

void shared_memory_close(shared_memory *self);

#endif
