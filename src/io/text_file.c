/* Unpacks and decodes text files, a chunk at a time. */
#include "io/text_file.h"

#include <errno.h>
#include <iconv.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#define ZLIB_CONST
#include <zlib.h>

#include "base/checked.h"
#include "base/error.h"
#include "io/source_stream.h"

enum { CHUNK_BYTES = 64 << 10, MOST_GROWTH = 4, DOS_END_MARK = 0x1A, GZIP_ONLY = 16 };

struct text_reader {
    const char *path, *encoding;
    const char *advice; /* For text that is not in its encoding. */
    source_stream stream;
    iconv_t converter;
    bool has_converter, is_utf8, is_gzip, between_members, ended, after_return;
    z_stream zlib;
    const text_decompressor *decompressor;
    void *decompressed; /* Its stream, if the file needs it. */
    text_position position;
    int64_t line_ends; /* In all the text so far. */
    buffer text;
    size_t start; /* Of the text not yet used. */
    size_t raw_length;
    char raw[CHUNK_BYTES];
    uint8_t packed[CHUNK_BYTES];
};

typedef struct signature {
    const char *bytes;
    size_t length;
    const char *meaning;
} signature;

static const signature marks[] = {{"\xEF\xBB\xBF", 3, "UTF-8"},    {"\xFF\xFE\0\0", 4, "UTF-32LE"},
                                  {"\0\0\xFE\xFF", 4, "UTF-32BE"}, {"\xFF\xFE", 2, "UTF-16LE"},
                                  {"\xFE\xFF", 2, "UTF-16BE"},     {"", 0, "UTF-8"}};

static const signature not_text[] = {
    {"PK\3\4", 4, "a workbook or a zip file, not text; save a workbook as CSV"},
    {"\xD0\xCF\x11\xE0", 4, "a workbook, not text; save it as CSV"},
    {"", 0, NULL}};

static const signature compressed[] = {
    {"\x50\x2A\x4D\x18", 4, "a zstd file; unpack it, or compress it with gzip"},
    {"\x04\x22\x4D\x18", 4, "an lz4 file; unpack it, or compress it with gzip"},
    {"\x28\xB5\x2F\xFD", 4, "a zstd file; unpack it, or compress it with gzip"},
    {"\3757zXZ", 5, "an xz file; unpack it, or compress it with gzip"},
    {"", 0, NULL}};

/* The last of the signatures is empty, and so matches anything. */
static const signature *match(const signature *known, const void *bytes, size_t length)
{
    while (known->length &&
           (length < known->length || memcmp(bytes, known->bytes, known->length) != 0))
        known++;
    return known;
}

/* What to tell someone whose file is compressed in a way that zlib lacks, or NULL. */
static const char *other_compression(const char *bytes, size_t length)
{
    /* The digit between these is the size of a block. */
    if (length >= 10 && memcmp(bytes, "BZh", 3) == 0 && memcmp(bytes + 4, "1AY&SY", 6) == 0)
        return "a bzip2 file; unpack it, or compress it with gzip";
    return match(compressed, bytes, length)->meaning;
}

static bool open_converter(const char *encoding, iconv_t *converter)
{
    /* iconv takes an empty name for the locale's encoding, and "//IGNORE" as leave to drop text. */
    return *encoding && !strchr(encoding, '/') &&
           (intptr_t)(*converter = iconv_open("UTF-8", encoding)) != -1;
}

/* Converts into `room` bytes at `*output`. False for bytes that are not in the encoding; a
 * character that is cut in two stays in the input, unless it is the `last`. */
static bool convert(iconv_t converter, char **input, size_t *length, char **output, size_t room,
                    bool last)
{
    if (iconv(converter, input, length, output, &room) == SIZE_MAX)
        return errno == EINVAL && !last;
    return !last || iconv(converter, NULL, NULL, output, &room) != SIZE_MAX;
}

bool text_has_mark(const void *bytes, size_t length)
{
    return match(marks, bytes, length)->length > 0;
}

stoker_status text_decode(const void *bytes, size_t length, buffer *text, stoker_error **error)
{
    const signature *mark = match(marks, bytes, length);
    char *input = (char *)(uintptr_t)bytes + mark->length; /* iconv() only reads it. */
    size_t left = length - mark->length, room = size_multiply(left, MOST_GROWTH);
    char *output = buffer_reserve(text, room);
    iconv_t converter;
    if (!output)
        return FAIL_MEMORY(error);
    if (!open_converter(mark->meaning, &converter))
        return FAIL(error, STOKER_IO, "this system cannot convert %s", mark->meaning);
    bool valid = convert(converter, &input, &left, &output, room, true);
    iconv_close(converter);
    *output = '\0';
    text->length = output - text->data;
    return valid ? STOKER_OK : FAIL_SAMPLE(error, "it is not %s text", mark->meaning);
}

static stoker_status in_file(const text_reader *reader, stoker_status status, stoker_error **error)
{
    if (status == STOKER_OK)
        return status;
    /* A file of text is no one sample's. */
    if (status == STOKER_BAD_SAMPLE)
        error_set_code(error, status = STOKER_IO);
    error_prefix(error, "%s", reader->path);
    return status;
}

