/* The files of a table that comes in several. Its lines are counted on from one to the next. */
#ifndef STOKER_DATASETS_TABLES_SHARDS_H
#define STOKER_DATASETS_TABLES_SHARDS_H

#include "io/patterns.h"

/* Starts zeroed. */
typedef struct table_shards {
    path_list files;
    int64_t *lines_before; /* By file. Whoever reads them fills these in. */
    char *folder;          /* Where relative paths start, if the files lie in several; or NULL. */
    size_t folder_length;  /* Of the start that their paths share. */
} table_shards;

/* `patterns` ends with NULL. `root` is the user's, or NULL. */
stoker_status table_shards_find(table_shards *shards, const char *const *patterns, const char *root,
                                stoker_error **error);
/* The path of the file that has a line, which it turns into that file's own. */
const char *table_shards_locate(const table_shards *shards, int64_t *line);
/* If there is a `folder`: makes a path that is relative to the file with this line relative to
 * that, in `joined`. Otherwise it returns `name`. NULL without memory. */
const char *table_shards_join(const table_shards *shards, int64_t line, const char *name,
                              buffer *joined);
void table_shards_free(table_shards *shards);

#endif
