/* Tells a list's titles and header from its samples, and finds the column of labels. */
#include "datasets/tables/list_layout.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "base/error.h"
#include "io/path.h"

enum { COLUMNS_SHOWN = 12 };

typedef struct line_facts {
    int cells; /* 0 for a comment. */
    bool exists, file_name, has_number, path_heading, label_heading;
} line_facts;

typedef struct column_facts {
    int filled, numbers;
    bool counts_up;
    int64_t last;
} column_facts;

typedef struct survey {
    list_head head;
    const list_options *options;
    bool numeric; /* The labels are to be numbers. */
    line_facts lines[HEAD_LINES];
    int usual_cells, existing, file_names;
    char usual_extension[16];
    int first; /* The first of the head's lines that is a sample. */
    table_row header;
    column_facts columns[ROW_CELLS];
} survey;

static line_facts describe_line(survey *list, int line)
{
    list_head *head = &list->head;
    line_facts facts = {0};
    if (!list_head_split(head, line))
        return facts;
    row_cell path = row_at(&head->row, head->format.path_column);
    const char *named = list->options->path_column;
    facts.cells = head->row.count;
    facts.exists = head->format.exists(head->format.context, path.text, path.length);
    facts.file_name = looks_like_file_name(path.text, path.length);
    facts.path_heading =
        heading_of(path) == HEADING_PATH || (named && text_equal_any_case(named, path.text));
    for (int column = 0; column < facts.cells; column++) {
        if (column == head->format.path_column)
            continue;
        facts.has_number |= text_is_number(head->row.cells[column].text);
        facts.label_heading |= heading_of(head->row.cells[column]) >= HEADING_LIKE_LABEL;
    }
    if (facts.file_name)
        stpcpy(list->usual_extension, path_extension(path.text));
    return facts;
}

static void describe_lines(survey *list)
{
    list->existing = list->file_names = 0;
    for (int line = 0; line < list->head.count; line++) {
        list->lines[line] = describe_line(list, line);
        list->existing += list->lines[line].exists;
        list->file_names += list->lines[line].file_name;
    }
    int votes[ROW_CELLS + 1] = {0};
    list->usual_cells = 0;
    for (const line_facts *facts = list->lines; facts < list->lines + list->head.count; facts++) {
        bool counts = facts->exists || facts->file_name || !(list->existing + list->file_names);
        if (facts->cells && counts && ++votes[facts->cells] > votes[list->usual_cells])
            list->usual_cells = facts->cells;
    }
}

/* For a line at the top whose file is missing: it must fail as a sample, not pass as a title. */
static bool looks_like_sample(survey *list, int line)
{
    list_head *head = &list->head;
    const line_facts *facts = &list->lines[line];
    if (!list_head_split(head, line) || facts->path_heading)
        return false;
    row_cell path = row_at(&head->row, head->format.path_column);
    if (facts->file_name)
        return facts->cells >= list->usual_cells ||
               text_equal_any_case(path_extension(path.text), list->usual_extension);
    if (facts->cells != list->usual_cells || !path.length)
        return false;
    if (list->file_names <= list->existing / 2)
        return facts->has_number || facts->cells == 1 || !(list->numeric || facts->label_heading);
    bool apart =
        line + 1 < head->count && head->lines[line + 1].number > head->lines[line].number + 1;
    if (apart || text_is_number(path.text))
        return false;
    return facts->has_number || (strchr(path.text, '/') && !strchr(path.text, ' '));
}

static int find_first_sample(survey *list)
{
    /* Whatever is above a header is a title, even if it ends in "labels.xlsx". */
    int first = 0;
    for (int line = 0; line < list->head.count && !list->lines[line].exists; line++) {
        const line_facts *facts = &list->lines[line];
        if (facts->path_heading && !facts->has_number && facts->cells >= list->usual_cells) {
            first = line + 1;
            break;
        }
    }
    while (first < list->head.count && !list->lines[first].exists &&
           !looks_like_sample(list, first))
        first++;
    return first;
}

/* R leaves the column of row names out of its header. */
static void align_header(survey *list)
{
    table_row *header = &list->header;
    int path_column = list->head.format.path_column;
    if (path_column > 0 && header->count == list->usual_cells - 1 &&
        heading_of(row_at(header, path_column - 1)) == HEADING_PATH) {
        memmove(header->cells + 1, header->cells, header->count++ * sizeof(row_cell));
        header->cells[0] = (row_cell){"", 0};
    }
}

