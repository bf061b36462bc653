/* Turns a manifest's cells into the paths, numbers and text of its fields. */
#include "datasets/tables/manifest.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/characters.h"
#include "base/error.h"
#include "datasets/tables/line_tally.h"

typedef struct conversion {
    manifest_field *field;
    const cell_table *table;
    const char *column;
    buffer recoded;
    line_tally empty, not_utf8;
} conversion;

static stoker_status add_path(conversion *state, row_cell cell, stoker_error **error)
{
    list_paths *paths = state->table->paths;
    row_cell path = list_paths_resolve(paths, cell);
    if (paths->converted.failed)
        return FAIL_MEMORY(error);
    return file_set_add(&state->field->values, path.text, path.length, &(sample_label){0}, error);
}

static stoker_status parse_truth(const char *text, sample_label *value, stoker_error **error)
{
    static const char *const words[] = {"false", "true", "0", "1", "no", "yes", NULL};
    int word = text_find(words, text);
    value->number = word % 2;
    return word >= 0 ? STOKER_OK
                     : FAIL(error, STOKER_IO, "the value \"%.80s\" is not true or false", text);
}

static stoker_status add_cell(conversion *state, row_cell cell, int64_t line, stoker_error **error)
{
    manifest_field *field = state->field;
    bool numeric = field->type == COLUMN_INT || field->type == COLUMN_FLOAT;
    bool missing = numeric ? cell_is_missing_number(cell.text) : !cell.length;
    if (missing && field->fallback)
        cell = (row_cell){field->fallback, strlen(field->fallback)};
    else if (missing && (field->type == COLUMN_TEXT || field->type == COLUMN_FILE))
        line_tally_add(&state->empty, line);
    else if (missing && (field->type != COLUMN_FLOAT || strcmp(field->name, "label") == 0))
        return FAIL(error, STOKER_IO, "there is no value; give one, or set one in defaults");
    else if (missing) {
        line_tally_add(&state->empty, line);
        cell = (row_cell){"nan", strlen("nan")};
    }
    if (field->type == COLUMN_FILE)
        return add_path(state, cell, error);
    if (!cell_is_utf8(cell)) {
        line_tally_add(&state->not_utf8, line);
        state->recoded.length = 0;
        buffer_add_windows_1252(&state->recoded, cell.text, cell.length);
        if (state->recoded.failed)
            return FAIL_MEMORY(error);
        cell.text = state->recoded.data;
    }
    sample_label value = {0};
    TRY(field->type == COLUMN_BOOL
            ? parse_truth(cell.text, &value, error)
            : label_set_parse(&field->values.labels, cell.text, line, &value, error));
    return sample_table_add(&field->values.table, "", 0, &value, error);
}

static void warn_of(const conversion *state, line_tally lines, const char *what)
{
    char *text = lines.count ? text_format("\"%s\" %s", state->column, what) : NULL;
    if (text)
        line_tally_warn(lines, state->table->path, text);
    free(text);
}

static stoker_status add_cells(conversion *state, stoker_error **error)
{
    const cell_table *table = state->table;
    manifest_field *field = state->field;
    const int64_t *lines = (const int64_t *)table->lines.data;
    sample_entry entry = {.label = {.text = "", .text_length = 1}};
    for (int64_t row = 0; row < table->rows; row++) {
        if (field->column >= 0)
            sample_table_next(table->columns[field->column], &entry);
        row_cell cell = {entry.label.text, entry.label.text_length - 1};
        stoker_status status = add_cell(state, cell, lines[row], error);
        if (status != STOKER_OK)
            error_prefix(error, "line %" PRId64, lines[row]);
        TRY(status);
    }
    label_set *labels = &field->values.labels;
    TRY(label_set_finish(labels, error));
    warn_of(state, state->empty,
            field->type == COLUMN_FLOAT ? "has no value, and is given as NaN" : "is empty");
    warn_of(state, state->not_utf8, "is not UTF-8, and was read as Windows-1252");
    /* It may also be a list of classes. */
    if (labels->comma_line && table->separator != ';')
        stoker_log(STOKER_LOG_WARNING, "%s: line %" PRId64 ": took the comma in \"%s\" as decimal",
                   table->path, labels->comma_line, state->column);
    return STOKER_OK;
}

static stoker_status fill_field(manifest *rows, manifest_field *field, const cell_table *table,
                                const manifest_options *options, stoker_error **error)
{
    file_set *values = &field->values;
    values->labelled = field->type != COLUMN_FILE;
    values->labels.type = field->type <= COLUMN_TEXT ? (label_type)field->type : LABEL_INT;
    values->labels.in_column = true;
    if (field == rows->label && options->classes[0] && field->type != COLUMN_CLASS &&
        field->type != COLUMN_TEXT)
        return FAIL_INVALID(error, "classes cannot go with a label of the type \"%s\"",
                            column_type_names[field->type]);
    for (const char **name = options->classes; field == rows->label && *name; name++)
        TRY(label_set_fix_class(&values->labels, *name, error));
    if (field->type == COLUMN_FILE)
        TRY(file_set_start_beside(values, options->path, options->root, error));

    conversion state = {field, table,
                        .column =
                            field->column >= 0 ? table->names.names[field->column] : field->name};
    stoker_status status = add_cells(&state, error);
    free(state.recoded.data);
    if (status != STOKER_OK)
        error_prefix(error, "column \"%s\"", state.column);
    return status;
}

static stoker_status fill_fields(manifest *rows, cell_table *table, const manifest_options *options,
                                 stoker_error **error)
{
    TRY(manifest_choose_fields(rows, table, options, error));
    const manifest_field *end = rows->fields + rows->field_count;
    for (manifest_field *field = rows->fields; field < end; field++) {
        TRY(fill_field(rows, field, table, options, error));
        bool needed = field->column < 0;
        for (const manifest_field *later = field + 1; later < end; later++)
            needed |= later->column == field->column;
        if (!needed)
            cell_table_drop(table, field->column);
    }
    rows->count = table->rows;
    rows->lines = (int64_t *)table->lines.data;
    table->lines = (buffer){0};
    if (rows->main_file) {
        file_set_warn_if_missing(&rows->main_file->values, options->path);
        list_warn_of_footer(&rows->main_file->values, options->path, rows->lines[rows->count - 1]);
    }
    return STOKER_OK;
}

stoker_status manifest_load(manifest *rows, const manifest_options *options,
                            const scan_progress *progress, stoker_error **error)
{
    text_reader *reader;
    TRY(text_reader_open(options->path, &reader, error));
    file_set root = {0};
    list_paths paths = {.files = &root};
    cell_table table = {options->path, options->columns.keys[0] ? options->columns.values : NULL,
                        options->separator, &paths, .progress = progress};
    stoker_status status = file_set_start_beside(&root, options->path, options->root, error);
    if (status == STOKER_OK)
        status = cell_table_read(&table, reader, error);
    text_reader_close(reader);
    if (status == STOKER_OK && (status = fill_fields(rows, &table, options, error)) != STOKER_OK)
        error_prefix(error, "%s", options->path);
    cell_table_free(&table);
    free(paths.converted.data);
    file_set_free(&root);
    return status;
}

void manifest_free(manifest *rows)
{
    for (int i = 0; i < rows->field_count; i++)
        file_set_free(&rows->fields[i].values);
    free(rows->fields);
    free(rows->lines);
}
