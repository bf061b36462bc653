/* Keeps batches as numbered folders of .npy files, each of which is whole or absent. */
#include "batch_folder.h"
#include "files.h"
#include "job.h"
#include "npy.h"
#include "print.h"

#include <dirent.h>
#include <ftw.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define NUMBER_FORMAT "%06" PRId64
enum { MIN_DIGITS = 6, MAX_DIGITS = 18, WALK_DESCRIPTORS = 4 };

static int is_numbered(const struct dirent *entry)
{
    size_t digits = strspn(entry->d_name, "0123456789");
    return digits >= MIN_DIGITS && digits <= MAX_DIGITS && !entry->d_name[digits];
}

typedef outcome batch_visitor(const char *folder, const char *name, void *user);

static outcome visit_batches(const char *folder, batch_visitor *visit, void *user)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, is_numbered, NULL);
    if (count < 0)
        return fail_on_file("use", folder);
    outcome result = SUCCESS;
    for (int i = 0; i < count; i++) {
        if (!result)
            result = visit(folder, entries[i]->d_name, user);
        free(entries[i]);
    }
    free(entries);
    return result;
}

static outcome count_past(const char *folder, const char *name, void *user)
{
    (void)folder;
    int64_t *next = user, number = strtoll(name, NULL, 10);
    if (number >= *next)
        *next = number + 1;
    return SUCCESS;
}

outcome find_next_batch_number(const char *folder, int64_t *number)
{
    *number = 0;
    return visit_batches(folder, count_past, number);
}

static int refuse_stranger(const char *path, const struct stat *file, int type, struct FTW *place)
{
    (void)file;
    const char *extension = strrchr(path + place->base, '.');
    if (type == FTW_D || (type == FTW_F && extension && strcmp(extension, ".npy") == 0))
        return SUCCESS;
    return fail(FAILURE, "%s is not part of a batch, so nothing was removed", path);
}

static outcome require_batch(const char *folder, const char *name, void *user)
{
    (void)user;
    char path[PATH_MAX];
    if (format_path(path, "%s/%s", folder, name))
        return FAILURE;
    int result = nftw(path, refuse_stranger, WALK_DESCRIPTORS, FTW_PHYS);
    return result < 0 ? fail_on_file("read", path) : (outcome)result;
}

static int remove_entry(const char *path, const struct stat *file, int type, struct FTW *place)
{
    (void)file, (void)type, (void)place;
    return remove(path);
}

static bool remove_tree(const char *path)
{
    return nftw(path, remove_entry, WALK_DESCRIPTORS, FTW_PHYS | FTW_DEPTH) == 0;
}

/* Where a batch is while it is not whole. A killed process with this id may have left one. */
static outcome choose_partial_path(char path[PATH_MAX], const char *folder)
{
    if (format_path(path, "%s/.partial-%ld", folder, (long)getpid()))
        return FAILURE;
    remove_tree(path);
    return SUCCESS;
}

static outcome remove_batch(const char *folder, const char *name, void *user)
{
    (void)user;
    char path[PATH_MAX], partial[PATH_MAX];
    if (format_path(path, "%s/%s", folder, name) || choose_partial_path(partial, folder))
        return FAILURE;
    if (rename(path, partial) != 0 || !remove_tree(partial))
        return fail_on_file("remove", path);
    return SUCCESS;
}

outcome remove_batches(const char *folder)
{
    if (visit_batches(folder, require_batch, NULL))
        return FAILURE;
    return visit_batches(folder, remove_batch, NULL);
}

static outcome write_tensor(const char *path, const stoker_tensor *tensor)
{
    FILE *stream = fopen(path, "wbx");
    if (!stream)
        return fail_on_file("write", path);
    write_npy(stream, tensor);
    return close_written(stream, path);
}

static outcome write_from(const char *path, const stoker_batch *batch, const stoker_tensor *tensor)
{
    if (tensor->device == STOKER_DEVICE_CPU)
        return write_tensor(path, tensor);
    stoker_tensor copy;
    outcome result = copy_to_cpu(batch, tensor, &copy);
    if (!result)
        result = write_tensor(path, &copy);
    free(copy.data);
    return result;
}

static outcome write_field(const char *folder, const stoker_batch *batch, const char *name)
{
    if (strchr(name, '/') || strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
        return fail(MISUSE, "the field \"%s\" cannot be a file's name; rename it", name);

    char path[PATH_MAX];
    const stoker_tensor *dense = stoker_batch_dense(batch, name);
    if (format_path(path, "%s/%s%s", folder, name, dense ? ".npy" : ""))
        return FAILURE;
    if (dense)
        return write_from(path, batch, dense);

    if (mkdir(path, 0777) != 0)
        return fail_on_file("create", path);
    for (int64_t row = 0; row < stoker_batch_row_count(batch); row++)
        if (format_path(path, "%s/%s/" NUMBER_FORMAT ".npy", folder, name, row) ||
            write_from(path, batch, stoker_batch_ragged(batch, name, row)))
            return FAILURE;
    return SUCCESS;
}

outcome write_batch(const char *folder, int64_t number, const stoker_batch *batch)
{
    char path[PATH_MAX], partial[PATH_MAX];
    if (format_path(path, "%s/" NUMBER_FORMAT, folder, number) ||
        choose_partial_path(partial, folder))
        return FAILURE;
    if (mkdir(partial, 0777) != 0)
        return fail_on_file("create", path);

    outcome result = SUCCESS;
    for (size_t i = 0; !result && i < stoker_batch_field_count(batch); i++)
        result = write_field(partial, batch, stoker_batch_field_name(batch, i));
    if (!result && rename(partial, path) != 0)
        result = fail_on_file("create", path);
    if (result)
        remove_tree(partial);
    return result;
}

outcome take_back_batch(const char *folder, int64_t number)
{
    char name[PATH_MAX];
    return format_path(name, NUMBER_FORMAT, number) ? FAILURE : remove_batch(folder, name, NULL);
}
