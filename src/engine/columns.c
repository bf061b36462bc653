/* Asks a reader for a column, and stands in with the keys and labels that every reader has. */
#include "engine/columns.h"

#include <assert.h>
#include <stdlib.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/name_set.h"
#include "io/path.h"
#include "pipeline/plan.h"

typedef struct unreadable_column {
    struct unreadable_column *next;
    const char *name;
    uint8_t samples[]; /* A bit for each of the reader's. */
} unreadable_column;

void setup_offer_columns(stoker_setup *setup, column_getter *get, const void *state)
{
    setup->built->get_column = get;
    setup->built->column_state = state;
}

stoker_status query_keep_text(column_query *query, int64_t row, span text, stoker_error **error)
{
    void *kept = arena_take(query->scratch, text.size + 1);
    if (!kept)
        return FAIL_MEMORY(error);
    query->values[row] =
        (table_value){TABLE_TEXT, .text = span_of(memcpy(kept, text.data, text.size), text.size)};
    return STOKER_OK;
}

stoker_status query_settle(column_query *query, int64_t row, stoker_status status,
                           stoker_error *failure, stoker_error **error)
{
    if (status == STOKER_END || status == STOKER_BAD_SAMPLE)
        query->values[row] =
            (table_value){.kind = status == STOKER_END ? TABLE_NULL : TABLE_UNREADABLE};
    if (status == STOKER_BAD_SAMPLE && !query->failure) {
        query->failure = failure;
        return STOKER_OK;
    }
    status = failure && status != STOKER_BAD_SAMPLE ? error_copy(failure, error) : STOKER_OK;
    stoker_error_free(failure);
    return status;
}

static const char *skip_dots(const char *path)
{
    while (path[0] == '.' && path[1] == '/')
        path += 2;
    return path;
}

/* An argument may be a folder itself, or a file or a pattern in one. */
static bool add_folders(name_set *folders, const char *path)
{
    path = skip_dots(path);
    const char *slash = memrchr(path, '/', strcspn(path, "*?[{"));
    char *above = strndup(path, slash ? slash + 1 - path : 0), *itself = path_join(path, "");
    bool added =
        above && itself && name_set_add(folders, above) >= 0 && name_set_add(folders, itself) >= 0;
    free(above);
    free(itself);
    return added;
}

static bool list_folders(const plan_step *reader, name_set *folders)
{
    bool listed = true;
    for (size_t i = 0; i < reader->known->parameter_count; i++) {
        const stoker_parameter *each = &reader->known->parameters[i];
        const json_t *paths = json_object_get(reader->arguments, each->name);
        for (size_t k = 0; each->type == STOKER_TYPE_PATH && k < json_array_size(paths); k++)
            listed &= add_folders(folders, json_string_value(json_array_get(paths, k)));
    }
    return listed;
}

static const char *below_folders(const name_set *folders, char *key)
{
    char *start = key + (skip_dots(key) - key);
    for (char *end = strchr(start, '\0'); (end = memrchr(start, '/', end - start));) {
        const char next = end[1];
        end[1] = '\0';
        const bool is_named = name_set_find(folders, start) >= 0;
        end[1] = next;
        if (is_named)
            return end + 1;
    }
    return start;
}

/* Without the folders that the user named, so that they are the same wherever the data lies. */
static stoker_status get_keys(const plan *built, column_query *query, stoker_error **error)
{
    name_set folders = {0};
    stoker_status status = list_folders(built->steps, &folders) ? STOKER_OK : FAIL_MEMORY(error);
    for (int64_t row = 0; status == STOKER_OK && row < query->count; row++) {
        char *key = plan_key(built, query->indices[row]);
        status =
            key ? query_keep_text(query, row, span_of_text(below_folders(&folders, key)), error)
                : FAIL_MEMORY(error);
        free(key);
    }
    name_set_free(&folders);
    return status;
}

static void get_labels(const plan *built, column_query *query)
{
    for (int64_t row = 0; row < query->count; row++) {
        table_value *value = &query->values[row];
        *value = (table_value){.kind = TABLE_INTEGER};
        if (!built->reader->label(built->steps[0].state, query->indices[row], &value->integer))
            value->kind = TABLE_NULL;
    }
}

static void name_classes(const stoker_data_set *data_set, column_query *query)
{
    for (table_value *value = query->values; value < query->values + query->count; value++) {
        if (value->kind == TABLE_INTEGER && value->integer >= 0 &&
            value->integer < data_set->class_count)
            value->text = span_of_text(data_set->class_names[value->integer]);
    }
}

static bool is_as_read(const plan *built, const plan_value *field)
{
    while (field->origin)
        field = field->origin;
    return field->writer == built->steps;
}

