/* A data set whose samples are files under a root, each with or without a label. */
#ifndef STOKER_DATASETS_FILE_SET_H
#define STOKER_DATASETS_FILE_SET_H

#include <limits.h>

#include "datasets/labels.h"
#include "io/source.h"

/* Starts zeroed. Once it is filled, any number of threads may read it. */
typedef struct file_set {
    char *root;          /* As given, to go before a name: empty, or ends with a slash. */
    char *absolute_root; /* Ends with a slash. */
    sample_table table;  /* Names are paths under the root, or absolute. */
    label_set labels;
    bool labelled;
    bool of_folders;      /* Set before it is filled: a sample is a folder that has files. */
    bool any_host;        /* Likewise: the user gave the names, or lets them be on other hosts. */
    bool names_are_typed; /* By the user, as parts of URLs, so they are not escaped. */
    char *shared_folder;  /* Of the absolute names; NULL if there are none. */
    size_t shared_length;
} file_set;

/* Fixes the root against later changes of the working directory. It must be a folder. */
stoker_status file_set_start(file_set *files, const char *root, stoker_error **error);
/* The same for the files that the one at `path` names. A NULL root is that file's folder. */
stoker_status file_set_start_beside(file_set *files, const char *path, const char *root,
                                    stoker_error **error);
/* Refuses a name on another host than the root's. */
stoker_status file_set_add(file_set *files, const char *name, size_t length,
                           const sample_label *label, stoker_error **error);
void file_set_free(file_set *files);

/* The absolute path of a name. False if that would be too long. */
bool file_set_locate(const file_set *files, const char *name, size_t length, char path[PATH_MAX]);
/* Whether a name, in the set or not, leads to anything but a folder; in a set of folders, to one.
 */
bool file_set_exists(const file_set *files, const char *name, size_t length);
/* Logs that none of the first files that `path` named is there, and where the root is. */
void file_set_warn_of_root(const file_set *files, const char *path);
/* Looks for them, and logs that only if it is so. */
void file_set_warn_if_missing(const file_set *files, const char *path);
/* Fails as source_open() does. */
stoker_status file_set_open(const file_set *files, const sample_entry *entry, source *input,
                            stoker_error **error);

/* These are as in stoker_reader. */
size_t file_set_key(const file_set *files, int64_t index, char *key, size_t capacity);
uint64_t file_set_fingerprint(const file_set *files);
uint64_t file_set_probe(const file_set *files, int64_t index);
void file_set_read_ahead(const file_set *files, int64_t index);

#endif
