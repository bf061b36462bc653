/* Gives the columns of containers, Parquet and Arrow, reading only the members that hold them. */
#include "base/error.h"
#include "operators/read/column_reader.h"
#include "operators/read/json_fields.h"
#include "operators/read/table_columns.h"

static stoker_status take_number(const container_field *field, record *item, record_value *stored,
                                 bool whole, table_value *value, stoker_error **error)
{
    value->kind = whole                         ? TABLE_INTEGER
                  : field->type == FIELD_FLOATS ? TABLE_FLOAT32
                                                : TABLE_FLOAT64;
    TRY(whole ? field_integer(field, item, stored, &value->integer, error)
              : field_real(item, stored, &value->real, error));
    if (field->type == FIELD_CLASS)
        value->text = span_of_text(field->labels->classes.names[value->integer]);
    return STOKER_OK;
}

/* A key that is no field has no type but that of its JSON. */
static stoker_status take_value(const container_field *field, record *item, record_value *stored,
                                table_value *value, stoker_error **error)
{
    const field_type type = field->type;
    const bool by_json = stored->from_json && type == FIELD_UNKNOWN;
    *value = (table_value){0};
    if (stored->from_json && stored->token == TOKEN_NULL)
        return STOKER_END;
    if (stored->from_json && stored->token >= TOKEN_LIST)
        return column_refuse_nested(field->name, error);
    if (by_json && stored->token == TOKEN_BOOL) {
        *value = (table_value){TABLE_BOOL, .integer = stored->bytes.data[0] == 't'};
        return STOKER_OK;
    }
    if (by_json && stored->token == TOKEN_NUMBER) {
        const char *text = (const char *)stored->bytes.data;
        const bool whole = !strpbrk(text, ".eE") && text_to_integer(text, &value->integer);
        return take_number(field, item, stored, whole, value, error);
    }
    if (!by_json && type != FIELD_TEXT)
        return take_number(field, item, stored, type != FIELD_FLOAT && type != FIELD_FLOATS, value,
                           error);
    *value = (table_value){TABLE_TEXT, .text = stored->bytes};
    if (stored->kind == VALUE_BYTES)
        return stored->unread ? record_load(item, &stored->part, &value->text, error) : STOKER_OK;
    char *word;
    TRY(field_word(item, stored, &word, error));
    value->text = span_of_text(word);
    return STOKER_OK;
}

static const container_field *field_named(const container_reader *self, size_t count,
                                          column_query *query)
{
    for (size_t i = 0; i < count; i++) {
        if (strcmp(self->fields[i].name, query->name) == 0)
            return &self->fields[i];
    }
    for (size_t i = 0; i < count; i++)
        suggestion_offer(&query->meant, self->fields[i].name);
    return NULL;
}

static stoker_status get_from_record(const container_reader *self, const container_field *field,
                                     record *item, table_value *value, stoker_error **error)
{
    record_value stored;
    TRY(record_check(item, error));
    TRY(field_find(field, self->schema, item, &stored, error));
    return take_value(field, item, &stored, value, error);
}

stoker_status container_get_column(const void *state, column_query *query, stoker_error **error)
{
    const container_reader *self = state;
    const container_field *field = field_named(self, self->field_count, query);
    const container_field key = {"key", "__key__", .type = FIELD_TEXT};
    const container_field unlisted = {query->name, query->name, .type = FIELD_UNKNOWN};
    span member, keys;
    if (field &&
        (field->type == FIELD_BYTES || (field->type > FIELD_FLOATS && field->type != FIELD_CLASS)))
        return STOKER_END;
    /* An archive's keys stay the same when it is cut into other shards. */
    if (!field && strcmp(query->name, "key") == 0 && self->schema == &member_schema)
        field = &key;
    if (!field && source_split_keys(span_of_text(query->name), &member, &keys))
        field = &unlisted;
    for (int64_t row = 0; field && row < query->count; row++) {
        record item = {.scratch = query->scratch};
        stoker_error *failure = NULL;
        record_locate(&item, (shard_set *)&self->shards, query->indices[row]);
        stoker_status status = get_from_record(self, field, &item, &query->values[row], &failure);
        TRY(query_settle(query, row, status, failure, error));
    }
    return field ? STOKER_OK : STOKER_END;
}

static stoker_status get_from_row(const column_reader *self, size_t number, record *item,
                                  table_value *value, stoker_error **error)
{
    const column_field *own = &self->fields[number];
    const container_field *field = &self->base.fields[number];
    const stoker_dtype dtype = own->declared.dtype;
    cell found;
    TRY((own->fill.text ? column_reader_value : column_reader_stored)(self, item, number, &found,
                                                                      error));
    if (number == self->label && dtype == STOKER_INT64) {
        *value = (table_value){.kind = TABLE_INTEGER};
        return column_reader_integer(self, item, number, &value->integer, error);
    }
    if (!own->as_stored)
        return take_value(field, item, &found.value, value, error);
    if (found.value.kind == VALUE_BYTES || found.value.count != 1)
        return FAIL_SAMPLE(error, "column \"%s\" has another type than in the first file",
                           field->sources);
    if (found.value.kind == VALUE_FLOATS)
        *value = (table_value){dtype == STOKER_FLOAT32 ? TABLE_FLOAT32 : TABLE_FLOAT64,
                               .real = found.value.floats[0]};
    else if (found.value.is_unsigned && found.value.integers[0] < 0)
        *value = (table_value){TABLE_FLOAT64, .real = (double)(uint64_t)found.value.integers[0]};
    else
        *value = (table_value){dtype == STOKER_BOOL ? TABLE_BOOL : TABLE_INTEGER,
                               .integer = found.value.integers[0]};
    return STOKER_OK;
}

stoker_status column_reader_get_column(const void *state, column_query *query, stoker_error **error)
{
    const column_reader *self = state;
    const container_field *field =
        field_named(&self->base, self->base.field_count + self->extra_count, query);
    for (size_t i = 0; !field && i < self->schema.count; i++)
        suggestion_offer(&query->meant, self->schema.columns[i].name);
    if (!field)
        return STOKER_END;
    const size_t number = field - self->base.fields;
    const column_field *own = &self->fields[number];
    if (own->declared.rank && own->declared.dtype != STOKER_TEXT)
        return FAIL_INVALID(error, "\"%s\" holds lists or bytes, and not one number or text",
                            query->name);
    for (int64_t row = 0; row < query->count; row++) {
        record item = {.scratch = query->scratch};
        stoker_error *failure = NULL;
        column_reader_locate(self, query->indices[row], &item);
        stoker_status status = get_from_row(self, number, &item, &query->values[row], &failure);
        TRY(query_settle(query, row, status, failure, error));
    }
    return STOKER_OK;
}
