/* Reads a file from front to back. zlib does gzip, since libarchive does not check its sums. */
#include "datasets/containers/byte_stream.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#define ZLIB_CONST
#include <zlib.h>

#include "base/checked.h"
#include "base/cpu.h"
#include "base/error.h"
#include "io/storage.h"

/* After a long skip the next read is short, as it is probably for a header alone. Reads grow while
 * they follow each other more closely. Where each read keeps one waiting, a skip is long only if it
 * is longer than a whole piece. */
enum { WINDOW_BYTES = 128 << 10, SHORTEST_READ = 2048, GROWTH = 4, GZIP_OR_ZLIB = 32 };
/* From memory or a local flash disk, a read takes less than this and a nanosecond a byte. */
enum { QUICK_READ_NS = 250000, SLOW_READS_IN_A_ROW = 2 };

typedef struct decompressor {
    byte_stream packed;
    z_stream zlib;
    bool between_members;
    const archive_driver *driver; /* NULL where zlib is used. */
    void *reader;
} decompressor;

stoker_status byte_stream_open(byte_stream *bytes, source file, size_t piece_bytes,
                               stoker_error **error)
{
    assert(piece_bytes >= WINDOW_BYTES);
    *bytes = (byte_stream){.file = file,
                           .window = malloc(piece_bytes),
                           .capacity = piece_bytes,
                           .next_read = SHORTEST_READ};
    return bytes->window ? STOKER_OK : FAIL_MEMORY(error);
}

stoker_status byte_stream_open_at(byte_stream *bytes, source file, int64_t offset, int64_t count,
                                  stoker_error **error)
{
    TRY(byte_stream_open(bytes, file, WINDOW_BYTES, error));
    byte_stream_seek(bytes, offset);
    bytes->next_read = WINDOW_BYTES;
    bytes->expected_end = bytes->position + minimum(count, file.length - bytes->position);
    return STOKER_OK;
}

static const char *compression_of(span start)
{
    static const struct {
        const char *name, *magic;
    } kinds[] = {
        {"gzip", "\x1F\x8B\x08"},    {"zlib", "\x78\x01"},         {"zlib", "\x78\x5E"},
        {"zlib", "\x78\x9C"},        {"zlib", "\x78\xDA"},         {"bzip2", "BZh"},
        {"xz", "\3757zXZ"},          {"zstd", "\x28\xB5\x2F\xFD"}, {"zstd", "\x50\x2A\x4D\x18"},
        {"lz4", "\x04\x22\x4D\x18"},
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (span_starts_with(start, span_of_text(kinds[i].magic)))
            return kinds[i].name;
    }
    return NULL;
}

static stoker_status start_driver(decompressor *own, stoker_error **error)
{
    const void *table;
    TRY(host_find(HOST_ARCHIVE, &table, error));
    own->driver = table;
    archive_input input = byte_stream_as_input(&own->packed);
    archive_member only;
    TRY(own->driver->open(&input, ARCHIVE_KIND_COMPRESSED, &own->reader, error));
    stoker_status status = own->driver->next(own->reader, &only, error);
    return status == STOKER_END ? FAIL(error, STOKER_IO, "the compressed data is empty") : status;
}

stoker_status byte_stream_decompress(byte_stream *bytes, stoker_error **error)
{
    const char *compression = compression_of(byte_stream_peek(bytes, 8));
    if (!compression)
        return byte_stream_check(bytes, error);
    decompressor *own = calloc(1, sizeof *own);
    if (!own)
        return FAIL_MEMORY(error);
    own->packed = *bytes;
    stoker_status status = byte_stream_open(bytes, bytes->file, WINDOW_BYTES, error);
    bytes->compression = compression;
    bytes->decompressor = own;
    TRY(status);
    if (strcmp(compression, "gzip") != 0 && strcmp(compression, "zlib") != 0)
        return start_driver(own, error);
    return inflateInit2(&own->zlib, MAX_WBITS + GZIP_OR_ZLIB) == Z_OK ? STOKER_OK
                                                                      : FAIL_MEMORY(error);
}

