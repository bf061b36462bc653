/* Finds the header of a CSV or TSV file among its titles, and takes the cells below it. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/characters.h"
#include "base/checked.h"
#include "base/error.h"
#include "datasets/tables/cell_table.h"
#include "datasets/tables/line_tally.h"
#include "datasets/tables/list_head.h"
#include "datasets/tables/quoted_row.h"
#include "io/path.h"

enum { HEAD_BYTES = 256 << 10 };
/* What speaks for a line as the header. Each outweighs those below it together. */
enum { SCORE_FULL_WIDTH = 8, SCORE_WANTED = 4, SCORE_KNOWN = 2, SCORE_WORDS = 1 };

typedef struct csv_reading {
    cell_table *table;
    text_reader *reader;
    list_head head;
    int usual_cells;
    bool has_files; /* The format's path column really holds paths. */
    table_row header;
    int header_shift;   /* 1 if the header lacks the column of row names, as R's does. */
    int64_t first_line; /* Those before it are titles, comments and the header. */
    line_tally commented;
} csv_reading;

static bool row_names_a_file(list_head *head)
{
    row_cell path = row_at(&head->row, head->format.path_column);
    return head->format.exists(head->format.context, path.text, path.length);
}

static void survey_rows(csv_reading *csv)
{
    list_head *head = &csv->head;
    int votes[2][ROW_CELLS + 1] = {{0}}, usual[2] = {0, 0};
    for (int line = 0; line < head->count; line++) {
        if (!list_head_split(head, line))
            continue;
        row_cell path = row_at(&head->row, head->format.path_column);
        bool file = looks_like_file_name(path.text, path.length) || row_names_a_file(head);
        int cells = head->row.count;
        csv->has_files |= row_names_a_file(head);
        if (++votes[file][cells] >= votes[file][usual[file]])
            usual[file] = cells;
    }
    bool by_files = csv->has_files || votes[1][usual[1]] >= votes[0][usual[0]];
    csv->usual_cells = usual[by_files];
}

/* R and flattened JSON name columns as in "image.path". */
static bool is_dotted_heading(row_cell cell)
{
    const char *word = path_extension(cell.text);
    return strlen(word) > 3 && heading_of((row_cell){word, strlen(word)}) == HEADING_PATH;
}

/* Scores the row that was just split; 0 if it cannot be the header. */
static int header_score(const csv_reading *csv)
{
    const table_row *row = &csv->head.row;
    bool words = true, known = false, wanted = false;
    for (int column = 0; column < row->count; column++) {
        row_cell cell = row->cells[column];
        bool asked = false;
        for (const char *const *name = csv->table->wanted; name && *name; name++)
            asked |= column_number(*name) < 0 && column_names_agree(*name, cell.text);
        heading kind = heading_of(cell);
        wanted |= asked;
        known |= kind == HEADING_PATH || kind == HEADING_LABEL;
        words &= !text_is_number(cell.text);
        if (!asked && column == csv->head.format.path_column &&
            looks_like_file_name(cell.text, cell.length) && !is_dotted_heading(cell))
            return 0;
    }
    bool full = row->count >= csv->usual_cells;
    if (full ? !words && !known && !wanted : row->count < 2 || !(known || wanted))
        return 0;
    return full * SCORE_FULL_WIDTH + wanted * SCORE_WANTED + known * SCORE_KNOWN +
           words * SCORE_WORDS;
}

static bool is_sample(csv_reading *csv)
{
    list_head *head = &csv->head;
    if (csv->has_files)
        return row_names_a_file(head);
    return head->row.count >= csv->usual_cells && !header_score(csv);
}

/* Gives the header's place among the first lines, or -1, and that of the first sample. */
static int find_header(csv_reading *csv, int *first_sample)
{
    list_head *head = &csv->head;
    int best = 0, header = -1;
    *first_sample = head->count;
    for (int line = 0; line < head->count; line++) {
        if (!list_head_split(head, line))
            continue;
        int score = header_score(csv);
        bool sample = is_sample(csv);
        /* A row whose file is missing must fail as a sample, not pass as a title. */
        if (sample || (!score && head->row.count >= csv->usual_cells))
            *first_sample = (int)minimum(*first_sample, line);
        if (sample && (csv->has_files || header >= 0))
            break;
        if (score > best && (!sample || score & SCORE_WANTED)) {
            best = score;
            header = line;
        }
    }
    return header;
}

/* A column with no name, or with that of an earlier one, goes by its number. */
static stoker_status add_column(csv_reading *csv, row_cell heading_cell, stoker_error **error)
{
    cell_table *table = csv->table;
    buffer recoded = {0};
    if (!cell_is_utf8(heading_cell))
        buffer_add_windows_1252(&recoded, heading_cell.text, heading_cell.length);
    char plain[COLUMN_NAME_BYTES];
    column_name_make_plain(recoded.length ? recoded.data : heading_cell.text, plain);
    free(recoded.data);
    int column = (int)table->names.count;
    if (name_set_find(&table->names, plain) >= 0)
        stoker_log(STOKER_LOG_WARNING, "%s: two columns are named \"%s\"; the second is column_%d",
                   table->path, plain, column);
    for (int tries = 0; !plain[0] || name_set_find(&table->names, plain) >= 0; tries++)
        snprintf(plain, sizeof plain, tries ? "column_%d_%d" : "column_%d", column, tries);
    return cell_table_column(table, plain, &column, error);
}

