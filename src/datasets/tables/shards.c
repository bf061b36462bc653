/* Finds the files of a table, and the file that a line is in. */
#include "datasets/tables/shards.h"

#include <stdlib.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/name_set.h"
#include "io/path.h"

static size_t folder_length(const char *path)
{
    const char *slash = memrchr(path, '/', path_name_length(path));
    return slash ? slash + 1 - path : 0;
}

static stoker_status find_shared_folder(table_shards *shards, const char *pattern,
                                        stoker_error **error)
{
    const char *first = shards->files.paths[0];
    const size_t whole = folder_length(first);
    /* Names stay the same when a pattern comes to match one more folder. */
    size_t shared =
        path_is_url(first) ? whole : (size_t)minimum(whole, pattern_fixed_length(pattern));
    bool apart = shared < whole;
    for (int64_t i = 1; i < shards->files.count; i++) {
        const char *path = shards->files.paths[i];
        while (shared && (first[shared - 1] != '/' || strncmp(path, first, shared) != 0))
            shared--;
        apart |= shared < whole || folder_length(path) != whole;
        if (apart && (path_is_url(path) || path_is_url(first)))
            return FAIL_INVALID(error,
                                "%s and %s lie in different folders; set root to where their "
                                "paths start, or read each by itself and concat them",
                                first, path);
    }
    shards->folder_length = shared;
    shards->folder = apart ? strndup(first, shared) : NULL;
    return apart && !shards->folder ? FAIL_MEMORY(error) : STOKER_OK;
}

static stoker_status refuse_repeats(const path_list *files, stoker_error **error)
{
    name_set seen = {0};
    stoker_status status = STOKER_OK;
    for (int64_t i = 0; status == STOKER_OK && i < files->count; i++) {
        int64_t number = name_set_add(&seen, files->paths[i]);
        if (number != i)
            status = number < 0 ? FAIL_MEMORY(error)
                                : FAIL_INVALID(error, "path names %s twice", files->paths[i]);
    }
    name_set_free(&seen);
    return status;
}

stoker_status table_shards_find(table_shards *shards, const char *const *patterns, const char *root,
                                stoker_error **error)
{
    /* What is wrong with a plain path is for its reader to say. */
    for (const char *const *each = patterns; *each; each++)
        TRY((strpbrk(*each, "*?[{") ? path_list_expand : path_list_add)(&shards->files, *each,
                                                                        error));
    TRY(refuse_repeats(&shards->files, error));
    shards->lines_before = calloc(shards->files.count, sizeof *shards->lines_before);
    if (!shards->lines_before)
        return FAIL_MEMORY(error);
    return root ? STOKER_OK : find_shared_folder(shards, patterns[0], error);
}

const char *table_shards_locate(const table_shards *shards, int64_t *line)
{
    int64_t low = 0, high = shards->files.count;
    while (high - low > 1) {
        int64_t middle = (low + high) / 2;
        *(shards->lines_before[middle] < *line ? &low : &high) = middle;
    }
    *line -= shards->lines_before[low];
    return shards->files.paths[low];
}

const char *table_shards_join(const table_shards *shards, int64_t line, const char *name,
                              buffer *joined)
{
    if (!shards->folder || !*name || path_is_absolute(name))
        return name;
    const char *path = table_shards_locate(shards, &line);
    joined->length = 0;
    buffer_add(joined, path + shards->folder_length, folder_length(path) - shards->folder_length);
    buffer_add(joined, name, strlen(name));
    return joined->failed ? NULL : joined->data;
}

void table_shards_free(table_shards *shards)
{
    path_list_free(&shards->files);
    free(shards->lines_before);
    free(shards->folder);
}
