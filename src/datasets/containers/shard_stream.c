/* Reads shards as one stream of records, and remembers the names of the latest for errors. */
#include "datasets/containers/shard_stream.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/checked.h"
#include "base/error.h"
#include "datasets/containers/record_cursor.h"

enum { REMEMBERED_NAMES = 1 << 16 };

typedef struct remembered {
    int64_t place;
    char *name;
} remembered;

struct shard_stream {
    shard_set *set;
    record_cursor cursor;
    int64_t shard_number, record_number, place;
    int64_t longest;      /* The most places that any pass has had. */
    pthread_mutex_t lock; /* For the names. */
    remembered names[REMEMBERED_NAMES];
};

shard_stream *shard_stream_new(shard_set *set)
{
    shard_stream *stream = calloc(1, sizeof *stream);
    if (stream) {
        stream->set = set;
        pthread_mutex_init(&stream->lock, NULL);
    }
    return stream;
}

void shard_stream_restart(shard_stream *stream)
{
    record_cursor_close(&stream->cursor);
    stream->shard_number = stream->record_number = stream->place = 0;
}

static void remember(shard_stream *stream, const record *item)
{
    size_t size = record_name(item, NULL, 0) + 1;
    remembered latest = {stream->place++, malloc(size)};
    if (latest.name)
        record_name(item, latest.name, size);
    pthread_mutex_lock(&stream->lock);
    char *replaced = stream->names[latest.place % REMEMBERED_NAMES].name;
    stream->names[latest.place % REMEMBERED_NAMES] = latest;
    pthread_mutex_unlock(&stream->lock);
    free(replaced);
    stream->longest = maximum(stream->longest, stream->place);
}

static stoker_status next_in_shard(shard_stream *stream, const shard *each, span *description,
                                   stoker_error **error)
{
    walk *pass = &stream->cursor.pass;
    if (!pass->path) {
        TRY(walk_open(pass, &stream->set->options, each->path, error));
        TRY(walk_start(pass, NULL, error));
    }
    stoker_status status = STOKER_TIMEOUT;
    while (status == STOKER_TIMEOUT)
        status = record_cursor_step(&stream->cursor, description, error);
    return status;
}

stoker_status shard_stream_next(shard_stream *stream, record *item, stoker_error **error)
{
    for (; stream->shard_number < stream->set->count; stream->shard_number++) {
        shard *each = &stream->set->shards[stream->shard_number];
        span description;
        stoker_status status = next_in_shard(stream, each, &description, error);
        if (status == STOKER_OK) {
            record_describe(item, stream->set, each, stream->record_number++, description);
            remember(stream, item);
            return STOKER_OK;
        }
        record_cursor_close(&stream->cursor);
        stream->record_number = 0;
        if (status != STOKER_END) {
            error_prefix(error, "%s", each->name);
            return status;
        }
    }
    return STOKER_END;
}

size_t shard_stream_name(shard_stream *stream, int64_t place, char *name, size_t capacity)
{
    pthread_mutex_lock(&stream->lock);
    const remembered *known = &stream->names[(uint64_t)place % REMEMBERED_NAMES];
    int length = known->name && known->place == place
                     ? snprintf(name, capacity, "%s", known->name)
                     : snprintf(name, capacity, "sample %" PRId64, place);
    pthread_mutex_unlock(&stream->lock);
    return length;
}

void shard_stream_free(shard_stream *stream)
{
    if (!stream)
        return;
    record_cursor_close(&stream->cursor);
    for (int64_t i = 0; i < minimum(stream->longest, REMEMBERED_NAMES); i++)
        free(stream->names[i].name);
    free(stream);
}