static void warn_of_titles(csv_reading *csv, int end)
{
    for (int line = 0; line < end; line++) {
        if (!list_head_split(&csv->head, line))
            continue;
        stoker_log(STOKER_LOG_WARNING, "%s: line %" PRId64 ": took \"%.60s\"%s as a title",
                   csv->table->path, csv->head.lines[line].number, csv->head.lines[line].text,
                   line + 1 < end ? " and what follows it, up to the table," : "");
        return;
    }
}

static stoker_status take_header(csv_reading *csv, stoker_error **error)
{
    list_head *head = &csv->head;
    survey_rows(csv);
    int first_sample;
    int line = find_header(csv, &first_sample);
    warn_of_titles(csv, line >= 0 ? line : first_sample);
    csv->table->headless = line < 0;
    csv->table->separator = head->format.separator;
    csv->first_line = line >= 0                    ? head->lines[line].number + 1
                      : first_sample < head->count ? head->lines[first_sample].number
                                                   : head->separator_line + 1;
    const char *text = line >= 0 ? head->lines[line].text : "";
    row_format format = head->format;
    format.path_column = ROW_CELLS;
    if (!row_split(&csv->header, &format, text, strlen(text)))
        return FAIL_MEMORY(error);
    if (csv->header.open_quote)
        return FAIL(error, STOKER_IO, "%s: line %" PRId64 ": the header must be on one line",
                    csv->table->path, head->lines[line].number);
    int path_column = head->format.path_column;
    csv->header_shift = path_column > 0 && csv->header.count == csv->usual_cells - 1 &&
                        heading_of(row_at(&csv->header, path_column - 1)) == HEADING_PATH;
    int columns = line >= 0 ? csv->header.count + csv->header_shift : csv->usual_cells;
    if (columns >= ROW_CELLS)
        return FAIL(error, STOKER_IO, "%s: there are over %d columns", csv->table->path,
                    ROW_CELLS - 1);
    for (int column = 0; column < columns; column++)
        TRY(add_column(csv, row_at(&csv->header, column - csv->header_shift), error));
    head->format.columns = columns;
    head->format.last_has_rest = head->format.separator == ' ' && columns > path_column + 1;
    return STOKER_OK;
}

/* Manifests that were joined have the header again. */
static bool repeats_header(const csv_reading *csv)
{
    const table_row *row = &csv->head.row;
    bool same = row->count == csv->header.count;
    for (int column = 0; same && column < row->count; column++)
        same = strcmp(row->cells[column].text, csv->header.cells[column].text) == 0;
    return same;
}

static stoker_status take_line(csv_reading *csv, char *line, size_t length, stoker_error **error)
{
    cell_table *table = csv->table;
    table_row *row = &csv->head.row;
    const row_format *format = &csv->head.format;
    int64_t number = text_reader_position(csv->reader)->line;
    if (!row_split(row, format, line, length))
        return FAIL_MEMORY(error);
    if (!row->count || number < csv->first_line || repeats_header(csv))
        return STOKER_OK;
    if (row_is_comment(row, format, line)) {
        if (row->count == format->columns)
            line_tally_add(&csv->commented, number);
        return STOKER_OK;
    }
    if (row->open_quote)
        TRY(row_close_quote(row, format, csv->reader, table->path, line, length, error));
    if (row->count > format->columns)
        return FAIL(error, STOKER_IO,
                    "%s: line %" PRId64 ": %d columns, where %s %d; put quotes around a value that "
                    "contains the separator",
                    table->path, number, row->count,
                    table->headless ? "the first lines have" : "the header has", format->columns);
    for (int column = 0; column < row->count; column++)
        TRY(cell_table_put(table, column, CELL_PLAIN, row->cells[column], error));
    return cell_table_end_row(table, number, csv->reader, error);
}

static stoker_status take_lines(csv_reading *csv, char *text, stoker_error **error)
{
    cell_table *table = csv->table;
    csv->head.format = (row_format){.exists = list_paths_exists, .context = table->paths};
    TRY(list_head_read(&csv->head, text, &(list_options){.separator = table->separator}, error));
    TRY(take_header(csv, error));
    for (;;) {
        char *line;
        size_t length;
        TRY(text_reader_next(csv->reader, &line, &length, error));
        if (!line)
            break;
        TRY(take_line(csv, line, length, error));
    }
    line_tally_warn(csv->commented, table->path, "a whole row was taken as a comment");
    return STOKER_OK;
}

stoker_status cell_table_read_csv(cell_table *table, text_reader *reader, stoker_error **error)
{
    csv_reading *csv = calloc(1, sizeof *csv);
    if (!csv)
        return FAIL_MEMORY(error);
    csv->table = table;
    csv->reader = reader;
    char *text = NULL;
    stoker_status status = text_reader_peek(reader, HEAD_BYTES, &text, error);
    if (status == STOKER_OK)
        status = take_lines(csv, text, error);
    free(text);
    free(csv->head.row.storage.data);
    free(csv->header.storage.data);
    free(csv);
    return status;
}
