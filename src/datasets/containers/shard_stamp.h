/* Tells whether an index is for a shard as it is now. docs/indexes.md defines both ways. */
#ifndef STOKER_DATASETS_CONTAINERS_SHARD_STAMP_H
#define STOKER_DATASETS_CONTAINERS_SHARD_STAMP_H

#include "datasets/containers/shard_index.h"
#include "io/storage.h"

/* What can be known of a shard, which may be a folder of files, without reading it. */
typedef struct shard_stamp {
    storage_info info;
    uint64_t stamp;       /* Changes whenever the shard may have. */
    uint64_t version;     /* Stays through a move or a change of permissions. */
    uint64_t permissions; /* A hash of them. */
} shard_stamp;

/* Errors do not name the path. */
stoker_status shard_stamp_take(const char *path, shard_stamp *taken, stoker_error **error);
/* The stamp of an unpacked shard, from that of the packed one and its copy. */
uint64_t shard_stamp_with_copy(uint64_t stamp, const storage_info *copy);

/* A checksum of 64 KiB from all over a file. */
stoker_status shard_sum_pieces(const char *path, const storage_info *info, uint32_t *sum,
                               stoker_error **error);

/* An alias is a small file in the cache, named after a shard's version and some of its bytes, that
 * leads to the index which was made for it under any path. This gives its path, to free(). `kind`
 * is what else the index depends on. */
stoker_status shard_alias_path(const char *path, const shard_stamp *now, const char *kind,
                               char **alias, stoker_error **error);
/* Loads the index that an alias leads to, if there is one and it can be trusted. */
bool shard_alias_follow(const char *alias, const char *identity, const shard_stamp *now,
                        shard_index *index);
/* A failure only costs time later, and is not reported. */
void shard_alias_write(const char *alias, const char *identity, const shard_stamp *now);

#endif