void byte_stream_close(byte_stream *bytes)
{
    decompressor *own = bytes->decompressor;
    if (own) {
        if (own->driver)
            own->driver->close(own->reader);
        else
            inflateEnd(&own->zlib);
        byte_stream_close(&own->packed);
        free(own);
    }
    stoker_error_free(bytes->failure);
    stoker_error_free(bytes->damage);
    free(bytes->window);
    *bytes = (byte_stream){0};
}

static bool reads_large_pieces(const byte_stream *bytes)
{
    return bytes->remote || bytes->slow_reads >= SLOW_READS_IN_A_ROW;
}

static size_t read_file(byte_stream *bytes, uint8_t *target, size_t room)
{
    int64_t offset = bytes->position + (int64_t)(bytes->end - bytes->start);
    size_t count = minimum(minimum(room, bytes->next_read), bytes->file.length - offset);
    if (offset < bytes->expected_end)
        count = minimum(count, bytes->expected_end - offset);
    size_t largest = reads_large_pieces(bytes) ? bytes->capacity : WINDOW_BYTES;
    bytes->next_read = minimum(GROWTH * bytes->next_read, largest);
    int64_t start_ns = clock_ns(CLOCK_MONOTONIC);
    stoker_status status = source_read(&bytes->file, offset, target, count, &bytes->failure);
    bool slow = clock_ns(CLOCK_MONOTONIC) - start_ns > QUICK_READ_NS + (int64_t)count;
    bytes->slow_reads = slow ? bytes->slow_reads + 1 : 0;
    if (status == STOKER_OK)
        return count;
    storage_blame(stoker_error_code(bytes->failure), NULL, &bytes->failure);
    return 0;
}

/* Several gzip members may follow each other, and tapes and `dd` pad them with zeros. */
static size_t read_deflated(byte_stream *bytes, uint8_t *target, size_t room)
{
    decompressor *own = bytes->decompressor;
    own->zlib.next_out = target;
    own->zlib.avail_out = room;
    while (own->zlib.avail_out == room && !bytes->damage) {
        span input = byte_stream_peek(&own->packed, 1);
        if (own->between_members && !input.size)
            break;
        if (own->between_members && !input.data[0]) {
            byte_stream_skip(&own->packed, 1);
            continue;
        }
        own->zlib.next_in = input.data;
        own->zlib.avail_in = input.size;
        int result = inflate(&own->zlib, Z_NO_FLUSH);
        byte_stream_skip(&own->packed, (int64_t)(input.size - own->zlib.avail_in));
        own->between_members = result == Z_STREAM_END;
        if (own->between_members)
            inflateReset(&own->zlib);
        else if (result == Z_MEM_ERROR)
            stoker_fail(&bytes->failure, STOKER_NO_MEMORY, "out of memory");
        else if (result != Z_OK)
            stoker_fail(&bytes->damage, STOKER_IO, "%s",
                        own->zlib.msg ? own->zlib.msg : "the file is truncated");
        if (bytes->failure)
            break;
    }
    return room - own->zlib.avail_out;
}

static size_t read_compressed(byte_stream *bytes, uint8_t *target, size_t room)
{
    decompressor *own = bytes->decompressor;
    size_t count = room;
    if (!own->driver)
        count = read_deflated(bytes, target, room);
    else if (own->driver->read(own->reader, target, &count, &bytes->damage) != STOKER_OK)
        count = 0;
    error_prefix(&bytes->damage, "the %s data fails at byte %" PRId64 " of the file",
                 bytes->compression, own->packed.position);
    if (!bytes->failure)
        byte_stream_check(&own->packed, &bytes->failure);
    int problem = bytes->copy ? partial_file_write(bytes->copy, target, count) : 0;
    if (problem && !bytes->failure)
        error_system(&bytes->failure, STOKER_IO, problem, "cannot unpack into the cache");
    return count;
}

