/* The descriptions of one shard's records, in memory as they are in the cache. docs/indexes.md
 * defines the format. */
#ifndef STOKER_DATASETS_CONTAINERS_SHARD_INDEX_H
#define STOKER_DATASETS_CONTAINERS_SHARD_INDEX_H

#include "datasets/containers/part.h"
#include "io/source.h"

/* With the format's version, so that releases which share a cache keep out of each other's way. */
#define SHARD_INDEX_SUFFIX "v1.index"

/* Starts zeroed. Once it is finished or loaded, any number of threads may read it. */
typedef struct shard_index {
    buffer bytes;
    size_t *runs; /* Where every few records start. */
    int64_t count, damaged;
    uint64_t fingerprint; /* Of keys, names, sizes and kept labels, but not of places. */
} shard_index;

/* `identity` says which shard this is, and `stamp` which state of it. */
void shard_index_begin(shard_index *index, const char *identity);
void shard_index_add(shard_index *index, span description);
stoker_status shard_index_finish(shard_index *index, uint64_t stamp, stoker_error **error);
/* False unless the file is there, whole, and made for this identity and stamp. */
bool shard_index_load(shard_index *index, const char *path, const char *identity, uint64_t stamp);
bool shard_index_read(shard_index *index, const source *file, const char *identity, uint64_t stamp);
/* Begins an index with the records of another. */
void shard_index_copy(shard_index *index, const char *identity, const shard_index *other);
span shard_index_get(const shard_index *index, int64_t number);
/* All descriptions, for span_take_sized(). */
span shard_index_records(const shard_index *index);
/* Finishes `rewritten`, and moves it to `index`. That changes nothing in the cache. */
stoker_status shard_index_replace(shard_index *index, shard_index *rewritten, stoker_error **error);
void shard_index_free(shard_index *index);

#endif
