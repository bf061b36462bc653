/* A private view of a LevelDB database. Opening one locks it and rewrites its small files, so the
 * view is a temporary folder with copies of those and links to the tables. The database's own files
 * are read only through the storage layer. */
#ifndef STOKER_MODULES_LEVELDB_VIEW_H
#define STOKER_MODULES_LEVELDB_VIEW_H

#include <limits.h>

#include "datasets/containers/drivers.h"
#include "store.h"

typedef struct table_version {
    char *path;
    int64_t length;
    uint64_t version;
} table_version;

/* Starts zeroed. */
typedef struct view {
    char folder[PATH_MAX];
    const storage_access *storage;
    table_version *tables; /* As they were when the view was made. */
    size_t table_count;
} view;

/* `path` is absolute. Remove the view after a failure too. */
stoker_status view_make(view *self, const char *path, const storage_access *storage,
                        stoker_error **error);
void view_remove(view *self);
/* Reads the tables that the view links to. */
table_reader view_table_reader(view *self);

#endif
