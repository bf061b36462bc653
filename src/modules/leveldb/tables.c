/* Reads a view's tables for LevelDB. It takes every failure for damage, but one of the storage also
 * fails the caller's storage_scope, and so is never a bad sample. */
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "view.h"

enum { SHARE_OF_DESCRIPTORS = 8 };

/* Beyond a share of the process's descriptors, a table is opened for each read. */
static _Atomic rlim_t tables_kept;

typedef struct table {
    const storage_access *storage;
    source file; /* If it is not kept open, only its length and version. */
    char path[];
} table;

static const char *message_of(stoker_error *failure)
{
    static _Thread_local char message[512];
    if (!failure)
        return NULL;
    snprintf(message, sizeof message, "%s", stoker_error_message(failure));
    stoker_error_free(failure);
    return message;
}

/* NULL for a table that LevelDB has made in the view, as it does of the log. */
static const table_version *find_original(const view *within, const char *path)
{
    for (size_t i = 0; i < within->table_count; i++) {
        if (strcmp(strrchr(within->tables[i].path, '/'), strrchr(path, '/')) == 0)
            return &within->tables[i];
    }
    return NULL;
}

static const char *open_table(void *user, const char *path, void **opened)
{
    const view *within = user;
    const table_version *original = find_original(within, path);
    path = original ? original->path : path;
    table *self = malloc(sizeof *self + strlen(path) + 1);
    if (!self)
        return "out of memory";
    self->storage = within->storage;
    memcpy(self->path, path, strlen(path) + 1);
    stoker_error *failure = NULL;
    if (original)
        self->storage->open_version(&self->file, path, original->length, original->version,
                                    &failure);
    else
        self->storage->open(&self->file, path, &failure);
    if (failure) {
        free(self);
        return message_of(failure);
    }
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    if (tables_kept < limit.rlim_cur / SHARE_OF_DESCRIPTORS)
        tables_kept++;
    else
        self->storage->close(&self->file);
    *opened = self;
    return NULL;
}

static const char *read_table(const void *opened, uint64_t offset, void *target, size_t bytes)
{
    const table *self = opened;
    source file = self->file;
    stoker_error *failure = NULL;
    if (!self->file.file)
        self->storage->open_version(&file, self->path, file.length, file.version, &failure);
    if (!failure)
        self->storage->read(&file, (int64_t)offset, target, bytes, &failure);
    if (!self->file.file)
        self->storage->close(&file);
    return message_of(failure);
}

static void close_table(void *opened)
{
    table *self = opened;
    tables_kept -= self->file.file != NULL;
    self->storage->close(&self->file);
    free(self);
}

table_reader view_table_reader(view *self)
{
    return (table_reader){self, open_table, read_table, close_table};
}
