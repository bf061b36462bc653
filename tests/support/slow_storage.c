/* Preloaded, this makes storage slow, stuck or faulty from outside the library.
 *
 * Opening a FIFO waits for its writer, as a file on a server that is down would. Opening a path
 * that starts with SLOW_ROOT first takes SLOW_OPEN_MS milliseconds. Of the calls below, the one
 * with the number `failing_call` gives EIO; a test sets that and `calls` through ctypes. */
#define _GNU_SOURCE
#undef _FORTIFY_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

_Atomic long calls, failing_call;

static bool fails(void)
{
    if (++calls != failing_call)
        return false;
    errno = EIO;
    return true;
}

ssize_t pread64(int descriptor, void *target, size_t bytes, off64_t offset)
{
    struct iovec range = {target, bytes};
    return fails() ? -1 : preadv64(descriptor, &range, 1, offset);
}

struct dirent64 *readdir64(DIR *folder)
{
    return fails() ? NULL : REAL(readdir64)(folder);
}

int stat64(const char *path, struct stat64 *facts)
{
    return fails() ? -1 : fstatat64(AT_FDCWD, path, facts, 0);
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
    return fails() ? -1 : openat64(AT_FDCWD, path, flags & ~O_NONBLOCK, mode);
}
