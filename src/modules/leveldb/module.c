/* The LevelDB module, which reads a database through a private view, and writes new ones. */
#include <leveldb/c.h>
#include <stdlib.h>

#include "base/checked.h"
#include "base/error.h"
#include "formats/containers/drivers.h"
#include "view.h"

typedef struct database {
    leveldb_t *handle;
    leveldb_options_t *options;
    leveldb_readoptions_t *reading;
    leveldb_writeoptions_t *writing;
    leveldb_iterator_t *iterator;
    char view[PATH_MAX];
} database;

/* Takes LevelDB's message, and cuts out the view's path, which would mean nothing to the user. */
static stoker_status check(const database *self, char *message, stoker_status code,
                           stoker_error **error)
{
    if (!message)
        return STOKER_OK;
    const char *view = self->view[0] ? strstr(message, self->view) : NULL;
    const char *after = view ? view + strlen(self->view) : "";
    stoker_fail(error, code, "%.*s%s", (int)(view ? (size_t)(view - message) : strlen(message)),
                message, after + (*after == '/'));
    leveldb_free(message);
    return code;
}

static database *new_database(void)
{
    database *self = calloc(1, sizeof *self);
    if (!self)
        return NULL;
    self->options = leveldb_options_create();
    self->reading = leveldb_readoptions_create();
    self->writing = leveldb_writeoptions_create();
    return self;
}

/* Without paranoid checks, LevelDB passes over a damaged log and its entries in silence. */
static stoker_status open_database(const char *path, void **opened, stoker_error **error)
{
    database *self = *opened = new_database();
    if (!self)
        return FAIL_MEMORY(error);
    TRY(view_make(path, self->view, error));
    leveldb_options_set_paranoid_checks(self->options, true);
    leveldb_readoptions_set_verify_checksums(self->reading, true);
    leveldb_readoptions_set_fill_cache(self->reading, false);
    char *message = NULL;
    self->handle = leveldb_open(self->options, self->view, &message);
    return check(self, message, STOKER_IO, error);
}

static stoker_status next_entry(void *opened, database_entry *entry, stoker_error **error)
{
    database *self = opened;
    if (self->iterator) {
        leveldb_iter_next(self->iterator);
    } else {
        self->iterator = leveldb_create_iterator(self->handle, self->reading);
        leveldb_iter_seek_to_first(self->iterator);
    }
    char *message = NULL;
    leveldb_iter_get_error(self->iterator, &message);
    TRY(check(self, message, STOKER_IO, error));
    if (!leveldb_iter_valid(self->iterator))
        return STOKER_END;
    size_t key_size, size;
    const char *key = leveldb_iter_key(self->iterator, &key_size);
    leveldb_iter_value(self->iterator, &size);
    *entry = (database_entry){.key = span_of(key, key_size), .size = (int64_t)size};
    return STOKER_OK;
}

static stoker_status get(void *opened, span key, void *target, size_t size, stoker_error **error)
{
    database *self = opened;
    char *message = NULL;
    size_t found_size = 0;
    char *found = leveldb_get(self->handle, self->reading, (const char *)key.data, key.size,
                              &found_size, &message);
    TRY(check(self, message, STOKER_BAD_SAMPLE, error));
    bool same = found && found_size == size;
    if (same)
        memcpy(target, found, size);
    leveldb_free(found);
    return same ? STOKER_OK
                : FAIL_SAMPLE(error, "the database has changed since the loader was opened");
}

static void close_database(void *opened)
{
    database *self = opened;
    if (!self)
        return;
    if (self->iterator)
        leveldb_iter_destroy(self->iterator);
    if (self->handle)
        leveldb_close(self->handle);
    leveldb_options_destroy(self->options);
    leveldb_readoptions_destroy(self->reading);
    leveldb_writeoptions_destroy(self->writing);
    view_remove(self->view);
    free(self);
}

/* Large tables keep the number of files, and so the cost of a view, low. */
static stoker_status open_writer(const char *path, void **writer, stoker_error **error)
{
    database *self = *writer = new_database();
    if (!self)
        return FAIL_MEMORY(error);
    leveldb_options_set_create_if_missing(self->options, true);
    leveldb_options_set_error_if_exists(self->options, true);
    leveldb_options_set_write_buffer_size(self->options, 64 * MIB);
    leveldb_options_set_max_file_size(self->options, 64 * MIB);
    char *message = NULL;
    self->handle = leveldb_open(self->options, path, &message);
    return check(self, message, STOKER_IO, error);
}

static stoker_status put(void *writer, const char *key, span value, stoker_error **error)
{
    database *self = writer;
    char *message = NULL;
    leveldb_put(self->handle, self->writing, key, strlen(key), (const char *)value.data, value.size,
                &message);
    return check(self, message, STOKER_IO, error);
}

/* Compacting an empty range moves the log into a table, which readers then need not copy. It
 * reports no failure, but the next write does. */
static stoker_status finish(void *writer, stoker_error **error)
{
    database *self = writer;
    leveldb_compact_range(self->handle, "", 0, "", 0);
    char *message = NULL;
    leveldb_writebatch_t *nothing = leveldb_writebatch_create();
    leveldb_write(self->handle, self->writing, nothing, &message);
    leveldb_writebatch_destroy(nothing);
    return check(self, message, STOKER_IO, error);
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
