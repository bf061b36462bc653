/* Asks storage about paths, which may be URLs. io/source.h reads the files.
 *
 * Whatever may pass is tried again here. What remains has one of these statuses:
 *   STOKER_BAD_SAMPLE  this one file is absent or damaged;
 *   STOKER_IO          the storage fails, or the file changed while in use. Nothing may be
 *                      concluded or kept from that, and the same call may work later.
 * Errors do not name the path, and any thread may call. */
#ifndef STOKER_IO_STORAGE_H
#define STOKER_IO_STORAGE_H

#include "base/string_store.h"
#include "io/storage_driver.h"

/* Follows links. To find nothing is no error, but the kind STORAGE_NOTHING. */
stoker_status storage_identify(const char *path, storage_info *info, stoker_error **error);
/* Makes the error of a file that a whole data set needs: a STOKER_BAD_SAMPLE becomes STOKER_IO, and
 * the path, unless NULL, goes before the cause. STOKER_OK stays as it is. */
stoker_status storage_blame(stoker_status status, const char *path, stoker_error **error);
/* The kind alone. A failure gives STORAGE_NOTHING, so use it only inside a storage_scope, as
 * readers' callbacks are, or where a wrong answer does no harm. */
storage_kind storage_kind_of(const char *path);
/* The one name of an existing file or folder, to free(): absolute, and without links. */
stoker_status storage_resolve(const char *path, char **real, stoker_error **error);

/* Starts zeroed, but for the optional `go_on` and `user`. */
typedef struct storage_listing {
    storage_entry *entries;
    size_t count, capacity;
    string_store names;
    /* Asked after each entry. On false, the listing ends there, without an error. */
    bool (*go_on)(void *user, size_t count);
    void *user;
} storage_listing;

/* Replaces the listing's entries with those directly in a folder, in no fixed order. */
stoker_status storage_list(const char *path, storage_listing *listing, stoker_error **error);
/* Puts the names in byte order. */
void storage_listing_sort(storage_listing *listing);
void storage_listing_free(storage_listing *listing);

/* A stretch of one thread's work that fails as a whole if storage fails inside it, even where the
 * error was dropped on the way: by a callback that cannot return one, or by a library that takes it
 * for damage. After the first failure, further calls in the scope fail at once.
 *
 * Starts zeroed, but for the optional `keep_waiting` and `user`. Scopes nest. */
typedef struct storage_scope {
    /* Asked between retries. Without it, the enclosing scope's is. */
    bool (*keep_waiting)(void *user);
    void *user;
    struct prefetch *prefetch; /* See io/prefetch.h. Without it, the enclosing scope's is used. */

    struct storage_scope *outer;
    stoker_error *failure;
    char *failed_path;
    bool interrupted;
} storage_scope;

void storage_scope_begin(storage_scope *scope);
/* For reading what can be done without, such as the cache: nothing is waited for. Drop the result
 * of ending it. */
void storage_scope_begin_optional(storage_scope *scope);
/* Whether the thread's scope has failed, so that what seems absent may not be. */
bool storage_scope_has_failed(void);
/* Takes the work's own outcome. If storage failed, that failure takes its place, with the path. */
stoker_status storage_scope_end(storage_scope *scope, stoker_status status, stoker_error **error);

#endif
