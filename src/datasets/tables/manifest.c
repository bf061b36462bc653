/* Works out which of a table's columns become which fields. */
#include "datasets/tables/manifest.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "datasets/tables/manifest_cells.h"

enum { COLUMNS_SHOWN = 20 };

const char *const column_type_names[] = {"int", "float", "class", "text", "bool", "file", NULL};

const char *field_map_find(const field_map *map, const char *key)
{
    size_t i = 0;
    while (map->keys[i] && !headings_agree(map->keys[i], key))
        i++;
    return map->values[i];
}

static stoker_status fail_without_column(const table_reader *table, const char *name)
{
    if (!table->has_header && !table->is_json)
        return FAIL(table->error, STOKER_IO,
                    "there is no column \"%s\", as no header was found; give "
                    "numbers from \"0\", or set header to true",
                    name);
    for (int column = 0; column < table->names.count; column++) {
        const char *keys = heading_keys(name, table->names.names[column]);
        if (keys)
            return FAIL(table->error, STOKER_IO,
                        "there is no column \"%s\", and no row has the key \"%s\" inside \"%s\"",
                        name, keys, table->names.names[column]);
    }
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

static void name_all_fields(manifest *rows, manifest_column *columns, const table_reader *table)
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
        rows->fields[rows->field_count++] =
            (manifest_field){"data", .column = &columns[data], .heading = names[data]};
    for (int column = 0; column < count; column++) {
        const char *name = names[column];
        bool unnamed = table->has_header && strncmp(name, "column_", strlen("column_")) == 0;
        bool index = (unnamed && !column) || text_find(WORDS("", "index", "unnamed_0"), name) >= 0;
        if (column == data || (unnamed && !columns[column].filled) ||
            (index && (!*name || columns[column].integers == columns[column].filled)))
            continue;
        manifest_field *field = &rows->fields[rows->field_count++];
        field->column = &columns[column];
        field->heading = name;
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
        for (int i = 0; i < rows->field_count + rows->extra_count; i++) {
            found |= headings_agree(rows->fields[i].name, *keys);
            suggestion_offer(&best, rows->fields[i].name);
        }
        if (!found)
            return FAIL_INVALID(error, "%s is for the field \"%s\", and there is none%s", option,
                                *keys, best.hint);
    }
    return STOKER_OK;
}

/* Whoever asked for one that is not there says so. */
static void name_extra_columns(manifest *rows, manifest_cells *cells, const char *const *names)
{
    for (; names && *names; names++) {
        manifest_field *field = &rows->fields[rows->field_count + rows->extra_count];
        if (manifest_find(rows, *names) || strlen(*names) >= sizeof field->name ||
            !(field->column = manifest_cells_find(cells, *names, &field->heading)))
            continue;
        snprintf(field->name, sizeof field->name, "%s", *names);
        rows->extra_count++;
    }
}

static stoker_status name_fields(manifest *rows, manifest_cells *cells,
                                 const manifest_options *options)
{
    const table_reader *table = cells->table;
    stoker_error **error = table->error;
    size_t given = 0;
    while (options->columns.keys[given])
        given++;
    size_t room = given ? given : (size_t)table->names.count;
    for (const char *const *name = options->extra; name && *name; name++)
        room++;
    if (!(rows->fields = calloc(room, sizeof *rows->fields)))
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < given; i++) {
        manifest_field *field = &rows->fields[rows->field_count++];
        if (snprintf(field->name, sizeof field->name, "%s", options->columns.keys[i]) >=
            (int)sizeof(plain_name))
            return FAIL_INVALID(error, "the field name \"%.40s...\" is too long", field->name);
        field->column = manifest_cells_find(cells, options->columns.values[i], &field->heading);
        if (!field->column && !field_map_find(&options->defaults, field->name))
            return fail_without_column(table, options->columns.values[i]);
    }
    if (!given)
        name_all_fields(rows, cells->columns, table);
    if (!rows->field_count)
        return FAIL(error, STOKER_IO, "there is no column but the row numbers");
    name_extra_columns(rows, cells, options->extra);
    TRY(check_keys(rows, "types", options->types.keys, error));
    TRY(check_keys(rows, "defaults", options->defaults.keys, error));
    return options->classes[0] ? check_keys(rows, "classes", WORDS("label"), error) : STOKER_OK;
}

