/* Reads and writes an entry. Its numbers are in the machine's own order, which the header's
 * checksum covers. */
#include "io/cache_entry.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <libdeflate.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/checked.h"
#include "base/cpu.h"
#include "base/random.h"
#include "io/cache.h"
#include "io/disk_cache.h"

/* The time of modification says when an entry was last used, to within TOUCH_SECONDS. */
enum { FORMAT = 1, TOUCH_SECONDS = 30, BLOCKS_AT_ONCE = 512 };

typedef struct entry_header {
    int64_t size;
    uint64_t version;
    int64_t checked_ns;
    uint32_t format, sum;
} entry_header;

entry_name entry_name_of(const char *object)
{
    char folder[sizeof DISK_CACHE_FOLDER "/00"];
    uint32_t sum = libdeflate_crc32(0, object, strlen(object));
    snprintf(folder, sizeof folder, DISK_CACHE_FOLDER "/%02x", sum & UINT8_MAX);
    return (entry_name){cache_path(folder, object, "object"), sum};
}

/* Leaves the time out, which is rewritten while others read. */
static uint32_t sum_of_version(const entry_name *name, int64_t size, uint64_t version)
{
    uint64_t hash = hash_number(hash_number(hash_number(HASH_START, FORMAT), size), version);
    return libdeflate_crc32(name->sum, &hash, sizeof hash);
}

static void read_header(cache_entry *entry)
{
    entry_header header;
    if (pread(entry->descriptor, &header, sizeof header, 0) != sizeof header ||
        header.format != FORMAT || header.size < 0 ||
        header.sum != sum_of_version(entry->name, header.size, header.version))
        return;
    entry->info = (storage_info){STORAGE_FILE, .size = header.size, .version = header.version};
    entry->checked_ns = header.checked_ns;
}

