/* Many short strings that are freed together, packed without the arena's padding. */
#ifndef STOKER_BASE_STRING_STORE_H
#define STOKER_BASE_STRING_STORE_H

#include <string.h>

#include "base/checked.h"
#include "base/memory.h"

/* Starts zeroed, and is freed with its arena. */
typedef struct string_store {
    arena memory;
    char *next;
    size_t room;
} string_store;

/* Keeps `first` followed by `second`. NULL without memory. */
static inline const char *string_store_join(string_store *store, const char *first,
                                            const char *second)
{
    size_t bytes = strlen(first) + strlen(second) + 1;
    if (bytes > store->room) {
        size_t room = bytes + 8 * KIB;
        store->next = arena_take(&store->memory, room);
        store->room = store->next ? room : 0;
    }
    char *joined = store->next;
    if (!joined)
        return NULL;
    store->next = stpcpy(stpcpy(joined, first), second) + 1;
    store->room -= bytes;
    return joined;
}

#endif
