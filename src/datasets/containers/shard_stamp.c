/* Stamps shards, and finds the index of one that was moved or had its permissions changed. */
#include "datasets/containers/shard_stamp.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/random.h"
#include "io/cache.h"
#include "io/path.h"
#include "io/source.h"
#include "kernels/crc32c.h"

enum { PIECES = 16, PIECE_BYTES = 4096 };
enum { PERMISSIONS_AT = 8, IDENTITY_AT = 16, LONGEST_ALIAS = 4 * PATH_MAX };

static uint64_t hash_time(uint64_t hash, struct timespec time)
{
    return hash_number(hash_number(hash, time.tv_sec), time.tv_nsec);
}

uint64_t shard_stamp_with_copy(uint64_t stamp, const storage_info *copy)
{
    return hash_time(hash_number(stamp, copy->size), copy->modified);
}

/* Sums, since a folder lists its files in no fixed order. The time of the last change catches a
 * copy that kept the size and the time of modification. */
static void add_file(shard_stamp *taken, uint64_t hash, const char *path, const storage_info *info)
{
    uint64_t sized = hash_number(hash, info->size);
    taken->stamp += path_is_url(path) ? hash_number(sized, info->version)
                                      : hash_time(hash_time(sized, info->modified), info->changed);
    taken->version += hash_number(hash_number(sized, info->version), info->origin);
    taken->permissions += hash_number(hash, info->permissions);
}

static stoker_status add_folder(shard_stamp *taken, const char *path, stoker_error **error)
{
    storage_listing listing = {0};
    stoker_status status = storage_list(path, &listing, error);
    for (size_t i = 0; status == STOKER_OK && i < listing.count; i++) {
        const char *name = listing.entries[i].name;
        storage_info info;
        char *file = path_join(path, name);
        status = file ? storage_identify(file, &info, error) : FAIL_MEMORY(error);
        if (status == STOKER_OK && info.kind == STORAGE_FILE)
            add_file(taken, hash_string(HASH_START, name), file, &info);
        free(file);
    }
    storage_listing_free(&listing);
    return status;
}

stoker_status shard_stamp_take(const char *path, shard_stamp *taken, stoker_error **error)
{
    *taken = (shard_stamp){0};
    TRY(storage_identify(path, &taken->info, error));
    switch (taken->info.kind) {
    case STORAGE_NOTHING:
        return FAIL_SYSTEM(error, STOKER_IO, ENOENT, "cannot open the file");
    case STORAGE_SPECIAL:
        return FAIL(error, STOKER_IO, "this is a pipe or a device, which can be read only once");
    case STORAGE_FOLDER:
        return add_folder(taken, path, error);
    default:
        add_file(taken, HASH_START, path, &taken->info);
        return STOKER_OK;
    }
}

stoker_status shard_sum_pieces(const char *path, const storage_info *info, uint32_t *sum,
                               stoker_error **error)
{
    size_t total = minimum(info->size, PIECES * PIECE_BYTES);
    storage_range ranges[PIECES];
    char *bytes = malloc(total + 1);
    if (!bytes)
        return FAIL_MEMORY(error);
    int count = (int64_t)total == info->size ? 1 : PIECES;
    size_t each = total / count;
    for (int i = 0; i < count; i++) {
        int64_t last = info->size - (int64_t)each;
        int64_t offset = i == count - 1 ? last : last / (PIECES - 1) * i;
        ranges[i] = (storage_range){offset, each, bytes + i * each};
    }
    source file;
    stoker_status status = source_open_version(&file, path, info->size, info->version, error);
    if (status == STOKER_OK)
        status = source_read_ranges(&file, ranges, count, error);
    if (status == STOKER_OK)
        *sum = crc32c(bytes, total);
    source_close(&file);
    free(bytes);
    return status;
}

stoker_status shard_alias_path(const char *path, const shard_stamp *now, const char *kind,
                               char **alias, stoker_error **error)
{
    /* Shards that were written together can have one size and one time. */
    uint32_t sum = 0;
    if (now->info.kind == STORAGE_FILE)
        TRY(shard_sum_pieces(path, &now->info, &sum, error));
    char *name = text_format("%s\n%016" PRIx64 " %08" PRIx32, kind, now->version, sum);
    *alias = name ? cache_path("aliases", name, SHARD_INDEX_SUFFIX ".alias") : NULL;
    free(name);
    return *alias ? STOKER_OK : FAIL_MEMORY(error);
}

/* Gives its length, or 0. */
static size_t read_alias(const char *alias, char text[LONGEST_ALIAS])
{
    source file;
    storage_scope scope;
    storage_scope_begin_optional(&scope);
    bool found = source_open(&file, alias, NULL) == STOKER_OK && file.length > IDENTITY_AT &&
                 file.length < LONGEST_ALIAS &&
                 source_read(&file, 0, text, file.length, NULL) == STOKER_OK;
    size_t length = found ? file.length : 0;
    source_close(&file);
    storage_scope_end(&scope, STOKER_OK, NULL);
    text[length] = '\0';
    return length;
}

bool shard_alias_follow(const char *alias, const char *identity, const shard_stamp *now,
                        shard_index *index)
{
    char text[LONGEST_ALIAS];
    if (!read_alias(alias, text))
        return false;
    const uint8_t *numbers = (const uint8_t *)text;
    const char *old_identity = text + IDENTITY_AT;
    /* If neither a move nor new permissions explain the new stamp, a write may. */
    if (strcmp(old_identity, identity) == 0 &&
        load_little_64(numbers + PERMISSIONS_AT) == now->permissions)
        return false;
    char *path = cache_path("indexes", old_identity, SHARD_INDEX_SUFFIX);
    bool found = path && shard_index_load(index, path, old_identity, load_little_64(numbers));
    free(path);
    return found;
}

void shard_alias_write(const char *alias, const char *identity, const shard_stamp *now)
{
    uint8_t numbers[IDENTITY_AT];
    store_little(numbers, now->stamp, sizeof(uint64_t));
    store_little(numbers + PERMISSIONS_AT, now->permissions, sizeof(uint64_t));
    partial_file file;
    if (partial_file_start(&file, alias) == 0 &&
        partial_file_write(&file, numbers, sizeof numbers) == 0 &&
        partial_file_write(&file, identity, strlen(identity)) == 0)
        partial_file_finish(&file);
    partial_file_discard(&file);
}
