/* Reads a file, a URL or a pipe once, from front to back. Errors are as io/storage.h describes. */
#ifndef STOKER_IO_SOURCE_STREAM_H
#define STOKER_IO_SOURCE_STREAM_H

#include "io/source.h"

/* A zeroed one is closed. */
typedef struct source_stream {
    int64_t position, length; /* The length of a pipe is -1. */
    source file;
    bool is_pipe;
    int pipe;
} source_stream;

/* Waits for a pipe's writer. After a failure, the stream is closed. */
stoker_status source_stream_open(source_stream *stream, const char *path, stoker_error **error);
/* Reads up to `capacity` bytes. `*count` is 0 only at the end. */
stoker_status source_stream_read(source_stream *stream, void *target, size_t capacity,
                                 size_t *count, stoker_error **error);
void source_stream_close(source_stream *stream);

#endif
