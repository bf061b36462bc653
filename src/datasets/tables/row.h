/* Splits a line of a table into cells, forgiving what hand-written tables get wrong. */
#ifndef STOKER_DATASETS_TABLES_ROW_H
#define STOKER_DATASETS_TABLES_ROW_H

#include "base/text.h"

/* The last cell takes whatever lies beyond. */
enum { ROW_CELLS = 1024 };

typedef struct row_cell {
    const char *text; /* Terminated, and without its quotes or the spaces around it. */
    size_t length;
} row_cell;

/* Starts zeroed and can be used for line after line. Free `storage.data`. */
typedef struct table_row {
    int count;       /* Less the empty cells at the end. */
    bool open_quote; /* A quoted cell may go on in the next line. Here it is taken as written. */
    bool bare_break; /* A quote closed on a later line, but not at the end of its cell. */
    buffer storage;
    row_cell cells[ROW_CELLS];
} table_row;

typedef struct row_format {
    char separator; /* A space stands for any run of spaces and tabs. */
    char quote;
    /* The rest matters only where spaces separate, and so may also lie inside a cell. */
    int columns;        /* 0 if unknown. */
    bool last_has_rest; /* The last of the columns is the rest of the line. */
    int path_column;    /* Runs to the end of a file name. */
    bool (*exists)(void *context, const char *path, size_t length);
    void *context;
} row_format;

/* `line` is terminated. False without memory. */
bool row_split(table_row *row, const row_format *format, const char *line, size_t length);

/* A shortcut to the same cells for the usual line: ASCII with one separator, and no other spaces,
 * quotes, # or backslashes. It cuts `line` in two. False, with nothing changed, for any other. */
bool row_split_simple(table_row *row, const row_format *format, char *line, size_t length);

/* An empty cell for a column that the row lacks. */
static inline row_cell row_at(const table_row *row, int column)
{
    return column >= 0 && column < row->count ? row->cells[column] : (row_cell){"", 0};
}

/* Whether text ends in a dot and a plausible extension. */
bool looks_like_file_name(const char *text, size_t length);

#endif
