/* What one thread fetched ahead for a sample, kept in memory for the thread that runs the sample.
 *
 * In a storage_scope whose prefetch is recording, each file that is opened and each range that is
 * read, or given to source_read_ahead(), is added to it. In a later scope, the same opens and reads
 * are answered from it, and wait for nothing. */
#ifndef STOKER_IO_PREFETCH_H
#define STOKER_IO_PREFETCH_H

#include <stdatomic.h>

#include "io/storage_driver.h"

/* Shared by several prefetches, whose bytes together stay within the limit. */
typedef struct prefetch_budget {
    atomic_size_t used;
    size_t limit;
} prefetch_budget;

/* A range of a file. An empty one only describes the file. */
typedef struct prefetch_piece {
    struct prefetch_piece *next;
    storage_info info;
    storage_range range;
    size_t cost;
    char path[];
} prefetch_piece;

/* Starts zeroed but for `budget` and `recording`. For one thread at a time. */
typedef struct prefetch {
    prefetch_budget *budget;
    bool recording;
    prefetch_piece *pieces;
} prefetch;

void prefetch_free(prefetch *fetched);

/* The rest is for this folder, and concerns the prefetch of the thread's scope. */

/* A piece for the caller to fill and then finish. NULL unless it is recording and has room. */
prefetch_piece *prefetch_start_piece(const char *path, const storage_info *info, int64_t offset,
                                     size_t bytes);
/* Keeps the piece if it was filled, or else frees it. Takes NULL too. */
void prefetch_finish_piece(prefetch_piece *piece, bool filled);
/* NULL if it has nothing of this file. */
const storage_info *prefetch_find_file(const char *path);
/* Fills the range, if it has all of it from this version of the file. */
bool prefetch_read(const char *path, const storage_info *info, const storage_range *range);

#endif
