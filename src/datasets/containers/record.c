/* Fetches the parts of a record from wherever its container keeps them. */
#include "datasets/containers/record.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/random.h"
#include "datasets/columns/stretch.h"
#include "datasets/containers/part_sums.h"
#include "io/path.h"

enum { PROBE_BYTES = 4096 };

void record_describe(record *item, shard_set *set, shard *home, int64_t number, span description)
{
    item->set = set;
    item->home = home;
    item->number = number;
    item->parts = description_parts(description, &item->key);
    item->composed_key = item->key;
    take_exact_key(&item->parts, &item->key);
    item->body = item->verified = (span){0};
}

void record_locate(record *item, shard_set *set, int64_t place)
{
    shard *home = shard_set_find(set, place);
    int64_t number = place - home->first;
    record_describe(item, set, home, number, shard_index_get(&home->index, number));
}

/* As the records of a single database are. */
static bool is_named_by_key_alone(const record *item)
{
    return item->set->count == 1 && !item->set->options.format->recognise;
}

size_t record_name(const record *item, char *name, size_t capacity)
{
    enum { LONGEST_BINARY_KEY = 64 };
    bool alone = is_named_by_key_alone(item);
    const char *shard_name = alone ? "" : item->home->name, *colon = alone ? "" : ":";
    int length = (int)path_name_length(shard_name);
    span key = item->key;
    if (!key.size)
        return snprintf(name, capacity, "%.*s:%" PRId64, (int)path_name_length(item->home->name),
                        item->home->name, item->number);
    if (!memchr(key.data, 0, key.size))
        return snprintf(name, capacity, "%.*s%s%.*s", length, shard_name, colon, (int)key.size,
                        (const char *)key.data);
    char digits[2 * LONGEST_BINARY_KEY + 1];
    for (size_t i = 0; i < key.size && i < LONGEST_BINARY_KEY; i++)
        snprintf(digits + 2 * i, 3, "%02x", key.data[i]);
    return snprintf(name, capacity, "%.*s%s0x%s", length, shard_name, colon, digits);
}

void *record_memory(record *item, size_t bytes)
{
    return arena_take(item->scratch ? item->scratch : &item->memory, bytes);
}

stoker_status record_check(const record *item, stoker_error **error)
{
    span parts = item->parts;
    for (record_part part; part_next(&parts, &part);) {
        if (part.storage == PART_DAMAGE)
            return FAIL_SAMPLE(error, "at byte %" PRId64 ": %.*s", part.offset,
                               SPAN_TEXT(part.kept));
    }
    return STOKER_OK;
}

record_part record_only_part(const record *item)
{
    span parts = item->parts;
    record_part part;
    return part_next(&parts, &part) ? part : (record_part){0};
}

void record_place_error(const record *item, stoker_error **error)
{
    record_part first = record_only_part(item);
    if (first.storage != PART_BY_KEY)
        error_prefix(error, "at byte %" PRId64, first.offset);
    if (is_named_by_key_alone(item))
        error_prefix(error, "in %s", item->home->path);
}

static stoker_status unzip(const archive_driver *driver, void *reader, uint8_t *target, size_t size,
                           stoker_error **error)
{
    archive_member member;
    stoker_status status = driver->next(reader, &member, error);
    TRY(status == STOKER_END ? FAIL_SAMPLE(error, "its header is damaged") : status);
    /* The checksum is compared by the read that finds nothing more. */
    for (size_t done = 0, count;; done += count) {
        uint8_t spare;
        count = done < size ? size - done : 1;
        TRY(driver->read(reader, done < size ? target + done : &spare, &count, error));
        if (!count && done == size)
            return STOKER_OK;
        if (!count || done == size)
            return FAIL_SAMPLE(error, "it does not unpack to its stated size");
    }
}

static stoker_status copy_zipped(const record *item, byte_stream *bytes, const record_part *part,
                                 void *target, stoker_error **error)
{
    const archive_driver *driver = item->set->driver;
    archive_input input = byte_stream_as_input(bytes);
    void *reader = NULL;
    byte_stream_seek(bytes, part->offset);
    stoker_status status = driver->open(&input, ARCHIVE_KIND_ZIP_MEMBER, &reader, error);
    if (status == STOKER_OK)
        status = unzip(driver, reader, target, part->size, error);
    driver->close(reader);
    if (bytes->failure) {
        if (status != STOKER_OK && error)
            stoker_error_free(*error);
        return byte_stream_check(bytes, error);
    }
    if (status == STOKER_OK || status == STOKER_NO_MEMORY)
        return status;
    error_set_code(error, STOKER_BAD_SAMPLE);
    error_prefix(error, "the member .%.*s is damaged", SPAN_TEXT(part->name));
    return STOKER_BAD_SAMPLE;
}

