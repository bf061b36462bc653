/* A private view of a LevelDB database. Opening one locks it and rewrites its small files, so the
 * view is a temporary folder with copies of those and links to the tables. */
#ifndef STOKER_MODULES_LEVELDB_VIEW_H
#define STOKER_MODULES_LEVELDB_VIEW_H

#include <limits.h>
#include <stoker/stoker.h>

/* `path` is absolute. Remove the view after a failure too. */
stoker_status view_make(const char *path, char view[PATH_MAX], stoker_error **error);
/* Takes "" too. */
void view_remove(const char *view);

#endif
