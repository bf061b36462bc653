/* The driver that stands before a module's, and keeps what that fetches on disk. Whoever fetches
 * locks the blocks first, so that ranks and threads fetch each only once. */
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "base/cpu.h"
#include "base/host.h"
#include "io/cache_entry.h"
#include "io/disk_cache.h"
#include "io/storage_call.h"

enum { MOST_WINDOWS = 64, MOST_BLOCKS = 4096 };
/* After a few reads that each start near the end of the last, whole stretches are fetched. */
enum { NEAR_BYTES = 64 << 10, NEAR_READS = 4, STRETCH_BLOCKS = 256, LONG_READ_BYTES = 512 << 10 };

typedef struct cached_object {
    void *remote; /* The module's handle. */
    entry_name name;
    storage_info info;
    int64_t opened_bytes; /* The first bytes, which `remote` has in memory. */
    _Atomic int64_t last_end, last_bytes;
    atomic_int near_reads;
} cached_object;

static const storage_driver *remote(void)
{
    const void *table = NULL;
    host_find(HOST_STORAGE, &table, NULL);
    return table;
}

/* The blocks that a part of a range needs, within those that are fetched for it. */
typedef struct window {
    storage_range range;
    block_run needed, whole;
    bool *have; /* For each of `whole`. */
} window;

typedef struct reading {
    cached_object *object;
    cache_entry *entry;
    window windows[MOST_WINDOWS];
    size_t count;
    int64_t blocks;
    int64_t skipped_bytes; /* Before the first window, and fetched with it. */
} reading;

static bool allocate(window *each, int64_t first, int64_t end)
{
    free(each->whole.bytes);
    each->whole = (block_run){first, end - first, malloc((end - first) * (BLOCK_BYTES + 1))};
    if (!each->whole.bytes)
        return false;
    each->needed.bytes = each->whole.bytes + (each->needed.first - first) * BLOCK_BYTES;
    each->have = memset(each->whole.bytes + (end - first) * BLOCK_BYTES, false, end - first);
    return true;
}

/* Returns whether every needed block is there. */
static bool load(reading *work)
{
    bool complete = true;
    for (window *each = work->windows; each < work->windows + work->count; each++) {
        int64_t before = each->needed.first - each->whole.first, end = before + each->needed.count;
        entry_load(work->entry, each->needed, each->have + before);
        if (!memchr(each->have + before, false, each->needed.count))
            continue;
        complete = false;
        entry_load(work->entry, (block_run){each->whole.first, before, NULL}, each->have);
        entry_load(work->entry, (block_run){each->whole.first + end, each->whole.count - end, NULL},
                   each->have + end);
    }
    return complete;
}

static size_t find_missing(const reading *work, block_run *runs)
{
    size_t count = 0;
    for (const window *each = work->windows; each < work->windows + work->count; each++) {
        for (int64_t i = 0; i < each->whole.count; i++) {
            if (each->have[i])
                continue;
            if (!i || each->have[i - 1])
                runs[count++] =
                    (block_run){each->whole.first + i, 0, each->whole.bytes + i * BLOCK_BYTES};
            runs[count - 1].count++;
        }
    }
    return count;
}

/* Gives the runs that are this thread's to fetch, once nobody else is at any of them. */
static size_t claim_missing(reading *work, block_run *runs, const storage_cause *cause)
{
    for (int64_t started_ns = clock_ns(CLOCK_MONOTONIC);;) {
        size_t count = find_missing(work, runs), locked = 0;
        while (locked < count && entry_lock_blocks(work->entry, runs[locked]))
            locked++;
        if (locked < count)
            entry_unlock_blocks(work->entry);
        bool waited = locked < count && (!cause->keep_waiting || cause->keep_waiting()) &&
                      range_lock_wait(started_ns);
        if (load(work))
            return 0;
        if (!waited)
            return find_missing(work, runs);
    }
}

static storage_result fetch_missing(reading *work, storage_cause *cause)
{
    size_t most = work->blocks;
    block_run *runs = malloc(most * sizeof *runs);
    storage_range *ranges = malloc(most * sizeof *ranges);
    storage_result result = runs && ranges ? STORAGE_OK : STORAGE_NO_MEMORY;
    size_t count = result != STORAGE_OK         ? 0
                   : disk_cache_may_have_room() ? claim_missing(work, runs, cause)
                                                : find_missing(work, runs);
    for (size_t i = 0; i < count; i++) {
        int64_t offset = runs[i].first * BLOCK_BYTES;
        size_t bytes = minimum(runs[i].count * BLOCK_BYTES, work->object->info.size - offset);
        ranges[i] = (storage_range){offset, bytes, runs[i].bytes};
    }
    if (count)
        result = remote()->read(work->object->remote, ranges, count, cause);
    for (size_t i = 0; result == STORAGE_OK && i < count; i++)
        entry_store(work->entry, runs[i]);
    entry_unlock_blocks(work->entry);
    free(runs);
    free(ranges);
    return result;
}

