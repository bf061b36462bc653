/* Checksums that tie each part in a published index to the bytes that it was made from. The shard
 * is cut into extents, one for each part with its header. docs/indexes.md defines the table. */
#ifndef STOKER_DATASETS_CONTAINERS_PART_SUMS_H
#define STOKER_DATASETS_CONTAINERS_PART_SUMS_H

#include "datasets/containers/shard_index.h"

/* Consecutive extents: the numbers of the first and the last, and their bytes in the shard. */
typedef struct extent_run {
    size_t first, last;
    int64_t offset, end;
} extent_run;

/* Reads the whole shard. Free the table after a failure too. */
stoker_status part_sums_make(const shard_index *index, const source *file, buffer *table,
                             stoker_error **error);
/* Whether a table cuts up a shard of this size, as the functions below need. */
bool part_sums_cover(span table, int64_t size);
extent_run part_sums_last(span table);
/* Takes parts off `parts` while those that are wanted lie close together, and gives their extents.
 * False once there are none. */
bool part_sums_next(span table, span *parts, uint64_t (*wanted)(const void *user, span name),
                    const void *user, extent_run *run);
/* `bytes` are those of the run. */
bool part_sums_fit(span table, const extent_run *run, const uint8_t *bytes);

#endif
