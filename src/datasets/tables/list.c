/* Chooses a table's columns of paths and labels, and streams them into a set of files. */
#include "datasets/tables/list.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/checked.h"
#include "base/error.h"

enum { COLUMNS_SHOWN = 12 };

static int choose_path_column(table_reader *table)
{
    const char *given = table->options.path_column, *examples[MOST_COLUMNS];
    int width = table->format.width, column = given ? table_find(table, given) : -1;
    if (given && column < 0)
        table_fail(table,
                   "path_column is \"%s\", but there is no such column (numbers count from 0)",
                   given);
    if (given || table->format.separator == ' ')
        return given ? column : table->format.path_column;
    /* File names come first; then folders, a heading, words, and at last any value. */
    for (int rule = 0; rule < 5 && column < 0; rule++) {
        for (int i = 0; i < width; i++) {
            const column_survey *has = &table->columns[i];
            heading name = heading_of(table->names.names[i]);
            bool suits[] = {2 * has->file_names > has->filled, 2 * has->paths > has->filled,
                            name == OF_PATH,
                            !table->options.has_text_label && 2 * has->numbers < has->filled,
                            has->filled && (name || i || !table->has_header || width < 3)};
            examples[i] = suits[rule] ? row_at(&table->row, i).text : NULL;
        }
        column = headings_main_column(table->names.names, examples, width);
    }
    return (int)maximum(column, 0);
}

/* The column of the highest rank holds the labels, if it is alone. */
enum { NEVER, ROW_NUMBERS, UNNAMED, NUMBERS, NAMED, NAMED_AND_OF_THE_TYPE, LABEL };

static int label_rank(const table_reader *table, int column, int path_column)
{
    const column_survey *has = &table->columns[column];
    bool numeric = !table->options.has_text_label, numbering = has->in_sequence == has->filled;
    heading name = heading_of(table->names.names[column]);
    if (name >= LIKE_LABEL)
        return name == OF_LABEL                ? LABEL
               : (has->numbers > 0) == numeric ? NAMED_AND_OF_THE_TYPE
                                               : NAMED;
    if (!has->filled ||
        (column < path_column && table->has_header &&
         (name == OF_INDEX || headings_agree(table->names.names[column], "column_0"))))
        return NEVER;
    if (!table->has_header && column == 0 && numbering && has->filled > 2)
        return ROW_NUMBERS;
    return numeric && has->numbers ? NUMBERS : UNNAMED;
}

static int choose_label_column(table_reader *table, int path_column)
{
    const char *given = table->options.label_column;
    if (given && text_equal_any_case(given, "none"))
        return -1;
    int chosen = given ? table_find(table, given) : -1, best = NEVER, candidates = 0;
    bool doubtful = given && (chosen < 0 || chosen == path_column);
    buffer choices = {0};
    for (int column = 0; column < table->format.width; column++) {
        if (column == path_column)
            continue;
        if (column < COLUMNS_SHOWN && table->has_header)
            buffer_print(&choices, "\"%.40s\", ", table->names.names[column]);
        else if (column < COLUMNS_SHOWN)
            buffer_print(&choices, "\"%d\" (%.20s), ", column, row_at(&table->row, column).text);
        int rank = given ? NEVER : label_rank(table, column, path_column);
        candidates += rank >= UNNAMED;
        doubtful = rank > best ? false : doubtful || (rank && rank == best);
        chosen = rank > best ? column : chosen;
        best = (int)maximum(best, rank);
    }
    if (doubtful)
        table_fail(table, "%s; set label_column to %s%s\"none\"",
                   given ? "label_column names no column of labels"
                         : "several columns may hold the label",
                   choices.length ? choices.data : "", choices.length ? "or " : "");
    else if (best == NUMBERS && candidates > 1)
        stoker_log(STOKER_LOG_WARNING,
                   "%s: took column %d, the one with numbers, as the label; "
                   "label_column can confirm or change that",
                   table->options.path, chosen);
    free(choices.data);
    return chosen;
}

static void take_rows(table_reader *table, file_set *files)
{
    int path_column = choose_path_column(table);
    int label_column = table->row.count ? choose_label_column(table, path_column) : -1;
    int64_t first_lines[2] = {0}; /* Without a label, and with one. */
    file_names names = {.files = files};
    while (table_next(table)) {
        row_cell path = row_at(&table->row, path_column), cell = row_at(&table->row, label_column);
        bool labelled = cell.length > 0;
        first_lines[labelled] = first_lines[labelled] ? first_lines[labelled] : table->line;
        sample_label label = {0};
        stoker_status status;
        if (!path.length)
            table_fail(table, "the path is missing");
        else if (first_lines[!labelled] && files->labels.type != LABEL_TEXT)
            table_fail(table,
                       "%s label, but line %" PRId64 " has %s; give every sample a label (such as "
                       "-1), or set label_column to \"none\"",
                       labelled ? "a" : "no", first_lines[!labelled], labelled ? "none" : "one");
        else if ((labelled && (status = label_set_parse(&files->labels, cell.text, table->line,
                                                        &label, table->error)) != STOKER_OK) ||
                 (status = file_names_add(&names, path.text, path.length, &label, table->error)) !=
                     STOKER_OK)
            table_check(table, status);
    }
    files->labelled = first_lines[true] > 0;
    if (table->status == STOKER_OK)
        table->status = file_names_finish(files, table->options.extensions, table->options.path,
                                          table->line, table->error);
    if (table->status == STOKER_OK && files->labelled &&
        (table->status = label_set_finish(&files->labels, table->error)) != STOKER_OK)
        error_prefix(table->error, "%s", table->options.path);
}

stoker_status list_load(file_set *files, const table_options *options,
                        const scan_progress *progress, stoker_error **error)
{
    table_options own = *options;
    const char *path_heading[] = {options->path_column, NULL};
    own.wanted = column_number(options->path_column) < 0 ? path_heading : NULL;
    own.is_list = true;
    own.has_text_label = files->labels.type == LABEL_CLASS || files->labels.type == LABEL_TEXT;
    table_reader *table;
    if (table_open(&table, &own, progress, error) != STOKER_OK)
        return table_close(table);
    table->line = maximum(table->line, 1);
    files->any_host = own.any_host;
    if (table->is_json)
        table_fail(table, "this is JSON, which read_manifest reads; if it is not, set separator");
    else if ((table->status = file_set_start_beside(files, own.path, own.root, error)) == STOKER_OK)
        take_rows(table, files);
    return table_close(table);
}
