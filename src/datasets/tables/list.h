/* A text file that lists paths, with or without labels, as a data set. */
#ifndef STOKER_DATASETS_TABLES_LIST_H
#define STOKER_DATASETS_TABLES_LIST_H

#include "base/progress.h"
#include "datasets/file_set.h"

/* Whatever is zero, but for `path`, is worked out from the list. */
typedef struct list_options {
    const char *path;
    const char *root;
    char separator;
    const char *path_column;  /* A name in the header, or a number from 0. */
    const char *label_column; /* The same, or "none". */
} list_options;

/* Fills `files`, whose labels have their type and any fixed classes, in the order of the list.
 * Errors name the list and the line. To find no sample is one. */
stoker_status list_load(file_set *files, const list_options *options, const scan_progress *progress,
                        stoker_error **error);

#endif
