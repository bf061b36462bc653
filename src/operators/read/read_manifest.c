/* The read_manifest operator. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/random.h"
#include "datasets/tables/manifest.h"
#include "io/path.h"
#include "kernels/element.h"
#include "operators/read/file_reader.h"
#include "operators/read/table_columns.h"
#include "operators/sampling/condition.h"

typedef struct manifest_state {
    manifest rows;
    manifest_options options;
} manifest_state;

static const stoker_parameter parameters[] = {
    {STOKER_PARAMETER("path", PATH,
                      "The manifest: a CSV, TSV or JSON Lines file, which may be compressed, or a "
                      "pipe. Or its shards, as a list or a pattern with braces and wildcards."),
     .required = true, .min_count = 1, .max_count = MOST_NAMES},
    {STOKER_PARAMETER("root", PATH,
                      "Where relative paths start. By default the manifest's folder.")},
    {STOKER_PARAMETER("fields", MAP,
                      "The column of each field: a name, a number from \"0\", or a key inside JSON "
                      "such as meta.width. By default every "
                      "column is a field, and the main column of files is data.")},
    {STOKER_PARAMETER("types", MAP,
                      "For any fields: \"file\", \"int\", \"float\", \"bool\", \"class\" or "
                      "\"text\". By default the values decide.")},
    {STOKER_PARAMETER("defaults", MAP, "For any fields: what an empty cell stands for, as text.")},
    {STOKER_PARAMETER("classes", STRING,
                      "The names in the field label, in the order of their numbers. Others are an "
                      "error."),
     .min_count = 1, .max_count = MOST_NAMES},
    {STOKER_PARAMETER("separator", STRING,
                      "One character, \"tab\" or \"space\". By default it is detected.")},
    TABLE_PARAMETERS,
    {STOKER_PARAMETER("any_host", BOOL,
                      "Lets a name lead to another host than that of `root`, or to a local file."),
     .default_json = "false"},
    {0},
};

static stoker_status take_map(const stoker_setup *setup, const char *name, field_map *map,
                              stoker_error **error)
{
    size_t count = stoker_setup_count(setup, name);
    map->values = file_reader_strings(setup, name);
    map->keys = calloc(count + 1, sizeof *map->keys);
    if (!map->values || !map->keys)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < count; i++)
        map->keys[i] = stoker_setup_key(setup, name, i);
    return STOKER_OK;
}

static stoker_status setup_manifest(void *state, stoker_setup *setup, stoker_error **error)
{
    manifest_options *options = &((manifest_state *)state)->options;
    options->classes = file_reader_strings(setup, "classes");
    options->paths = file_reader_strings(setup, "path");
    if (!options->classes || !options->paths)
        return FAIL_MEMORY(error);
    TRY(file_reader_table(setup, &options->table, error));
    TRY(take_map(setup, "fields", &options->columns, error));
    TRY(take_map(setup, "types", &options->types, error));
    TRY(take_map(setup, "defaults", &options->defaults, error));
    for (const char **type = options->types.values; *type; type++) {
        if (text_find(column_type_names, *type) < 0)
            return FAIL_INVALID(error,
                                "a type must be \"file\", \"int\", \"float\", \"bool\", \"class\" "
                                "or \"text\", not \"%s\"",
                                *type);
    }
    stoker_setup_defer(setup);
    return STOKER_OK;
}

static stoker_tensor describe(const manifest_field *field)
{
    stoker_tensor described =
        label_field(field->type == COLUMN_FILE ? LABEL_TEXT : field->values.labels.type);
    if (field->type == COLUMN_FILE || field->type == COLUMN_BOOL)
        described.dtype = field->type == COLUMN_FILE ? STOKER_UINT8 : STOKER_BOOL;
    return described;
}

static stoker_status open_manifest(void *state, stoker_setup *setup, stoker_data_set *data_set,
                                   stoker_error **error)
{
    manifest_state *self = state;
    const manifest *rows = &self->rows;
    scan_progress progress = file_reader_progress(setup);
    self->options.table.extensions = stoker_setup_extensions(setup);
    if (!(self->options.extra = columns_asked_for(setup)))
        return FAIL_MEMORY(error);
    setup_offer_columns(setup, manifest_get_column, rows);
    TRY(manifest_load(&self->rows, &self->options, &progress, error));
    data_set->sample_count = rows->count;
    if (rows->label) {
        data_set->class_count = rows->label->values.labels.classes.count;
        data_set->class_names = rows->label->values.labels.classes.names;
    }
    for (int i = 0; i < rows->field_count; i++) {
        const char *name = rows->fields[i].name;
        stoker_tensor field = describe(&rows->fields[i]);
        TRY(stoker_setup_output(setup, strcmp(name, "data") == 0 ? NULL : name, &field, error));
    }
    return STOKER_OK;
}

static stoker_status give_field(const manifest *rows, size_t number, stoker_sample *sample,
                                int64_t index, stoker_error **error)
{
    const manifest_field *field = &rows->fields[number];
    const file_set *values = &field->values;
    sample_entry entry;
    sample_table_get(&values->table, index, &entry);
    const stoker_tensor *output;
    if (field->type == COLUMN_BOOL) {
        TRY(stoker_sample_output(sample, number, NULL, &output, error));
        *(bool *)output->data = entry.label.number;
        return STOKER_OK;
    }
    if (field->type != COLUMN_FILE)
        return file_reader_give_label(&values->labels, &entry.label, sample, number, error);
    if (!entry.name_length)
        return FAIL_SAMPLE(error, "the row has no path for \"%s\"", field->name);
    stoker_status status = file_reader_give_file(values, &entry, sample, number, &output, error);
    if (status != STOKER_OK && field != rows->main_file)
        error_prefix(error, "%s: %s%s", field->name,
                     path_is_absolute(entry.name) ? "" : values->root, entry.name);
    return status;
}

static stoker_status read_row(const void *state, stoker_sample *sample, int64_t index,
                              stoker_error **error)
{
    const manifest *rows = state;
    for (int i = 0; i < rows->field_count; i++)
        TRY(give_field(rows, i, sample, index, error));
    return STOKER_OK;
}

static size_t key_of(const void *state, int64_t index, char *key, size_t capacity)
{
    const manifest_state *self = state;
    const manifest_field *file = self->rows.main_file;
    sample_entry entry = {0};
    if (file)
        sample_table_get(&file->values.table, index, &entry);
    if (file && entry.name_length)
        return file_set_key(&file->values, index, key, capacity);
    int64_t line = ((const int64_t *)self->rows.lines.data)[index];
    const char *path = table_shards_locate(&self->rows.shards, &line);
    return snprintf(key, capacity, "%s:%" PRId64, path, line);
}

/* A sum, so that the order of the columns does not matter. */
static uint64_t fingerprint(const void *state)
{
    const manifest *rows = state;
    uint64_t sum = 0;
    for (int i = 0; i < rows->field_count; i++) {
        const manifest_field *field = &rows->fields[i];
        if (!field->names_rows)
            sum += hash_string(file_set_fingerprint(&field->values), field->name);
    }
    return sum;
}

