/* Turns the matches of patterns into names under the folder that they share. */
#include "datasets/matches.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "datasets/folder_tree.h"
#include "io/path.h"
#include "io/patterns.h"

/* A name with a leading dot was asked for, since no wildcard matches one. */
static bool is_litter(const char *path)
{
    char part[NAME_MAX + 1];
    for (size_t length; *path; path += length + (path[length] == '/')) {
        length = strcspn(path, "/");
        snprintf(part, sizeof part, "%.*s", (int)length, path);
        if (part[0] != '.' && name_is_litter(part))
            return true;
    }
    return false;
}

static stoker_status keep_matches(name_set *paths, const path_list *matches, const char *pattern,
                                  stoker_error **error)
{
    if (matches->count && path_is_folder(matches->paths[0]))
        return FAIL(error, STOKER_IO, "%s: this is a folder; for the files under it, add /**/*",
                    matches->paths[0]);
    size_t fixed = pattern_fixed_length(pattern);
    int64_t litter = 0;
    for (int64_t i = 0; i < matches->count; i++) {
        const char *path = matches->paths[i];
        if (is_litter(path + (strncmp(path, pattern, fixed) == 0 ? fixed : 0)))
            litter++;
        else if (name_set_add(paths, path) < 0)
            return FAIL_MEMORY(error);
    }
    if (litter == matches->count)
        return FAIL(error, STOKER_IO, "%s: only system files match", pattern);
    if (litter)
        stoker_log(STOKER_LOG_INFO, "%s: left out %" PRId64 " system file%s", pattern, litter,
                   litter > 1 ? "s" : "");
    return STOKER_OK;
}

/* Names that count from this folder give the same fingerprint wherever the data lies. None may
 * look absolute, as the rest of a key with two slashes in a row can. */
static size_t shared_folder_length(const name_set *paths)
{
    const char *first = paths->names[0];
    size_t length = strlen(first);
    for (int64_t i = 0; i < paths->count; i++) {
        const char *path = paths->names[i];
        const size_t before = length;
        while (length > 0 && (first[length - 1] != '/' || strncmp(path, first, length) != 0 ||
                              path_is_absolute(path + length)))
            length--;
        if (length < before)
            i = -1; /* What is left of an earlier path may now look absolute. */
    }
    return length < path_root_length(first) ? 0 : length;
}

static stoker_status add_path(file_set *files, const char *path, size_t root_length,
                              stoker_error **error)
{
    const char *name = path + root_length;
    if (!files->labelled)
        return file_set_add(files, name, strlen(name), &(sample_label){0}, error);
    char *whole = path_join(files->absolute_root, name);
    if (!whole)
        return FAIL_MEMORY(error);
    char *end = strrchr(whole, '/');
    while (end > whole && (end[-1] == '/' || (end[-1] == '.' && end[-2] == '/')))
        end--;
    *end = '\0';
    const char *folder = end > whole ? strrchr(whole, '/') + 1 : whole;
    sample_label label;
    stoker_status status =
        files->labels.type == LABEL_TEXT && !text_is_utf8(folder, strlen(folder))
            ? FAIL(error, STOKER_IO, "a text label must be UTF-8; rename the folder")
            : label_set_parse(&files->labels, folder, 0, &label, error);
    if (status == STOKER_OK)
        status = file_set_add(files, name, strlen(name), &label, error);
    else
        error_prefix(error, "%s", path);
    free(whole);
    return status;
}

static stoker_status add_paths(file_set *files, const name_set *paths, stoker_error **error)
{
    if (!paths->count)
        return FAIL_INVALID(error, "there is no pattern");
    size_t root_length = shared_folder_length(paths);
    char *root = strndup(paths->names[0], root_length);
    stoker_status status = root ? file_set_start(files, root, error) : FAIL_MEMORY(error);
    free(root);
    TRY(status);
    for (int64_t i = 0; i < paths->count; i++)
        TRY(add_path(files, paths->names[i], root_length, error));
    return files->labelled ? label_set_finish(&files->labels, error) : STOKER_OK;
}

stoker_status matches_load(file_set *files, const char *const *patterns,
                           const scan_progress *progress, stoker_error **error)
{
    name_set paths = {0};
    files->any_host = files->names_are_typed = true;
    stoker_status status = STOKER_OK;
    for (; status == STOKER_OK && *patterns; patterns++) {
        path_list matches = {0};
        status = scan_progress_report(progress, "finding files", paths.count, -1);
        if (status == STOKER_OK)
            status = path_list_expand(&matches, *patterns, error);
        if (status == STOKER_OK)
            status = keep_matches(&paths, &matches, *patterns, error);
        path_list_free(&matches);
    }
    if (status == STOKER_OK)
        status = add_paths(files, &paths, error);
    name_set_free(&paths);
    return status;
}
