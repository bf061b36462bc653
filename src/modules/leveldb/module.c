/* The LevelDB module, which reads a database through a private view, and writes new ones. */
#include <stdlib.h>

#include "base/error.h"
#include "datasets/containers/drivers.h"
#include "store.h"
#include "view.h"

typedef struct database {
    store *handle;
    view files;
} database;

/* Cuts the view's path out of LevelDB's message, as it would mean nothing to the user. */
static stoker_status check(const database *self, const char *message, stoker_status code,
                           stoker_error **error)
{
    if (!message)
        return STOKER_OK;
    const char *folder = self->files.folder, *found = folder[0] ? strstr(message, folder) : NULL;
    const char *after = found ? found + strlen(folder) : "";
    stoker_fail(error, code, "%.*s%s", (int)(found ? (size_t)(found - message) : strlen(message)),
                message, after + (*after == '/'));
    return code;
}

static stoker_status open_database(const char *path, const storage_access *storage, void **opened,
                                   stoker_error **error)
{
    database *self = *opened = calloc(1, sizeof *self);
    if (!self)
        return FAIL_MEMORY(error);
    TRY(view_make(&self->files, path, storage, error));
    const char *message =
        store_open(self->files.folder, view_table_reader(&self->files), &self->handle);
    return self->handle ? check(self, message, STOKER_IO, error) : FAIL_MEMORY(error);
}

static stoker_status next_entry(void *opened, database_entry *entry, stoker_error **error)
{
    database *self = opened;
    store_entry found;
    TRY(check(self, store_next(self->handle, &found), STOKER_IO, error));
    if (!found.key)
        return STOKER_END;
    *entry = (database_entry){.key = span_of(found.key, found.key_size),
                              .size = (int64_t)found.value_size};
    return STOKER_OK;
}

static stoker_status get(void *opened, span key, void *target, size_t size, stoker_error **error)
{
    database *self = opened;
    bool found;
    TRY(check(self, store_get(self->handle, (const char *)key.data, key.size, target, size, &found),
              STOKER_BAD_SAMPLE, error));
    return found ? STOKER_OK
                 : FAIL(error, STOKER_IO, "the database has changed since the loader was opened");
}

static void close_database(void *opened)
{
    database *self = opened;
    if (!self)
        return;
    store_close(self->handle);
    view_remove(&self->files);
    free(self);
}

static stoker_status open_writer(const char *path, void **writer, stoker_error **error)
{
    database *self = *writer = calloc(1, sizeof *self);
    if (!self)
        return FAIL_MEMORY(error);
    const char *message = store_create(path, &self->handle);
    return self->handle ? check(self, message, STOKER_IO, error) : FAIL_MEMORY(error);
}

static stoker_status put(void *writer, const char *key, span value, stoker_error **error)
{
    database *self = writer;
    return check(self, store_put(self->handle, key, (const char *)value.data, value.size),
                 STOKER_IO, error);
}

static stoker_status finish(void *writer, stoker_error **error)
{
    database *self = writer;
    return check(self, store_finish(self->handle), STOKER_IO, error);
}

static stoker_status start(stoker_error **error)
{
    static const database_driver driver = {
        .open = open_database,
        .next = next_entry,
        .get = get,
        .close = close_database,
        .writer = {open_writer, put, finish, close_database},
    };
    return stoker_private_offer(HOST_VERSION, HOST_LEVELDB, &driver, error);
}

const stoker_module *stoker_module_entry(void)
{
    static const stoker_module module = {
        .size = sizeof module, .abi = STOKER_MODULE_ABI, .start = start};
    return &module;
}
