/* Works out which columns of a manifest become which fields, and what each holds. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "base/error.h"
#include "datasets/tables/list_head.h"
#include "datasets/tables/manifest.h"

enum { FILES_LOOKED_FOR = 64, COLUMNS_SHOWN = 20 };

const char *const column_type_names[] = {"int", "float", "class", "text", "bool", "file", NULL};

typedef struct column_facts {
    int64_t filled, missing; /* The latter counts marks such as N/A too. */
    int64_t strings, numbers, integers, truths;
    int64_t whole;      /* Numbers such as 3.0, which are not written as integers. */
    int64_t padded;     /* Numbers such as 007, or too long for an int64, which may be names. */
    int64_t first_word; /* The first row that is neither a number nor missing. */
    int looked_for, file_names;
    bool exists;
} column_facts;

bool cell_is_missing_number(const char *text)
{
    static const char *const marks[] = {"", "NA", "N/A", "#N/A", "NaN", "null", "None", "-", NULL};
    return text_find(marks, text) >= 0;
}

int cell_truth(const char *text)
{
    return text_find((const char *const[]){"false", "true", NULL}, text);
}

static void note_value(column_facts *facts, const char *text, int64_t row)
{
    static const char *const infinities[] = {"inf", "-inf", "Infinity", "-Infinity", NULL};
    const char *digits = text + (*text == '-' || *text == '+');
    size_t count = strspn(digits, "0123456789");
    int64_t value;
    if (count && !digits[count]) {
        facts->numbers++;
        facts->integers++;
        facts->padded += (count > 1 && digits[0] == '0') || !text_to_integer(text, &value);
    } else if (text_is_number(text) || text_find(infinities, text) >= 0) {
        facts->numbers++;
        if (text_to_integer(text, &value))
            ++*(strpbrk(text, ".eE") ? &facts->whole : &facts->integers);
    } else if (cell_is_missing_number(text)) {
        facts->missing++;
    } else {
        facts->truths += cell_truth(text) >= 0;
        facts->first_word = facts->first_word < 0 ? row : facts->first_word;
    }
}

static bool is_path_heading(const char *name)
{
    return heading_of((row_cell){name, strlen(name)}) == HEADING_PATH;
}

static column_facts survey_column(const cell_table *table, int column)
{
    column_facts facts = {.first_word = -1};
    sample_entry entry = {0};
    for (int64_t row = 0; column >= 0 && sample_table_next(table->columns[column], &entry); row++) {
        const char *text = entry.label.text;
        size_t length = entry.label.text_length - 1;
        note_value(&facts, text, row);
        facts.filled += length > 0;
        facts.strings += entry.label.number == CELL_JSON_STRING;
        if (!length || facts.looked_for == FILES_LOOKED_FOR)
            continue;
        /* A file that happens to be named "1" or "cat" does not make paths of labels. */
        bool file_name = looks_like_file_name(text, length);
        bool likely =
            file_name || strpbrk(text, "/\\") || is_path_heading(table->names.names[column]);
        facts.looked_for++;
        facts.file_names += file_name && !text_is_number(text);
        facts.exists = facts.exists || (likely && list_paths_exists(table->paths, text, length));
    }
    return facts;
}

static const char *map_find(const field_map *map, const char *key)
{
    for (size_t i = 0; map->keys[i]; i++) {
        if (column_names_agree(map->keys[i], key))
            return map->values[i];
    }
    return NULL;
}

static bool is_one_of(const char *name, const char *const *names)
{
    return text_find(names, name) >= 0;
}

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

static stoker_status infer_label_type(manifest_field *field, const column_facts *facts,
                                      const cell_table *table, stoker_error **error)
{
    int64_t values = table->rows - facts->missing;
    if (facts->numbers < values && 2 * facts->numbers > values)
        return FAIL(error, STOKER_IO,
                    "line %" PRId64 ": the label is not a number, though most are; correct it, or "
                    "set types to {\"label\": \"class\"}",
                    ((const int64_t *)table->lines.data)[facts->first_word]);
    field->type = values && facts->truths == values         ? COLUMN_BOOL
                  : facts->numbers < values                 ? COLUMN_CLASS
                  : facts->integers + facts->whole < values ? COLUMN_FLOAT
                                                            : COLUMN_INT;
    return STOKER_OK;
}