/* Where spaces separate, a header such as "file name label" has more words than columns. */
static bool header_fits_spaces(const survey *list)
{
    if (!list->head.format.last_has_rest)
        return list->header.count == list->usual_cells;
    for (int column = list->head.format.path_column + 1; column < list->header.count; column++) {
        if (heading_of(list->header.cells[column]) == HEADING_PATH)
            return false;
    }
    return true;
}

/* Splits the line above the samples into `header`, if it is one, and says if its words are known
 * as names of columns. */
static bool read_header(survey *list, int line)
{
    row_format format = list->head.format;
    format.columns = 0;
    format.last_has_rest = false;
    const char *text = list->head.lines[line].text;
    table_row *header = &list->header;
    row_split(header, &format, text, strlen(text));
    align_header(list);
    bool known = heading_of(row_at(header, format.path_column)) == HEADING_PATH ||
                 list->lines[line].path_heading || list->lines[line].label_heading;
    if (header->count <= format.path_column ||
        (header->count < list->usual_cells && (!known || header->count < 2))) {
        header->count = 0;
        return false;
    }
    if (format.separator == ' ' && !(known && header_fits_spaces(list)) &&
        (list->head.format.last_has_rest || header->count != list->usual_cells))
        header->count = 0;
    return known;
}

static void read_preamble(survey *list)
{
    bool above_samples = true;
    int skipped = 0;
    const head_line *highest = NULL;
    for (int line = list->first - 1; line >= 0; line--) {
        if (!list->lines[line].cells)
            continue;
        if (!above_samples || !read_header(list, line)) {
            highest = &list->head.lines[line];
            skipped++;
        }
        above_samples = false;
    }
    if (skipped)
        stoker_log(STOKER_LOG_WARNING,
                   "%s: line %" PRId64 ": took \"%.60s\"%s as a title or header, not as a sample",
                   list->options->path, highest->number, highest->text,
                   skipped > 1 ? " and what follows it, up to the first file name," : "");
}

static void describe_columns(survey *list)
{
    list_head *head = &list->head;
    int widest = 0;
    for (int line = list->first; line < head->count; line++) {
        const line_facts *facts = &list->lines[line];
        /* The later lines of a quoted caption are no rows. */
        bool stray = list->existing + list->file_names > 0 && !facts->exists && !facts->file_name;
        if ((stray && line > list->first) || !list_head_split(head, line))
            continue;
        widest = (int)maximum(widest, head->row.count);
        for (int i = 0; i < head->row.count; i++) {
            const char *text = head->row.cells[i].text;
            column_facts *column = &list->columns[i];
            int64_t number = column_number(text);
            column->counts_up =
                number >= 0 &&
                (column->filled ? column->counts_up && number == column->last + 1 : number <= 1);
            column->last = number;
            column->filled += text[0] != '\0';
            column->numbers += text_is_number(text);
        }
    }
    row_format *format = &head->format;
    if (list->header.count)
        format->columns = list->header.count;
    else if (list->options->label_column)
        format->columns = widest;
    else if (!format->last_has_rest)
        format->columns = (int)maximum(list->usual_cells, minimum(widest, format->path_column + 2));
    if (format->columns <= format->path_column + 1)
        format->last_has_rest = false;
}

/* The column of the highest rank holds the labels, if it is alone. */
enum { NEVER, ROW_NUMBERS, UNNAMED, NUMBERS, LIKE_LABEL, LIKE_LABEL_OF_THE_TYPE, LABEL };

static int label_rank(const survey *list, int column)
{
    const column_facts *facts = &list->columns[column];
    int path_column = list->head.format.path_column;
    heading name = list->header.count ? heading_of(row_at(&list->header, column)) : HEADING_UNKNOWN;
    if (column == path_column)
        return NEVER;
    if (name == HEADING_LABEL)
        return LABEL;
    if (name == HEADING_LIKE_LABEL)
        return (facts->numbers > 0) == list->numeric ? LIKE_LABEL_OF_THE_TYPE : LIKE_LABEL;
    if (!facts->filled || (name == HEADING_INDEX && column < path_column))
        return NEVER;
    bool numbering = !list->header.count && column == 0 && facts->counts_up && facts->filled > 2;
    if (numbering)
        return ROW_NUMBERS;
    return list->numeric && facts->numbers > 0 ? NUMBERS : UNNAMED;
}

