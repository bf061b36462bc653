/* Expands braces and wildcards into the paths that they name. */
#ifndef STOKER_IO_PATTERNS_H
#define STOKER_IO_PATTERNS_H

#include "base/string_store.h"
#include "base/text.h"

/* Starts zeroed. */
typedef struct path_list {
    const char **paths;
    int64_t count, capacity;
    string_store strings;
} path_list;

/* Adds the paths that `pattern` names. Braces are as in the shell: {a,b}, {000..127}, {0..8..2}.
 * `*`, `?` and `[...]` match within a name and `**` any folders, but never a leading dot; a name
 * that exists as written is not a pattern.
 *
 * With wildcards, the matches are all but folders, each once and in byte order, and to have none
 * is an error. Without, paths come in the order of the braces, each must exist, and it may be a
 * folder. Errors name the pattern or the path.
 *
 * A URL is taken by its text: it is not looked for unless it has wildcards, and those are always
 * wildcards. */
stoker_status path_list_expand(path_list *list, const char *pattern, stoker_error **error);
/* Copies one path as it is. */
stoker_status path_list_add(path_list *list, const char *path, stoker_error **error);
/* Puts the paths from number `first` on in byte order, and drops repeats among them. */
void path_list_sort(path_list *list, int64_t first);
void path_list_free(path_list *list);

/* How many bytes at the start of a pattern are folders that exist as written, with the slash. */
size_t pattern_fixed_length(const char *pattern);
bool pattern_has_wildcards(const char *pattern);
/* Whether it is no pattern after all, but a folder. */
bool pattern_is_folder(const char *pattern);

#endif