static stoker_status read_bytes(text_reader *reader, void *target, size_t room, size_t *count,
                                stoker_error **error)
{
    if (reader->decompressed)
        return in_file(reader,
                       reader->decompressor->read(reader->decompressed, target, room, count,
                                                  &reader->position.done, error),
                       error);
    stoker_status status = source_stream_read(&reader->stream, target, room, count, error);
    reader->position.done = reader->stream.position;
    return in_file(reader, status, error);
}

/* Several gzip members may follow each other. */
static stoker_status unpack(text_reader *reader, char *target, size_t room, size_t *count,
                            stoker_error **error)
{
    z_stream *zlib = &reader->zlib;
    zlib->next_out = (uint8_t *)target;
    for (zlib->avail_out = room; zlib->avail_out == room;) {
        size_t packed = zlib->avail_in;
        if (!packed) {
            TRY(read_bytes(reader, reader->packed, CHUNK_BYTES, &packed, error));
            zlib->next_in = reader->packed;
            zlib->avail_in = packed;
        }
        if (!packed && reader->between_members)
            break;
        int result = inflate(zlib, Z_NO_FLUSH);
        reader->between_members = result == Z_STREAM_END;
        if (reader->between_members)
            inflateReset(zlib);
        else if (result == Z_MEM_ERROR)
            return FAIL_MEMORY(error);
        else if (result != Z_OK)
            return FAIL(error, STOKER_IO, "%s: the gzip data %s", reader->path,
                        result == Z_BUF_ERROR ? "ends early (the file is truncated)"
                                              : "is damaged");
    }
    *count = room - zlib->avail_out;
    return STOKER_OK;
}

static stoker_status read_chunk(text_reader *reader, stoker_error **error)
{
    for (size_t count; !reader->ended && reader->raw_length < CHUNK_BYTES;) {
        TRY((reader->is_gzip ? unpack(reader, reader->raw + reader->raw_length,
                                      CHUNK_BYTES - reader->raw_length, &count, error)
                             : read_bytes(reader, reader->raw + reader->raw_length,
                                          CHUNK_BYTES - reader->raw_length, &count, error)));
        reader->ended = count == 0;
        reader->raw_length += count;
    }
    return STOKER_OK;
}

/* In blocks of a fixed size, for the compiler to vectorise. */
static int64_t count_line_ends(const char *text, size_t length)
{
    enum { BLOCK = 128 };
    int64_t count = 0;
    for (; length >= BLOCK; text += BLOCK, length -= BLOCK) {
        uint8_t in_block = 0;
        for (int at = 0; at < BLOCK; at++)
            in_block += text[at] == '\n';
        count += in_block;
    }
    while (length--)
        count += *text++ == '\n';
    return count;
}

/* Counts `length` bytes that were written at the end of the text, making each line end \n. */
static void accept_text(text_reader *reader, size_t length)
{
    char *added = reader->text.data + reader->text.length, *end = added + length, *target = added;
    const char *at = added + (length && reader->after_return && *added == '\n');
    reader->after_return = length ? end[-1] == '\r' : reader->after_return;
    for (const char *found; (found = memchr(at, '\r', end - at));) {
        target = (char *)memmove(target, at, found - at) + (found - at);
        at = found + 1 + (found + 1 < end && found[1] == '\n');
        *target++ = '\n';
    }
    target = (char *)memmove(target, at, end - at) + (end - at);
    target -= reader->ended && target > added && target[-1] == DOS_END_MARK;
    *target = '\0';
    reader->line_ends += count_line_ends(added, target - added);
    reader->text.length += target - added;
}

static stoker_status decode_chunk(text_reader *reader, stoker_error **error)
{
    size_t room = MOST_GROWTH * (reader->raw_length + 1);
    char *added = buffer_reserve(&reader->text, room), *input = reader->raw, *output = added;
    if (!added)
        return FAIL_MEMORY(error);
    bool valid = true;
    /* iconv() takes longer to copy valid UTF-8 than a table takes to read it. */
    if (reader->is_utf8 && text_is_utf8(input, reader->raw_length)) {
        output = mempcpy(output, input, reader->raw_length);
        reader->raw_length = 0;
    } else {
        valid =
            convert(reader->converter, &input, &reader->raw_length, &output, room, reader->ended);
        memmove(reader->raw, input, reader->raw_length);
    }
    const char *zero = memchr(added, '\0', output - added);
    accept_text(reader, (zero ? zero : output) - added);
    if (zero)
        return FAIL(error, STOKER_IO,
                    "%s: line %" PRId64 ": a zero byte; this is not a text file, or it is UTF-16 "
                    "without a byte order mark: %s",
                    reader->path, reader->line_ends + 1, reader->advice);
    if (!valid)
        return FAIL(error, STOKER_IO,
                    "%s: line %" PRId64 ": the text is not %s, or is cut short; %s", reader->path,
                    reader->line_ends + 1, reader->encoding, reader->advice);
    return STOKER_OK;
}

