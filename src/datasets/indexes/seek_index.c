/* Holds a loader's seek index in memory, and looks in stored ones for what it lacks. */
#include "datasets/indexes/seek_index.h"

#include <stdlib.h>
#include <string.h>

#include "base/checked.h"

typedef struct held_entry {
    struct held_entry *next;
    uint64_t key;
    uint32_t bytes;
    uint8_t entry[];
} held_entry;

enum {
    PERCENT_OF_FILE = 3,
    /* With the allocator's own header and rounding. */
    HELD_OVERHEAD = sizeof(held_entry) + 24,
    /* Enough for a point in each row of a small photo. A data set too large to give every file that
     * much has some files indexed well, rather than all of them badly. */
    SMALLEST_SHARE = 512,
    BUCKETS_FOR_A_STREAM = 1 << 18
};

_Static_assert((int)HELD_OVERHEAD >= (int)SEEK_FILE_ENTRY_OVERHEAD, "a stored entry costs more");

size_t seek_index_allowance(size_t file_bytes)
{
    size_t whole = file_bytes / 100 * PERCENT_OF_FILE;
    return whole > HELD_OVERHEAD ? whole - HELD_OVERHEAD : 0;
}

static const held_entry *find_in_chain(const held_entry *held, uint64_t key)
{
    while (held && held->key != key)
        held = held->next;
    return held;
}

/* Memory comes first, since that is where the replacement of a damaged stored entry is. */
static const uint8_t *find(jpeg_index_store *store, const image_job *job, uint64_t key,
                           size_t *bytes)
{
    seek_index *index = (seek_index *)store;
    const held_entry *held = find_in_chain(index->buckets[key % index->bucket_count], key);
    if (held) {
        index->found_held++;
        *bytes = held->bytes;
        return held->entry;
    }
    const uint8_t *entry = shared_index_find(&index->shared, job, key, bytes);
    for (size_t i = 0; !entry && i < index->file_count; i++)
        entry = seek_file_find(&index->files[i], job, key, bytes);
    if (entry)
        index->found_stored++;
    return entry;
}

static size_t room(jpeg_index_store *store, size_t file_bytes)
{
    seek_index *index = (seek_index *)store;
    size_t bytes = seek_index_allowance(file_bytes);
    if (bytes > index->share_bytes)
        bytes = index->share_bytes;
    return index->held_bytes + bytes + HELD_OVERHEAD <= index->budget_bytes ? bytes : 0;
}

static bool reserve(seek_index *index, size_t bytes)
{
    size_t held = index->held_bytes;
    while (held + bytes <= index->budget_bytes) {
        if (atomic_compare_exchange_weak(&index->held_bytes, &held, held + bytes))
            return true;
    }
    return false;
}

/* False if another thread has been quicker with the same file. */
static bool insert(seek_index *index, held_entry *held)
{
    _Atomic(held_entry *) *bucket = &index->buckets[held->key % index->bucket_count];
    held->next = *bucket;
    while (!find_in_chain(held->next, held->key)) {
        if (atomic_compare_exchange_weak(bucket, &held->next, held))
            return true;
    }
    return false;
}

static void keep(jpeg_index_store *store, uint64_t key, const uint8_t *entry, size_t bytes)
{
    seek_index *index = (seek_index *)store;
    if (shared_index_add(&index->shared, key, entry, bytes) ||
        !reserve(index, bytes + HELD_OVERHEAD))
        return;
    held_entry *held = malloc(sizeof *held + bytes);
    if (held) {
        *held = (held_entry){.key = key, .bytes = bytes};
        memcpy(held->entry, entry, bytes);
    }
    if (held && insert(index, held)) {
        index->held_entries++;
    } else {
        free(held);
        index->held_bytes -= bytes + HELD_OVERHEAD;
    }
}

bool seek_index_open(seek_index *index, size_t budget_bytes, int64_t files)
{
    index->store = (jpeg_index_store){find, room, keep};
    index->budget_bytes = budget_bytes;
    index->bucket_count = maximum(
        minimum(files > 0 ? files : BUCKETS_FOR_A_STREAM, (int64_t)(budget_bytes / SMALLEST_SHARE)),
        1);
    index->held_bytes = index->bucket_count * sizeof *index->buckets;
    /* A stream's length is unknown, so its files take all that they may until nothing is left. */
    int64_t share = (int64_t)(budget_bytes / maximum(files, 1));
    index->share_bytes =
        maximum(share - HELD_OVERHEAD - (int64_t)sizeof *index->buckets, SMALLEST_SHARE);
    index->buckets = calloc(index->bucket_count, sizeof *index->buckets);
    return index->buckets;
}

bool seek_index_add_file(seek_index *index, const char *path)
{
    seek_file *files = reallocarray(index->files, index->file_count + 1, sizeof *files);
    if (!files)
        return false;
    index->files = files;
    index->file_count += seek_file_open(&files[index->file_count], path);
    return true;
}

void seek_index_share(seek_index *index, const char *identity)
{
    shared_index_open(&index->shared, identity, index->bucket_count, index->budget_bytes);
}

jpeg_index_store *seek_index_store(seek_index *index)
{
    return index && index->buckets ? &index->store : NULL;
}

void seek_index_close(seek_index *index)
{
    for (size_t i = 0; index->buckets && i < index->bucket_count; i++) {
        for (held_entry *held = index->buckets[i], *next; held; held = next) {
            next = held->next;
            free(held);
        }
    }
    for (size_t i = 0; i < index->file_count; i++)
        seek_file_close(&index->files[i]);
    shared_index_close(&index->shared);
    free((void *)index->buckets);
    free(index->files);
}
