/* Takes a field's value out of JSON, and gives it a type. */
#include "operators/read/json_fields.h"

#include "base/error.h"
#include "datasets/containers/member_names.h"
#include "datasets/tables/json_keys.h"

bool source_split_keys(span source, span *member, span *keys)
{
    const span mark = span_of_text("json.");
    for (size_t at = 0; at + mark.size < source.size; at++) {
        if ((at && source.data[at - 1] != '.') ||
            memcmp(source.data + at, mark.data, mark.size) != 0)
            continue;
        *member = span_of(source.data, at + mark.size - 1);
        *keys = span_of(source.data + at + mark.size, source.size - at - mark.size);
        return !member_unpacks_to(source, *member);
    }
    return false;
}

static char *keep_text(record *item, span text)
{
    char *kept = record_memory(item, text.size + 1);
    if (kept)
        *(char *)mempcpy(kept, text.data, text.size) = '\0';
    return kept;
}

static span text_for(field_type type, const json_pick *pick)
{
    const bool is_number = type == FIELD_INT || type == FIELD_FLOAT;
    if (pick->kind == TOKEN_NULL)
        return span_of_text(type == FIELD_FLOAT ? "nan" : type == FIELD_INT ? "null" : "");
    if (pick->kind == TOKEN_BOOL && is_number)
        return span_of_text(pick->text.data[0] == 't' ? "1" : "0");
    return span_of(pick->text.data, pick->text.length);
}

static stoker_status take_picked(const container_field *field, record *item, const json_pick *pick,
                                 record_value *value, stoker_error **error)
{
    const span text = text_for(field->type, pick);
    const char *kept = keep_text(item, text);
    *value = (record_value){
        .count = 1, .bytes = span_of(kept, text.size), .from_json = true, .token = pick->kind};
    if (!kept)
        return FAIL_MEMORY(error);
    int64_t whole;
    if (field->type == FIELD_FLOAT && !strpbrk(kept, ".eE") && text_to_integer(kept, &whole) &&
        (whole > INT64_C(1) << 53 || whole < -(INT64_C(1) << 53)))
        return FAIL_SAMPLE(error, "float64 would round %s; in types, make %s \"int\" or \"text\"",
                           kept, field->name);
    if (field->type == FIELD_CLASS && pick->kind == TOKEN_NULL)
        return FAIL_SAMPLE(error, "the class of %s is null", field->name);
    return STOKER_OK;
}

stoker_status field_take_key(const container_field *field, record *item, span keys,
                             record_value *value, stoker_error **error)
{
    char *json, *wanted = keep_text(item, keys);
    if (!wanted)
        return FAIL_MEMORY(error);
    TRY(field_word(item, value, &json, error));
    /* The scanner takes \n alone for a line's end. No string holds a bare \r. */
    for (char *end = json; (end = strchr(end, '\r'));)
        *end = ' ';
    json_pick pick = {0};
    stoker_status status = json_pick_key(&pick, json, wanted, error);
    if (status == STOKER_IO)
        error_set_code(error, status = STOKER_BAD_SAMPLE);
    if (status == STOKER_OK)
        status = pick.found ? take_picked(field, item, &pick, value, error) : STOKER_END;
    json_pick_free(&pick);
    return status;
}

/* A few examples cannot show that all numbers are whole. */
field_type field_type_of_json(const record_value *value)
{
    static const field_type types[] = {
        [TOKEN_NULL] = FIELD_UNKNOWN, [TOKEN_BOOL] = FIELD_INT,  [TOKEN_NUMBER] = FIELD_FLOAT,
        [TOKEN_STRING] = FIELD_TEXT,  [TOKEN_LIST] = FIELD_TEXT, [TOKEN_OBJECT] = FIELD_TEXT};
    return types[value->token];
}