static stoker_status fail_with_columns(survey *list, const char *problem, stoker_error **error)
{
    list_head *head = &list->head;
    list_head_split(head, list->first);
    buffer choices = {0};
    for (int column = 0; column < minimum(head->format.columns, COLUMNS_SHOWN); column++) {
        const char *name = row_at(&list->header, column).text;
        if (column == head->format.path_column)
            continue;
        if (name[0])
            buffer_print(&choices, "\"%.40s\", ", name);
        else
            buffer_print(&choices, "\"%d\" (%.20s), ", column, row_at(&head->row, column).text);
    }
    stoker_fail(error, STOKER_IO, "line %" PRId64 ": %s; set label_column to %s%s\"none\"",
                head->lines[list->first].number, problem, choices.length ? choices.data : "",
                choices.length ? "or " : "");
    free(choices.data);
    return STOKER_IO;
}

static stoker_status choose_label_column(survey *list, int *chosen, stoker_error **error)
{
    const row_format *format = &list->head.format;
    const char *option = list->options->label_column;
    *chosen = -1;
    if (option && text_equal_any_case(option, "none"))
        return STOKER_OK;
    if (option) {
        *chosen =
            column_number(option) >= 0 ? column_number(option) : row_find(&list->header, option);
        if (*chosen < 0 || *chosen >= format->columns || *chosen == format->path_column)
            return fail_with_columns(list, "label_column names no column of labels", error);
        return STOKER_OK;
    }
    int best = 0;
    int candidates = 0;
    bool tied = false;
    for (int column = 0; column < format->columns; column++) {
        int rank = label_rank(list, column);
        candidates += rank >= UNNAMED;
        tied = rank > best ? false : tied || (rank && rank == best);
        if (rank > best) {
            best = rank;
            *chosen = column;
        }
    }
    if (tied)
        return fail_with_columns(list, "several columns may hold the label", error);
    if (best == NUMBERS && candidates > 1)
        stoker_log(STOKER_LOG_WARNING,
                   "%s: took column %d, the one with numbers, as the label; label_column can "
                   "confirm or change that",
                   list->options->path, *chosen);
    return STOKER_OK;
}

static void warn_of_paths(const survey *list, const list_paths *paths)
{
    if (!list->existing)
        file_set_warn_of_root(paths->files, list->options->path);
    if (list->head.rival_column >= 0)
        stoker_log(STOKER_LOG_WARNING,
                   "%s: columns %d and %d both name files; reading the former, unless path_column "
                   "says otherwise",
                   list->options->path, list->head.format.path_column, list->head.rival_column);
}

static stoker_status find_layout(survey *list, list_layout *layout, const list_paths *paths,
                                 stoker_error **error)
{
    list_head *head = &list->head;
    row_format *format = &head->format;
    if (format->separator == ' ' && !list->numeric && !list->options->label_column) {
        format->columns = format->path_column + 2;
        format->last_has_rest = true;
    }
    describe_lines(list);
    list->first = find_first_sample(list);
    /* With nothing like a sample, the lines are left to fail as samples, by name or number. */
    if (list->first == head->count && head->count > 1 && !list->lines[head->count - 1].path_heading)
        list->first = list->lines[0].path_heading;
    read_preamble(list);
    if (format->last_has_rest && list->header.count)
        format->columns = list->header.count;
    describe_columns(list);

    *layout = (list_layout){*format, -1, head->separator_line + 1, NULL};
    if (list->first > 0)
        layout->first_line = head->lines[list->first - 1].number + 1;
    if (list->first == head->count)
        return STOKER_OK;
    TRY(choose_label_column(list, &layout->label_column, error));
    warn_of_paths(list, paths);
    if (list->header.count) {
        layout->path_heading = strdup(row_at(&list->header, format->path_column).text);
        if (!layout->path_heading)
            return FAIL_MEMORY(error);
    }
    return STOKER_OK;
}

stoker_status list_layout_find(list_layout *layout, char *text, const list_options *options,
                               list_paths *paths, stoker_error **error)
{
    survey *list = calloc(1, sizeof *list);
    if (!list)
        return FAIL_MEMORY(error);
    label_type type = paths->files->labels.type;
    list->options = options;
    list->numeric = type == LABEL_INT || type == LABEL_FLOAT;
    list->head.format = (row_format){.exists = list_paths_exists, .context = paths};
    stoker_status status = list_head_read(&list->head, text, options, error);
    if (status == STOKER_OK)
        status = find_layout(list, layout, paths, error);
    if (status == STOKER_OK && (list->head.row.storage.failed || list->header.storage.failed))
        status = FAIL_MEMORY(error);
    free(list->head.row.storage.data);
    free(list->header.storage.data);
    free(list);
    return status;
}
