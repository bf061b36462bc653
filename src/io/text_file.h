/* Turns a file's bytes into UTF-8 with \n line ends. The encoding is the one given, else that of
 * the byte order mark, else UTF-8; text that is not in it is an error, which names the path and the
 * line. The file may be gzipped, and may be a pipe. */
#ifndef STOKER_IO_TEXT_FILE_H
#define STOKER_IO_TEXT_FILE_H

#include "base/text.h"
#include "io/source.h"

/* Gives a whole file of at most `max_bytes` of text, to free(). */
stoker_status text_file_read(const char *path, size_t max_bytes, char **text, stoker_error **error);
/* Whether bytes start with a byte order mark. */
bool text_has_mark(const void *bytes, size_t length);
/* The same decoding for bytes in memory, whose line ends stay. Text that is not in its encoding is
 * STOKER_BAD_SAMPLE. Free `text->data` after a failure too. */
stoker_status text_decode(const void *bytes, size_t length, buffer *text, stoker_error **error);

/* Reads a file of any size through a window. */
typedef struct text_reader text_reader;

typedef struct text_position {
    int64_t done, total; /* In bytes of the file. The total of a pipe is -1. */
} text_position;

/* For the kinds of compression that the core lacks. Errors give the cause alone. */
typedef struct text_decompressor {
    /* Borrows the file. A stream that it has set is closed after a failure too. */
    stoker_status (*open)(const source *file, void **stream, stoker_error **error);
    /* `*count` is 0 only at the end. `*done` is how much of the file has been used. */
    stoker_status (*read)(void *stream, char *target, size_t room, size_t *count, int64_t *done,
                          stoker_error **error);
    void (*close)(void *stream);
} text_decompressor;

/* `encoding` is a name that iconv knows, or NULL. It and `path` must outlive the reader.
 * `decompressor` may be NULL. */
stoker_status text_reader_open(const char *path, const char *encoding,
                               const text_decompressor *decompressor, text_reader **reader,
                               stoker_error **error);
/* Passes over `used` bytes, and gives what follows them, terminated and still unread, after a
 * failure too. That is at least `wanted` bytes, unless the file ends first. */
stoker_status text_reader_window(text_reader *reader, size_t used, size_t wanted, const char **text,
                                 size_t *length, stoker_error **error);
const text_position *text_reader_position(const text_reader *reader);
/* Takes NULL too. */
void text_reader_close(text_reader *reader);

#endif
