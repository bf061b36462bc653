/* A stream is a source and a position, but for a pipe, which can be neither reopened nor retried.
 */
#include "io/source_stream.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/checked.h"
#include "base/error.h"
#include "io/path.h"
#include "io/storage.h"

stoker_status source_stream_open(source_stream *stream, const char *path, stoker_error **error)
{
    *stream = (source_stream){.length = -1};
    storage_info info = {0};
    if (!path_is_url(path))
        TRY(storage_identify(path, &info, error));
    if (info.kind != STORAGE_SPECIAL) {
        TRY(source_open(&stream->file, path, error));
        stream->length = stream->file.length;
        return STOKER_OK;
    }
    do
        stream->pipe = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    while (stream->pipe < 0 && errno == EINTR);
    stream->is_pipe = stream->pipe >= 0;
    return stream->is_pipe ? STOKER_OK
                           : FAIL_SYSTEM(error, STOKER_IO, errno, "cannot open the file");
}

stoker_status source_stream_read(source_stream *stream, void *target, size_t capacity,
                                 size_t *count, stoker_error **error)
{
    ssize_t got;
    *count = 0;
    if (stream->is_pipe) {
        do
            got = read(stream->pipe, target, capacity);
        while (got < 0 && errno == EINTR);
        if (got < 0)
            return FAIL_SYSTEM(error, STOKER_IO, errno, "cannot read the file");
    } else {
        got = minimum((int64_t)capacity, stream->length - stream->position);
        TRY(source_read(&stream->file, stream->position, target, got, error));
    }
    *count = got;
    stream->position += got;
    return STOKER_OK;
}

void source_stream_close(source_stream *stream)
{
    if (stream->is_pipe)
        close(stream->pipe);
    source_close(&stream->file);
    stream->is_pipe = false;
}