static bool widen(reading *work)
{
    window *only = work->windows;
    if (work->count > 1 || !disk_cache_may_have_room())
        return true;
    int64_t first = only->needed.first, end = first + only->needed.count;
    if (only->needed.count < STRETCH_BLOCKS && work->object->near_reads >= NEAR_READS) {
        first = first / STRETCH_BLOCKS * STRETCH_BLOCKS;
        end = minimum(divide_up(end, STRETCH_BLOCKS) * STRETCH_BLOCKS,
                      divide_up(work->object->info.size, BLOCK_BYTES));
    }
    first = minimum(first, (only->range.offset - work->skipped_bytes) / BLOCK_BYTES);
    if (end - first == only->whole.count)
        return true;
    work->blocks = end - first;
    return allocate(only, first, end);
}

/* Fills the ranges of the windows so far, unless something has failed, and frees them. */
static storage_result flush(reading *work, storage_result result, storage_cause *cause)
{
    if (result == STORAGE_OK && !load(work))
        result = widen(work) ? fetch_missing(work, cause) : STORAGE_NO_MEMORY;
    for (window *each = work->windows; each < work->windows + work->count; each++) {
        if (result == STORAGE_OK)
            memcpy(each->range.target, each->needed.bytes + each->range.offset % BLOCK_BYTES,
                   each->range.bytes);
        free(each->whole.bytes);
    }
    work->count = work->blocks = work->skipped_bytes = 0;
    return result;
}

static storage_result read_through(cached_object *object, cache_entry *entry, int64_t skipped_bytes,
                                   const storage_range *ranges, size_t count, storage_cause *cause)
{
    reading work = {.object = object, .entry = entry, .skipped_bytes = skipped_bytes};
    storage_result result = STORAGE_OK;
    for (size_t i = 0; i < count; i++) {
        for (storage_range rest = ranges[i]; result == STORAGE_OK && rest.bytes;) {
            int64_t first = rest.offset / BLOCK_BYTES, room = MOST_BLOCKS - work.blocks;
            size_t bytes = minimum((int64_t)rest.bytes, (first + room) * BLOCK_BYTES - rest.offset);
            int64_t end = divide_up(rest.offset + (int64_t)bytes, BLOCK_BYTES);
            window *added = &work.windows[work.count++];
            *added =
                (window){{rest.offset, bytes, rest.target}, .needed = {first, end - first, NULL}};
            work.blocks += end - first;
            if (!allocate(added, first, end))
                result = STORAGE_NO_MEMORY;
            if (work.count == MOST_WINDOWS || work.blocks == MOST_BLOCKS)
                result = flush(&work, result, cause);
            rest = (storage_range){rest.offset + (int64_t)bytes, rest.bytes - bytes,
                                   (char *)rest.target + bytes};
        }
    }
    return flush(&work, result, cause);
}

/* Returns how much a pass in long reads has skipped since the last. Indexing skips the rest of a
 * record at the end of each, and to fetch that too leaves the whole shard in the cache. */
static int64_t note_place(cached_object *object, const storage_range *range)
{
    int64_t bytes = (int64_t)range->bytes;
    int64_t gap = range->offset - atomic_exchange(&object->last_end, range->offset + bytes);
    int64_t longer = maximum(bytes, atomic_exchange(&object->last_bytes, bytes));
    int64_t near_reads = object->near_reads;
    object->near_reads =
        (int)(llabs(gap) <= NEAR_BYTES ? minimum(near_reads + 1, 4 * (int64_t)NEAR_READS)
                                       : near_reads / 2);
    bool passes = longer >= LONG_READ_BYTES && gap > 0 && gap <= longer;
    return passes && gap <= (int64_t)MOST_BLOCKS * BLOCK_BYTES ? gap : 0;
}

static storage_result read_ranges(void *handle, const storage_range *ranges, size_t count,
                                  storage_cause *cause)
{
    cached_object *object = handle;
    int64_t skipped = count == 1 ? note_place(object, ranges) : 0;
    if (count == 1 && ranges->offset + (int64_t)ranges->bytes <= object->opened_bytes)
        return remote()->read(object->remote, ranges, count, cause);
    cache_entry entry;
    entry_open(&entry, &object->name, false);
    if (entry.info.kind != STORAGE_FILE && disk_cache_may_have_room()) {
        entry_close(&entry);
        entry_open(&entry, &object->name, true);
        entry_lock_header(&entry, cause);
        entry_describe(&entry, &object->info, NULL, 0);
        if (entry.info.kind == STORAGE_FILE) {
            entry_close(&entry);
            entry_open(&entry, &object->name, false);
        }
    }
    bool same = entry_is_of(&entry, &object->info);
    if (entry.info.kind != STORAGE_FILE)
        entry_close(&entry);
    storage_result result = same ? read_through(object, &entry, skipped, ranges, count, cause)
                                 : remote()->read(object->remote, ranges, count, cause);
    /* Of the entry's version and the handle's, the server has just shown which is out of date. */
    if (same ? result == STORAGE_CHANGED || result == STORAGE_ABSENT : result == STORAGE_OK)
        entry_remove(&entry);
    entry_close(&entry);
    return result;
}

