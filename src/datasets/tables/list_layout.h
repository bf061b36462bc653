/* Where a list's samples start, and which of its columns holds what. */
#ifndef STOKER_DATASETS_TABLES_LIST_LAYOUT_H
#define STOKER_DATASETS_TABLES_LIST_LAYOUT_H

#include "datasets/tables/list_head.h"

typedef struct list_layout {
    row_format format;
    int label_column;   /* -1 if there is none. */
    int64_t first_line; /* Those before it are titles, comments and the header. */
    char *path_heading; /* To know the header again where lists were joined. To free(); or NULL. */
} list_layout;

/* Works it out from `text`, the list's first lines, which it changes. It warns of what it had to
 * guess. Errors give the line, where one is at fault, but not the file. */
stoker_status list_layout_find(list_layout *layout, char *text, const list_options *options,
                               list_paths *paths, stoker_error **error);

#endif