static column_type infer_type(const manifest_field *field, const column_facts *facts,
                              const cell_table *table)
{
    const char *column = field->column >= 0 ? table->names.names[field->column] : field->name;
    int64_t values = table->rows - facts->missing;
    bool complete = !facts->missing || field->fallback;
    /* A sentence may be "1984", and every clip may last whole seconds. */
    const char *const *prose = WORDS("text", "transcript", "transcription", "sentence", "caption");
    if (is_one_of(column, prose) || is_one_of(field->name, prose))
        return COLUMN_TEXT;
    if (facts->numbers == values && is_one_of(column, WORDS("duration", "offset")))
        return COLUMN_FLOAT;
    if (facts->file_names > facts->looked_for / 2)
        stoker_log(STOKER_LOG_WARNING,
                   "%s: the column \"%s\" is given as text, since none of its first files exists; "
                   "types can confirm or change that",
                   table->path, column);
    if (facts->strings == facts->filled && facts->filled)
        return COLUMN_TEXT;
    if (values && facts->truths == values && complete)
        return COLUMN_BOOL;
    if (facts->numbers < values && 2 * facts->numbers > values)
        stoker_log(STOKER_LOG_WARNING,
                   "%s: line %" PRId64 ": \"%s\" is no number here, so that whole column is given "
                   "as text; types can confirm or change that",
                   table->path, ((const int64_t *)table->lines.data)[facts->first_word], column);
    if (!values || facts->numbers < values || facts->padded)
        return COLUMN_TEXT;
    return facts->integers == values && complete ? COLUMN_INT : COLUMN_FLOAT;
}

/* A field with no column has only its fallback to go by. */
static void count_fallback(const manifest_field *field, column_facts *facts, int64_t rows)
{
    column_facts one = {0};
    note_value(&one, field->fallback, 0);
    int64_t gaps = rows - facts->filled;
    facts->missing += gaps * one.missing - (field->column >= 0 ? gaps : 0);
    facts->numbers += gaps * one.numbers;
    facts->integers += gaps * one.integers;
    facts->whole += gaps * one.whole;
    facts->truths += gaps * one.truths;
    facts->first_word = maximum(facts->first_word, 0);
}

static stoker_status settle_type(manifest_field *field, column_facts facts, const cell_table *table,
                                 const manifest_options *options, stoker_error **error)
{
    const char *given = map_find(&options->types, field->name);
    bool label = strcmp(field->name, "label") == 0;
    field->fallback = map_find(&options->defaults, field->name);
    /* NeMo leaves out the offset of a clip that starts with its file. */
    if (!field->fallback && strcmp(field->name, "offset") == 0)
        field->fallback = "0";
    if (field->fallback)
        count_fallback(field, &facts, table->rows);
    if (given)
        field->type = (column_type)text_find(column_type_names, given);
    else if (label && options->classes[0])
        field->type = COLUMN_CLASS;
    else if (facts.exists || strcmp(field->name, "data") == 0)
        field->type = COLUMN_FILE;
    else if (label)
        return infer_label_type(field, &facts, table, error);
    else
        field->type = infer_type(field, &facts, table);
    return STOKER_OK;
}

static stoker_status fail_without_column(const cell_table *table, const char *name,
                                         stoker_error **error)
{
    suggestion best = {.word = name};
    buffer present = {0};
    for (int column = 0; column < table->names.count; column++) {
        suggestion_offer(&best, table->names.names[column]);
        if (column < COLUMNS_SHOWN)
            buffer_print(&present, "%s%s", column ? ", " : "", table->names.names[column]);
    }
    if (table->headless)
        stoker_fail(error, STOKER_IO,
                    "there is no column \"%s\", as no header was found; give numbers from \"0\"",
                    name);
    else
        stoker_fail(error, STOKER_IO, "there is no column \"%s\" among %s%s%s", name,
                    present.failed ? "them" : present.data,
                    table->names.count > COLUMNS_SHOWN ? ", ..." : "", best.hint);
    free(present.data);
    return STOKER_IO;
}

static stoker_status name_given_fields(manifest *rows, const cell_table *table,
                                       const manifest_options *options, stoker_error **error)
{
    const field_map *columns = &options->columns;
    for (size_t i = 0; columns->keys[i]; i++) {
        manifest_field *field = &rows->fields[rows->field_count++];
        if (snprintf(field->name, sizeof field->name, "%s", columns->keys[i]) >= COLUMN_NAME_BYTES)
            return FAIL_INVALID(error, "the field name \"%.40s...\" is too long", field->name);
        field->column = cell_table_find(table, columns->values[i]);
        if (field->column < 0 && !map_find(&options->defaults, field->name))
            return fail_without_column(table, columns->values[i], error);
    }
    return STOKER_OK;
}