static storage_result find_name(const char *path, entry_name *name, storage_cause *cause)
{
    char *real = NULL;
    bool on = disk_cache_is_on();
    storage_result result = on ? remote()->resolve(path, &real, cause) : STORAGE_OK;
    *name = on && result == STORAGE_OK ? entry_name_of(real) : (entry_name){0};
    free(real);
    return result;
}

static bool is_fresh(const cache_entry *entry)
{
    return entry->info.kind == STORAGE_FILE && entry->checked_ns >= disk_cache_fresh_since_ns() &&
           entry->checked_ns <= clock_ns(CLOCK_REALTIME);
}

/* Asks the server, and removes an entry that is out of date. */
static storage_result validate(const char *path, cache_entry *entry, storage_info *info,
                               storage_cause *cause)
{
    storage_result result = remote()->identify(path, info, cause);
    if (result == STORAGE_OK && info->kind == STORAGE_FILE && entry_is_of(entry, info))
        entry_mark_checked(entry);
    else if ((result == STORAGE_OK || result == STORAGE_ABSENT) && entry->info.kind == STORAGE_FILE)
        entry_remove(entry);
    return result;
}

static storage_result identify(const char *path, storage_info *info, storage_cause *cause)
{
    entry_name name;
    cache_entry entry;
    storage_result result = find_name(path, &name, cause);
    entry_open(&entry, &name, false);
    if (is_fresh(&entry))
        *info = entry.info;
    else if (result == STORAGE_OK)
        result = validate(path, &entry, info, cause);
    entry_close(&entry);
    free(name.path);
    return result;
}

static storage_result open_unknown(cached_object *object, const char *path, cache_entry *entry,
                                   storage_cause *cause)
{
    const storage_driver *driver = remote();
    if (!is_fresh(entry))
        entry_lock_header(entry, cause);
    if (entry->info.kind == STORAGE_FILE && !is_fresh(entry)) {
        storage_result result = validate(path, entry, &object->info, cause);
        if (result != STORAGE_OK)
            return result;
        if (entry->descriptor < 0)
            entry_open(entry, &object->name, true);
        entry_lock_header(entry, cause);
        /* One that is out of date may be another user's, and still be there. */
        if (entry->info.kind == STORAGE_FILE && !entry_is_of(entry, &object->info))
            entry_close(entry);
    }
    if (entry->info.kind == STORAGE_FILE)
        return driver->open(path, &entry->info, &object->remote, &object->info, cause);
    storage_result result = driver->open(path, NULL, &object->remote, &object->info, cause);
    if (result != STORAGE_OK)
        return result;
    object->opened_bytes = minimum(object->info.size, driver->opening_bytes);
    /* A failure is left for a read to meet. */
    storage_range start = {.bytes = object->opened_bytes};
    storage_cause unused = {.keep_waiting = cause->keep_waiting};
    start.target = entry->descriptor >= 0 ? malloc(start.bytes + 1) : NULL;
    if (start.target && driver->read(object->remote, &start, 1, &unused) == STORAGE_OK)
        entry_describe(entry, &object->info, start.target, object->opened_bytes);
    free(start.target);
    return STORAGE_OK;
}

static void close_object(void *handle)
{
    cached_object *object = handle;
    if (object->remote)
        remote()->close(object->remote);
    free(object->name.path);
    free(object);
}

static storage_result open_object(const char *path, const storage_info *known, void **handle,
                                  storage_info *info, storage_cause *cause)
{
    cached_object *object = calloc(1, sizeof *object);
    if (!object)
        return STORAGE_NO_MEMORY;
    storage_result result = find_name(path, &object->name, cause);
    if (result == STORAGE_OK && known) {
        result = remote()->open(path, known, &object->remote, &object->info, cause);
    } else if (result == STORAGE_OK) {
        cache_entry entry;
        entry_open(&entry, &object->name, disk_cache_may_have_room());
        result = open_unknown(object, path, &entry, cause);
        entry_close(&entry);
    }
    if (result == STORAGE_OK) {
        *info = object->info;
        *handle = object;
    } else {
        close_object(object);
    }
    return result;
}

static storage_result list(const char *path, storage_visitor *visit, void *user,
                           storage_cause *cause)
{
    return remote()->list(path, visit, user, cause);
}

static storage_result resolve(const char *path, char **real, storage_cause *cause)
{
    return remote()->resolve(path, real, cause);
}

const storage_driver cached_storage = {.open = open_object,
                                       .read = read_ranges,
                                       .close = close_object,
                                       .list = list,
                                       .identify = identify,
                                       .resolve = resolve};
