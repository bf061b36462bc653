/* Streams a list's lines into a set of files. */
#include "datasets/tables/list.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/characters.h"
#include "base/checked.h"
#include "base/error.h"
#include "datasets/tables/line_tally.h"
#include "datasets/tables/list_layout.h"
#include "datasets/tables/quoted_row.h"

enum { HEAD_BYTES = 256 << 10, PROGRESS_LINES = 1 << 16 };

typedef struct list_reading {
    file_set *files;
    const list_options *options;
    text_reader *reader;
    list_paths paths;
    list_layout layout;
    int64_t line; /* On which the row starts. */
    table_row row;
    buffer label;
    line_tally labelled, unlabelled, recoded, commented;
    int64_t last_sample_line;
} list_reading;

static stoker_status at_line(const list_reading *list, stoker_status status, stoker_error **error)
{
    if (status != STOKER_OK)
        error_prefix(error, "%s: line %" PRId64, list->options->path, list->line);
    return status;
}

static stoker_status in_file(const list_reading *list, stoker_status status, stoker_error **error)
{
    if (status != STOKER_OK)
        error_prefix(error, "%s", list->options->path);
    return status;
}

static stoker_status parse_label(list_reading *list, sample_label *label, stoker_error **error)
{
    label_set *labels = &list->files->labels;
    row_cell cell = row_at(&list->row, list->layout.label_column);
    line_tally_add(cell.length ? &list->labelled : &list->unlabelled, list->line);
    if (labels->type != LABEL_TEXT && list->labelled.count && list->unlabelled.count)
        return FAIL(error, STOKER_IO,
                    "%s, but line %" PRId64 " has %s; give every "
                    "sample a label (such as -1), or set label_column to \"none\"",
                    cell.length ? "a label" : "no label",
                    cell.length ? list->unlabelled.first : list->labelled.first,
                    cell.length ? "none" : "one");
    if (!cell.length)
        return STOKER_OK;
    if (!cell_is_utf8(cell)) {
        line_tally_add(&list->recoded, list->line);
        list->label.length = 0;
        buffer_add_windows_1252(&list->label, cell.text, cell.length);
        if (list->label.failed)
            return FAIL_MEMORY(error);
        cell.text = list->label.data;
    }
    return label_set_parse(labels, cell.text, list->line, label, error);
}

/* A `simple` row is ASCII without backslashes. */
static stoker_status add_row(list_reading *list, bool simple, stoker_error **error)
{
    const list_layout *layout = &list->layout;
    row_cell path = row_at(&list->row, layout->format.path_column);
    if (layout->path_heading && strcmp(path.text, layout->path_heading) == 0 &&
        !list_paths_exists(&list->paths, path.text, path.length))
        return STOKER_OK;
    if (layout->format.columns && list->row.count > layout->format.columns)
        return FAIL(error, STOKER_IO,
                    "%d columns, where the first lines have %d; put quotes around a path or label "
                    "that contains the separator",
                    list->row.count, layout->format.columns);
    if (!path.length)
        return FAIL(error, STOKER_IO, "the path is missing");
    list->last_sample_line = list->line;
    sample_label label = {0};
    TRY(parse_label(list, &label, error));
    if (!simple || path.text[0] == '.')
        path = list_paths_resolve(&list->paths, path);
    if (list->paths.converted.failed)
        return FAIL_MEMORY(error);
    return file_set_add(list->files, path.text, path.length, &label, error);
}

static stoker_status take_line(list_reading *list, char *line, size_t length, stoker_error **error)
{
    const row_format *format = &list->layout.format;
    bool simple = row_split_simple(&list->row, format, line, length);
    if (!simple && !row_split(&list->row, format, line, length))
        return FAIL_MEMORY(error);
    if (!list->row.count)
        return STOKER_OK;
    if (!simple && row_is_comment(&list->row, format, line)) {
        /* It may also be a sample whose file is missing. */
        row_cell path = row_at(&list->row, format->path_column);
        if (line[0] == '#' && line[1] != ' ' && looks_like_file_name(path.text, path.length))
            line_tally_add(&list->commented, list->line);
        return STOKER_OK;
    }
    if (list->line < list->layout.first_line)
        return STOKER_OK;
    if (list->row.open_quote)
        TRY(row_close_quote(&list->row, format, list->reader, list->options->path, line, length,
                            error));
    return at_line(list, add_row(list, simple, error), error);
}

static stoker_status take_lines(list_reading *list, const scan_progress *progress,
                                stoker_error **error)
{
    for (int64_t taken = 0;; taken++) {
        char *line;
        size_t length;
        TRY(text_reader_next(list->reader, &line, &length, error));
        if (!line)
            return STOKER_OK;
        const text_position *position = text_reader_position(list->reader);
        list->line = position->line;
        if (taken % PROGRESS_LINES == 0)
            TRY(scan_progress_report(progress, "reading the list", position->done,
                                     position->total));
        TRY(take_line(list, line, length, error));
    }
}

static stoker_status finish(list_reading *list, stoker_error **error)
{
    file_set *files = list->files;
    if (!files->table.count)
        return FAIL(error, STOKER_IO, "no samples: the list %s",
                    list->line ? "has only a header, comments or blank lines" : "is empty");
    files->labelled = list->labelled.count > 0;
    const char *path = list->options->path;
    list_warn_of_footer(files, path, list->last_sample_line);
    line_tally_warn(list->commented, path, "a path after # was taken as a comment");
    line_tally_warn(list->recoded, path, "the label is not UTF-8, and was read as Windows-1252");
    if (list->layout.label_column >= 0)
        line_tally_warn(list->unlabelled, path, "the label is empty");
    return files->labelled ? label_set_finish(&files->labels, error) : STOKER_OK;
}

static stoker_status read_list(list_reading *list, const scan_progress *progress,
                               stoker_error **error)
{
    TRY(text_reader_open(list->options->path, &list->reader, error));
    TRY(file_set_start_beside(list->files, list->options->path, list->options->root, error));
    char *head;
    TRY(text_reader_peek(list->reader, HEAD_BYTES, &head, error));
    stoker_status status =
        list_layout_find(&list->layout, head, list->options, &list->paths, error);
    free(head);
    TRY(in_file(list, status, error));
    TRY(take_lines(list, progress, error));
    return in_file(list, finish(list, error), error);
}

stoker_status list_load(file_set *files, const list_options *options, const scan_progress *progress,
                        stoker_error **error)
{
    list_reading list = {.files = files, .options = options, .paths = {.files = files}};
    stoker_status status = read_list(&list, progress, error);
    text_reader_close(list.reader);
    free(list.paths.converted.data);
    free(list.layout.path_heading);
    free(list.row.storage.data);
    free(list.label.data);
    return status;
}
