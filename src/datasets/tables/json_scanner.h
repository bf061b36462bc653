/* Reads JSON of any size a value at a time, keeping none of it. It also takes several values in a
 * row, comments, Markdown fences, trailing commas, and the NaN and Infinity that Python writes. */
#ifndef STOKER_DATASETS_TABLES_JSON_SCANNER_H
#define STOKER_DATASETS_TABLES_JSON_SCANNER_H

#include <locale.h>

#include "io/text_file.h"

typedef enum token_kind {
    TOKEN_NULL,
    TOKEN_BOOL,
    TOKEN_NUMBER,
    TOKEN_STRING,
    TOKEN_LIST,
    TOKEN_OBJECT
} token_kind;

enum { SCANNER_DEPTH = 200 };

/* Starts zeroed but for the first three. The first failure stays in `status` and ends all loops,
 * so one check at the end is enough. Errors name the path and the line. */
typedef struct json_scanner {
    text_reader *reader;
    const char *path;
    stoker_error **error;
    stoker_status status;

    token_kind kind;
    buffer key;     /* Of the value, inside an object. */
    buffer text;    /* A string as UTF-8 and escaped bytes, or a number or word as written. */
    double number;  /* Also 1 or 0 for a bool. */
    bool has_bytes; /* Some string so far had such a byte. */

    const char *window, *at, *end;
    int64_t lines_passed;
    int depth;
    bool after_value;
    char closers[SCANNER_DEPTH];
    locale_t plain_locale;
} json_scanner;

/* Makes a scanner, which is zeroed or has served so before, read a terminated text in place of a
 * file. Its errors then give the cause alone. */
void scanner_start_text(json_scanner *scanner, const char *text, stoker_error **error);
/* Moves to the next value of the innermost open list or object, or of the file, and opens it if
 * it is a list or an object. False, having closed the innermost one, if it has no more. */
bool scanner_next(json_scanner *scanner);
/* Passes over the rest of the value that was just reached. */
void scanner_skip(json_scanner *scanner);
/* The same, adding all of the value to `json` without spaces. */
void scanner_copy(json_scanner *scanner, buffer *json);
/* Gives the number that the value is, or that a string holds. */
bool scanner_number(json_scanner *scanner, double *number);
int64_t scanner_line(const json_scanner *scanner);

/* Fails with STOKER_IO at the present place, unless it has failed before. Returns false. */
bool scanner_fail(json_scanner *scanner, const char *format, ...) STOKER_PRINTF(2, 3);
bool scanner_fail_memory(json_scanner *scanner);
/* Takes over the result of a call that was given `scanner->error`. True for STOKER_OK. */
bool scanner_check(json_scanner *scanner, stoker_status status);
/* Frees all but the reader, and returns the status. */
stoker_status scanner_finish(json_scanner *scanner);

static inline bool scanner_key_is(const json_scanner *scanner, const char *key)
{
    return text_equal_any_case(scanner->key.data, key);
}

#endif
