/* Preloaded, this makes storage slow or stuck from outside the library.
 *
 * Opening a FIFO waits for its writer, as a file on a server that is down would. Opening a path
 * that starts with SLOW_ROOT first takes SLOW_OPEN_MS milliseconds. */
#define _GNU_SOURCE
#undef _FORTIFY_SOURCE
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int open64(const char *path, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    int mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, int) : 0;
    va_end(rest);
    const char *root = getenv("SLOW_ROOT"), *delay = getenv("SLOW_OPEN_MS");
    if (root && delay && strncmp(path, root, strlen(root)) == 0)
        usleep(1000 * strtol(delay, NULL, 10));
    return openat64(AT_FDCWD, path, flags & ~O_NONBLOCK, mode);
}
