/* A text file that lists paths, with or without labels, as a data set. */
#ifndef STOKER_DATASETS_TABLES_LIST_H
#define STOKER_DATASETS_TABLES_LIST_H

#include "datasets/tables/table.h"

/* Fills `files`, whose labels have their type and any fixed classes, in the order of the list.
 * Errors name the list and the line. To find no sample is one. */
stoker_status list_load(file_set *files, const table_options *options,
                        const scan_progress *progress, stoker_error **error);

#endif
