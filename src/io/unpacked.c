/* Measures the cache's folder of decoded data, and keeps it within a bound. */
#include "io/unpacked.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/checked.h"
#include "base/error.h"
#include "io/cache.h"
#include "io/disk_cache.h"

/* A process takes this part of the room at a time, so that it sees what other ranks add. */
enum { CREDIT_SHARE = 64 };

static stoker_status measure(const char *path, int64_t *bytes, stoker_error **error)
{
    *bytes = 0;
    if (!path)
        return errno == ENOMEM ? FAIL_MEMORY(error) : STOKER_OK;
    DIR *folder = opendir(path);
    if (!folder)
        return errno == ENOENT   ? STOKER_OK
               : errno == ENOMEM ? FAIL_MEMORY(error)
                                 : FAIL_SYSTEM(error, STOKER_IO, errno, path);
    for (const struct dirent *entry; (entry = readdir(folder));) {
        struct stat facts;
        if (fstatat(dirfd(folder), entry->d_name, &facts, AT_SYMLINK_NOFOLLOW) == 0 &&
            S_ISREG(facts.st_mode))
            *bytes += facts.st_size;
    }
    closedir(folder);
    return STOKER_OK;
}

stoker_status unpacked_admit(_Atomic int64_t *credit, int64_t bytes, stoker_error **error)
{
    if (atomic_fetch_sub(credit, bytes) >= bytes)
        return STOKER_OK;
    char *folder = cache_folder(UNPACKED_FOLDER);
    int64_t used;
    stoker_status status = measure(folder, &used, error);
    if (status == STOKER_OK && folder) {
        const int64_t bound = disk_cache_bound_for(folder, used), room = bound - used - bytes;
        *credit = maximum(room, 0) / CREDIT_SHARE;
        if (room < 0)
            status = FAIL(error, STOKER_IO,
                          "its decoded values would take %s past its bound of %" PRId64 " MiB; "
                          "delete what other data sets have left there, raise "
                          "STOKER_DISK_CACHE_BYTES, or set STOKER_CACHE_DIR to a larger disk",
                          folder, divide_up(bound, MIB));
    }
    free(folder);
    return status;
}
