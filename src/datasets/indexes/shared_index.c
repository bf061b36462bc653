/* A table of slots, and entries that are appended after it. Ranks that write one slot at once lose
 * or tear it, which costs only the making of that entry again, as entries are checked at each use.
 */
#include "datasets/indexes/shared_index.h"

#include <stdlib.h>

#include "base/checked.h"
#include "base/text.h"
#include "datasets/indexes/seek_file.h"
#include "datasets/indexes/slots.h"
#include "io/cache.h"

/* What the indexes of other data sets may keep. */
#define OTHERS_BYTES (INT64_C(3) << 30)

void shared_index_open(shared_index *index, const char *identity, size_t files, size_t budget_bytes)
{
    uint64_t homes = files * (SEEK_FILE_ENTRY_OVERHEAD / sizeof(slot));
    char *sized = text_format("%s\n%zu\n%zu", identity, files, budget_bytes);
    char *path = sized ? cache_path("seek", sized, "v1.shared") : NULL;
    if (path && shared_file_open(&index->file, path, (int64_t)((homes + WINDOW) * sizeof(slot)),
                                 (int64_t)budget_bytes, OTHERS_BYTES))
        index->homes = homes;
    free(path);
    free(sized);
}

/* Gives its offset, or -1. */
static int64_t read_window(const shared_index *index, uint64_t key, slot window[WINDOW])
{
    int64_t home = index->homes ? (int64_t)(key % index->homes * sizeof(slot)) : -1;
    return home >= 0 && shared_file_read(&index->file, home, window, WINDOW * sizeof(slot)) ? home
                                                                                            : -1;
}

const uint8_t *shared_index_find(const shared_index *index, const image_job *job, uint64_t key,
                                 size_t *bytes)
{
    slot window[WINDOW];
    int64_t offset;
    if (read_window(index, key, window) < 0)
        return NULL;
    uint8_t *entry = slots_find(window, job, key, &offset, bytes);
    return entry && shared_file_read(&index->file, offset, entry, *bytes) ? entry : NULL;
}

bool shared_index_add(shared_index *index, uint64_t key, const uint8_t *entry, size_t bytes)
{
    slot window[WINDOW];
    int64_t home = read_window(index, key, window), place = 0;
    if (home < 0 || bytes >> SIZE_BITS)
        return false;
    while (place < WINDOW && window[place].extent && le64toh(window[place].key) != key)
        place++;
    int64_t offset = place < WINDOW ? shared_file_append(&index->file, entry, bytes) : -1;
    const slot added = {htole64(key), htole64((uint64_t)offset << SIZE_BITS | bytes)};
    return offset >= 0 && shared_file_write(&index->file, home + place * (int64_t)sizeof added,
                                            &added, sizeof added);
}

void shared_index_close(shared_index *index)
{
    if (index->homes)
        shared_file_close(&index->file);
}
