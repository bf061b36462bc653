/* Gives a text reader the bytes of a byte_stream. */
#include "datasets/tables/compressed_text.h"

#include <stdlib.h>

#include "base/error.h"
#include "datasets/containers/byte_stream.h"

static stoker_status open_stream(const source *file, void **stream, stoker_error **error)
{
    byte_stream *bytes = *stream = calloc(1, sizeof *bytes);
    if (!bytes)
        return FAIL_MEMORY(error);
    TRY(byte_stream_open_at(bytes, *file, 0, file->length, error));
    return byte_stream_decompress(bytes, error);
}

static stoker_status read_stream(void *stream, char *target, size_t room, size_t *count,
                                 int64_t *done, stoker_error **error)
{
    byte_stream *bytes = stream;
    *count = (size_t)byte_stream_read(bytes, target, (int64_t)room);
    *done = byte_stream_progress(bytes);
    TRY(byte_stream_check(bytes, error));
    return bytes->damage ? error_copy(bytes->damage, error) : STOKER_OK;
}

static void close_stream(void *stream)
{
    byte_stream_close(stream);
    free(stream);
}

const text_decompressor archive_decompressor = {open_stream, read_stream, close_stream};