stoker_status plan_get_column(const plan *built, column_query *query, stoker_error **error)
{
    const char *name = query->name;
    const plan_value *field = value_named(&built->fields, name);
    const bool is_key = strcmp(name, "key") == 0, is_label = strcmp(name, "label") == 0;
    if (field && !is_key &&
        (!is_as_read(built, field) || !value_named(&built->steps[0].outputs, name)))
        return FAIL_INVALID(error,
                            "\"%s\" comes from %s, but samples are chosen by the reader's columns, "
                            "before any is read; use those, ahead of any step that changes them",
                            name, field->writer->label);
    stoker_status status =
        built->get_column ? built->get_column(built->column_state, query, error) : STOKER_END;
    if (status == STOKER_END && is_key)
        return get_keys(built, query, error);
    if (status == STOKER_END && is_label && field && built->reader->label)
        get_labels(built, query);
    else if (status == STOKER_END && field)
        return FAIL_INVALID(
            error, "%s cannot give \"%s\" as one number or text without reading the samples",
            built->steps[0].label, name);
    else if (status == STOKER_END)
        return FAIL_INVALID(error, "%s has no column or field \"%s\"%s", built->steps[0].label,
                            name, query->meant.hint);
    else
        TRY(status);
    if (is_label)
        name_classes(&built->data_set, query);
    return STOKER_OK;
}

stoker_status plan_check_columns(const plan *built, int64_t index, arena *scratch,
                                 stoker_error **error)
{
    const unreadable_column *column = built->unreadable;
    while (column && !(column->samples[index / 8] >> index % 8 & 1))
        column = column->next;
    if (!column)
        return STOKER_OK;
    /* Asking again gives the cause, so none has to be kept. */
    table_value value;
    column_query query = {column->name, &index,  1,
                          &value,       scratch, .meant = {.word = column->name}};
    stoker_status status = built->get_column(built->column_state, &query, error);
    if (status == STOKER_OK)
        status = FAIL_SAMPLE(error, "\"%s\", which chooses the samples, cannot be read: %s",
                             column->name,
                             query.failure ? stoker_error_message(query.failure)
                                           : "it was damaged when the loader opened");
    stoker_error_free(query.failure);
    return status;
}

static stoker_status note_unreadable(plan *built, const char *name, int64_t index,
                                     stoker_error **error)
{
    unreadable_column *column = built->unreadable;
    while (column && strcmp(column->name, name) != 0)
        column = column->next;
    if (!column) {
        column =
            arena_zeroed(&built->memory, sizeof *column + built->data_set.sample_count / 8 + 1);
        if (!column || !(column->name = arena_string(&built->memory, name)))
            return FAIL_MEMORY(error);
        column->next = built->unreadable;
        built->unreadable = column;
    }
    column->samples[index / 8] |= 1 << index % 8;
    return STOKER_OK;
}

stoker_status setup_get_column(stoker_setup *setup, column_query *query, int64_t first,
                               stoker_error **error)
{
    plan *built = setup->built;
    assert(first < built->samples);
    if (built->by_epoch)
        return FAIL_INVALID(error, "it must come before any sampling that changes with the epoch");
    if (!stoker_setup_progress(setup, READING_COLUMNS, first, built->samples))
        return STOKER_INTERRUPTED;
    int64_t *indices = arena_take(query->scratch, ROWS_A_QUERY * sizeof *indices);
    if (!indices)
        return FAIL_MEMORY(error);
    query->indices = indices;
    query->count = minimum(ROWS_A_QUERY, built->samples - first);
    query->meant = (suggestion){.word = query->name};
    for (int64_t row = 0; row < query->count; row++)
        indices[row] = plan_pick(built, 0, 0, first + row);
    TRY(setup_fill_query(setup, query, first, error));
    for (int64_t row = 0; row < query->count; row++) {
        if (query->values[row].kind == TABLE_UNREADABLE)
            TRY(note_unreadable(built, query->name, indices[row], error));
    }
    return STOKER_OK;
}

stoker_status column_refuse_empty(const char *name, const stoker_error *failure,
                                  stoker_error **error)
{
    return FAIL_INVALID(error, "no sample has a value for \"%s\"%s%s", name,
                        failure ? "; the first that is bad: " : "",
                        failure ? stoker_error_message(failure) : "");
}

stoker_status column_refuse_nested(const char *name, stoker_error **error)
{
    return FAIL_INVALID(error,
                        "\"%s\" holds lists or objects, and not one number or text; name a key or "
                        "a place inside it, such as %s.0",
                        name, name);
}

void setup_blame_place(const stoker_setup *setup, int64_t place, stoker_error **error)
{
    plan_blame(setup->built, NULL, plan_pick(setup->built, 0, 0, place), error);
}
