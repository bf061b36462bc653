/* Text as people save it: UTF-8, UTF-16 or UTF-32, with or without a byte order mark, and with
 * any line ends. Errors are STOKER_IO and name the path. Pipes work too. */
#ifndef STOKER_IO_TEXT_FILE_H
#define STOKER_IO_TEXT_FILE_H

#include "base/text.h"

/* Gives a whole file of at most `max_bytes` as UTF-8 with \n line ends, to free(). A file that is
 * in no Unicode encoding is taken as Windows-1252. */
stoker_status text_file_read(const char *path, size_t max_bytes, char **text, stoker_error **error);

/* Reads a file line by line. Bytes that are not UTF-8 are passed on, as file names may be so. */
typedef struct text_reader text_reader;

typedef struct text_position {
    int64_t line;        /* The one last given, from 1. */
    int64_t done, total; /* In bytes of the file. The total of a pipe is -1. */
} text_position;

/* `path` must outlive the reader. */
stoker_status text_reader_open(const char *path, text_reader **reader, stoker_error **error);
/* Gives the next line without its end, or NULL after the last. The caller may change it, and it
 * lasts until the next call. */
stoker_status text_reader_next(text_reader *reader, char **line, size_t *length,
                               stoker_error **error);
/* Copies the coming whole lines, about `bytes` of them but at least one, and leaves them unread. */
stoker_status text_reader_peek(text_reader *reader, size_t bytes, char **text,
                               stoker_error **error);
/* For text that has no lines to speak of: passes over `used` bytes, and gives what follows them,
 * terminated and still unread. That is at least `wanted` bytes, unless the file ends first. */
stoker_status text_reader_window(text_reader *reader, size_t used, size_t wanted, const char **text,
                                 size_t *length, stoker_error **error);
const text_position *text_reader_position(const text_reader *reader);
/* Takes NULL too. */
void text_reader_close(text_reader *reader);

#endif