static stoker_status fill_field(manifest *rows, manifest_field *field, table_reader *table,
                                const manifest_options *options)
{
    const manifest_column *column = field->column ? field->column : &(manifest_column){0};
    const char *name = field->column ? field->heading : field->name;
    const bool is_extra = field >= rows->fields + rows->field_count;
    const char *given = field_map_find(&options->types, field->name);
    bool is_label = !is_extra && strcmp(field->name, "label") == 0;
    bool is_data = !is_extra && strcmp(field->name, "data") == 0;
    /* A column that only chooses rows is never opened, so "a.org" in it is no missing file. */
    bool has_files = column->has_files || (is_extra && column->example);
    field->fallback = field_map_find(&options->defaults, field->name);
    /* NeMo leaves out the offset of a clip that starts with its file. */
    if (!field->fallback && strcmp(field->name, "offset") == 0)
        field->fallback = "0";
    field->type = given ? (column_type)text_find(column_type_names, given)
                  : is_label && options->classes[0] ? COLUMN_CLASS
                  : is_data || has_files            ? COLUMN_FILE
                                         : column_infer_type(*column, field, name, table);
    TRY(table->status);
    field->type = is_extra && field->type == COLUMN_FILE ? COLUMN_TEXT : field->type;
    field->is_nested = column->is_nested;
    field->is_truth_with_gaps = !given && field->type == COLUMN_TEXT && !column->strings &&
                                column->truths && column->truths == column->filled - column->marks;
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
        TRY(file_set_start_beside(values, table->options.path,
                                  rows->shards.folder ? rows->shards.folder : table->options.root,
                                  table->error));
    const int64_t *lines = (const int64_t *)rows->lines.data;
    column_convert(column, field, name, lines, table);
    if (field->type != COLUMN_FILE || table->status != STOKER_OK)
        return table->status;
    rows->main_file = !rows->main_file || is_data ? field : rows->main_file;
    int64_t line = lines[rows->count - 1];
    const char *path = table_shards_locate(&rows->shards, &line);
    return file_names_finish(values, is_data ? table->options.extensions : NULL, path, line,
                             table->error);
}

static stoker_status read_fields(manifest *rows, manifest_cells *cells,
                                 const manifest_options *options)
{
    table_reader *table = cells->table;
    stoker_status status = name_fields(rows, cells, options);
    if (status != STOKER_OK)
        error_prefix(table->error, "%s", table->options.path);
    TRY(status);
    const manifest_field *end = rows->fields + rows->field_count + rows->extra_count;
    for (manifest_field *field = rows->fields; field < end; field++) {
        TRY(fill_field(rows, field, table, options));
        const manifest_field *later = field + 1;
        while (later < end && later->column != field->column)
            later++;
        if (later == end && field->column) {
            free(field->column->cells.data);
            *field->column = (manifest_column){0};
        }
    }
    return table->status;
}

stoker_status manifest_load(manifest *rows, const manifest_options *options,
                            const scan_progress *progress, stoker_error **error)
{
    manifest_cells *cells = calloc(1, sizeof *cells);
    if (!cells)
        return FAIL_MEMORY(error);
    stoker_status status = manifest_cells_gather(cells, rows, options, progress, error);
    if (status == STOKER_OK)
        status = read_fields(rows, cells, options);
    manifest_cells_free(cells);
    free(cells);
    return status;
}

const manifest_field *manifest_find(const manifest *rows, const char *name)
{
    for (int i = 0; i < rows->field_count + rows->extra_count; i++) {
        if (strcmp(rows->fields[i].name, name) == 0)
            return &rows->fields[i];
    }
    return NULL;
}

void manifest_free(manifest *rows)
{
    for (int i = 0; i < rows->field_count + rows->extra_count; i++)
        file_set_free(&rows->fields[i].values);
    free(rows->fields);
    free(rows->lines.data);
    table_shards_free(&rows->shards);
}
