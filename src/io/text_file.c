/* Decodes text files to UTF-8 with \n line ends, a chunk at a time. */
#include "io/text_file.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/characters.h"
#include "base/checked.h"
#include "base/error.h"

enum { CHUNK_BYTES = 64 << 10, LONGEST_LINE_MIB = 64, GUESS_BYTES = 512, DOS_END_MARK = 0x1A };
static const char BYTE_ORDER_MARK[] = "\xEF\xBB\xBF";

struct text_reader {
    const char *path;
    int descriptor;
    const char *encoding; /* NULL where bytes need no converting. */
    iconv_t converter;
    bool ended, after_return;
    text_position position;
    buffer text;
    size_t start; /* Of the text not yet given. */
    size_t raw_length;
    char raw[CHUNK_BYTES];
};

/* Without a mark, wide text shows by where the zero bytes of its ASCII characters lie. */
static const char *wide_encoding(const char *bytes, size_t length)
{
    if (length >= 4 && memcmp(bytes, "\xFF\xFE\0\0", 4) == 0)
        return "UTF-32LE";
    if (length >= 4 && memcmp(bytes, "\0\0\xFE\xFF", 4) == 0)
        return "UTF-32BE";
    if (length >= 2 && memcmp(bytes, "\xFF\xFE", 2) == 0)
        return "UTF-16LE";
    if (length >= 2 && memcmp(bytes, "\xFE\xFF", 2) == 0)
        return "UTF-16BE";

    size_t zeros[4] = {0};
    size_t groups = (length < GUESS_BYTES ? length : GUESS_BYTES) / 4;
    for (size_t at = 0; at < groups * 4; at++)
        zeros[at % 4] += bytes[at] == 0;
    if (zeros[3] == groups && zeros[2] > groups / 2 && zeros[0] < groups / 2)
        return "UTF-32LE";
    if (zeros[0] == groups && zeros[1] > groups / 2 && zeros[3] < groups / 2)
        return "UTF-32BE";
    size_t even = zeros[0] + zeros[2];
    size_t odd = zeros[1] + zeros[3];
    if (odd > groups / 2 && odd > 4 * even)
        return "UTF-16LE";
    return even > groups / 2 && even > 4 * odd ? "UTF-16BE" : NULL;
}

static stoker_status read_chunk(text_reader *reader, stoker_error **error)
{
    while (!reader->ended && reader->raw_length < CHUNK_BYTES) {
        ssize_t count = read(reader->descriptor, reader->raw + reader->raw_length,
                             CHUNK_BYTES - reader->raw_length);
        if (count < 0 && errno == EINTR)
            continue;
        if (count < 0)
            return FAIL_SYSTEM(error, STOKER_IO, errno, reader->path);
        reader->ended = count == 0;
        reader->raw_length += count;
        reader->position.done += count;
    }
    return STOKER_OK;
}

/* Counts `length` bytes that were written at the end of the text, making each line end \n. */
static void accept_text(text_reader *reader, size_t length)
{
    char *added = reader->text.data + reader->text.length;
    size_t kept = length;
    if (reader->after_return || memchr(added, '\r', length)) {
        bool after_return = reader->after_return;
        kept = 0;
        for (size_t at = 0; at < length; at++) {
            char letter = added[at];
            if (letter != '\n' || !after_return)
                added[kept++] = (char)(letter == '\r' ? '\n' : letter);
            after_return = letter == '\r';
        }
        reader->after_return = after_return;
    }
    if (reader->ended && kept > 0 && added[kept - 1] == DOS_END_MARK)
        kept--;
    added[kept] = '\0';
    reader->text.length += kept;
}

/* The line on which the text, up to its first NUL, ends. */
static int64_t last_line(const text_reader *reader)
{
    int64_t line = reader->position.line + 1;
    for (const char *letter = reader->text.data + reader->start; *letter; letter++)
        line += *letter == '\n';
    return line;
}

static stoker_status decode_chunk(text_reader *reader, stoker_error **error)
{
    size_t room = 2 * reader->raw_length;
    char *added = buffer_reserve(&reader->text, room);
    if (!added)
        return FAIL_MEMORY(error);
    char *input = reader->raw;
    char *output = added;
    bool broken = false;
    if (!reader->encoding) {
        output = mempcpy(output, input, reader->raw_length);
        reader->raw_length = 0;
    } else if (iconv(reader->converter, &input, &reader->raw_length, &output, &room) == SIZE_MAX) {
        /* A character that the chunk cuts in two waits for its other half. */
        broken = errno != EINVAL || reader->ended;
        memmove(reader->raw, input, reader->raw_length);
    }
    bool binary = memchr(added, '\0', output - added) != NULL;
    accept_text(reader, output - added);
    if (binary)
        return FAIL(error, STOKER_IO, "%s: line %" PRId64 ": a zero byte; this is not a text file",
                    reader->path, last_line(reader));
    if (broken)
        return FAIL(error, STOKER_IO, "%s: line %" PRId64 ": the %s text is damaged or cut short",
                    reader->path, last_line(reader), reader->encoding);
    return STOKER_OK;
}

static stoker_status read_more(text_reader *reader, stoker_error **error)
{
    if (reader->start > 0) {
        reader->text.length -= reader->start;
        memmove(reader->text.data, reader->text.data + reader->start, reader->text.length);
        reader->start = 0;
    }
    TRY(read_chunk(reader, error));
    return decode_chunk(reader, error);
}

