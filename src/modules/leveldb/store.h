/* LevelDB for C. Its own C interface always maps tables into memory, so that one which is cut
 * short while it is open would end the process. */
#ifndef STOKER_MODULES_LEVELDB_STORE_H
#define STOKER_MODULES_LEVELDB_STORE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct store store;

typedef struct store_entry {
    const char *key; /* NULL after the last entry. Lasts until the next call. */
    size_t key_size, value_size;
} store_entry;

/* How tables are read, from any thread. Each function gives NULL, or the cause of its failure. */
typedef struct table_reader {
    void *user;
    const char *(*open)(void *user, const char *path, void **table);
    const char *(*read)(const void *table, uint64_t offset, void *target, size_t bytes);
    void (*close)(void *table);
} table_reader;

/* Those that return text give NULL, or LevelDB's message, which lasts until the thread's next call.
 * The store is for store_close(), after a failure too, and is left alone without memory. */
const char *store_open(const char *path, table_reader tables, store **opened);
const char *store_create(const char *path, store **opened);
void store_close(store *self);

const char *store_next(store *self, store_entry *entry);
/* For any number of threads. `*found` says whether the key has a value of exactly this size. */
const char *store_get(store *self, const char *key, size_t key_size, void *value, size_t size,
                      bool *found);

const char *store_put(store *self, const char *key, const char *value, size_t size);
const char *store_finish(store *self);

#ifdef __cplusplus
}
#endif

#endif
