/* Joins the lines of a row whose quoted cell has line breaks. */
#include "datasets/tables/quoted_row.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/error.h"

enum { MOST_LINES_IN_A_CELL = 1000 };

static bool names_a_file(const table_row *row, const row_format *format)
{
    row_cell path = row_at(row, format->path_column);
    return format->exists(format->context, path.text, path.length);
}

static stoker_status join_lines(table_row *row, const row_format *format, text_reader *reader,
                                buffer *joined, bool *closed, stoker_error **error)
{
    /* Where the path comes after the quoted cell, the row's own last line names a file. */
    bool path_to_come = format->path_column > 0 && !names_a_file(row, format);
    for (int lines = 1; row->open_quote && lines < MOST_LINES_IN_A_CELL; lines++) {
        char *line;
        size_t length;
        TRY(text_reader_next(reader, &line, &length, error));
        if (!line)
            break;
        bool like_a_row = row_split(row, format, line, length) && names_a_file(row, format);
        buffer_add(joined, "\n", 1);
        buffer_add(joined, line, length);
        if (joined->failed || !row_split(row, format, joined->data, joined->length))
            return FAIL_MEMORY(error);
        if (like_a_row && (!path_to_come || row->open_quote || !names_a_file(row, format)))
            break;
        *closed = !row->open_quote && !row->bare_break;
    }
    return STOKER_OK;
}

stoker_status row_close_quote(table_row *row, const row_format *format, text_reader *reader,
                              const char *path, char *line, size_t length, stoker_error **error)
{
    int64_t first_line = text_reader_position(reader)->line;
    buffer joined = {0};
    buffer_add(&joined, line, length);
    bool closed = false;
    stoker_status status = join_lines(row, format, reader, &joined, &closed, error);
    free(joined.data);
    if (status != STOKER_OK || closed)
        return status;
    return FAIL(error, STOKER_IO,
                "%s: line %" PRId64 ": a quote is never closed; to keep it, double it and put the "
                "cell in quotes",
                path, first_line);
}
