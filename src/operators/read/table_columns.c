/* Gives the columns of lists and manifests, which are in memory. */
#include "operators/read/table_columns.h"

#include "base/characters.h"
#include "base/error.h"
#include "datasets/tables/manifest.h"
#include "io/path.h"

/* Stepping to an entry this near costs no more than looking it up. */
enum { NEAR_ENTRIES = 16 };

static table_value value_of_label(const label_set *labels, const sample_label *label)
{
    if (labels->type == LABEL_TEXT)
        return (table_value){TABLE_TEXT, .text = span_of(label->text, label->text_length)};
    table_value value = {labels->type == LABEL_FLOAT ? TABLE_FLOAT64 : TABLE_INTEGER,
                         .integer = label_set_value(labels, label)};
    memcpy(&value.real, &value.integer, sizeof value.real);
    if (labels->type == LABEL_CLASS && value.integer >= 0)
        value.text = span_of_text(labels->classes.names[value.integer]);
    return value;
}

static stoker_status get_entries(const file_set *files, bool names, column_query *query,
                                 stoker_error **error)
{
    sample_entry entry = {0};
    for (int64_t row = 0, at = -1; row < query->count; row++) {
        const int64_t index = query->indices[row];
        if (index < at || index > at + NEAR_ENTRIES)
            sample_table_get(&files->table, at = index, &entry);
        for (; at < index; at++)
            sample_table_next(&files->table, &entry);
        if (!names) {
            query->values[row] = value_of_label(&files->labels, &entry.label);
            continue;
        }
        /* A signed query changes whenever the list is signed again. */
        const bool is_signed = path_is_absolute(entry.name) && path_has_secret(entry.name);
        const size_t length = is_signed ? path_name_length(entry.name) : entry.name_length;
        TRY(query_keep_text(query, row, span_of(entry.name, length), error));
    }
    return STOKER_OK;
}

stoker_status file_set_get_column(const void *state, column_query *query, stoker_error **error)
{
    const file_set *files = state;
    /* Names that patterns gave start with the user's folders, which plan_get_column() drops. */
    if (strcmp(query->name, "key") == 0 && !files->names_are_typed)
        return get_entries(files, true, query, error);
    return strcmp(query->name, "label") == 0 && files->labelled
               ? get_entries(files, false, query, error)
               : STOKER_END;
}

static table_value truth_of(span text)
{
    const int first = text.size ? ascii_lower((char)text.data[0]) : 0;
    return (table_value){first == 't' || first == 'f' ? TABLE_BOOL : TABLE_NULL,
                         .integer = first == 't'};
}

stoker_status manifest_get_column(const void *state, column_query *query, stoker_error **error)
{
    const manifest *rows = state;
    const manifest_field *field = manifest_find(rows, query->name);
    field = !field && strcmp(query->name, "key") == 0 ? rows->main_file : field;
    for (int i = 0; !field && i < rows->field_count; i++)
        suggestion_offer(&query->meant, rows->fields[i].name);
    if (!field)
        return STOKER_END;
    if (field->is_nested)
        return column_refuse_nested(query->name, error);
    TRY(get_entries(&field->values, field->type == COLUMN_FILE, query, error));
    for (int64_t row = 0; field->is_truth_with_gaps && row < query->count; row++)
        query->values[row] = truth_of(query->values[row].text);
    for (int64_t row = 0; field->type == COLUMN_BOOL && row < query->count; row++)
        query->values[row].kind = TABLE_BOOL;
    return STOKER_OK;
}