/* A stream has gone past what a hard link points to, so the shard is read again up to there. */
static stoker_status copy_passed(const record *item, const record_part *part, void *target,
                                 stoker_error **error)
{
    walk again;
    stoker_status status = walk_open(&again, &item->set->options, item->home->path, error);
    if (status == STOKER_OK && part->storage == PART_ZIPPED)
        status = copy_zipped(item, &again.bytes, part, target, error);
    else if (status == STOKER_OK &&
             (byte_stream_skip(&again.bytes, part->offset) != part->offset ||
              byte_stream_read(&again.bytes, target, part->size) != part->size))
        status = again.bytes.failure
                     ? byte_stream_check(&again.bytes, error)
                     : FAIL_SAMPLE(error, "the member that a hard link points to cannot be read");
    walk_close(&again);
    return status;
}

/* An index has only the unpacked size of a zip member. Its header and padding are seldom long. */
static int64_t stored_bytes(const record_part *part)
{
    snappy_slice slice;
    if (part->storage == PART_SNAPPY)
        return snappy_slice_of(part, &slice) ? (int64_t)slice.stored : 0;
    return part->size + (part->storage == PART_ZIPPED ? part->size / 1000 + 1024 : 0);
}

static stoker_status copy_slice(const record *item, const source *file, const record_part *part,
                                void *target, stoker_error **error)
{
    snappy_slice slice;
    if (!snappy_slice_of(part, &slice))
        return FAIL_SAMPLE(error, "its index in the cache is damaged; delete that");
    size_t bytes = size_add(slice.unpacked, slice.stored + SNAPPY_HEADROOM);
    uint8_t *unpacked = item->scratch ? arena_take(item->scratch, bytes) : malloc(bytes);
    if (!unpacked)
        return FAIL_MEMORY(error);
    uint8_t *packed = unpacked + slice.unpacked;
    stoker_status status =
        source_read(file, part->offset, packed + SNAPPY_HEADROOM, slice.stored, error);
    if (status == STOKER_OK)
        status = snappy_slice_unpack(item->set->driver, packed, &slice, unpacked, error);
    if (status == STOKER_OK)
        memcpy(target, unpacked + slice.skipped, part->size);
    if (!item->scratch)
        free(unpacked);
    return status;
}

static cached_file *file_of(const record *item, const record_part *part)
{
    return part->storage == PART_ASIDE ? &item->home->aside : &item->home->file;
}

static stoker_status copy_from_file(const record *item, const record_part *part, void *target,
                                    stoker_error **error)
{
    source file;
    TRY(source_cache_take(&item->set->open_files, file_of(item, part), &file, error));
    stoker_status status;
    if (part->storage == PART_ZIPPED) {
        byte_stream bytes;
        status = byte_stream_open_at(&bytes, file, part->offset, stored_bytes(part), error);
        if (status == STOKER_OK)
            status = copy_zipped(item, &bytes, part, target, error);
        byte_stream_close(&bytes);
    } else if (part->storage == PART_SNAPPY) {
        status = copy_slice(item, &file, part, target, error);
    } else {
        status = source_read(&file, part->offset, target, part->size, error);
    }
    source_cache_give(&item->set->open_files, file_of(item, part), &file);
    return status;
}

static bool next_to_verify(const record *item, const walk_options *fields, span *parts,
                           extent_run *run)
{
    return item->home->part_sums.length && part_sums_next(span_of_buffer(&item->home->part_sums),
                                                          parts, fields->serves, fields->user, run);
}

stoker_status record_verify(record *item, const walk_options *fields, stoker_error **error)
{
    span parts = item->parts, bytes;
    for (extent_run run; next_to_verify(item, fields, &parts, &run);) {
        record_part whole = {.offset = run.offset, .size = run.end - run.offset};
        TRY(record_load(item, &whole, &bytes, error));
        if (!part_sums_fit(span_of_buffer(&item->home->part_sums), &run, bytes.data))
            return FAIL(error, STOKER_IO,
                        "the shard has changed since the index beside it was made; publish that "
                        "again with `stoker index --output`, or delete it");
        if (bytes.size > item->verified.size) {
            item->verified = bytes;
            item->verified_offset = run.offset;
        }
    }
    return STOKER_OK;
}

