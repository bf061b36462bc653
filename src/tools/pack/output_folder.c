/* Makes a packed data set appear whole or not at all. */
#include "tools/pack/output_folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/text.h"
#include "io/path.h"

static bool is_dots(const char *name)
{
    return strcmp(name, ".") == 0 || strcmp(name, "..") == 0;
}

static bool has_name_like(const char *name, const char *pattern)
{
    enum { FEWEST_DIGITS = 6 };
    for (; *pattern; pattern++) {
        size_t digits = strspn(name, "0123456789");
        if (*pattern == '#' ? digits < FEWEST_DIGITS : *name != *pattern)
            return false;
        name += *pattern == '#' ? digits : 1;
    }
    return !*name;
}

/* These are what --force removes, so a number, written #, is one as the writers pad it. */
static bool is_packed_file(DIR *folder, const char *name)
{
    static const char *const patterns[] = {"shard-#.tar",
                                           "shard-#.tfrecord",
                                           "shard-#.parquet",
                                           "classes.txt",
                                           "data.mdb",
                                           "lock.mdb",
                                           "#.ldb",
                                           "#.log",
                                           "MANIFEST-#",
                                           "CURRENT",
                                           "LOCK",
                                           "LOG",
                                           "LOG.old"};
    struct stat facts;
    if (fstatat(dirfd(folder), name, &facts, AT_SYMLINK_NOFOLLOW) != 0 || !S_ISREG(facts.st_mode))
        return false;
    for (size_t i = 0; i < COUNT_OF(patterns); i++) {
        if (has_name_like(name, patterns[i]))
            return true;
    }
    return false;
}

static stoker_status check_target(const output_folder *self, stoker_error **error)
{
    DIR *folder = opendir(self->path);
    if (!folder && errno == ENOTDIR)
        return FAIL(error, STOKER_IO, "%s: the output is a folder, but this is a file", self->name);
    if (!folder)
        return errno == ENOENT ? STOKER_OK : FAIL_SYSTEM(error, STOKER_IO, errno, self->name);
    stoker_status status = STOKER_OK;
    for (struct dirent *file; status == STOKER_OK && (file = readdir(folder));) {
        if (is_dots(file->d_name))
            continue;
        if (!is_packed_file(folder, file->d_name))
            status = FAIL(error, STOKER_IO,
                          "%s holds %s, which is no part of a packed data set; name a new folder",
                          self->name, file->d_name);
        else if (!self->overwrite)
            status = FAIL(error, STOKER_IO,
                          "%s already holds a data set; name a new folder, or overwrite it with "
                          "--force (in Python, overwrite=True)",
                          self->name);
    }
    closedir(folder);
    return status;
}

/* Links are followed, since renaming over one would replace the link. */
static stoker_status resolve(output_folder *self, stoker_error **error)
{
    char *path = self->path = realpath(self->name, NULL);
    if (path)
        return STOKER_OK;
    path = self->path = path_absolute(self->name);
    if (!path)
        return FAIL_SYSTEM(error, STOKER_IO, errno, self->name);
    for (size_t length = strlen(path); length > 1 && path[length - 1] == '/';)
        path[--length] = '\0';
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0777);
        *slash = '/';
    }
    return STOKER_OK;
}

/* Not mkdtemp(), whose folder only its owner could read. */
static stoker_status make_partial(output_folder *self, stoker_error **error)
{
    const char *base = strrchr(self->path, '/') + 1;
    for (int number = 0;; number++) {
        char *partial = text_format("%.*s.%s.partial-%ld-%d", (int)(base - self->path), self->path,
                                    base, (long)getpid(), number);
        if (!partial)
            return FAIL_MEMORY(error);
        if (mkdir(partial, 0777) == 0) {
            self->partial = partial;
            return STOKER_OK;
        }
        int problem = errno;
        free(partial);
        if (problem != EEXIST) {
            error_system(error, STOKER_IO, problem, "cannot create a folder beside it");
            error_prefix(error, "%s", self->name);
            return STOKER_IO;
        }
    }
}

stoker_status output_folder_open(output_folder *folder, const char *name, bool overwrite,
                                 stoker_error **error)
{
    *folder = (output_folder){.name = name, .overwrite = overwrite};
    TRY(resolve(folder, error));
    TRY(check_target(folder, error));
    TRY(make_partial(folder, error));
    struct stat target, partial, here;
    if (stat(folder->path, &target) != 0 || stat(folder->partial, &partial) != 0)
        return STOKER_OK;
    bool is_here =
        stat(".", &here) == 0 && here.st_dev == target.st_dev && here.st_ino == target.st_ino;
    if (is_here || target.st_dev != partial.st_dev)
        return FAIL(error, STOKER_IO, "%s is %s, which cannot be replaced; name a folder inside it",
                    name, is_here ? "the working directory" : "a mount point");
    return STOKER_OK;
}

static int sync_files(const char *path)
{
    DIR *folder = opendir(path);
    if (!folder)
        return errno;
    int problem = 0;
    for (struct dirent *file; !problem && (file = readdir(folder));) {
        if (strcmp(file->d_name, "..") == 0)
            continue;
        int descriptor = openat(dirfd(folder), file->d_name, O_RDONLY | O_CLOEXEC);
        /* Some file systems cannot be asked to sync. */
        if (descriptor < 0 || (fsync(descriptor) != 0 && errno != EINVAL))
            problem = errno;
        if (descriptor >= 0)
            close(descriptor);
    }
    closedir(folder);
    return problem;
}

/* Leaves the old data set under the hidden name. */
static int exchange(output_folder *self)
{
    if (renameat2(AT_FDCWD, self->partial, AT_FDCWD, self->path, RENAME_EXCHANGE) == 0)
        return 0;
    char *aside = text_format("%s-old", self->partial);
    int problem = !aside ? ENOMEM : rename(self->path, aside) != 0 ? errno : 0;
    if (!problem && rename(self->partial, self->path) != 0) {
        problem = errno;
        rename(aside, self->path);
    }
    free(problem ? aside : self->partial);
    self->partial = problem ? self->partial : aside;
    return problem;
}

stoker_status output_folder_finish(output_folder *folder, stoker_error **error)
{
    int problem = sync_files(folder->partial);
    if (!problem && rename(folder->partial, folder->path) != 0)
        problem = errno;
    if (problem == ENOTEMPTY || problem == EEXIST) {
        TRY(check_target(folder, error));
        problem = exchange(folder);
    }
    return problem ? FAIL_SYSTEM(error, STOKER_IO, problem, folder->name) : STOKER_OK;
}

void output_folder_close(output_folder *folder)
{
    DIR *partial = folder->partial ? opendir(folder->partial) : NULL;
    if (partial) {
        for (struct dirent *file; (file = readdir(partial));)
            unlinkat(dirfd(partial), file->d_name, 0);
        closedir(partial);
        rmdir(folder->partial);
    }
    free(folder->partial);
    free(folder->path);
    *folder = (output_folder){0};
}
