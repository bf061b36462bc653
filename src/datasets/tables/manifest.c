/* Gathers a table's columns, and works out which of them become which fields. */
#include "datasets/tables/manifest.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "datasets/tables/manifest_column.h"

enum { COLUMNS_SHOWN = 20 };

const char *const column_type_names[] = {"int", "float", "class", "text", "bool", "file", NULL};

static const char *map_find(const field_map *map, const char *key)
{
    size_t i = 0;
    while (map->keys[i] && !headings_agree(map->keys[i], key))
        i++;
    return map->values[i];
}

static stoker_status gather(manifest *rows, manifest_column *columns, table_reader *table)
{
    for (; table_next(table); rows->count++) {
        buffer_add(&rows->lines, &table->line, sizeof table->line);
        for (int column = 0; column < table->row.count; column++) {
            if (table->wanted[column])
                column_add(&columns[column], rows->count, table->row.cells[column], table->line);
        }
    }
    for (int column = 0; column < table->names.count && table->status == STOKER_OK; column++) {
        if (columns[column].cells.failed || rows->lines.failed)
            table->status = FAIL_MEMORY(table->error);
        else
            column_find_files(&columns[column], table->names.names[column], table);
    }

    return table->status;
}

static stoker_status fail_without_column(const table_reader *table, const char *name)
{
    if (!table->has_header && !table->is_json)
        return FAIL(table->error, STOKER_IO,
                    "there is no column \"%s\", as no header was found; give "
                    "numbers from \"0\", or set header to true",
                    name);
    suggestion best = {.word = name};
    buffer present = {0};
    for (int column = 0; column < table->names.count; column++) {
        suggestion_offer(&best, table->names.names[column]);
        if (column <= COLUMNS_SHOWN)
            buffer_print(&present, "%s%s", column ? ", " : "",
                         column < COLUMNS_SHOWN ? table->names.names[column] : "...");
    }
    stoker_fail(table->error, STOKER_IO, "there is no column \"%s\" among %s%s", name,
                present.failed ? "them" : present.data, best.hint);
    free(present.data);
    return STOKER_IO;
}

static void name_all_fields(manifest *rows, const manifest_column *columns,
                            const table_reader *table)
{
    const char *const *names = table->names.names, *examples[MOST_COLUMNS];
    int count = (int)table->names.count, label = -1;
    for (int column = 0; column < count; column++)
        examples[column] = columns[column].example;
    int data = headings_main_column(names, examples, count);
    const char *const *label_names = WORDS("label", "labels", "target", "class");
    for (; *label_names && (label < 0 || label == data); label_names++)
        label = (int)name_set_find(&table->names, *label_names);
    if (!table->has_header && !table->is_json && count == 2 && data >= 0)
        label = 1 - data;
    if (data >= 0)
        rows->fields[rows->field_count++] = (manifest_field){"data", .column = data};
    for (int column = 0; column < count; column++) {
        const char *name = names[column];
        bool unnamed = table->has_header && strncmp(name, "column_", strlen("column_")) == 0;
        bool index = (unnamed && !column) || text_find(WORDS("", "index", "unnamed_0"), name) >= 0;
        if (column == data || (unnamed && !columns[column].filled) ||
            (index && (!*name || columns[column].integers == columns[column].filled)))
            continue;
        manifest_field *field = &rows->fields[rows->field_count++];
        field->column = column;
        field->names_rows = index;
        snprintf(field->name, sizeof field->name, "%s%s", column == label ? "label" : name,
                 text_find(WORDS("data", "valid", "index"), name) >= 0 ? "_" : "");
    }
}

static stoker_status check_keys(const manifest *rows, const char *option, const char *const *keys,
                                stoker_error **error)
{
    for (; *keys; keys++) {
        suggestion best = {.word = *keys};
        bool found = false;
        for (int i = 0; i < rows->field_count; i++) {
            found |= headings_agree(rows->fields[i].name, *keys);
            suggestion_offer(&best, rows->fields[i].name);
        }
        if (!found)
            return FAIL_INVALID(error, "%s is for the field \"%s\", and there is none%s", option,
                                *keys, best.hint);
    }
    return STOKER_OK;
}

