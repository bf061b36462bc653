/* The first lines of a list, and what they tell of its separator and its column of paths. */
#ifndef STOKER_DATASETS_TABLES_LIST_HEAD_H
#define STOKER_DATASETS_TABLES_LIST_HEAD_H

#include "datasets/tables/list.h"
#include "datasets/tables/list_paths.h"

enum { HEAD_LINES = 96 };

typedef struct head_line {
    const char *text;
    int64_t number;
} head_line;

/* Starts zeroed but for `format.exists` and `format.context`. Free `row.storage.data`. */
typedef struct list_head {
    head_line lines[HEAD_LINES]; /* None is blank. */
    int count;
    int64_t separator_line; /* Where Excel's "sep=" is, or 0. */
    row_format format;
    int rival_column; /* Another that names as many files as the path column, or -1. */
    table_row row;
} list_head;

/* Cuts `text` into lines and chooses the format under which they name the most files. */
stoker_status list_head_read(list_head *head, char *text, const list_options *options,
                             stoker_error **error);
/* Splits a line into `head->row`. False if it is empty or a comment. */
bool list_head_split(list_head *head, int line);

/* Comments start with #, "// " or ```, but a line that names an existing file, as "#1.jpg" may, is
 * none. The row is not empty. */
bool row_is_comment(const table_row *row, const row_format *format, const char *line);
/* The number that an option such as path_column holds, or -1 if it is a name. */
int column_number(const char *option);
/* The first cell with this text in any case, or -1. */
int row_find(const table_row *row, const char *name);

typedef enum heading {
    HEADING_UNKNOWN,
    HEADING_INDEX,
    HEADING_PATH,
    HEADING_LIKE_LABEL,
    HEADING_LABEL
} heading;

/* What a column with this name in a header row usually holds. */
heading heading_of(row_cell name);

#endif
