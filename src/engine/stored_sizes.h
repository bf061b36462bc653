/* Keeps what was measured in the cache folder, in chunks of neighbouring samples. A chunk counts
 * only while its samples and the files that they read are the same. Nothing here is an error: at
 * worst, samples are measured again. */
#ifndef STOKER_ENGINE_STORED_SIZES_H
#define STOKER_ENGINE_STORED_SIZES_H

#include "engine/measuring.h"
#include "io/file_watch.h"
#include "pipeline/plan.h"

typedef struct size_chunk {
    int64_t number, first, count; /* The last two are places. */
} size_chunk;

/* Zeroed, it keeps nothing. */
typedef struct stored_sizes {
    const plan *built;
    const measure *wanted;
    char *path, *file;
    struct chunk_record *records;
    int64_t chunk_count;
} stored_sizes;

void stored_sizes_open(stored_sizes *self, const stoker_setup *setup, const measure *wanted,
                       int64_t chunk_count);
/* These copy a chunk to and from the measure. Different threads may work on different chunks. */
bool stored_sizes_load(const stored_sizes *self, size_chunk chunk);
void stored_sizes_keep(const stored_sizes *self, size_chunk chunk, const file_watch *read);
/* Writes the file, if it has gained a chunk. */
void stored_sizes_close(stored_sizes *self);

#endif