span byte_stream_peek(byte_stream *bytes, size_t wanted)
{
    while (bytes->end - bytes->start < wanted && !bytes->ended) {
        bytes->end -= bytes->start;
        memmove(bytes->window, bytes->window + bytes->start, bytes->end);
        bytes->start = 0;
        uint8_t *target = bytes->window + bytes->end;
        size_t room = bytes->capacity - bytes->end;
        size_t count = bytes->decompressor ? read_compressed(bytes, target, room)
                                           : read_file(bytes, target, room);
        bytes->end += count;
        bytes->ended = !count || bytes->failure || bytes->damage;
    }
    return span_of(bytes->window + bytes->start, bytes->end - bytes->start);
}

void byte_stream_seek(byte_stream *bytes, int64_t position)
{
    position = maximum(0, minimum(position, bytes->file.length));
    int64_t place = (int64_t)bytes->start + (position - bytes->position);
    if (place >= 0 && place <= (int64_t)bytes->end) {
        bytes->start = place;
    } else {
        size_t short_skip = reads_large_pieces(bytes) ? bytes->capacity : GROWTH * SHORTEST_READ;
        if (place < 0 || place > (int64_t)(bytes->end + short_skip))
            bytes->next_read = SHORTEST_READ;
        bytes->start = bytes->end = 0;
        bytes->ended = bytes->failure != NULL;
    }
    bytes->position = position;
}

bool byte_stream_read_at(byte_stream *bytes, int64_t offset, void *target, size_t count)
{
    assert(!bytes->decompressor);
    int64_t place = (int64_t)bytes->start + (offset - bytes->position);
    if (place >= 0 && place + count <= bytes->end) {
        memcpy(target, bytes->window + place, count);
        return true;
    }
    stoker_error *failure = NULL;
    stoker_status status = source_read(&bytes->file, offset, target, count, &failure);
    if (status > STOKER_BAD_SAMPLE && !bytes->failure)
        bytes->failure = failure;
    else
        stoker_error_free(failure);
    return status == STOKER_OK;
}

int64_t byte_stream_read(byte_stream *bytes, void *target, int64_t count)
{
    int64_t done = 0;
    for (span coming; done < count && (coming = byte_stream_peek(bytes, 1)).size;) {
        int64_t step = minimum(coming.size, count - done);
        if (target)
            memcpy((char *)target + done, coming.data, step);
        bytes->start += step;
        bytes->position += step;
        done += step;
    }
    return done;
}

int64_t byte_stream_skip(byte_stream *bytes, int64_t count)
{
    if (bytes->decompressor)
        return byte_stream_read(bytes, NULL, count);
    count = minimum(count, bytes->file.length - bytes->position);
    byte_stream_seek(bytes, bytes->position + count);
    return count;
}

int64_t byte_stream_progress(const byte_stream *bytes)
{
    return bytes->decompressor ? bytes->decompressor->packed.position : bytes->position;
}

stoker_status byte_stream_check(const byte_stream *bytes, stoker_error **error)
{
    return bytes->failure ? error_copy(bytes->failure, error) : STOKER_OK;
}

static int64_t input_read(void *user, const void **data)
{
    byte_stream *bytes = user;
    span coming = byte_stream_peek(bytes, 1);
    *data = coming.data;
    return bytes->failure ? -1 : byte_stream_skip(bytes, (int64_t)coming.size);
}

static int64_t input_skip(void *user, int64_t count)
{
    return byte_stream_skip(user, count);
}

static int64_t input_seek(void *user, int64_t offset, int whence)
{
    byte_stream *bytes = user;
    int64_t base = whence == SEEK_SET   ? 0
                   : whence == SEEK_CUR ? bytes->position
                                        : bytes->file.length;
    if (bytes->decompressor || offset < -base || offset > bytes->file.length - base)
        return -1;
    byte_stream_seek(bytes, base + offset);
    return bytes->position;
}

archive_input byte_stream_as_input(byte_stream *bytes)
{
    return (archive_input){bytes, input_read, input_skip, input_seek};
}
