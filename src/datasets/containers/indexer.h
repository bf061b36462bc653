/* Gives every shard of a set its index, from the cache or by reading the shard. */
#ifndef STOKER_DATASETS_CONTAINERS_INDEXER_H
#define STOKER_DATASETS_CONTAINERS_INDEXER_H

#include <stdatomic.h>

#include "datasets/containers/shard_set.h"

/* Works on several threads, and reports on the calling one. It stops early, with `compressed`
 * set, at a shard that can only be streamed. */
stoker_status index_shards(shard_set *set, const scan_progress *progress, stoker_error **error);

/* What those threads share. */
typedef struct index_tally {
    atomic_bool stop;
    _Atomic int64_t bytes, records, built, held, credit;
    atomic_int cache_problem; /* Why an index could not be kept, as an errno value. */
} index_tally;

/* One shard. Gives STOKER_TIMEOUT if someone else is building its index, and STOKER_END with
 * `*compression` if it can only be streamed. */
stoker_status index_shard(const shard_set *set, shard *each, index_tally *tally,
                          const char **compression, stoker_error **error);

#endif