static stoker_status read_more(text_reader *reader, stoker_error **error)
{
    if (reader->start > 0) {
        reader->text.length -= reader->start;
        memmove(reader->text.data, reader->text.data + reader->start, reader->text.length + 1);
        reader->start = 0;
    }
    TRY(read_chunk(reader, error));
    return decode_chunk(reader, error);
}

static stoker_status start_reading(text_reader *reader, stoker_error **error)
{
    TRY(in_file(reader, source_stream_open(&reader->stream, reader->path, error), error));
    reader->position.total = reader->stream.length;
    TRY(read_chunk(reader, error));
    if (memcmp(reader->raw, "\x1F\x8B", 2) == 0) {
        if (inflateInit2(&reader->zlib, MAX_WBITS + GZIP_ONLY) != Z_OK)
            return FAIL_MEMORY(error);
        reader->is_gzip = true;
        reader->zlib.next_in = memcpy(reader->packed, reader->raw, reader->raw_length);
        reader->zlib.avail_in = reader->raw_length;
        reader->raw_length = 0;
        reader->ended = false;
        TRY(read_chunk(reader, error));
    } else if (other_compression(reader->raw, reader->raw_length) && reader->decompressor &&
               !reader->stream.is_pipe) {
        TRY(in_file(reader,
                    reader->decompressor->open(&reader->stream.file, &reader->decompressed, error),
                    error));
        reader->raw_length = 0;
        reader->ended = false;
        TRY(read_chunk(reader, error));
    }
    const char *other = match(not_text, reader->raw, reader->raw_length)->meaning;
    other = other ? other : other_compression(reader->raw, reader->raw_length);
    if (other)
        return FAIL(error, STOKER_IO, "%s: this is %s", reader->path, other);
    if (!reader->encoding)
        reader->encoding = match(marks, reader->raw, reader->raw_length)->meaning;
    reader->is_utf8 = text_equal_any_case(reader->encoding, "UTF-8");
    reader->has_converter = open_converter(reader->encoding, &reader->converter);
    /* UTF-8 is built in, but iconv calls it unknown when it has no memory to look it up. */
    if (!reader->has_converter && reader->is_utf8)
        return FAIL_MEMORY(error);
    if (!reader->has_converter)
        return FAIL_INVALID(
            error,
            "%s: this system has no encoding \"%s\"; `iconv -l` lists its names, such "
            "as utf-8, utf-16le, latin1, windows-1252 and cp932",
            reader->path, reader->encoding);
    TRY(decode_chunk(reader, error));
    while (strncmp(reader->text.data + reader->start, marks[0].bytes, marks[0].length) == 0)
        reader->start += marks[0].length;
    return STOKER_OK;
}

static stoker_status open_reader(const char *path, const char *encoding, const char *advice,
                                 const text_decompressor *decompressor, text_reader **reader,
                                 stoker_error **error)
{
    *reader = calloc(1, sizeof **reader);
    if (!*reader)
        return FAIL_MEMORY(error);
    (*reader)->path = path;
    (*reader)->encoding = encoding;
    (*reader)->advice = advice;
    (*reader)->decompressor = decompressor;
    stoker_status status = start_reading(*reader, error);
    if (status != STOKER_OK) {
        text_reader_close(*reader);
        *reader = NULL;
    }
    return status;
}

stoker_status text_reader_open(const char *path, const char *encoding,
                               const text_decompressor *decompressor, text_reader **reader,
                               stoker_error **error)
{
    return open_reader(path, encoding,
                       "save it as UTF-8, or set encoding to the one that it has, such as "
                       "\"windows-1252\" or \"utf-16le\"",
                       decompressor, reader, error);
}

stoker_status text_reader_window(text_reader *reader, size_t used, size_t wanted, const char **text,
                                 size_t *length, stoker_error **error)
{
    stoker_status status = STOKER_OK;
    reader->start += used;
    while (status == STOKER_OK && reader->text.length - reader->start < wanted && !reader->ended)
        status = read_more(reader, error);
    *text = reader->text.data + reader->start;
    *length = reader->text.length - reader->start;
    return status;
}

const text_position *text_reader_position(const text_reader *reader)
{
    return &reader->position;
}

void text_reader_close(text_reader *reader)
{
    if (!reader)
        return;
    if (reader->decompressed)
        reader->decompressor->close(reader->decompressed);
    source_stream_close(&reader->stream);
    if (reader->has_converter)
        iconv_close(reader->converter);
    if (reader->is_gzip)
        inflateEnd(&reader->zlib);
    free(reader->text.data);
    free(reader);
}

stoker_status text_file_read(const char *path, size_t max_bytes, char **text, stoker_error **error)
{
    text_reader *reader;
    TRY(open_reader(path, NULL, "save it as UTF-8", NULL, &reader, error));
    const char *content;
    size_t length;
    stoker_status status =
        text_reader_window(reader, 0, size_add(max_bytes, 1), &content, &length, error);
    if (status == STOKER_OK && length > max_bytes)
        status = FAIL(error, STOKER_IO, "%s: the file is larger than the limit of %zu bytes", path,
                      max_bytes);
    if (status == STOKER_OK && !(*text = strdup(content)))
        status = FAIL_MEMORY(error);
    text_reader_close(reader);
    return status;
}
