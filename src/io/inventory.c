/* Lists the files in a folder of the cache, which other processes may be changing meanwhile. */
#include "io/inventory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "io/cache.h"
#include "io/path.h"

enum { STAT_BLOCK_BYTES = 512, FOLDER_FLAGS = O_RDONLY | O_DIRECTORY | O_CLOEXEC };

int inventory_start(inventory *all, const char *folder)
{
    *all = (inventory){.folder = open(folder, FOLDER_FLAGS)};
    return all->folder >= 0 || errno == ENOENT ? 0 : errno;
}

static void add_file(inventory *all, const char *subfolder, const char *name,
                     const struct stat *facts)
{
    int64_t bytes = all->is_sparse ? (int64_t)facts->st_blocks * STAT_BLOCK_BYTES : facts->st_size;
    const listed_file found = {facts->st_mtime, bytes, all->names.length};
    buffer_print(&all->names, "%s/%s", subfolder, name);
    buffer_add(&all->names, "", 1);
    if (!all->names.failed)
        buffer_add(&all->files, &found, sizeof found);
    all->count = all->files.length / sizeof found;
    all->bytes += bytes;
}

int inventory_add(inventory *all, const char *subfolder, const char *extension)
{
    if (all->folder < 0)
        return 0;
    int descriptor = openat(all->folder, subfolder, FOLDER_FLAGS);
    DIR *folder = descriptor >= 0 ? fdopendir(descriptor) : NULL;
    if (!folder) {
        int problem = errno == ENOENT ? 0 : errno;
        if (descriptor >= 0)
            close(descriptor);
        return problem;
    }
    for (const struct dirent *entry; (entry = readdir(folder));) {
        struct stat facts;
        if ((!extension || strcmp(path_extension(entry->d_name), extension) == 0) &&
            fstatat(descriptor, entry->d_name, &facts, AT_SYMLINK_NOFOLLOW) == 0 &&
            S_ISREG(facts.st_mode))
            add_file(all, subfolder, entry->d_name, &facts);
    }
    closedir(folder);
    return all->files.failed || all->names.failed ? ENOMEM : 0;
}

int inventory_take(inventory *all, const char *folder)
{
    int problem = inventory_start(all, folder);
    return problem ? problem : inventory_add(all, ".", NULL);
}

static int compare_uses(const void *a, const void *b)
{
    int64_t first = ((const listed_file *)a)->used_at, second = ((const listed_file *)b)->used_at;
    return (first > second) - (first < second);
}

const listed_file *inventory_by_age(inventory *all)
{
    if (all->count)
        qsort(all->files.data, all->count, sizeof(listed_file), compare_uses);
    return (const listed_file *)all->files.data;
}

const char *inventory_name(const inventory *all, const listed_file *file)
{
    return all->names.data + file->name;
}

int inventory_remove(inventory *all, const listed_file *file)
{
    if (unlinkat(all->folder, inventory_name(all, file), 0) != 0 && errno != ENOENT)
        return errno;
    all->bytes -= file->bytes;
    return 0;
}

int inventory_remove_all(inventory *all)
{
    int last_problem = 0;
    for (size_t i = 0; i < all->count; i++) {
        int problem = inventory_remove(all, (const listed_file *)all->files.data + i);
        last_problem = problem ? problem : last_problem;
    }
    return last_problem;
}

void inventory_free(inventory *all)
{
    if (all->folder >= 0)
        close(all->folder);
    free(all->files.data);
    free(all->names.data);
}

static stoker_status visit(const char *name, bool empties, int64_t *bytes, stoker_error **error)
{
    char *folder = cache_folder(name);
    if (!folder)
        return errno == ENOMEM ? FAIL_MEMORY(error) : STOKER_OK;
    inventory all;
    int problem = inventory_take(&all, folder);
    if (!problem && empties)
        problem = inventory_remove_all(&all);
    *bytes += all.bytes;
    inventory_free(&all);
    stoker_status status = problem == ENOMEM ? FAIL_MEMORY(error)
                           : problem         ? FAIL_SYSTEM(error, STOKER_IO, problem, folder)
                                             : STOKER_OK;
    free(folder);
    return status;
}

stoker_status cache_measure(const char *name, int64_t *bytes, stoker_error **error)
{
    return visit(name, false, bytes, error);
}

stoker_status cache_empty(const char *name, stoker_error **error)
{
    return visit(name, true, &(int64_t){0}, error);
}