static uint64_t probe(const void *state, int64_t index)
{
    const manifest_field *file = ((const manifest *)state)->main_file;
    return file ? file_set_probe(&file->values, index) : HASH_START;
}

static void read_ahead(const void *state, int64_t index)
{
    const manifest *rows = state;
    for (int i = 0; i < rows->field_count; i++) {
        if (rows->fields[i].type == COLUMN_FILE)
            file_set_read_ahead(&rows->fields[i].values, index);
    }
}

static bool label_of(const void *state, int64_t index, int64_t *label)
{
    const manifest_field *field = ((const manifest *)state)->label;
    return field && file_reader_label(&field->values, index, label);
}

static bool number_of(const void *state, int64_t index, size_t output, double *value)
{
    const manifest_field *field = &((const manifest *)state)->fields[output];
    if (field->type == COLUMN_BOOL)
        return false;
    sample_entry entry;
    sample_table_get(&field->values.table, index, &entry);
    int64_t bits = label_set_value(&field->values.labels, &entry.label);
    *value = element_load(&bits, describe(field).dtype);
    return true;
}

static void release(void *state)
{
    manifest_state *self = state;
    manifest_free(&self->rows);
    field_map *maps[] = {&self->options.columns, &self->options.types, &self->options.defaults};
    for (size_t i = 0; i < COUNT_OF(maps); i++) {
        free(maps[i]->keys);
        free(maps[i]->values);
    }
    free(self->options.classes);
    free(self->options.paths);
}

static const stoker_reader reader = {
    .size = sizeof(stoker_reader),
    .open = open_manifest,
    .read = read_row,
    .key = key_of,
    .fingerprint = fingerprint,
    .probe = probe,
    .read_ahead = read_ahead,
    .label = label_of,
    .number = number_of,
};

const stoker_operator read_manifest_operator = {
    .size = sizeof(stoker_operator),
    .name = "read_manifest",
    .doc = "Reads a table with a row for each sample, from CSV, TSV or JSON Lines.\n\n"
           "A column of paths gives the bytes of its files, and any other gives numbers or text. "
           "The format, separator and header follow from the text. NeMo's speech manifests need "
           "no arguments but the path.",
    .output = "data",
    .parameters = parameters,
    .state_size = sizeof(manifest_state),
    .setup = setup_manifest,
    .release = release,
    .reader = &reader,
};
