/* Keeps the cache's folder of decoded data within a bound, and clears it when nobody reads it. */
#include "io/unpacked.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/checked.h"
#include "base/error.h"
#include "io/cache.h"
#include "io/disk_cache.h"
#include "io/inventory.h"

/* A process takes this part of the room at a time, so that it sees what other ranks add. */
enum { CREDIT_SHARE = 64 };

stoker_status unpacked_admit(_Atomic int64_t *credit, int64_t bytes, stoker_error **error)
{
    if (atomic_fetch_sub(credit, bytes) >= bytes)
        return STOKER_OK;
    char *folder = cache_folder(UNPACKED_FOLDER);
    if (!folder)
        return errno == ENOMEM ? FAIL_MEMORY(error) : STOKER_OK;
    int64_t used = 0;
    stoker_status status = cache_measure(UNPACKED_FOLDER, &used, error);
    if (status == STOKER_OK) {
        const int64_t bound = disk_cache_bound_for(folder, used), room = bound - used - bytes;
        *credit = maximum(room, 0) / CREDIT_SHARE;
        if (room < 0)
            status = FAIL(error, STOKER_IO,
                          "its decoded values would take %s past its bound of %" PRId64 " MiB; "
                          "run `stoker cache clear` while no loader is open, raise "
                          "STOKER_DISK_CACHE_BYTES, or set STOKER_CACHE_DIR to a larger disk",
                          folder, divide_up(bound, MIB));
    }
    free(folder);
    return status;
}

/* Readers share the lock, and whoever clears has it alone. Returns 0 or an errno value. */
static int open_lock(int flags, int *descriptor)
{
    char *path = cache_folder(UNPACKED_FOLDER ".lock");
    int problem = path ? cache_open(path, flags, descriptor) : ENOMEM;
    free(path);
    return problem;
}

void unpacked_hold_take(unpacked_hold *hold)
{
    hold->is_held = open_lock(O_RDONLY, &hold->descriptor) == 0;
    if (hold->is_held)
        range_lock_byte(hold->descriptor, F_RDLCK, 0);
}

/* It is not unlocked, since a child that was forked meanwhile may still be reading. */
void unpacked_hold_release(unpacked_hold *hold)
{
    if (hold->is_held)
        close(hold->descriptor);
    hold->is_held = false;
}

stoker_status unpacked_clear(stoker_error **error)
{
    int64_t bytes = 0;
    TRY(cache_measure(UNPACKED_FOLDER, &bytes, error));
    if (!bytes)
        return STOKER_OK;
    int lock, problem = open_lock(O_RDWR, &lock);
    if (problem)
        return FAIL_SYSTEM(error, STOKER_IO, problem, "cannot lock the cache's unpacked data");
    stoker_status status =
        range_lock(lock, F_WRLCK, 0, 1) == 0 ? cache_empty(UNPACKED_FOLDER, error) : STOKER_OK;
    range_lock(lock, F_UNLCK, 0, 0);
    close(lock);
    return status;
}