/* How well a column suits `data`; 0 if not at all. Masks and the like yield to other files. */
static int data_rank(const char *name, const column_facts *facts)
{
    static const char *const companions[] = {"mask", "label", "seg", "depth", "target",
                                             "anno", "text",  "gt",  NULL};
    bool companion = false;
    for (const char *const *word = companions; *word; word++)
        companion |= strstr(name, *word) != NULL;
    bool path_heading = is_path_heading(name);
    bool file_names = facts->file_names > facts->looked_for / 2;
    if (!facts->exists && !file_names)
        return 0;
    if (strcmp(name, "data") == 0)
        return 8;
    return 1 + path_heading + 2 * facts->exists +
           3 * (!companion && (facts->exists || path_heading));
}

static int find_label_column(const cell_table *table, int data)
{
    const char *const *names = WORDS("label", "labels", "target", "class");
    for (; *names; names++) {
        int column = (int)name_set_find(&table->names, *names);
        if (column >= 0 && column != data)
            return column;
    }
    return table->headless && table->names.count == 2 && data >= 0 ? 1 - data : -1;
}

static void name_all_fields(manifest *rows, const cell_table *table, const column_facts *facts)
{
    const char *const *names = table->names.names;
    int data = -1, best = 0;
    for (int column = 0; column < table->names.count; column++) {
        if (data_rank(names[column], &facts[column]) > best) {
            best = data_rank(names[column], &facts[column]);
            data = column;
        }
    }
    int label = find_label_column(table, data);
    if (data >= 0)
        rows->fields[rows->field_count++] = (manifest_field){"data", data, .type = COLUMN_FILE};
    for (int column = 0; column < table->names.count; column++) {
        const char *name = names[column];
        bool unnamed = !table->headless && strncmp(name, "column_", strlen("column_")) == 0;
        bool row_numbers = !name[0] || is_one_of(name, WORDS("index", "unnamed_0"));
        if (column == data || row_numbers || (unnamed && (column == 0 || !facts[column].filled)))
            continue;
        manifest_field *field = &rows->fields[rows->field_count++];
        field->column = column;
        snprintf(field->name, sizeof field->name, "%s%s", column == label ? "label" : name,
                 is_one_of(name, WORDS("data", "valid")) ? "_" : "");
    }
}

static stoker_status check_keys(const manifest *rows, const char *option, const char *const *keys,
                                stoker_error **error)
{
    for (; *keys; keys++) {
        suggestion best = {.word = *keys};
        bool found = false;
        for (int i = 0; i < rows->field_count; i++) {
            found |= column_names_agree(rows->fields[i].name, *keys);
            suggestion_offer(&best, rows->fields[i].name);
        }
        if (!found)
            return FAIL_INVALID(error, "%s is for the field \"%s\", and there is none%s", option,
                                *keys, best.hint);
    }
    return STOKER_OK;
}

static stoker_status choose_fields(manifest *rows, const cell_table *table, column_facts *facts,
                                   const manifest_options *options, stoker_error **error)
{
    for (int column = 0; column < table->names.count; column++)
        facts[column] = survey_column(table, table->columns[column] ? column : -1);
    if (options->columns.keys[0])
        TRY(name_given_fields(rows, table, options, error));
    else
        name_all_fields(rows, table, facts);
    if (!rows->field_count)
        return FAIL(error, STOKER_IO, "there is no column but the row numbers");
    TRY(check_keys(rows, "types", options->types.keys, error));
    TRY(check_keys(rows, "defaults", options->defaults.keys, error));
    if (options->classes[0])
        TRY(check_keys(rows, "classes", WORDS("label"), error));
    for (manifest_field *field = rows->fields; field < rows->fields + rows->field_count; field++) {
        TRY(settle_type(field, field->column >= 0 ? facts[field->column] : (column_facts){0}, table,
                        options, error));
        if (field->type == COLUMN_FILE && (!rows->main_file || strcmp(field->name, "data") == 0))
            rows->main_file = field;
        if (strcmp(field->name, "label") == 0)
            rows->label = field;
    }
    return STOKER_OK;
}

stoker_status manifest_choose_fields(manifest *rows, const cell_table *table,
                                     const manifest_options *options, stoker_error **error)
{
    size_t most = table->names.count;
    for (const char **key = options->columns.keys; *key; key++)
        most++;
    rows->fields = calloc(most + 1, sizeof *rows->fields);
    column_facts *facts = calloc(table->names.count + 1, sizeof *facts);
    stoker_status status = rows->fields && facts ? choose_fields(rows, table, facts, options, error)
                                                 : FAIL_MEMORY(error);
    free(facts);
    return status;
}
