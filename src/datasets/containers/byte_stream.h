/* A file read from front to back through a window, and decompressed on the way if need be. */
#ifndef STOKER_DATASETS_CONTAINERS_BYTE_STREAM_H
#define STOKER_DATASETS_CONTAINERS_BYTE_STREAM_H

#include "datasets/containers/drivers.h"
#include "io/cache.h"
#include "io/source.h"

/* A failure ends the bytes early and stays in `failure` or `damage`, so that a caller need look
 * there only when it gets fewer than it wanted. */
typedef struct byte_stream {
    source file;              /* Borrowed. */
    bool remote;              /* If set, every read is taken to be slow. */
    const char *compression;  /* Its name, or NULL. */
    const partial_file *copy; /* If set, it gets all decompressed bytes from `position` on. */
    int64_t position;         /* In the decompressed bytes. */
    stoker_error *failure;    /* Of the system. */
    stoker_error *damage;     /* In the compressed data. */

    uint8_t *window;
    size_t capacity, start, end, next_read;
    int64_t expected_end; /* No read goes past this without need. */
    int64_t slow_reads;   /* In a row, up to the latest. */
    bool ended;
    struct decompressor *decompressor;
} byte_stream;

/* Where storage is slow, it reads pieces of up to `piece_bytes`, and keeps them that large across
 * shorter skips. Close the stream after a failure too. */
stoker_status byte_stream_open(byte_stream *bytes, source file, size_t piece_bytes,
                               stoker_error **error);
/* The same for reading from `offset` on, where about `count` bytes will do. */
stoker_status byte_stream_open_at(byte_stream *bytes, source file, int64_t offset, int64_t count,
                                  stoker_error **error);
/* For a stream that is still at its start: if the bytes are compressed, it gives what they hold
 * from now on. */
stoker_status byte_stream_decompress(byte_stream *bytes, stoker_error **error);
void byte_stream_close(byte_stream *bytes);

/* Lends the coming bytes until the next peek: at least `wanted`, unless they end first.
 * `wanted` is a few thousand at most. */
span byte_stream_peek(byte_stream *bytes, size_t wanted);
/* These return how many bytes there were. */
int64_t byte_stream_skip(byte_stream *bytes, int64_t count);
int64_t byte_stream_read(byte_stream *bytes, void *target, int64_t count);
/* Not for a compressed stream. */
void byte_stream_seek(byte_stream *bytes, int64_t position);
/* Likewise. Copies any bytes of the file, and stays where it is. False on failure. */
bool byte_stream_read_at(byte_stream *bytes, int64_t offset, void *target, size_t count);
/* How much of the file itself has been used. */
int64_t byte_stream_progress(const byte_stream *bytes);
/* Gives a copy of `failure`, if there is one. */
stoker_status byte_stream_check(const byte_stream *bytes, stoker_error **error);

archive_input byte_stream_as_input(byte_stream *bytes);

#endif
