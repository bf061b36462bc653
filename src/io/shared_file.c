/* A file that the processes of a host share. It is not mapped, since a mapped file that is cut
 * short, or whose disk fills, would kill the process. */
#include "io/shared_file.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/checked.h"
#include "io/cache.h"
#include "io/path.h"

enum { ZFS_MAGIC = 0x2fc12fc1, FREE_SHARE = 10 };

/* Over a network, appending is not atomic, and each write makes the others read the file again. */
static bool has_room_on_this_host(const char *folder, int64_t *room)
{
    static const uint32_t local[] = {EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC,
                                     F2FS_SUPER_MAGIC, TMPFS_MAGIC,     OVERLAYFS_SUPER_MAGIC,
                                     ZFS_MAGIC};
    struct statfs disk;
    if (statfs(folder, &disk) != 0)
        return false;
    *room = ((int64_t)disk.f_bavail - (int64_t)(disk.f_blocks / FREE_SHARE)) * disk.f_bsize;
    bool is_local = false;
    for (size_t i = 0; i < COUNT_OF(local); i++)
        is_local |= (uint32_t)disk.f_type == local[i];
    return is_local;
}

/* Returns whether it removed one. Those who have it open go on using it. */
static bool remove_oldest(DIR *folder, const char *own_name, int64_t others_bytes)
{
    char oldest[NAME_MAX + 1] = "";
    time_t oldest_time = 0;
    int64_t bytes = 0;
    rewinddir(folder);
    for (const struct dirent *each; (each = readdir(folder));) {
        struct stat facts;
        if (strcmp(each->d_name, own_name) == 0 ||
            fstatat(dirfd(folder), each->d_name, &facts, AT_SYMLINK_NOFOLLOW) != 0 ||
            !S_ISREG(facts.st_mode))
            continue;
        bytes += facts.st_size;
        if (!*oldest || facts.st_mtime < oldest_time) {
            memcpy(oldest, each->d_name, strlen(each->d_name) + 1);
            oldest_time = facts.st_mtime;
        }
    }
    return bytes > others_bytes && unlinkat(dirfd(folder), oldest, 0) == 0;
}

static bool make_room(const char *path, int64_t others_bytes, int64_t *room)
{
    char *name = path_folder(path);
    DIR *folder = name && cache_make_folders(path) == 0 ? opendir(name) : NULL;
    while (folder && remove_oldest(folder, strrchr(path, '/') + 1, others_bytes))
        continue;
    bool usable = folder && has_room_on_this_host(name, room);
    if (folder)
        closedir(folder);
    free(name);
    return usable;
}

bool shared_file_open(shared_file *file, const char *path, int64_t head_bytes, int64_t most_bytes,
                      int64_t others_bytes)
{
    int64_t room;
    struct stat facts;
    if (head_bytes > most_bytes || !make_room(path, others_bytes, &room))
        return false;
    int descriptor =
        open(path, O_RDWR | (room > head_bytes ? O_CREAT : 0) | O_CLOEXEC | O_NOFOLLOW, 0666);
    if (descriptor < 0)
        return false;
    /* Unlike ftruncate(), this never cuts off what another process has appended meanwhile. */
    if (fstat(descriptor, &facts) != 0 || posix_fallocate(descriptor, 0, head_bytes) != 0) {
        close(descriptor);
        return false;
    }
    futimens(descriptor, NULL);
    *file = (shared_file){descriptor, minimum(most_bytes, facts.st_size + room),
                          PTHREAD_MUTEX_INITIALIZER};
    return true;
}

bool shared_file_read(const shared_file *file, int64_t offset, void *target, size_t bytes)
{
    return pread(file->descriptor, target, bytes, offset) == (ssize_t)bytes;
}

bool shared_file_write(const shared_file *file, int64_t offset, const void *data, size_t bytes)
{
    return pwrite(file->descriptor, data, bytes, offset) == (ssize_t)bytes;
}

int64_t shared_file_append(shared_file *file, const void *data, size_t bytes)
{
    const struct iovec whole = {(void *)data, bytes};
    pthread_mutex_lock(&file->append_lock);
    bool written = lseek(file->descriptor, 0, SEEK_END) + (int64_t)bytes <= file->most_bytes &&
                   pwritev2(file->descriptor, &whole, 1, -1, RWF_APPEND) == (ssize_t)bytes;
    int64_t offset = written ? lseek(file->descriptor, 0, SEEK_CUR) - (int64_t)bytes : -1;
    pthread_mutex_unlock(&file->append_lock);
    return offset;
}

void shared_file_close(shared_file *file)
{
    close(file->descriptor);
}
