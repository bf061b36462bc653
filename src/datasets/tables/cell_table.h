/* The cells of a CSV or JSON Lines file as text, column by column, before they have types. */
#ifndef STOKER_DATASETS_TABLES_CELL_TABLE_H
#define STOKER_DATASETS_TABLES_CELL_TABLE_H

#include "base/progress.h"
#include "datasets/tables/list_paths.h"
#include "io/text_file.h"

enum { MOST_COLUMNS = ROW_CELLS, COLUMN_NAME_BYTES = 200 };
/* The number in a cell's sample_label. Its text is UTF-8 or as written, with a terminator. */
typedef enum cell_kind { CELL_MISSING, CELL_PLAIN, CELL_JSON_STRING } cell_kind;

/* Starts zeroed but for the first five. Errors name the path and the line. */
typedef struct cell_table {
    const char *path;
    const char *const *wanted; /* Names or numbers of columns, ending with NULL; or NULL for all. */
    char separator;            /* 0 to detect it. It stays 0 for JSON. */
    list_paths *paths;
    const scan_progress *progress;

    name_set names;                      /* Made plain, by column. */
    sample_table *columns[MOST_COLUMNS]; /* NULL if it is not wanted. */
    bool headless;
    int64_t rows;
    buffer lines; /* Where each row starts, as int64_t. */
} cell_table;

/* Tells CSV from JSON by content. Afterwards each column has `rows` cells. */
stoker_status cell_table_read(cell_table *table, text_reader *reader, stoker_error **error);
/* The column with this name or number, or -1. */
int cell_table_find(const cell_table *table, const char *name);
void cell_table_drop(cell_table *table, int column);
void cell_table_free(cell_table *table);

/* Lower case, with one underscore for each run of spaces and punctuation inside. */
void column_name_make_plain(const char *name, char plain[COLUMN_NAME_BYTES]);
/* Whether two names differ only in case, spaces and punctuation. */
bool column_names_agree(const char *a, const char *b);

/* For the two formats. A column is added if its name is new. */
stoker_status cell_table_read_csv(cell_table *table, text_reader *reader, stoker_error **error);
stoker_status cell_table_column(cell_table *table, const char *plain, int *column,
                                stoker_error **error);
stoker_status cell_table_put(cell_table *table, int column, cell_kind kind, row_cell cell,
                             stoker_error **error);
stoker_status cell_table_end_row(cell_table *table, int64_t line, const text_reader *reader,
                                 stoker_error **error);

#endif
