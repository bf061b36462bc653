/* The LMDB module. It tells where in the file each value lies, so that the core can read values as
 * it reads any shard, and no database stays open or mapped. */
#include <errno.h>
#include <fcntl.h>
#include <lmdb.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/checked.h"
#include "base/error.h"
#include "datasets/containers/drivers.h"
#include "pages.h"

#define TRANSACTION_BYTES (64 * MIB)
enum { ENTRY_OVERHEAD = 1024 };

typedef struct database {
    MDB_env *environment;
    MDB_txn *transaction;
    MDB_dbi entries;
    MDB_cursor *cursor;
    int64_t first_key_offset;
    const char *first_key;
    size_t room; /* What the transaction may still write. */
} database;

static stoker_status check(int result, stoker_error **error)
{
    return result ? FAIL(error, STOKER_IO, "%s", mdb_strerror(result)) : STOKER_OK;
}

static stoker_status check_file(const char *path, database *self, stoker_error **error)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return check(errno, error);
    stoker_status status = pages_check_tree(descriptor, &self->first_key_offset, error);
    close(descriptor);
    return status;
}

/* Writers often ask for a map of a terabyte. The smallest size makes LMDB take what is in use. */
static stoker_status open_database(const char *path, void **opened, stoker_error **error)
{
    const unsigned flags = MDB_RDONLY | MDB_NOSUBDIR | MDB_NOTLS | MDB_NOLOCK | MDB_NORDAHEAD;
    database *self = *opened = calloc(1, sizeof *self);
    if (!self)
        return FAIL_MEMORY(error);
    TRY(check_file(path, self, error));
    TRY(check(mdb_env_create(&self->environment), error));
    TRY(check(mdb_env_set_mapsize(self->environment, 1), error));
    TRY(check(mdb_env_open(self->environment, path, flags, 0), error));
    TRY(check(mdb_txn_begin(self->environment, NULL, MDB_RDONLY, &self->transaction), error));
    TRY(check(mdb_dbi_open(self->transaction, NULL, 0, &self->entries), error));
    return check(mdb_cursor_open(self->transaction, self->entries, &self->cursor), error);
}

static stoker_status next_entry(void *opened, database_entry *entry, stoker_error **error)
{
    database *self = opened;
    MDB_val key, value;
    int result = mdb_cursor_get(self->cursor, &key, &value, self->first_key ? MDB_NEXT : MDB_FIRST);
    if (result == MDB_NOTFOUND)
        return STOKER_END;
    TRY(check(result, error));
    /* The file is one map, so one known place in it gives all the others. */
    if (!self->first_key)
        self->first_key = key.mv_data;
    *entry = (database_entry){.key = span_of(key.mv_data, key.mv_size),
                              .offset = self->first_key_offset +
                                        ((const char *)value.mv_data - self->first_key),
                              .size = (int64_t)value.mv_size};
    return STOKER_OK;
}

static void close_database(void *opened)
{
    database *self = opened;
    if (!self)
        return;
    if (self->cursor)
        mdb_cursor_close(self->cursor);
    if (self->transaction)
        mdb_txn_abort(self->transaction);
    if (self->environment)
        mdb_env_close(self->environment);
    free(self);
}

static stoker_status open_writer(const char *path, void **writer, stoker_error **error)
{
    database *self = *writer = calloc(1, sizeof *self);
    if (!self)
        return FAIL_MEMORY(error);
    TRY(check(mdb_env_create(&self->environment), error));
    return check(mdb_env_open(self->environment, path, MDB_NOLOCK | MDB_NOSYNC, 0666), error);
}

static stoker_status commit(void *writer, stoker_error **error)
{
    database *self = writer;
    int result = self->transaction ? mdb_txn_commit(self->transaction) : 0;
    self->transaction = NULL;
    return check(result, error);
}

/* The map can grow only between transactions. A value may take up to twice its size in pages. */
static stoker_status begin(database *self, size_t needed, stoker_error **error)
{
    MDB_envinfo facts;
    MDB_stat sizes;
    TRY(check(mdb_env_info(self->environment, &facts), error));
    TRY(check(mdb_env_stat(self->environment, &sizes), error));
    self->room = size_add(needed, TRANSACTION_BYTES);
    size_t map = size_add(size_multiply(facts.me_last_pgno + 1, sizes.ms_psize),
                          size_multiply(self->room, 4));
    TRY(check(mdb_env_set_mapsize(self->environment, size_round_up(map, MIB)), error));
    TRY(check(mdb_txn_begin(self->environment, NULL, 0, &self->transaction), error));
    return check(mdb_dbi_open(self->transaction, NULL, 0, &self->entries), error);
}

static stoker_status put(void *writer, const char *key, span value, stoker_error **error)
{
    database *self = writer;
    size_t needed = size_add(value.size, ENTRY_OVERHEAD);
    if (needed > self->room) {
        TRY(commit(self, error));
        TRY(begin(self, needed, error));
    }
    self->room -= needed;
    MDB_val stored_key = {strlen(key), (void *)key}, stored = {value.size, (void *)value.data};
    return check(mdb_put(self->transaction, self->entries, &stored_key, &stored, MDB_APPEND),
                 error);
}

static stoker_status start(stoker_error **error)
{
    static const database_driver driver = {
        .open = open_database,
        .next = next_entry,
        .close = close_database,
        .writer = {open_writer, put, commit, close_database},
    };
    return stoker_private_offer(HOST_VERSION, HOST_LMDB, &driver, error);
}

const stoker_module *stoker_module_entry(void)
{
    static const stoker_module module = {
        .size = sizeof module, .abi = STOKER_MODULE_ABI, .start = start};
    return &module;
}
