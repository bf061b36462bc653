/* Finds the files that a table or an annotation file names in ways of its own: with backslashes,
 * or without an extension. Errors are failures of storage, unless they say otherwise. */
#ifndef STOKER_DATASETS_FILE_NAMES_H
#define STOKER_DATASETS_FILE_NAMES_H

#include "datasets/file_set.h"

/* Starts zeroed but for `files`. */
typedef struct file_names {
    file_set *files;
    int conversions; /* Once there have been enough in a row, storage is no longer asked. */
} file_names;

/* Adds a terminated name without its leading "./". Backslashes become slashes, unless a file has
 * the name as it is written. */
stoker_status file_names_add(file_names *names, const char *name, size_t length,
                             const sample_label *label, stoker_error **error);
/* Whether a name, as written or with slashes, leads to a sample's kind of file. A URL never does.
 */
stoker_status file_names_exists(const file_set *files, const char *name, bool *exists,
                                stoker_error **error);
/* For a set that is filled from the table at `path`. If the first names that lack an extension lead
 * to nothing, each such name gets the extension of the file that it is the stem of. `extensions`,
 * if not NULL, choose among several; a choice that remains is an error.
 *
 * It warns if none of the first files exists, or if the last sample, on `last_line`, looks like a
 * row of totals. That stays, and fails as a sample. */
stoker_status file_names_finish(file_set *files, const char *const *extensions, const char *path,
                                int64_t last_line, stoker_error **error);

/* Whether text ends in a dot and up to eight letters or digits, and is no number such as 1.5e3. */
static inline bool looks_like_file_name(const char *text, size_t length)
{
    enum { LONGEST_EXTENSION = 8 };
    bool has_letter = false;
    for (size_t taken = 1; taken < length && taken <= LONGEST_EXTENSION + 1; taken++) {
        char letter = text[length - taken], lower = (char)(letter | ('a' - 'A'));
        if (letter == '.')
            return has_letter;
        if (lower >= 'a' && lower <= 'z')
            has_letter |= lower != 'e';
        else if (letter < '0' || letter > '9')
            return false;
    }
    return false;
}

#endif
