/* Reads shards that cannot be indexed, one after the other and each from front to back. */
#ifndef STOKER_DATASETS_CONTAINERS_SHARD_STREAM_H
#define STOKER_DATASETS_CONTAINERS_SHARD_STREAM_H

#include "datasets/containers/record.h"

typedef struct shard_stream shard_stream;

/* `set` is borrowed, and its options say which parts to keep. NULL without memory. */
shard_stream *shard_stream_new(shard_set *set);
void shard_stream_restart(shard_stream *stream);
/* Points `item`, which keeps its memory, at the next record until the following call; or gives
 * STOKER_END. Errors name the shard. */
stoker_status shard_stream_next(shard_stream *stream, record *item, stoker_error **error);
/* For any thread, as `key` in stoker_reader. Only recent records have their own names. */
size_t shard_stream_name(shard_stream *stream, int64_t place, char *name, size_t capacity);
/* Takes NULL too. */
void shard_stream_free(shard_stream *stream);

#endif
