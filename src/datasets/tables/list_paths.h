/* Turns the paths of a list, which may have been written on Windows, into names on this disk. */
#ifndef STOKER_DATASETS_TABLES_LIST_PATHS_H
#define STOKER_DATASETS_TABLES_LIST_PATHS_H

#include "datasets/file_set.h"
#include "datasets/tables/row.h"

/* Starts zeroed but for `files`. Free `converted.data`. */
typedef struct list_paths {
    const file_set *files;
    int conversions; /* Once there have been enough, the disk is no longer asked. */
    buffer converted;
} list_paths;

/* Drops a leading "./". Backslashes become slashes and Windows-1252 becomes UTF-8, unless a file
 * has the name as written. The result lasts until the next call; `converted.failed` tells of a
 * lack of memory. */
row_cell list_paths_resolve(list_paths *paths, row_cell written);
/* Whether a path, as written or converted, names a file. `paths` is a list_paths. */
bool list_paths_exists(void *paths, const char *path, size_t length);

/* A spreadsheet's row of totals cannot be told from a sample, and so stays and fails as one. This
 * warns if the last sample, on this `line` of the file at `path`, looks like such a row. */
void list_warn_of_footer(const file_set *files, const char *path, int64_t line);

/* As text_is_utf8(), but quick for ASCII. */
bool cell_is_utf8(row_cell cell);

#endif
