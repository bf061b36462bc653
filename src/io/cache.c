/* Names and writes files in the user's cache folder. A draft is its own lock, so what a killed
 * process leaves behind blocks nobody, and is taken over by the next to want that file. */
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

/* The cache holds names and labels, so it is private unless the user chose a place to share. */
static int make_folders_above(char *path)
{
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
    return problem;
}

static int open_partial(cache_draft *draft)
{
    const int flags = O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW;
    draft->descriptor = open(draft->partial, flags, 0666);
    if (draft->descriptor < 0 && errno == ENOENT) {
        int problem = make_folders_above(draft->partial);
        if (problem)
            return problem;
        draft->descriptor = open(draft->partial, flags, 0666);
    }
    return draft->descriptor < 0 ? errno : 0;
}

/* On a file system with no locks, each process does the work, under a name of its own. */
static int start_unlocked(cache_draft *draft)
{
    close(draft->descriptor);
    draft->descriptor = -1;
    unlink(draft->partial);
    free(draft->partial);
    draft->partial = text_format("%s.partial-XXXXXX", draft->path);
    if (!draft->partial)
        return ENOMEM;
    draft->descriptor = mkostemp(draft->partial, O_CLOEXEC);
    return draft->descriptor < 0 ? errno : 0;
}

static int lock_partial(cache_draft *draft)
{
    if (flock(draft->descriptor, LOCK_EX | LOCK_NB) != 0)
        return errno == EWOULDBLOCK ? EWOULDBLOCK : start_unlocked(draft);
    /* Between opening and locking, the last holder may have renamed or removed the file. */
    struct stat held, named;
    if (fstat(draft->descriptor, &held) != 0 || stat(draft->partial, &named) != 0 ||
        held.st_ino != named.st_ino)
        return EWOULDBLOCK;
    return ftruncate(draft->descriptor, 0) == 0 ? 0 : errno;
}

static void end_draft(cache_draft *draft)
{
    if (draft->descriptor >= 0) {
        /* A child forked in the meantime would otherwise keep the lock. */
        flock(draft->descriptor, LOCK_UN);
        close(draft->descriptor);
    }
    free(draft->partial);
    *draft = (cache_draft){.descriptor = -1};
}

int cache_draft_start(cache_draft *draft, const char *path)
{
    *draft = (cache_draft){path, text_format("%s.partial", path), -1};
    int problem = draft->partial ? open_partial(draft) : ENOMEM;
    if (!problem)
        problem = lock_partial(draft);
    if (problem)
        end_draft(draft);
    return problem;
}

int cache_draft_write(const cache_draft *draft, const void *data, size_t bytes)
{
    for (size_t done = 0; done < bytes;) {
        ssize_t count = write(draft->descriptor, (const char *)data + done, bytes - done);
        if (count < 0 && errno != EINTR)
            return errno;
        done += count < 0 ? 0 : count;
    }
    return 0;
}

int cache_draft_finish(cache_draft *draft)
{
    int problem = rename(draft->partial, draft->path) == 0 ? 0 : errno;
    if (problem)
        unlink(draft->partial);
    end_draft(draft);
    return problem;
}

void cache_draft_drop(cache_draft *draft)
{
    if (!draft->partial)
        return;
    unlink(draft->partial);
    end_draft(draft);
}
