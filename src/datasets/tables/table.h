/* Reads a table row by row: a list, CSV, TSV or JSON Lines. Its rows, columns and header come from
 * the text alone, by the rules in docs/manifests.md. */
#ifndef STOKER_DATASETS_TABLES_TABLE_H
#define STOKER_DATASETS_TABLES_TABLE_H

#include "base/progress.h"
#include "datasets/file_names.h"
#include "datasets/tables/headings.h"
#include "datasets/tables/json_scanner.h"
#include "datasets/tables/row.h"
#include "datasets/tables/shards.h"

typedef enum table_choice { BY_RULE, CHOSEN_NO, CHOSEN_YES } table_choice;

/* Whatever is zero, but for `path`, follows from the text. */
typedef struct table_options {
    const char *path, *root, *encoding;
    char separator;
    table_choice header, comments, quotes;
    const char *path_column, *label_column; /* A name in the header, or a number from 0. */
    const char *const *wanted;     /* Columns to keep, ending with NULL; or NULL for all. */
    const char *const *extensions; /* Preferred for paths that have none; or NULL. */
    bool any_host;                 /* Files may be elsewhere than on the host of `root`. */
    bool may_be_empty;             /* As one shard of several may. */
    bool is_list, has_text_label;  /* The latter for classes too. */
} table_options;

/* What a column has in the first rows. */
typedef struct column_survey {
    int filled, numbers, file_names, paths, in_sequence;
} column_survey;

/* The first failure stays in `status` and ends all loops. Errors name the path and the line. */
typedef struct table_reader {
    table_options options;
    const scan_progress *progress;
    stoker_error **error;
    stoker_status status;

    name_set names; /* Plain, by column; column_N for one that has none. JSON adds to them. */
    bool wanted[MOST_COLUMNS], is_json, has_header;
    row_format format;
    column_survey columns[MOST_COLUMNS + 1];
    table_row row, spare;
    int64_t line, rows; /* Where `row` starts, and how many were given. */

    const table_shards *shards; /* Once a manifest is read. Its lines are counted through them. */

    file_set root; /* Empty. */
    text_reader *reader;
    json_scanner json;
    size_t json_starts[MOST_COLUMNS]; /* Of the cells in the row's storage, which may move. */
    const char *text;                 /* A window on the file, in which the rest are offsets. */
    size_t length, row_start, row_end, next;
    int64_t lines_passed;
    bool settled;             /* The layout is known, so doubts are errors. */
    buffer header;            /* As written. */
    bool header_may_be_a_row; /* Its repeats cannot be told from samples. */
} table_reader;

/* Finds the layout, and leaves a table in text with its first sample in `row`, still unread. */
stoker_status table_open(table_reader **opened, const table_options *options,
                         const scan_progress *progress, stoker_error **error);
/* Moves `row` to the next sample. False after the last, and after a failure. To have none is one.
 */
bool table_next(table_reader *table);
/* The column with this name or number, or -1. */
int table_find(const table_reader *table, const char *name);
/* Storage never settles a reading, but a line that names a file is not left out in silence. */
bool table_names_a_file(table_reader *table, row_cell path);
/* These record a failure at `line`, unless there was one before, and say whether all is well. */
bool table_fail(table_reader *table, const char *format, ...) STOKER_PRINTF(2, 3);
bool table_check(table_reader *table, stoker_status status);
/* Returns the status. Takes NULL too. */
stoker_status table_close(table_reader *table);

/* Between the reader's own files. Reading gives any row that is not blank, comments included. */
bool table_read_row(table_reader *table);
/* Reads a row of JSON that is one flat object on the next line, with known names and no escapes.
 * False, having passed over nothing, for any other. */
bool table_read_json_line(table_reader *table);
int table_add_column(table_reader *table, const char *plain);
void table_find_layout(table_reader *table);
typedef enum comment_mark { UNMARKED, MARKED, MARKED_AND_SPACED } comment_mark;
comment_mark table_mark(const table_reader *table);

#endif
