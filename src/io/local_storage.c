/* The storage driver for local files, which include those of a mounted network file system. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/random.h"
#include "io/storage_call.h"

typedef struct local_file {
    int descriptor;
    uint64_t version;
} local_file;

/* Only what is known to be about the one file counts against it. Network file systems and FUSE
 * report an outage with almost any other number. */
static storage_result local_failure(int number, storage_cause *cause)
{
    char text[128];
    snprintf(cause->text, sizeof cause->text, "%s", strerror_r(number, text, sizeof text));
    switch (number) {
    case ENOENT:
    case ENOTDIR:
    case ENAMETOOLONG:
    case ELOOP:
        return STORAGE_ABSENT;
    case EACCES:
    case EPERM:
    case EISDIR:
    case ENXIO:
    case EILSEQ:
    case EINVAL:
    case EOVERFLOW:
        return STORAGE_DAMAGED;
    case ENOMEM:
        return STORAGE_NO_MEMORY;
    default:
        return STORAGE_NOT_NOW;
    }
}

static storage_kind kind_of(mode_t mode)
{
    return S_ISREG(mode) ? STORAGE_FILE : S_ISDIR(mode) ? STORAGE_FOLDER : STORAGE_SPECIAL;
}

static storage_info describe(const struct stat *facts)
{
    uint64_t version = hash_number(HASH_START, facts->st_size);
    version = hash_number(hash_number(version, facts->st_mtim.tv_sec), facts->st_mtim.tv_nsec);
    return (storage_info){.kind = kind_of(facts->st_mode),
                          .size = facts->st_size,
                          .version = version,
                          .modified = facts->st_mtim,
                          .changed = facts->st_ctim};
}

static storage_result adopt(int descriptor, void **handle, storage_info *info, storage_cause *cause)
{
    struct stat facts;
    if (fstat(descriptor, &facts) != 0)
        return local_failure(errno, cause);
    *info = describe(&facts);
    if (info->kind != STORAGE_FILE) {
        snprintf(cause->text, sizeof cause->text, "this is %s, not a file",
                 info->kind == STORAGE_FOLDER ? "a folder" : "a pipe or a device");
        return STORAGE_DAMAGED;
    }
    local_file *file = *handle = malloc(sizeof *file);
    if (!file)
        return STORAGE_NO_MEMORY;
    *file = (local_file){descriptor, info->version};
    return STORAGE_OK;
}

static storage_result open_file(const char *path, const storage_info *known, void **handle,
                                storage_info *info, storage_cause *cause)
{
    (void)known;
    /* Without O_NONBLOCK, which files ignore, a pipe would wait for its writer. */
    int descriptor;
    do
        descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    while (descriptor < 0 && errno == EINTR);
    if (descriptor < 0)
        return local_failure(errno, cause);
    storage_result result = adopt(descriptor, handle, info, cause);
    if (result != STORAGE_OK)
        close(descriptor);
    return result;
}

static void advise(void *handle, int64_t offset, int64_t bytes)
{
    posix_fadvise(((local_file *)handle)->descriptor, offset, bytes, POSIX_FADV_WILLNEED);
}

/* A file that could be opened is not to blame for a failed read, whatever the number. */
static storage_result read_failure(int number, storage_cause *cause)
{
    return local_failure(number, cause) == STORAGE_NO_MEMORY ? STORAGE_NO_MEMORY : STORAGE_NOT_NOW;
}

static storage_result read_ranges(void *handle, const storage_range *ranges, size_t count,
                                  storage_cause *cause)
{
    const local_file *file = handle;
    for (size_t i = 1; i < count; i++) {
        if (ranges[i].bytes)
            advise(handle, ranges[i].offset, (int64_t)ranges[i].bytes);
    }
    for (const storage_range *range = ranges; range < ranges + count; range++) {
        for (size_t done = 0; done < range->bytes;) {
            ssize_t got = pread(file->descriptor, (char *)range->target + done, range->bytes - done,
                                range->offset + (off_t)done);
            if (got > 0)
                done += got;
            else if (got == 0)
                return STORAGE_CHANGED;
            else if (errno != EINTR)
                return read_failure(errno, cause);
        }
    }
    /* A write sets the time before it moves a byte, so a look after reading misses none. */
    struct stat facts;
    if (fstat(file->descriptor, &facts) != 0)
        return read_failure(errno, cause);
    return describe(&facts).version == file->version ? STORAGE_OK : STORAGE_CHANGED;
}

