/* Rows of a table that go on over several lines, inside quotes. */
#ifndef STOKER_DATASETS_TABLES_QUOTED_ROW_H
#define STOKER_DATASETS_TABLES_QUOTED_ROW_H

#include "datasets/tables/row.h"
#include "io/text_file.h"

/* For a `row` that was split from `line` and has an open quote: reads on until it closes, and
 * splits the whole. A stray quote must not swallow the samples after it, so a line that names an
 * existing file ends the search. Errors name `path`, which is the reader's. */
stoker_status row_close_quote(table_row *row, const row_format *format, text_reader *reader,
                              const char *path, char *line, size_t length, stoker_error **error);

#endif