/* Gives a whole part, if it needs no read. */
static bool find_in_memory(const record *item, const record_part *part, span *bytes)
{
    int64_t within = part->offset - item->verified_offset;
    if (part->kept.size == (uint64_t)part->size)
        *bytes = part->kept;
    else if (part->storage == PART_PLAIN && item->verified.size && within >= 0 &&
             (uint64_t)(within + part->size) <= item->verified.size)
        *bytes = span_of(item->verified.data + within, part->size);
    else
        return false;
    return true;
}

static bool is_unreadable(const record_part *part)
{
    return part->storage == PART_UNREADABLE || part->storage == PART_DAMAGE;
}

stoker_status record_check_part(const record *item, const record_part *part, stoker_error **error)
{
    if (is_unreadable(part))
        return FAIL_SAMPLE(error, "the member .%.*s is %.*s", SPAN_TEXT(part->name),
                           SPAN_TEXT(part->kept));
    host_service service = item->set->options.format->service;
    if ((part->storage == PART_BY_KEY) != (service == HOST_LEVELDB) ||
        (part->storage == PART_ZIPPED && service != HOST_ARCHIVE) ||
        (part->storage > PART_DAMAGE && service != HOST_PARQUET) ||
        (part->storage == PART_ASIDE && !item->home->aside.path))
        return FAIL_SAMPLE(error, "its index in the cache is damaged; delete that");
    if (part->storage == PART_PLAIN && !item->set->compressed &&
        part->offset + part->size > item->home->file.length)
        return FAIL_SAMPLE(error, "the record reaches past the end of the file");
    return STOKER_OK;
}

stoker_status record_copy(const record *item, const record_part *part, void *target,
                          stoker_error **error)
{
    span bytes;
    if (find_in_memory(item, part, &bytes)) {
        if (bytes.size)
            memcpy(target, bytes.data, bytes.size);
        return STOKER_OK;
    }
    if (part->storage == PART_BY_KEY)
        return shard_set_get(item->set, item->home, item->key, target, part->size, error);
    return item->set->compressed ? copy_passed(item, part, target, error)
                                 : copy_from_file(item, part, target, error);
}

stoker_status record_load(record *item, const record_part *part, span *bytes, stoker_error **error)
{
    TRY(record_check_part(item, part, error));
    if (find_in_memory(item, part, bytes))
        return STOKER_OK;
    if ((uint64_t)part->size > LARGEST_SAMPLE_BYTES)
        return FAIL_SAMPLE(error, "the record has %" PRId64 " bytes, and a record at most %d GiB",
                           part->size, (int)(LARGEST_SAMPLE_BYTES >> 30));
    void *memory = record_memory(item, size_of_array(part->size, 1));
    if (!memory)
        return FAIL_MEMORY(error);
    TRY(record_copy(item, part, memory, error));
    *bytes = span_of(memory, part->size);
    return STOKER_OK;
}

uint64_t record_probe(record *item)
{
    uint64_t hash = HASH_START;
    span parts = item->parts, bytes;
    for (record_part part; part_next(&parts, &part);) {
        hash = hash_number(hash, part.size);
        if (part.storage == PART_PLAIN)
            part.size = minimum(part.size, PROBE_BYTES);
        if (record_load(item, &part, &bytes, NULL) == STOKER_OK)
            hash = hash_bytes(hash, bytes.data, minimum(bytes.size, PROBE_BYTES));
    }
    return hash;
}

void record_read_ahead(const record *item, const record_part *part)
{
    source file;
    if (part->storage == PART_BY_KEY || is_unreadable(part) ||
        find_in_memory(item, part, &(span){0}) || !file_of(item, part)->path ||
        source_cache_take(&item->set->open_files, file_of(item, part), &file, NULL) != STOKER_OK)
        return;
    source_read_ahead(&file, part->offset, stored_bytes(part));
    source_cache_give(&item->set->open_files, file_of(item, part), &file);
}

void record_read_ahead_to_verify(const record *item, const walk_options *fields)
{
    span parts = item->parts;
    for (extent_run run; next_to_verify(item, fields, &parts, &run);)
        record_read_ahead(item, &(record_part){.offset = run.offset, .size = run.end - run.offset});
}
