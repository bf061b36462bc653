/* The LMDB module. It tells where in the file each value lies, so that the core can read values as
 * it reads any shard, and writes databases through the library. */
#include <lmdb.h>
#include <stdlib.h>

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
    size_t room; /* What the transaction may still write. */
} database;

static stoker_status check(int result, stoker_error **error)
{
    return result ? FAIL(error, STOKER_IO, "%s", mdb_strerror(result)) : STOKER_OK;
}

static void close_writer(void *opened)
{
    database *self = opened;
    if (!self)
        return;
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
        .open_file = pages_open,
        .next = pages_next,
        .close = pages_close,
        .writer = {open_writer, put, commit, close_writer},
    };
    return stoker_private_offer(HOST_VERSION, HOST_LMDB, &driver, error);
}

const stoker_module *stoker_module_entry(void)
{
    static const stoker_module module = {
        .size = sizeof module, .abi = STOKER_MODULE_ABI, .start = start};
    return &module;
}