void entry_open(cache_entry *entry, const entry_name *name, bool create)
{
    *entry = (cache_entry){.name = name, .descriptor = -1};
    if (!name->path)
        return;
    int problem = create ? cache_open(name->path, O_RDWR, &entry->descriptor) : 0;
    if (problem && problem != EMFILE && problem != ENFILE)
        disk_cache_note_failure(problem);
    if (!create)
        entry->descriptor = open(name->path, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
    if (entry->descriptor < 0 && errno != ENOENT)
        entry->descriptor = open(name->path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
    struct stat facts;
    if (entry->descriptor < 0 || fstat(entry->descriptor, &facts) != 0)
        return;
    if (facts.st_mtime < time(NULL) - TOUCH_SECONDS)
        futimens(entry->descriptor, NULL);
    read_header(entry);
}

static bool still_has_name(const cache_entry *entry)
{
    struct stat facts;
    return fstat(entry->descriptor, &facts) == 0 && facts.st_nlink > 0;
}

static void close_file(cache_entry *entry)
{
    /* A child forked in the meantime would otherwise keep the locks. */
    range_lock(entry->descriptor, F_UNLCK, 0, 0);
    close(entry->descriptor);
    *entry = (cache_entry){.name = entry->name, .descriptor = -1};
}

void entry_remove(cache_entry *entry)
{
    if (entry->descriptor < 0)
        return;
    if (still_has_name(entry))
        unlink(entry->name->path);
    close_file(entry);
}

void entry_close(cache_entry *entry)
{
    if (entry->descriptor < 0)
        return;
    if (entry->info.kind != STORAGE_FILE &&
        range_lock(entry->descriptor, F_WRLCK, 0, 1) != EWOULDBLOCK) {
        read_header(entry);
        if (entry->info.kind != STORAGE_FILE && still_has_name(entry))
            unlink(entry->name->path);
    }
    close_file(entry);
}

void entry_lock_header(cache_entry *entry, const storage_cause *cause)
{
    for (int64_t started_ns = clock_ns(CLOCK_MONOTONIC); entry->descriptor >= 0;) {
        int problem = range_lock(entry->descriptor, F_WRLCK, 0, 1);
        if (problem == EWOULDBLOCK && range_lock_wait(started_ns) &&
            (!cause->keep_waiting || cause->keep_waiting()))
            continue;
        if (problem || still_has_name(entry)) {
            read_header(entry);
            return;
        }
        close_file(entry);
        entry_open(entry, entry->name, true);
    }
}

static int64_t sum_offset(int64_t block)
{
    return (int64_t)sizeof(entry_header) + block * (int64_t)sizeof(uint32_t);
}

static int64_t block_offset(int64_t size, int64_t block)
{
    return (divide_up(sum_offset(divide_up(size, BLOCK_BYTES)), BLOCK_BYTES) + block) * BLOCK_BYTES;
}

static bool write_at(const cache_entry *entry, const void *data, size_t bytes, int64_t offset)
{
    ssize_t count = pwrite(entry->descriptor, data, bytes, offset);
    if ((size_t)count != bytes)
        disk_cache_note_failure(count < 0 ? errno : ENOSPC);
    return (size_t)count == bytes;
}

void entry_mark_checked(cache_entry *entry)
{
    int64_t now_ns = clock_ns(CLOCK_REALTIME);
    if (entry->info.kind == STORAGE_FILE &&
        pwrite(entry->descriptor, &now_ns, sizeof now_ns, offsetof(entry_header, checked_ns)) > 0)
        entry->checked_ns = now_ns;
}

bool entry_is_of(const cache_entry *entry, const storage_info *info)
{
    return entry->info.kind == STORAGE_FILE && entry->info.size == info->size &&
           entry->info.version == info->version;
}

/* The last block of an object may be short. */
static size_t bytes_of(const cache_entry *entry, int64_t first, int64_t count)
{
    return minimum(count * BLOCK_BYTES, entry->info.size - first * BLOCK_BYTES);
}

/* Never 0, which is what a hole reads as. */
static uint32_t sum_of_block(const cache_entry *entry, uint32_t seed, int64_t block,
                             const char *bytes)
{
    uint32_t sum = libdeflate_crc32(seed + (uint32_t)block, bytes, bytes_of(entry, block, 1));
    return sum ? sum : 1;
}

static void load_some(const cache_entry *entry, block_run run, bool *have)
{
    uint32_t sums[BLOCKS_AT_ONCE] = {0};
    uint32_t seed = sum_of_version(entry->name, entry->info.size, entry->info.version);
    if (pread(entry->descriptor, sums, run.count * sizeof *sums, sum_offset(run.first)) < 0)
        return;
    for (int64_t at = 0, end; at < run.count; at = end + 1) {
        for (end = at; end < run.count && !have[end] && sums[end];)
            end++;
        size_t bytes = end > at ? bytes_of(entry, run.first + at, end - at) : 0;
        if (run.bytes && bytes &&
            pread(entry->descriptor, run.bytes + at * BLOCK_BYTES, bytes,
                  block_offset(entry->info.size, run.first + at)) != (ssize_t)bytes)
            continue;
        for (int64_t i = at; i < end; i++)
            have[i] = !run.bytes || sums[i] == sum_of_block(entry, seed, run.first + i,
                                                            run.bytes + i * BLOCK_BYTES);
    }
}

static block_run part_of(block_run run, int64_t done)
{
    return (block_run){run.first + done, minimum(run.count - done, BLOCKS_AT_ONCE),
                       run.bytes ? run.bytes + done * BLOCK_BYTES : NULL};
}

void entry_load(const cache_entry *entry, block_run run, bool *have)
{
    assert(entry->info.kind == STORAGE_FILE);
    for (int64_t done = 0; done < run.count; done += BLOCKS_AT_ONCE)
        load_some(entry, part_of(run, done), have + done);
}

/* The header is written last, so whoever finds it finds the first blocks too. */
void entry_describe(cache_entry *entry, const storage_info *info, const char *start, int64_t bytes)
{
    int64_t count = minimum(divide_up(bytes, BLOCK_BYTES), BLOCKS_AT_ONCE);
    reservation room;
    assert(bytes == info->size || bytes % BLOCK_BYTES == 0);
    if (entry->descriptor < 0 || entry->info.kind == STORAGE_FILE || info->size > INT64_MAX / 2 ||
        !disk_cache_reserve(&room, block_offset(info->size, count)))
        return;
    uint32_t seed = sum_of_version(entry->name, info->size, info->version);
    struct {
        entry_header header;
        uint32_t sums[BLOCKS_AT_ONCE];
    } front = {
        .header = {info->size, info->version, start ? clock_ns(CLOCK_REALTIME) : 0, FORMAT, seed}};
    cache_entry described = *entry;
    described.info = (storage_info){STORAGE_FILE, .size = info->size, .version = info->version};
    described.checked_ns = front.header.checked_ns;
    for (int64_t i = 0; i < count; i++)
        front.sums[i] = sum_of_block(&described, seed, i, start + i * BLOCK_BYTES);
    /* The checksums take their room now, so that a sweep counts it. */
    int64_t offset = block_offset(info->size, 0);
    if (offset > BLOCK_BYTES)
        fallocate(entry->descriptor, 0, 0, offset);
    if ((!count || write_at(entry, start, bytes_of(&described, 0, count), offset)) &&
        write_at(entry, &front, sum_offset(count), 0))
        *entry = described;
    disk_cache_commit(&room);
}

void entry_store(const cache_entry *entry, block_run run)
{
    uint32_t sums[BLOCKS_AT_ONCE];
    uint32_t seed = sum_of_version(entry->name, entry->info.size, entry->info.version);
    for (int64_t done = 0; done < run.count; done += BLOCKS_AT_ONCE) {
        block_run part = part_of(run, done);
        reservation room;
        if (!disk_cache_reserve(&room, part.count * BLOCK_BYTES))
            return;
        for (int64_t i = 0; i < part.count; i++)
            sums[i] = sum_of_block(entry, seed, part.first + i, part.bytes + i * BLOCK_BYTES);
        if (write_at(entry, part.bytes, bytes_of(entry, part.first, part.count),
                     block_offset(entry->info.size, part.first)))
            write_at(entry, sums, part.count * sizeof *sums, sum_offset(part.first));
        disk_cache_commit(&room);
    }
}

/* Byte 0 stands for the header, and byte N + 1 for block N. Neighbouring records share their end
 * blocks, and to fetch one of those twice costs less than to wait a round trip for it. */
bool entry_lock_blocks(const cache_entry *entry, block_run run)
{
    int64_t shared = run.count > 2;
    return range_lock(entry->descriptor, F_WRLCK, run.first + 1 + shared, run.count - 2 * shared) !=
           EWOULDBLOCK;
}

void entry_unlock_blocks(const cache_entry *entry)
{
    range_lock(entry->descriptor, F_UNLCK, 1, 0);
}
