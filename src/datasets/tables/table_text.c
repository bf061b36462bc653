/* Finds where each row of a table in text ends, which quotes may put on a later line. */
#include <string.h>

#include "base/checked.h"
#include "datasets/tables/table.h"

enum { LONGEST_ROW_MIB = 64 };

static size_t line_end(table_reader *table, size_t from)
{
    for (size_t searched = from;;) {
        const char *end = memchr(table->text + searched, '\n', table->length - searched);
        if (end)
            return end - table->text;
        searched = table->length;
        if (searched - from > LONGEST_ROW_MIB * MIB) {
            table->line = table->lines_passed + 1;
            table_fail(table, "the line is longer than %d MiB", LONGEST_ROW_MIB);
        }
        if (table->status == STOKER_OK)
            table->status = text_reader_window(table->reader, 0, searched + 1, &table->text,
                                               &table->length, table->error);
        if (table->length == searched)
            return searched;
    }
}

comment_mark table_mark(const table_reader *table)
{
    const char *line = table->text + table->row_start;
    while (*line == ' ' || (*line == '\t' && table->format.separator != '\t'))
        line++;
    if (table->options.comments == CHOSEN_NO || (*line != '#' && *line != '/' && *line != '`'))
        return UNMARKED;
    if (*line == '#')
        return line[1] == ' ' || line[1] == '\n' ? MARKED_AND_SPACED : MARKED;
    return strncmp(line, "// ", 3) == 0 || strncmp(line, "```", 3) == 0 ? MARKED_AND_SPACED
                                                                        : UNMARKED;
}

static bool has_file_name(const table_row *row)
{
    bool found = false;
    for (int column = 0; column < row->count; column++)
        found |= looks_like_file_name(row->cells[column].text, row->cells[column].length);
    return found;
}

/* Whether the line with the open quote and the next one, if any, are both whole rows as they are.
 */
static bool lines_are_rows(table_reader *table, bool *name_files)
{
    size_t start = table->row_end, end = start;
    while (start == end && end < table->length)
        end = line_end(table, start = end + 1);
    row_split(&table->spare, &table->format, table->text + start, end - start);
    const table_row *row = &table->row, *next = table->spare.count ? &table->spare : row;
    *name_files = has_file_name(row) && has_file_name(next);
    return row->written >= maximum(table->format.width, 2) && next->written == row->written;
}

/* The end of the later line on which the open quote closes its cell, or 0. */
static size_t closing_line(table_reader *table)
{
    for (size_t end = table->row_end;
         end < table->length && end - table->row_start <= LONGEST_ROW_MIB * MIB;) {
        size_t start = end + 1;
        end = line_end(table, start);
        const char *close =
            row_closing_quote(table->text + start, table->text + end, table->format.quote);
        if (close)
            return row_ends_cell(close + 1, table->format.separator) ? end : 0;
    }
    return 0;
}

/* The end of the row's next part, or 0 if its open quote is an ordinary character. */
static size_t quoted_end(table_reader *table)
{
    comment_mark mark = table_mark(table);
    if (mark == MARKED_AND_SPACED || (mark && table->options.comments == CHOSEN_YES))
        return 0;
    bool files = false, tabs = table->format.separator == '\t';
    bool rows = table->options.quotes == BY_RULE && lines_are_rows(table, &files);
    if (rows && tabs && files)
        return 0;
    size_t end = closing_line(table);
    bool doubtful = rows && (tabs || files);
    if (table->settled && end && doubtful)
        table_fail(table, "a quote may open a cell of several lines, but those lines are also "
                          "whole rows; set quotes to true for one cell, or to false for rows");
    else if (table->settled && !end && !(rows && tabs) && !mark)
        table_fail(table, "a quote is never closed; double it and put the cell in quotes, or set "
                          "quotes to false if they are ordinary characters");
    return doubtful ? 0 : end;
}

/* Among tabs, two stray quotes in different cells would join them and leave the row short. */
static void split_row(table_reader *table)
{
    row_format format = table->format;
    const char *text = table->text + table->row_start;
    size_t length = table->row_end - table->row_start;
    row_split(&table->row, &format, text, length);
    if (format.separator != '\t' || table->options.quotes || table->row.open_quote ||
        table->row.written >= format.width || table->lines_passed > table->line)
        return;
    format.quote = '\0';
    row_split(&table->spare, &format, text, length);
    if (table->spare.written == format.width)
        row_split(&table->row, &format, text, length);
}

bool table_read_row(table_reader *table)
{
    size_t length = row_split_plain(&table->row, &table->format, table->text + table->next,
                                    table->length - table->next);
    if (length) {
        table->row_start = table->next;
        table->row_end = table->next + length;
        table->next += length + 1;
        table->line = ++table->lines_passed;
        return table->status == STOKER_OK;
    }

    do {
        size_t start = table->next, end = line_end(table, start);
        if (start == table->length)
            return false;
        /* Files that were joined have a byte order mark at the start of each part. */
        while (table->text[start] == '\xEF' && strncmp(table->text + start, "\xEF\xBB\xBF", 3) == 0)
            start += 3;
        table->row_start = start;
        table->line = ++table->lines_passed;
        for (;;) {
            table->row_end = end;
            split_row(table);
            if (!table->row.open_quote || !(end = quoted_end(table)))
                break;
            for (size_t at = table->row_end; at < end; at++)
                table->lines_passed += table->text[at] == '\n';
        }
        table->next = table->row_end + (table->row_end < table->length);
    } while (!table->row.count && !table->row.storage.failed && table->status == STOKER_OK);
    return table->row.count && table->status == STOKER_OK;
}
