/* Shared memory through which a server hands large pieces to clients on its own machine. A socket
 * copies a piece three times for each client; this copies it once, and once more for all of them.
 *
 * The server never waits for a reader. It stamps a slot each time that it fills it, and a client
 * checks after copying that the stamp is still the one that it was told. */
#ifndef STOKER_SERVING_WINDOW_H
#define STOKER_SERVING_WINDOW_H

#include "io/sockets/messages.h"
#include "serving/wire.h"

/* Starts zeroed. */
typedef struct window {
    char *memory;
    uint32_t slots;
    uint64_t cookie;
    /* The server's only. */
    int descriptor;
    uint64_t clock;
    struct window_slot *contents;
} window;

/* False where the system does not allow it. Memory is taken only as slots are used. */
bool window_create(window *self, size_t most_bytes);
/* Puts a piece into a slot, unless it is in one. `source` and `offset` identify its bytes. */
wire_slot window_show(window *self, uint64_t source, uint64_t offset, frame piece);

/* Maps the window that a slot is in, if need be, and gives the slot's bytes. NULL if this process
 * cannot see it. */
const char *window_look(window *self, const wire_slot *slot);
/* Whether what has been copied from a slot was the piece. */
bool window_unchanged(const window *self, const wire_slot *slot);

void window_close(window *self);

#endif