static void close_file(void *handle)
{
    close(((local_file *)handle)->descriptor);
    free(handle);
}

/* Most file systems spare plain files and folders the stat. */
static storage_result describe_entry(DIR *folder, const struct dirent *found, storage_entry *entry,
                                     storage_cause *cause)
{
    struct stat facts = {.st_mode = DTTOIF(found->d_type)};
    if (found->d_type == DT_UNKNOWN &&
        fstatat(dirfd(folder), found->d_name, &facts, AT_SYMLINK_NOFOLLOW) != 0)
        return local_failure(errno, cause);
    *entry = (storage_entry){found->d_name, STORAGE_NOTHING, S_ISLNK(facts.st_mode)};
    if (entry->is_link && fstatat(dirfd(folder), found->d_name, &facts, 0) != 0) {
        storage_result result = local_failure(errno, cause);
        return result == STORAGE_ABSENT || result == STORAGE_DAMAGED ? STORAGE_OK : result;
    }
    entry->kind = kind_of(facts.st_mode);
    return STORAGE_OK;
}

static storage_result visit_entries(DIR *folder, storage_visitor *visit, void *user,
                                    storage_cause *cause)
{
    for (;;) {
        errno = 0;
        const struct dirent *found = readdir(folder);
        if (!found)
            return errno ? read_failure(errno, cause) : STORAGE_OK;
        if (strcmp(found->d_name, ".") == 0 || strcmp(found->d_name, "..") == 0)
            continue;
        storage_entry entry;
        storage_result result = describe_entry(folder, found, &entry, cause);
        if (result == STORAGE_ABSENT)
            continue;
        if (result != STORAGE_OK || !visit(user, &entry))
            return result;
    }
}

static storage_result list(const char *path, storage_visitor *visit, void *user,
                           storage_cause *cause)
{
    DIR *folder = opendir(path);
    if (!folder)
        return local_failure(errno, cause);
    storage_result result = visit_entries(folder, visit, user, cause);
    closedir(folder);
    return result;
}

/* The system reuses inode numbers, so without a time of birth only the last change will do. */
static uint64_t origin_of(const char *path, const struct stat *facts)
{
    struct statx more;
    struct timespec time = facts->st_ctim;
    if (statx(AT_FDCWD, path, 0, STATX_BTIME, &more) == 0 && more.stx_mask & STATX_BTIME)
        time = (struct timespec){more.stx_btime.tv_sec, more.stx_btime.tv_nsec};
    return hash_number(hash_number(hash_number(HASH_START, facts->st_ino), time.tv_sec),
                       time.tv_nsec);
}

static storage_result identify(const char *path, storage_info *info, storage_cause *cause)
{
    struct stat facts;
    if (stat(path, &facts) != 0) {
        storage_result result = local_failure(errno, cause);
        if (result != STORAGE_ABSENT)
            return result;
        if (lstat(path, &facts) != 0)
            return local_failure(errno, cause);
        *info = (storage_info){.kind = STORAGE_NOTHING, .is_broken_link = true};
        return STORAGE_OK;
    }
    *info = describe(&facts);
    info->permissions = hash_number(hash_number(facts.st_mode, facts.st_uid), facts.st_gid);
    /* A whole second was set by a tool, and image builders give every file the same one. */
    if (info->kind == STORAGE_FILE && !facts.st_mtim.tv_nsec)
        info->origin = origin_of(path, &facts);
    return STORAGE_OK;
}

static storage_result resolve(const char *path, char **real, storage_cause *cause)
{
    *real = realpath(path, NULL);
    return *real ? STORAGE_OK : local_failure(errno, cause);
}

const storage_driver local_storage = {
    .open = open_file,
    .read = read_ranges,
    .advise = advise,
    .close = close_file,
    .list = list,
    .identify = identify,
    .resolve = resolve,
};
