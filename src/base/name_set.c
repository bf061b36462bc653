/* A set of numbered strings, as a hash table with linear probing. */
#include "base/name_set.h"

#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "base/random.h"
#include "base/text.h"

enum { FIRST_SLOT_COUNT = 64 };

static int64_t *slot_of(const name_set *set, const char *name)
{
    uint64_t hash = hash_string(HASH_START, name);
    for (size_t at = hash ^ hash >> 32;; at++) {
        int64_t *slot = &set->slots[at & (set->slot_count - 1)];
        if (!*slot || strcmp(set->names[*slot - 1], name) == 0)
            return slot;
    }
}

static void fill_slots(name_set *set)
{
    memset(set->slots, 0, set->slot_count * sizeof *set->slots);
    for (int64_t number = 0; number < set->count; number++)
        *slot_of(set, set->names[number]) = number + 1;
}

static bool grow(name_set *set)
{
    size_t slot_count = set->slot_count ? size_multiply(set->slot_count, 2) : FIRST_SLOT_COUNT;
    const char **names = reallocarray(set->names, slot_count / 2, sizeof *names);
    if (!names)
        return false;
    set->names = names;
    int64_t *slots = reallocarray(set->slots, slot_count, sizeof *slots);
    if (!slots)
        return false;
    set->slots = slots;
    set->slot_count = slot_count;
    fill_slots(set);
    return true;
}

int64_t name_set_find(const name_set *set, const char *name)
{
    return set->count ? *slot_of(set, name) - 1 : -1;
}

int64_t name_set_add(name_set *set, const char *name)
{
    if ((size_t)set->count == set->slot_count / 2 && !grow(set))
        return -1;
    int64_t *slot = slot_of(set, name);
    if (!*slot) {
        const char *copy = string_store_join(&set->strings, name, "");
        if (!copy)
            return -1;
        set->names[set->count++] = copy;
        *slot = set->count;
    }
    return *slot - 1;
}

int64_t *name_set_sort(name_set *set)
{
    int64_t *renumbered = calloc(set->count + 1, sizeof *renumbered);
    const char **sorted = calloc(set->count + 1, sizeof *sorted);
    if (!renumbered || !sorted) {
        free(renumbered);
        renumbered = NULL;
    } else if (set->count) {
        memcpy(sorted, set->names, set->count * sizeof *sorted);
        qsort(sorted, set->count, sizeof *sorted, text_compare);
        for (int64_t number = 0; number < set->count; number++)
            renumbered[name_set_find(set, sorted[number])] = number;
        memcpy(set->names, sorted, set->count * sizeof *sorted);
        fill_slots(set);
    }
    free(sorted);
    return renumbered;
}

void name_set_free(name_set *set)
{
    free(set->names);
    free(set->slots);
    arena_free(&set->strings.memory);
    *set = (name_set){0};
}
