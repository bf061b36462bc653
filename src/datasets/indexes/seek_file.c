/* Reads and writes a stored seek index. It is read in ranges and not mapped, since a mapped file
 * that is cut short would kill the process. */
#include "datasets/indexes/seek_file.h"

#include <endian.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "base/error.h"
#include "datasets/indexes/slots.h"
#include "io/storage.h"

static const char signature[] = "Stoker seek 1\n\0";

/* Little-endian in a file. */
typedef struct trailer {
    uint64_t table_offset, homes;
} trailer;

enum { HOMES_PER_ENTRY = SEEK_FILE_ENTRY_OVERHEAD / sizeof(slot) };

static bool read_trailer(seek_file *file)
{
    char start[sizeof signature];
    trailer end;
    int64_t table_end = file->input.length - (int64_t)sizeof end;
    if (table_end < (int64_t)sizeof start ||
        source_read(&file->input, 0, start, sizeof start, NULL) != STOKER_OK ||
        memcmp(start, signature, sizeof start) != 0 ||
        source_read(&file->input, table_end, &end, sizeof end, NULL) != STOKER_OK)
        return false;
    file->table_offset = le64toh(end.table_offset);
    file->homes = le64toh(end.homes);
    return file->homes > 0 && file->homes < (uint64_t)table_end / sizeof(slot) &&
           file->table_offset < (uint64_t)table_end &&
           table_end - file->table_offset == (file->homes + WINDOW) * sizeof(slot);
}

bool seek_file_open(seek_file *file, const char *path)
{
    storage_scope scope;
    storage_scope_begin_optional(&scope);
    bool exists = storage_kind_of(path) != STORAGE_NOTHING;
    bool sound = exists && source_open(&file->input, path, NULL) == STOKER_OK && read_trailer(file);
    storage_scope_end(&scope, STOKER_OK, NULL);
    if (sound || !exists)
        return sound;
    source_close(&file->input);
    stoker_log(STOKER_LOG_WARNING,
               "%s: this seek index is unreadable, damaged or of another version, and is not used; "
               "`stoker index` writes it again",
               path);
    return false;
}

/* A picture decodes to the same pixels without its entry, so no sample fails or waits for one. */
static bool try_to_read(const seek_file *file, int64_t offset, void *target, size_t bytes)
{
    storage_scope scope;
    storage_scope_begin_optional(&scope);
    stoker_status status = source_read(&file->input, offset, target, bytes, NULL);
    return storage_scope_end(&scope, status, NULL) == STOKER_OK;
}

const uint8_t *seek_file_find(const seek_file *file, const image_job *job, uint64_t key,
                              size_t *bytes)
{
    slot window[WINDOW];
    int64_t home = (int64_t)(file->table_offset + key % file->homes * sizeof(slot));
    if (!try_to_read(file, home, window, sizeof window))
        return NULL;
    int64_t offset;
    uint8_t *entry = slots_find(window, job, key, &offset, bytes);
    return entry && try_to_read(file, offset, entry, *bytes) ? entry : NULL;
}

void seek_file_close(seek_file *file)
{
    source_close(&file->input);
}

static stoker_status flush(seek_writer *writer, stoker_error **error)
{
    if (writer->pending.failed || writer->slots.failed)
        return FAIL_MEMORY(error);
    int problem = partial_file_write(&writer->file, writer->pending.data, writer->pending.length);
    writer->pending.length = 0;
    return problem ? FAIL_SYSTEM(error, STOKER_IO, problem, writer->file.path) : STOKER_OK;
}

static stoker_status append(seek_writer *writer, const void *data, size_t bytes,
                            stoker_error **error)
{
    buffer_add(&writer->pending, data, bytes);
    writer->bytes += bytes;
    return writer->pending.length < MIB ? STOKER_OK : flush(writer, error);
}

stoker_status seek_writer_open(seek_writer *writer, const char *path, stoker_error **error)
{
    *writer = (seek_writer){0};
    int problem = partial_file_start(&writer->file, path);
    if (problem == EWOULDBLOCK)
        return FAIL(error, STOKER_IO, "%s: another process is writing this seek index", path);
    if (problem)
        return FAIL_SYSTEM(error, STOKER_IO, problem, path);
    return append(writer, signature, sizeof signature, error);
}

stoker_status seek_writer_add(seek_writer *writer, uint64_t key, const uint8_t *entry, size_t bytes,
                              stoker_error **error)
{
    if (bytes >> SIZE_BITS || writer->bytes >> (64 - SIZE_BITS))
        return FAIL(error, STOKER_IO, "%s: the seek index is too large", writer->file.path);
    buffer_add(&writer->slots, &(slot){key, writer->bytes << SIZE_BITS | bytes}, sizeof(slot));
    return append(writer, entry, bytes, error);
}

static int compare_numbers(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static int compare_slots(const void *first, const void *second, void *homes)
{
    const slot *a = first, *b = second;
    uint64_t count = *(const uint64_t *)homes;
    int order = compare_numbers(a->key % count, b->key % count);
    if (order == 0)
        order = compare_numbers(a->key, b->key);
    return order ? order : compare_numbers(a->extent, b->extent);
}

/* In the order of their homes, slots lie so close to them that none is expected to miss its window
 * in any real data set. One that does is left out, and its entry is made again in memory. */
static stoker_status append_table(seek_writer *writer, uint64_t homes, stoker_error **error)
{
    slot *slots = (slot *)writer->slots.data;
    size_t count = writer->slots.length / sizeof(slot), next = 0;
    if (count > 0)
        qsort_r(slots, count, sizeof(slot), compare_slots, &homes);
    for (uint64_t place = 0; place < homes + WINDOW; place++) {
        while (next < count && (slots[next].key % homes + WINDOW <= place ||
                                (next > 0 && slots[next].key == slots[next - 1].key)))
            next++;
        slot stored = {0};
        if (next < count && slots[next].key % homes <= place) {
            stored = (slot){htole64(slots[next].key), htole64(slots[next].extent)};
            next++;
        }
        TRY(append(writer, &stored, sizeof stored, error));
    }
    return STOKER_OK;
}

stoker_status seek_writer_finish(seek_writer *writer, stoker_error **error)
{
    const char *path = writer->file.path;
    uint64_t homes = writer->slots.length / sizeof(slot) * HOMES_PER_ENTRY + 1;
    trailer end = {htole64(writer->bytes), htole64(homes)};
    TRY(append_table(writer, homes, error));
    TRY(append(writer, &end, sizeof end, error));
    TRY(flush(writer, error));
    int problem = partial_file_finish(&writer->file);
    return problem ? FAIL_SYSTEM(error, STOKER_IO, problem, path) : STOKER_OK;
}

void seek_writer_close(seek_writer *writer)
{
    partial_file_discard(&writer->file);
    free(writer->pending.data);
    free(writer->slots.data);
}
