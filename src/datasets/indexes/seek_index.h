/* A loader's seek index: the entries that it has made, within a budget, and those that are stored.
 * Entries are added and never removed, without a lock, so any thread may use it at any time. */
#ifndef STOKER_DATASETS_INDEXES_SEEK_INDEX_H
#define STOKER_DATASETS_INDEXES_SEEK_INDEX_H

#include <stdatomic.h>

#include "codecs/jpeg/index.h"
#include "datasets/indexes/seek_file.h"
#include "datasets/indexes/shared_index.h"

/* Starts zeroed, and finds and keeps nothing until it is opened. */
typedef struct seek_index {
    jpeg_index_store store;
    bool wanted; /* A step has been given this index. */

    _Atomic(struct held_entry *) *buckets;
    size_t bucket_count;
    size_t budget_bytes, share_bytes; /* For all, and for one entry. */
    seek_file *files;
    size_t file_count;
    shared_index shared; /* If it is open, new entries go there while they fit. */

    atomic_size_t held_bytes, held_entries;
    atomic_size_t found_held, found_stored;
} seek_index;

/* The most that a file's entry may have so that, wherever it is kept, it costs 3% of the file. */
size_t seek_index_allowance(size_t file_bytes);

/* These two come before any other thread uses the index, and give false without memory. */

/* `files` is how many are expected, or STOKER_VARIES. */
bool seek_index_open(seek_index *index, size_t budget_bytes, int64_t files);
/* Uses a stored index too, if there is one at `path`. */
bool seek_index_add_file(seek_index *index, const char *path);

/* Shares new entries with the host's other processes that give this identity, if that can be done.
 */
void seek_index_share(seek_index *index, const char *identity);

/* For an image_job; NULL if `index` is, or is not open. */
jpeg_index_store *seek_index_store(seek_index *index);
void seek_index_close(seek_index *index);

#endif
