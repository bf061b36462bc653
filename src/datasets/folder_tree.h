/* Finds the wanted files under a folder, each once, and counts what it leaves out. */
#ifndef STOKER_DATASETS_FOLDER_TREE_H
#define STOKER_DATASETS_FOLDER_TREE_H

#include "base/progress.h"
#include "datasets/file_set.h"

typedef enum omission_reason {
    OMITTED_EXTENSION,
    OMITTED_NO_CLASS,
    OMITTED_OTHER_CLASS,
    OMITTED_BROKEN_LINK,
    OMITTED_SPECIAL,
    OMITTED_REPEAT,
    OMITTED_LOOP,
    OMITTED_LITTER,
    OMISSION_REASONS
} omission_reason;

typedef struct omission {
    int64_t count;
    const char *example; /* The first in byte order, under the root. */
} omission;

/* The files directly in one folder, and its folders. */
typedef struct folder_node {
    const char *path;      /* Under the root: empty, or ends with a slash. */
    const char *real_path; /* Absolute and without links; ends with a slash. */
    /* In byte order. A folder's name ends with a slash, so this is also the order of paths. */
    struct folder_entry *entries;
    size_t count;
    bool has_files; /* In a set of folders, where files get no entries. */
    struct folder_node *parent, *next_waiting;
    size_t cursor; /* For whoever walks the tree. */
} folder_node;

typedef struct folder_entry {
    const char *name;
    folder_node *folder; /* NULL for a file. */
    bool link;
} folder_entry;

/* Starts zeroed. */
typedef struct folder_tree {
    folder_node top;
    int64_t file_count;
    omission omitted[OMISSION_REASONS];
    name_set other_extensions; /* A few of those left out. */
    string_store store;
} folder_tree;

/* Reads the tree under the root of `files`, less the first-level folders that its fixed classes
 * lack. `extensions` ends with NULL, or is NULL for every file. */
stoker_status folder_tree_read(folder_tree *tree, const file_set *files,
                               const char *const *extensions, const scan_progress *progress,
                               stoker_error **error);
/* Counts the entry `name` of `folder` as left out. */
void folder_tree_omit(folder_tree *tree, omission_reason reason, const folder_node *folder,
                      const char *name);
void folder_tree_free(folder_tree *tree);

/* Whether a file or folder is one that systems and tools leave behind. */
bool name_is_litter(const char *name);
/* Extensions match in any case, may start with "." or "*.", and may have dots inside. */
bool name_has_extension(const char *name, const char *const *extensions);

#endif
