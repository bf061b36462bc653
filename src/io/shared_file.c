/* A file that the processes of a host share. It is not mapped, since a mapped file that is cut
 * short, or whose disk fills, would kill the process. */
#include "io/shared_file.h"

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
#include "io/inventory.h"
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

/* Those who have one open go on using it. */
static void remove_oldest(inventory *all, const char *own_name, int64_t others_bytes)
{
    const listed_file *files = inventory_by_age(all), *own = NULL;
    for (size_t i = 0; i < all->count; i++) {
        if (strcmp(strchr(inventory_name(all, &files[i]), '/') + 1, own_name) == 0)
            own = &files[i];
    }
    for (size_t i = 0; i < all->count && all->bytes - (own ? own->bytes : 0) > others_bytes; i++) {
        if (&files[i] != own)
            inventory_remove(all, &files[i]);
    }
}

static bool make_room(const char *path, int64_t others_bytes, int64_t *room)
{
    char *folder = path_folder(path);
    inventory all = {.folder = -1};
    bool listed = folder && cache_make_folders(path) == 0 && inventory_take(&all, folder) == 0;
    if (listed)
        remove_oldest(&all, strrchr(path, '/') + 1, others_bytes);
    bool usable = listed && has_room_on_this_host(folder, room);
    inventory_free(&all);
    free(folder);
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
