/* The files that patterns match, as a data set. */
#ifndef STOKER_FORMATS_MATCHES_H
#define STOKER_FORMATS_MATCHES_H

#include "formats/file_set.h"
#include "formats/progress.h"

/* Fills `files` in the order of the patterns, which end with NULL, with each file once. If it is
 * `labelled`, a file's label is the name of the folder that it is in. */
stoker_status matches_load(file_set *files, const char *const *patterns,
                           const scan_progress *progress, stoker_error **error);

#endif
