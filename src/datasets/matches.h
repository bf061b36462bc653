/* The files that patterns match, as a data set. */
#ifndef STOKER_DATASETS_MATCHES_H
#define STOKER_DATASETS_MATCHES_H

#include "base/progress.h"
#include "datasets/file_set.h"

/* Fills `files` in the order of the patterns, which end with NULL, with each file once. If it is
 * `labelled`, a file's label is the name of the folder that it is in. */
stoker_status matches_load(file_set *files, const char *const *patterns,
                           const scan_progress *progress, stoker_error **error);

#endif