static stoker_status name_fields(manifest *rows, const manifest_column *columns,
                                 const table_reader *table, const manifest_options *options)
{
    stoker_error **error = table->error;
    size_t given = 0;
    while (options->columns.keys[given])
        given++;
    if (!(rows->fields = calloc(given ? given : (size_t)table->names.count, sizeof *rows->fields)))
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < given; i++) {
        manifest_field *field = &rows->fields[rows->field_count++];
        if (snprintf(field->name, sizeof field->name, "%s", options->columns.keys[i]) >=
            (int)sizeof(plain_name))
            return FAIL_INVALID(error, "the field name \"%.40s...\" is too long", field->name);
        field->column = table_find(table, options->columns.values[i]);
        if (field->column < 0 && !map_find(&options->defaults, field->name))
            return fail_without_column(table, options->columns.values[i]);
    }
    if (!given)
        name_all_fields(rows, columns, table);
    if (!rows->field_count)
        return FAIL(error, STOKER_IO, "there is no column but the row numbers");
    TRY(check_keys(rows, "types", options->types.keys, error));
    TRY(check_keys(rows, "defaults", options->defaults.keys, error));
    return options->classes[0] ? check_keys(rows, "classes", WORDS("label"), error) : STOKER_OK;
}

static stoker_status fill_field(manifest *rows, manifest_field *field,
                                const manifest_column *column, table_reader *table,
                                const manifest_options *options)
{
    const char *name = field->column >= 0 ? table->names.names[field->column] : field->name;
    const char *given = map_find(&options->types, field->name);
    bool is_label = strcmp(field->name, "label") == 0, is_data = strcmp(field->name, "data") == 0;
    field->fallback = map_find(&options->defaults, field->name);
    /* NeMo leaves out the offset of a clip that starts with its file. */
    if (!field->fallback && strcmp(field->name, "offset") == 0)
        field->fallback = "0";
    field->type = given ? (column_type)text_find(column_type_names, given)
                  : is_label && options->classes[0] ? COLUMN_CLASS
                  : is_data || column->has_files    ? COLUMN_FILE
                                                 : column_infer_type(*column, field, name, table);
    TRY(table->status);
    file_set *values = &field->values;
    values->labelled = field->type != COLUMN_FILE;
    values->labels = (label_set){field->type <= COLUMN_TEXT ? (label_type)field->type : LABEL_INT,
                                 .in_column = true};
    rows->label = is_label ? field : rows->label;
    if (is_label && options->classes[0] && field->type != COLUMN_CLASS &&
        field->type != COLUMN_TEXT)
        return FAIL_INVALID(table->error, "classes cannot go with a label of the type \"%s\"",
                            column_type_names[field->type]);
    for (const char **class_name = options->classes; is_label && *class_name; class_name++)
        TRY(label_set_fix_class(&values->labels, *class_name, table->error));
    values->any_host = table->options.any_host;
    if (field->type == COLUMN_FILE)
        TRY(file_set_start_beside(values, table->options.path, table->options.root, table->error));
    const int64_t *lines = (const int64_t *)rows->lines.data;
    column_convert(column, field, name, lines, table);
    if (field->type != COLUMN_FILE || table->status != STOKER_OK)
        return table->status;
    rows->main_file = !rows->main_file || is_data ? field : rows->main_file;
    return file_names_finish(values, is_data ? table->options.extensions : NULL,
                             table->options.path, lines[rows->count - 1], table->error);
}

static stoker_status read_fields(manifest *rows, manifest_column *columns, table_reader *table,
                                 const manifest_options *options)
{
    TRY(gather(rows, columns, table));
    stoker_status status = name_fields(rows, columns, table, options);
    if (status != STOKER_OK)
        error_prefix(table->error, "%s", table->options.path);
    TRY(status);
    const manifest_field *end = rows->fields + rows->field_count;
    for (manifest_field *field = rows->fields; field < end; field++) {
        manifest_column *column = &columns[field->column >= 0 ? field->column : MOST_COLUMNS];
        TRY(fill_field(rows, field, column, table, options));
        const manifest_field *later = field + 1;
        while (later < end && later->column != field->column)
            later++;
        if (later == end) {
            free(column->cells.data);
            *column = (manifest_column){0};
        }
    }
    return table->status;
}

stoker_status manifest_load(manifest *rows, const manifest_options *options,
                            const scan_progress *progress, stoker_error **error)
{
    table_options own = options->table;
    own.wanted = options->columns.keys[0] ? options->columns.values : NULL;
    own.path_column = map_find(&options->columns, "data");
    /* The last stays empty, for fields that have no column. */
    manifest_column *columns = calloc(MOST_COLUMNS + 1, sizeof *columns);
    if (!columns)
        return FAIL_MEMORY(error);
    table_reader *table;
    if (table_open(&table, &own, progress, error) == STOKER_OK)
        table->status = read_fields(rows, columns, table, options);
    for (int column = 0; column < MOST_COLUMNS; column++)
        free(columns[column].cells.data);
    free(columns);
    return table_close(table);
}

void manifest_free(manifest *rows)
{
    for (int i = 0; i < rows->field_count; i++)
        file_set_free(&rows->fields[i].values);
    free(rows->fields);
    free(rows->lines.data);
}
