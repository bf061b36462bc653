/* Names and writes files in the user's cache folder. A partial file is its own lock, so what a
 * killed process leaves behind blocks nobody, and is taken over by the next to want that file. */
#include "io/cache.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/random.h"
#include "base/text.h"
#include "io/path.h"

static const char chosen_variable[] = "STOKER_CACHE_DIR";

static char *cache_root(void)
{
    const char *chosen = secure_getenv(chosen_variable);
    if (chosen)
        return *chosen ? path_absolute(chosen) : NULL;
    const char *caches = secure_getenv("XDG_CACHE_HOME"), *home = secure_getenv("HOME");
    if (caches && caches[0] == '/')
        return path_join(caches, "stoker");
    return home && home[0] == '/' ? path_join(home, ".cache/stoker") : NULL;
}

char *cache_path(const char *folder, const char *identity, const char *suffix)
{
    errno = 0;
    char *root = cache_root();
    char *path = root ? text_format("%s/%s/%016" PRIx64 ".%s", root, folder,
                                    hash_string(HASH_START, identity), suffix)
                      : NULL;
    free(root);
    return path;
}

char *cache_folder(const char *folder)
{
    errno = 0;
    char *root = cache_root(), *path = root ? path_join(root, folder) : NULL;
    free(root);
    return path;
}

/* The cache holds names and labels, so it is private unless the user chose a place to share. */
int cache_make_folders(const char *file)
{
    char *path = strdup(file);
    if (!path)
        return ENOMEM;
    mode_t mode = secure_getenv(chosen_variable) ? 0777 : 0700;
    int problem = 0;
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(path, mode) == 0 || errno == EEXIST)
            problem = 0;
        else if (!problem)
            problem = errno;
        *slash = '/';
    }
    free(path);
    return problem;
}

int cache_open(const char *path, int flags, int *descriptor)
{
    flags |= O_CREAT | O_CLOEXEC | O_NOFOLLOW;
    *descriptor = open(path, flags, 0666);
    if (*descriptor < 0 && errno == ENOENT) {
        int problem = cache_make_folders(path);
        if (problem)
            return problem;
        *descriptor = open(path, flags, 0666);
    }
    return *descriptor < 0 ? errno : 0;
}

/* On a file system with no locks, each process does the work, under a name of its own. */
static int start_unlocked(partial_file *file)
{
    close(file->descriptor);
    file->descriptor = -1;
    unlink(file->partial);
    free(file->partial);
    file->partial = text_format("%s.partial-XXXXXX", file->path);
    if (!file->partial)
        return ENOMEM;
    file->descriptor = mkostemp(file->partial, O_CLOEXEC);
    return file->descriptor < 0 ? errno : 0;
}

static int lock_partial(partial_file *file)
{
    if (flock(file->descriptor, LOCK_EX | LOCK_NB) != 0)
        return errno == EWOULDBLOCK ? EWOULDBLOCK : start_unlocked(file);
    /* Between opening and locking, the last holder may have renamed or removed the file. */
    struct stat held, named;
    if (fstat(file->descriptor, &held) != 0 || stat(file->partial, &named) != 0 ||
        held.st_ino != named.st_ino)
        return EWOULDBLOCK;
    return ftruncate(file->descriptor, 0) == 0 ? 0 : errno;
}

static void close_partial(partial_file *file)
{
    if (file->descriptor >= 0) {
        /* A child forked in the meantime would otherwise keep the lock. */
        flock(file->descriptor, LOCK_UN);
        close(file->descriptor);
    }
    free(file->partial);
    *file = (partial_file){.descriptor = -1};
}

int partial_file_start(partial_file *file, const char *path)
{
    *file = (partial_file){path, text_format("%s.partial", path), -1};
    int problem = file->partial ? cache_open(file->partial, O_WRONLY, &file->descriptor) : ENOMEM;
    if (!problem)
        problem = lock_partial(file);
    if (problem)
        close_partial(file);
    return problem;
}

int partial_file_write(const partial_file *file, const void *data, size_t bytes)
{
    for (size_t done = 0; done < bytes;) {
        ssize_t count = write(file->descriptor, (const char *)data + done, bytes - done);
        if (count < 0 && errno != EINTR)
            return errno;
        done += count < 0 ? 0 : count;
    }
    return 0;
}

int partial_file_sync(const partial_file *file)
{
    return fsync(file->descriptor) == 0 ? 0 : errno;
}

int partial_file_finish(partial_file *file)
{
    int problem = rename(file->partial, file->path) == 0 ? 0 : errno;
    if (problem)
        unlink(file->partial);
    close_partial(file);
    return problem;
}

void partial_file_discard(partial_file *file)
{
    if (!file->partial)
        return;
    unlink(file->partial);
    close_partial(file);
}
