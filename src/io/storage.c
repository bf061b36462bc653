/* Identifies, resolves and lists paths through their drivers. */
#include "io/storage.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "io/file_watch.h"
#include "io/prefetch.h"
#include "io/storage_call.h"

stoker_status storage_identify(const char *path, storage_info *info, stoker_error **error)
{
    storage_call call;
    const storage_info *fetched = prefetch_find_file(path);
    *info = fetched ? *fetched : (storage_info){0};
    if (fetched)
        return STOKER_OK;
    TRY(storage_call_begin(&call, path, NULL, error));
    while (storage_call_again(&call))
        call.result = call.driver->identify(path, info, &call.cause);
    if (call.result != STORAGE_OK)
        *info = (storage_info){0};
    if (call.result == STORAGE_ABSENT)
        call.result = STORAGE_OK;
    return storage_call_end(&call, error);
}

stoker_status storage_blame(stoker_status status, const char *path, stoker_error **error)
{
    if (status < STOKER_BAD_SAMPLE)
        return status;
    if (path)
        error_prefix(error, "%s", path);
    if (status != STOKER_BAD_SAMPLE)
        return status;
    error_set_code(error, STOKER_IO);
    return STOKER_IO;
}

storage_kind storage_kind_of(const char *path)
{
    storage_info info;
    storage_identify(path, &info, NULL);
    return info.kind;
}

stoker_status storage_resolve(const char *path, char **real, stoker_error **error)
{
    storage_call call;
    *real = NULL;
    TRY(storage_call_begin(&call, path, NULL, error));
    while (storage_call_again(&call)) {
        if (call.driver->resolve)
            call.result = call.driver->resolve(path, real, &call.cause);
        else
            call.result = (*real = strdup(path)) ? STORAGE_OK : STORAGE_NO_MEMORY;
    }
    return storage_call_end(&call, error);
}

typedef struct collector {
    storage_listing *listing;
    bool out_of_memory;
} collector;

static bool collect(void *user, const storage_entry *entry)
{
    collector *self = user;
    storage_listing *listing = self->listing;
    if (listing->count == listing->capacity) {
        size_t capacity = 2 * listing->capacity + 64;
        storage_entry *entries = reallocarray(listing->entries, capacity, sizeof *entries);
        self->out_of_memory = !entries;
        if (!entries)
            return false;
        listing->entries = entries;
        listing->capacity = capacity;
    }
    const char *name = string_store_join(&listing->names, entry->name, "");
    self->out_of_memory = !name;
    if (!name)
        return false;
    listing->entries[listing->count++] = (storage_entry){name, entry->kind, entry->is_link};
    return !listing->go_on || listing->go_on(listing->user, listing->count);
}

stoker_status storage_list(const char *path, storage_listing *listing, stoker_error **error)
{
    file_watch_note_listing();
    storage_call call;
    listing->count = 0;
    TRY(storage_call_begin(&call, path, "cannot read the folder", error));
    while (storage_call_again(&call)) {
        collector found = {.listing = listing};
        storage_listing_free(listing);
        call.result = call.driver->list(path, collect, &found, &call.cause);
        if (found.out_of_memory)
            call.result = STORAGE_NO_MEMORY;
    }
    if (call.result != STORAGE_OK)
        listing->count = 0;
    return storage_call_end(&call, error);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const storage_entry *)a)->name, ((const storage_entry *)b)->name);
}

void storage_listing_sort(storage_listing *listing)
{
    if (listing->count)
        qsort(listing->entries, listing->count, sizeof *listing->entries, compare_names);
}

void storage_listing_free(storage_listing *listing)
{
    free(listing->entries);
    arena_free(&listing->names.memory);
    *listing = (storage_listing){.go_on = listing->go_on, .user = listing->user};
}
