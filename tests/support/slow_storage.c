/* Preloaded, this makes storage slow, stuck or faulty from outside the library.
 *
 * Opening a FIFO waits for its writer, as a file on a server that is down would. Opening a path
 * that starts with SLOW_ROOT first takes SLOW_OPEN_MS milliseconds, and any read SLOW_READ_MS. Of
 * the calls below, the one with the number `failing_call` gives EIO; a test sets that and `calls`
 * through ctypes. LevelDB's temporary folder is no part of the storage, and never fails. */
#define _GNU_SOURCE
#undef _FORTIFY_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

_Atomic long calls, failing_call, reads;

static bool fails(const char *path)
{
    if (strstr(path, "/stoker-leveldb-") || ++calls != failing_call)
        return false;
    errno = EIO;
    return true;
}

static bool fails_on(int descriptor)
{
    char link[64], path[PATH_MAX] = {0};
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    return failing_call ? readlink(link, path, sizeof path - 1) > 0 && fails(path) : fails("");
}

ssize_t pread64(int descriptor, void *target, size_t bytes, off64_t offset)
{
    struct iovec range = {target, bytes};
    const char *delay = getenv("SLOW_READ_MS");
    if (delay)
        usleep(1000 * strtol(delay, NULL, 10));
    reads++;
    return fails_on(descriptor) ? -1 : preadv64(descriptor, &range, 1, offset);
}

struct dirent64 *readdir64(DIR *folder)
{
    return fails_on(dirfd(folder)) ? NULL : REAL(readdir64)(folder);
}

int stat64(const char *path, struct stat64 *facts)
{
    return fails(path) ? -1 : fstatat64(AT_FDCWD, path, facts, 0);
}

int open64(const char *path, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    int mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, int) : 0;
    va_end(rest);
    const char *root = getenv("SLOW_ROOT"), *delay = getenv("SLOW_OPEN_MS");
    if (root && delay && strncmp(path, root, strlen(root)) == 0)
        usleep(1000 * strtol(delay, NULL, 10));
    return fails(path) ? -1 : openat64(AT_FDCWD, path, flags & ~O_NONBLOCK, mode);
}
