/* Makes, finds and verifies the indexes that travel with their shards. */
#include "datasets/containers/published_index.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/random.h"
#include "datasets/containers/shard_stamp.h"
#include "io/path.h"

static char *identity_of(const shard_set *set)
{
    return text_format("%s\n\n", set->options.format->name);
}

static stoker_status stamp_of(const char *path, const storage_info *info, uint64_t *stamp,
                              stoker_error **error)
{
    uint32_t sum;
    TRY(shard_sum_pieces(path, info, &sum, error));
    *stamp = hash_number(hash_number(HASH_START, info->size), sum);
    return STOKER_OK;
}

stoker_status published_index_make(const shard_set *set, const shard *each, shard_index *published,
                                   stoker_error **error)
{
    uint64_t stamp = 0;
    storage_info info = {.size = each->file.length, .version = each->file.version};
    TRY(storage_blame(stamp_of(each->path, &info, &stamp, error), each->name, error));
    char *identity = identity_of(set);
    if (!identity)
        return FAIL_MEMORY(error);
    shard_index_copy(published, identity, &each->index);
    free(identity);
    return shard_index_finish(published, stamp, error);
}

/* A store may deny what is not there, and a signed URL allows one object alone. So no failure
 * counts: the shard can still be read. */
static bool open_beside(const char *path, source *file)
{
    storage_scope scope = {0};
    storage_scope_begin(&scope);
    return storage_scope_end(&scope, source_open(file, path, NULL), NULL) == STOKER_OK;
}

stoker_status published_index_load(const shard_set *set, const char *url, const storage_info *info,
                                   shard_index *published, stoker_error **error)
{
    size_t name = path_name_length(url);
    char *path = text_format("%.*s" PUBLISHED_SUFFIX "%s", (int)name, url, url + name);
    char *identity = identity_of(set);
    source file = {0};
    uint64_t stamp = 0;
    stoker_status status = !path || !identity         ? FAIL_MEMORY(error)
                           : open_beside(path, &file) ? stamp_of(url, info, &stamp, error)
                                                      : STOKER_END;
    if (status == STOKER_OK && !shard_index_read(published, &file, identity, stamp)) {
        if (!storage_scope_has_failed())
            stoker_log(STOKER_LOG_WARNING,
                       "%s is damaged or was made for other data, so the shard is read to index it",
                       path);
        status = STOKER_END;
    }
    source_close(&file);
    free(identity);
    free(path);
    return status;
}
