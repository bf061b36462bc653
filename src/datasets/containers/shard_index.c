/* Builds, checks and searches a shard's index. It is read, not mapped, so that nothing which
 * happens to the cache later can raise SIGBUS. */
#include "datasets/containers/shard_index.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/random.h"
#include "io/source.h"
#include "io/storage.h"
#include "kernels/crc32c.h"

static const char magic[] = "STOKERIX";
enum { VERSION = 1, RUN_RECORDS = 16 };
enum {
    VERSION_AT = 8,
    CHECKSUM_AT = 12,
    STAMP_AT = 16,
    COUNT_AT = 24,
    DAMAGED_AT = 32,
    FINGERPRINT_AT = 40,
    HEADER_BYTES = 48
};

void shard_index_begin(shard_index *index, const char *identity)
{
    static const char header[HEADER_BYTES];
    *index = (shard_index){.fingerprint = HASH_START};
    buffer_add(&index->bytes, header, sizeof header);
    buffer_add_sized(&index->bytes, span_of_text(identity));
}

static uint64_t hash_span(uint64_t hash, span bytes)
{
    return hash_bytes(hash_number(hash, bytes.size), bytes.data, bytes.size);
}

void shard_index_add(shard_index *index, span description)
{
    span key, parts = description_parts(description, &key);
    uint64_t hash = hash_span(index->fingerprint, key);
    take_exact_key(&parts, &key);
    for (record_part part; part_next(&parts, &part);) {
        hash = hash_number(hash_span(hash, part.name), part.size);
        /* Saved states hold the fingerprint, so the wording of messages stays out of it. */
        if (part.storage < PART_UNREADABLE)
            hash = hash_span(hash, part.kept);
        else if (part.storage > PART_DAMAGE) /* Nor does it matter how a long value is stored. */
            hash = hash_span(hash, (span){0});
        index->damaged += part.storage == PART_DAMAGE;
    }
    index->fingerprint = hash;
    index->count++;
    buffer_add_sized(&index->bytes, description);
}

static span after_header(const shard_index *index)
{
    return span_of(index->bytes.data + HEADER_BYTES, index->bytes.length - HEADER_BYTES);
}

static uint32_t checksum(const shard_index *index)
{
    return crc32c(index->bytes.data + STAMP_AT, index->bytes.length - STAMP_AT);
}

static bool find_runs(shard_index *index)
{
    span rest = after_header(index), taken;
    if ((uint64_t)index->count > rest.size || !span_take_sized(&rest, &taken))
        return false;
    index->runs = calloc(index->count / RUN_RECORDS + 1, sizeof *index->runs);
    for (int64_t i = 0; index->runs && i < index->count; i++) {
        if (i % RUN_RECORDS == 0)
            index->runs[i / RUN_RECORDS] = index->bytes.length - rest.size;
        if (!span_take_sized(&rest, &taken))
            return false;
    }
    return index->runs && !rest.size;
}

stoker_status shard_index_finish(shard_index *index, uint64_t stamp, stoker_error **error)
{
    uint8_t *header = index->bytes.failed ? NULL : realloc(index->bytes.data, index->bytes.length);
    if (!header)
        return FAIL_MEMORY(error);
    index->bytes.data = (char *)header;
    index->bytes.capacity = index->bytes.length;
    memcpy(header, magic, VERSION_AT);
    store_little(header + VERSION_AT, VERSION, sizeof(uint32_t));
    store_little(header + STAMP_AT, stamp, sizeof(uint64_t));
    store_little(header + COUNT_AT, index->count, sizeof(uint64_t));
    store_little(header + DAMAGED_AT, index->damaged, sizeof(uint64_t));
    store_little(header + FINGERPRINT_AT, index->fingerprint, sizeof(uint64_t));
    store_little(header + CHECKSUM_AT, checksum(index), sizeof(uint32_t));
    return find_runs(index) ? STOKER_OK : FAIL_MEMORY(error);
}

/* For free(). To fault small pages in would take longer than all else that loading does. */
static char *allocate_whole(size_t size)
{
    const size_t huge_page = 2 * MIB;
    void *memory = NULL;
    if (size < huge_page)
        return malloc(size);
    if (posix_memalign(&memory, huge_page, size) != 0)
        return NULL;
    madvise(memory, size / huge_page * huge_page, MADV_HUGEPAGE);
    return memory;
}

static bool read_whole(shard_index *index, const source *file, uint64_t stamp)
{
    uint8_t header[HEADER_BYTES];
    if (source_read(file, 0, header, sizeof header, NULL) != STOKER_OK ||
        memcmp(header, magic, VERSION_AT) != 0 || load_little_32(header + VERSION_AT) != VERSION ||
        load_little_64(header + STAMP_AT) != stamp || file->length < HEADER_BYTES)
        return false;
    size_t size = size_of_array(file->length, 1);
    index->bytes = (buffer){.data = allocate_whole(size), .length = size, .capacity = size};
    index->count = (int64_t)load_little_64(header + COUNT_AT);
    index->damaged = (int64_t)load_little_64(header + DAMAGED_AT);
    index->fingerprint = load_little_64(header + FINGERPRINT_AT);
    return index->bytes.data && source_read(file, 0, index->bytes.data, size, NULL) == STOKER_OK &&
           checksum(index) == load_little_32(header + CHECKSUM_AT);
}

bool shard_index_read(shard_index *index, const source *file, const char *identity, uint64_t stamp)
{
    bool sound = read_whole(index, file, stamp);
    span rest = sound ? after_header(index) : (span){0}, stored;
    if (span_take_sized(&rest, &stored) && span_equal(stored, span_of_text(identity)) &&
        find_runs(index))
        return true;
    shard_index_free(index);
    return false;
}

bool shard_index_load(shard_index *index, const char *path, const char *identity, uint64_t stamp)
{
    source file;
    storage_scope scope;
    storage_scope_begin_optional(&scope);
    bool sound = source_open(&file, path, NULL) == STOKER_OK &&
                 shard_index_read(index, &file, identity, stamp);
    source_close(&file);
    storage_scope_end(&scope, STOKER_OK, NULL);
    return sound;
}

void shard_index_copy(shard_index *index, const char *identity, const shard_index *other)
{
    shard_index_begin(index, identity);
    span records = shard_index_records(other);
    for (span description; span_take_sized(&records, &description);)
        shard_index_add(index, description);
}

span shard_index_get(const shard_index *index, int64_t number)
{
    size_t start = index->runs[number / RUN_RECORDS];
    span rest = span_of(index->bytes.data + start, index->bytes.length - start), description = {0};
    for (int64_t i = 0; i <= number % RUN_RECORDS; i++)
        span_take_sized(&rest, &description);
    return description;
}

span shard_index_records(const shard_index *index)
{
    return index->count
               ? span_of(index->bytes.data + index->runs[0], index->bytes.length - index->runs[0])
               : (span){0};
}

stoker_status shard_index_replace(shard_index *index, shard_index *rewritten, stoker_error **error)
{
    shard_index_free(index);
    *index = *rewritten;
    *rewritten = (shard_index){0};
    return shard_index_finish(index, 0, error);
}

void shard_index_free(shard_index *index)
{
    free(index->bytes.data);
    free(index->runs);
    *index = (shard_index){0};
}
