/* A folder of class folders, or just of files, as a data set. */
#ifndef STOKER_DATASETS_FOLDER_H
#define STOKER_DATASETS_FOLDER_H

#include "base/progress.h"
#include "datasets/file_set.h"

/* Fills `files`, whose labels are set up as classes or text, and logs what it leaves out.
 * `extensions` ends with NULL, or is NULL for every file. To find no sample is an error. */
stoker_status folder_load(file_set *files, const char *root, const char *const *extensions,
                          const scan_progress *progress, stoker_error **error);
/* The same without labels, so that folders are no classes. Annotation files, and those with the
 * extensions of `partners`, are left out in silence. */
stoker_status folder_list(file_set *files, const char *root, const char *const *extensions,
                          const char *const *partners, const scan_progress *progress,
                          stoker_error **error);

#endif
