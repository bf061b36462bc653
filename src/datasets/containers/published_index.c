/* Makes, finds and verifies the indexes that travel with their shards. */
#include "datasets/containers/published_index.h"

#include <stdlib.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/random.h"
#include "datasets/containers/part_sums.h"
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

/* The table is the key of one more record, so that the index's checksum covers it. */
static stoker_status add_sums(const shard *each, shard_index *published, stoker_error **error)
{
    source file;
    buffer table = {0}, description = {0};
    stoker_status status =
        source_open_version(&file, each->path, each->file.length, each->file.version, error);
    if (status == STOKER_OK)
        status = part_sums_make(&each->index, &file, &table, error);
    if (status == STOKER_OK) {
        buffer_add_sized(&description, span_of_buffer(&table));
        shard_index_add(published, span_of_buffer(&description));
        published->bytes.failed |= description.failed;
    }
    source_close(&file);
    free(description.data);
    free(table.data);
    return storage_blame(status, each->name, error);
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
    TRY(add_sums(each, published, error));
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

static span sums_of(const shard_index *published)
{
    span table = {0};
    if (published->count)
        description_parts(shard_index_get(published, published->count - 1), &table);
    return table;
}

/* A tar ends in padding that has room for more members, and no record's read would see those. */
static bool end_fits(const char *url, const storage_info *info, span table)
{
    if (!part_sums_cover(table, info->size))
        return false;
    extent_run last = part_sums_last(table);
    size_t size = size_of_array(last.end - last.offset, 1);
    uint8_t *bytes = malloc(size);
    source file = {0};
    bool fits = bytes &&
                source_open_version(&file, url, info->size, info->version, NULL) == STOKER_OK &&
                source_read(&file, last.offset, bytes, size, NULL) == STOKER_OK &&
                part_sums_fit(table, &last, bytes);
    source_close(&file);
    free(bytes);
    return fits;
}

stoker_status published_index_adopt(shard *each, const char *identity, const shard_index *published,
                                    stoker_error **error)
{
    span table = sums_of(published), records = shard_index_records(published), description;
    buffer_add(&each->part_sums, table.data, table.size);
    shard_index_begin(&each->index, identity);
    while (each->index.count < published->count - 1 && span_take_sized(&records, &description))
        shard_index_add(&each->index, description);
    return each->part_sums.failed ? FAIL_MEMORY(error) : shard_index_finish(&each->index, 0, error);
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
    if (status == STOKER_OK && !(shard_index_read(published, &file, identity, stamp) &&
                                 end_fits(url, info, sums_of(published)))) {
        shard_index_free(published);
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
