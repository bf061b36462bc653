/* Splits a row of a table into cells, at a separator or at spaces, with quotes as in CSV. */
#ifndef STOKER_DATASETS_TABLES_ROW_H
#define STOKER_DATASETS_TABLES_ROW_H

#include "base/text.h"

enum { MOST_COLUMNS = 1024 };

typedef struct row_cell {
    const char *text; /* Terminated, and without its quotes or the spaces around it. */
    size_t length;
    bool is_json_text; /* JSON has it as a string, a list or an object. */
    bool is_nested;    /* A list or an object of JSON. */
} row_cell;

/* Starts zeroed and serves for row after row. Free `storage.data`; it is `failed` without memory.
 */
typedef struct table_row {
    int written, count; /* The count leaves out empty cells at the end. */
    bool open_quote;    /* A cell starts with a quote that nothing closes, and is taken as it is. */
    buffer storage;
    uint64_t extension, extension_mask; /* Of an earlier path, in its last eight bytes. */
    row_cell cells[MOST_COLUMNS + 1];   /* The last takes whatever lies beyond. */
} table_row;

typedef struct row_format {
    char separator, quote;  /* A space stands for any run of spaces and tabs; 0 for no quotes. */
    int width, path_column; /* 0 and -1 where they are not known. */
    /* Where spaces separate, a path runs to its extension if paths have one, and the last column
     * may be the rest of the line. */
    bool has_extensions, last_has_rest;
} row_format;

void row_split(table_row *row, const row_format *format, const char *text, size_t length);
/* A shortcut to the same cells for the usual line: ASCII, with no quotes, padding or empty cells.
 * It finds the line's end among the `available` bytes too, and returns its length; or 0 for any
 * other. */
size_t row_split_plain(table_row *row, const row_format *format, const char *text,
                       size_t available);
/* The first quote that is not doubled, or NULL. */
const char *row_closing_quote(const char *text, const char *end, char quote);
/* Whether only padding lies between `text` and the end of its cell. */
bool row_ends_cell(const char *text, char separator);

/* An empty cell for a column that the row lacks. */
static inline row_cell row_at(const table_row *row, int column)
{
    return column >= 0 && column < row->count ? row->cells[column] : (row_cell){"", .length = 0};
}

#endif
