/* Finds the shards of a data set, and the shard of each record. */
#include "datasets/containers/shard_set.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/random.h"
#include "datasets/containers/indexer.h"
#include "io/path.h"
#include "io/storage.h"

enum { MOST_WARNINGS = 5 };

/* The datasets package keeps the results of map, filter and shuffle beside the data. */
static bool is_cached_result(const char *path)
{
    enum { FINGERPRINT_DIGITS = 16 };
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    return strncmp(name, "cache-", strlen("cache-")) == 0 &&
           strspn(name + strlen("cache-"), "0123456789abcdef") >= FINGERPRINT_DIGITS &&
           strcmp(path_extension(name), "arrow") == 0;
}

/* Other tools' indexes and notes lie beside shards, under names that the same wildcards match. */
static void drop_companions(path_list *names, int64_t first)
{
    static const char *const companions[] = {"idx",  "index",   "json", "txt",    "md",
                                             "csv",  "lst",     "md5",  "sha256", "crc",
                                             "lock", "partial", NULL};
    int64_t kept = first;
    for (int64_t i = first; i < names->count; i++) {
        if (text_find(companions, path_extension(names->paths[i])) < 0 &&
            !is_cached_result(names->paths[i]))
            names->paths[kept++] = names->paths[i];
    }
    /* With nothing else, the error about the first of them says more than "no shards". */
    if (kept > first)
        names->count = kept;
}

stoker_status shard_set_add(shard_set *set, const char *pattern, stoker_error **error)
{
    if (path_is_url(pattern) && !set->options.format->recognise)
        return FAIL_INVALID(error, "%s: a database must be local; download or mount it", pattern);
    const char *names = set->options.format->shard_names;
    char *whole = names && pattern_is_folder(pattern) ? path_join(pattern, names) : strdup(pattern);
    int64_t first = set->names.count;
    stoker_status status = whole ? path_list_expand(&set->names, whole, error) : FAIL_MEMORY(error);
    if (status == STOKER_OK && pattern_has_wildcards(whole))
        drop_companions(&set->names, first);
    free(whole);
    return status;
}

static stoker_status locate(shard *each, const container_format *format, stoker_error **error)
{
    char *absolute = path_absolute(each->name);
    if (!absolute)
        return FAIL_SYSTEM(error, STOKER_IO, errno, each->name);
    if (!format->data_file || !path_is_folder(absolute)) {
        each->path = absolute;
        return STOKER_OK;
    }
    each->path = path_join(absolute, format->data_file);
    free(absolute);
    if (each->path && storage_kind_of(each->path) == STORAGE_NOTHING)
        return FAIL(error, STOKER_IO, "%s: this is not %s: the folder has no %s", each->name,
                    format->title, format->data_file);
    return each->path ? STOKER_OK : FAIL_MEMORY(error);
}

static void warn_of_damage(const shard *each)
{
    for (int64_t i = 0; i < each->index.count; i++) {
        span key, parts = description_parts(shard_index_get(&each->index, i), &key);
        for (record_part part; part_next(&parts, &part);) {
            if (part.storage != PART_DAMAGE)
                continue;
            stoker_log(STOKER_LOG_WARNING,
                       "%s: at byte %" PRId64 ": %.*s; this counts as a bad sample", each->name,
                       part.offset, SPAN_TEXT(part.kept));
            return;
        }
    }
}

void shard_set_count(shard_set *set)
{
    int64_t faulty = 0;
    for (shard *each = set->shards; each < set->shards + set->count; each++) {
        each->first = set->records;
        set->records += each->index.count;
        if ((each->index.count && !each->index.damaged) || ++faulty > MOST_WARNINGS)
            continue;
        if (each->index.damaged)
            warn_of_damage(each);
        else
            stoker_log(STOKER_LOG_WARNING, "%s has no samples", each->name);
    }
    if (faulty > MOST_WARNINGS)
        stoker_log(STOKER_LOG_WARNING, "%" PRId64 " more shards are damaged or have no samples",
                   faulty - MOST_WARNINGS);
}

static bool reads_copies(const shard_set *set)
{
    for (const shard *each = set->shards; each < set->shards + set->count; each++) {
        if (each->aside.path || (each->file.path && strcmp(each->file.path, each->path) != 0))
            return true;
    }
    return false;
}

stoker_status shard_set_open(shard_set *set, const scan_progress *progress, stoker_error **error)
{
    const container_format *format = set->options.format;
    set->database_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    if (format->service != HOST_SERVICES)
        TRY(host_find(format->service, &set->driver, error));
    TRY(source_cache_start(&set->open_files, error));
    set->shards = calloc(set->names.count + 1, sizeof *set->shards);
    if (!set->shards)
        return FAIL_MEMORY(error);
    set->count = set->names.count;
    for (int64_t i = 0; i < set->count; i++) {
        set->shards[i].name = set->names.paths[i];
        TRY(locate(&set->shards[i], format, error));
    }
    if (set->unpack || set->options.columns)
        unpacked_hold_take(&set->copies);
    TRY(index_shards(set, progress, error));
    if (!reads_copies(set))
        unpacked_hold_release(&set->copies);
    for (int64_t i = 0; set->compressed && i < set->count; i++)
        shard_index_free(&set->shards[i].index);
    return STOKER_OK;
}

shard *shard_set_find(const shard_set *set, int64_t place)
{
    int64_t low = 0, high = set->count;
    while (high - low > 1) {
        int64_t middle = low + (high - low) / 2;
        *(set->shards[middle].first <= place ? &low : &high) = middle;
    }
    return &set->shards[low];
}

stoker_status shard_set_get(shard_set *set, shard *database, span key, void *target, size_t size,
                            stoker_error **error)
{
    const database_driver *driver = set->driver;
    stoker_status status = STOKER_OK;
    pthread_mutex_lock(&set->database_lock);
    /* One that came through a fork is the parent's, which may close it at any time. */
    if (database->database_process != getpid()) {
        database->database = NULL;
        status = driver->open(database->path, &storage_for_modules, &database->database, error);
        if (status == STOKER_OK)
            database->database_process = getpid();
        else
            driver->close(database->database);
    }
    pthread_mutex_unlock(&set->database_lock);
    return status == STOKER_OK ? driver->get(database->database, key, target, size, error) : status;
}

static uint64_t hash_start_of(uint64_t hash, const char *path)
{
    source file;
    if (source_open(&file, path, NULL) != STOKER_OK)
        return hash;
    hash = source_hash_start(&file, hash);
    source_close(&file);
    return hash;
}

uint64_t shard_set_fingerprint(const shard_set *set)
{
    uint64_t hash = HASH_START;
    for (const shard *each = set->shards; each < set->shards + set->count; each++)
        hash = set->compressed ? hash_start_of(hash, each->path)
                               : hash_number(hash, each->index.fingerprint);
    return hash;
}

void shard_set_free(shard_set *set)
{
    source_cache_free(&set->open_files);
    unpacked_hold_release(&set->copies);
    for (int64_t i = 0; i < set->count; i++) {
        shard *each = &set->shards[i];
        if (each->database_process == getpid())
            ((const database_driver *)set->driver)->close(each->database);
        shard_index_free(&each->index);
        free(each->part_sums.data);
        free(each->file.path);
        free(each->aside.path);
        free(each->path);
    }
    free(set->shards);
    path_list_free(&set->names);
    *set = (shard_set){0};
}
