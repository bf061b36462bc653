/* The shards of one data set, with their indexes. */
#ifndef STOKER_DATASETS_CONTAINERS_SHARD_SET_H
#define STOKER_DATASETS_CONTAINERS_SHARD_SET_H

#include "base/progress.h"
#include "datasets/containers/shard_index.h"
#include "datasets/containers/walk.h"
#include "io/patterns.h"
#include "io/source_cache.h"
#include "io/unpacked.h"

typedef struct shard {
    const char *name;  /* As the user gave it. */
    char *path;        /* Absolute: the file, or a LevelDB's folder. */
    cached_file file;  /* What is read: the same, or its unpacked copy. */
    cached_file aside; /* In the cache: its parts of storage PART_ASIDE, if it has any. */
    shard_index index;
    buffer part_sums;      /* If the index was published: the table of part_sums.h. */
    bool index_was_sought; /* Beside it, which is not done again while another rank builds one. */
    int64_t first;         /* The place of its first record in the data set. */
    void *database;
    pid_t database_process;
} shard;

/* Starts zeroed but for `options` and the two flags. Once it is open, any threads may read it. */
typedef struct shard_set {
    walk_options options;
    bool unpack, ignores_published;
    const void *driver;
    path_list names;
    shard *shards;
    int64_t count, records;
    /* If these are set there are no indexes, and the shards can only be read as a stream. */
    const shard *compressed;
    const char *compression;
    source_cache open_files;
    unpacked_hold copies;
    pthread_mutex_t database_lock;
} shard_set;

/* Adds the shards that a path, a pattern or a folder names. */
stoker_status shard_set_add(shard_set *set, const char *pattern, stoker_error **error);
/* Loads the indexes, and first builds those that the cache lacks. Errors name the shard. */
stoker_status shard_set_open(shard_set *set, const scan_progress *progress, stoker_error **error);
/* Numbers the records of indexed shards, once any index has been rewritten, and warns of damage. */
void shard_set_count(shard_set *set);
/* The shard that has the record with this place. */
shard *shard_set_find(const shard_set *set, int64_t place);
/* Opens a database in this process if need be, and copies one value out of it. */
stoker_status shard_set_get(shard_set *set, shard *database, span key, void *target, size_t size,
                            stoker_error **error);
uint64_t shard_set_fingerprint(const shard_set *set);
void shard_set_free(shard_set *set);

#endif