static stoker_status start_reading(text_reader *reader, stoker_error **error)
{
    do
        reader->descriptor = open(reader->path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    while (reader->descriptor < 0 && errno == EINTR);
    struct stat facts;
    if (reader->descriptor < 0 || fstat(reader->descriptor, &facts) != 0)
        return FAIL_SYSTEM(error, STOKER_IO, errno, reader->path);
    reader->position.total = S_ISREG(facts.st_mode) ? facts.st_size : -1;
    TRY(read_chunk(reader, error));

    if (memcmp(reader->raw, "\x1F\x8B", 2) == 0)
        return FAIL(error, STOKER_IO, "%s: this is a gzip file; unpack it first", reader->path);
    if (memcmp(reader->raw, "PK\3\4", 4) == 0 || memcmp(reader->raw, "\xD0\xCF\x11\xE0", 4) == 0)
        return FAIL(error, STOKER_IO,
                    "%s: this is a workbook or a zip file, not text; save a workbook as CSV",
                    reader->path);
    const char *encoding = wide_encoding(reader->raw, reader->raw_length);
    if (encoding) {
        reader->converter = iconv_open("UTF-8", encoding);
        if ((intptr_t)reader->converter == -1)
            return FAIL(error, STOKER_IO, "%s: this system cannot convert %s; save it as UTF-8",
                        reader->path, encoding);
        reader->encoding = encoding;
    }
    return decode_chunk(reader, error);
}

stoker_status text_reader_open(const char *path, text_reader **reader, stoker_error **error)
{
    *reader = calloc(1, sizeof **reader);
    if (!*reader)
        return FAIL_MEMORY(error);
    (*reader)->path = path;
    stoker_status status = start_reading(*reader, error);
    if (status != STOKER_OK) {
        text_reader_close(*reader);
        *reader = NULL;
    }
    return status;
}

/* Reads until a line end lies at least `skip` bytes on, and gives the unread bytes before it; or
 * all that remain. */
static stoker_status find_line_end(text_reader *reader, size_t skip, size_t *length,
                                   stoker_error **error)
{
    for (size_t searched = skip;;) {
        const char *text = reader->text.data + reader->start;
        size_t unread = reader->text.length - reader->start;
        const char *end = NULL;
        if (searched < unread) {
            end = memchr(text + searched, '\n', unread - searched);
            searched = unread;
        }
        if (end || reader->ended) {
            *length = end ? (size_t)(end - text) : unread;
            return STOKER_OK;
        }
        if (searched - skip > LONGEST_LINE_MIB * MIB)
            return FAIL(error, STOKER_IO, "%s: line %" PRId64 " is longer than %d MiB",
                        reader->path, last_line(reader), LONGEST_LINE_MIB);
        TRY(read_more(reader, error));
    }
}

/* Files that were joined have a byte order mark at the start of each part. */
static size_t mark_length(const char *line)
{
    size_t length = 0;
    while (line[length] == BYTE_ORDER_MARK[0] && strncmp(line + length, BYTE_ORDER_MARK, 3) == 0)
        length += 3;
    return length;
}

stoker_status text_reader_next(text_reader *reader, char **line, size_t *length,
                               stoker_error **error)
{
    *line = NULL;
    TRY(find_line_end(reader, 0, length, error));
    if (reader->start == reader->text.length)
        return STOKER_OK;
    char *text = reader->text.data + reader->start;
    reader->start += *length + (text[*length] == '\n');
    reader->position.line++;
    text[*length] = '\0';
    size_t mark = mark_length(text);
    *line = text + mark;
    *length -= mark;
    return STOKER_OK;
}

stoker_status text_reader_peek(text_reader *reader, size_t bytes, char **text, stoker_error **error)
{
    size_t length;
    TRY(find_line_end(reader, bytes, &length, error));
    buffer copy = {0};
    const char *line = reader->text.data + reader->start;
    for (const char *last = line + length; line < last;) {
        line += mark_length(line);
        const char *end = strchrnul(line, '\n');
        end += *end == '\n';
        buffer_add(&copy, line, end - line);
        line = end;
    }
    return buffer_finish(&copy, text, error);
}

stoker_status text_reader_window(text_reader *reader, size_t used, size_t wanted, const char **text,
                                 size_t *length, stoker_error **error)
{
    const char *at = reader->text.data + reader->start;
    for (const char *end = at + used; (at = memchr(at, '\n', end - at)); at++)
        reader->position.line++;
    reader->start += used;
    while (reader->text.length - reader->start < wanted && !reader->ended)
        TRY(read_more(reader, error));
    *text = reader->text.data + reader->start;
    *length = reader->text.length - reader->start;
    return STOKER_OK;
}

const text_position *text_reader_position(const text_reader *reader)
{
    return &reader->position;
}

void text_reader_close(text_reader *reader)
{
    if (!reader)
        return;
    if (reader->descriptor >= 0)
        close(reader->descriptor);
    if (reader->encoding)
        iconv_close(reader->converter);
    free(reader->text.data);
    free(reader);
}

stoker_status text_file_read(const char *path, size_t max_bytes, char **text, stoker_error **error)
{
    text_reader *reader;
    TRY(text_reader_open(path, &reader, error));
    stoker_status status = STOKER_OK;
    while (status == STOKER_OK && !reader->ended && (uint64_t)reader->position.done <= max_bytes)
        status = read_more(reader, error);
    if (status == STOKER_OK && (uint64_t)reader->position.done > max_bytes)
        status = FAIL(error, STOKER_IO, "%s: the file is larger than the limit of %zu bytes", path,
                      max_bytes);
    if (status == STOKER_OK) {
        size_t mark = mark_length(reader->text.data);
        const char *content = reader->text.data + mark;
        size_t length = reader->text.length - mark;
        buffer result = {0};
        if (text_is_utf8(content, length))
            buffer_add(&result, content, length);
        else
            buffer_add_windows_1252(&result, content, length);
        status = buffer_finish(&result, text, error);
    }
    text_reader_close(reader);
    return status;
}
