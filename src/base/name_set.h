/* A set of strings that numbers them in the order of their arrival. */
#ifndef STOKER_BASE_NAME_SET_H
#define STOKER_BASE_NAME_SET_H

#include "base/string_store.h"

/* Starts zeroed. */
typedef struct name_set {
    const char **names; /* By number. */
    int64_t count;
    int64_t *slots; /* A hash table of numbers plus one, at most half full. */
    size_t slot_count;
    string_store strings;
} name_set;

/* The number of a name, or -1. */
int64_t name_set_find(const name_set *set, const char *name);
/* The number of a name, which is copied if it is new. -1 without memory. */
int64_t name_set_add(name_set *set, const char *name);
/* Renumbers the names in byte order. Returns the new number for each old one, to free(); or NULL
 * without memory. */
int64_t *name_set_sort(name_set *set);
void name_set_free(name_set *set);

#endif
