/* Converts values between bytes, text, numbers and pixels. */
#include "operators/read/container_fields.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "codecs/image.h"
#include "engine/file_reference.h"
#include "io/text_file.h"
#include "operators/read/json_fields.h"

enum { NUMBER_TEXT_BYTES = 32, MOST_LISTED_BYTES = 600 };

static const char spaces[] = " \t\r\n", list_marks[] = " \t\r\n,;[]()";

const char *const field_type_names[] = {"bytes", "text",   "int",    "float",
                                        "ints",  "floats", "frames", NULL};

bool sources_next(const char **sources, span *name)
{
    const char *start = *sources + strspn(*sources, "; ");
    size_t length = strcspn(start, ";");
    *sources = start + length;
    while (length && start[length - 1] == ' ')
        length--;
    *name = span_of(start, length);
    return length > 0;
}

static stoker_status find_key(record *item, record_value *value, stoker_error **error)
{
    value->count = 1;
    value->bytes = item->key;
    if (item->key.size)
        return STOKER_OK;
    size_t length = record_name(item, NULL, 0);
    char *name = record_memory(item, length + 1);
    if (!name)
        return FAIL_MEMORY(error);
    value->bytes = span_of(name, record_name(item, name, length + 1));
    return STOKER_OK;
}

static stoker_status find_source(const container_field *field, const record_schema *schema,
                                 record *item, span name, record_value *value, stoker_error **error)
{
    *value = (record_value){0};
    TRY(span_equal(name, span_of_text("__key__")) ? find_key(item, value, error)
                                                  : schema->find(item, name, value, error));
    if (!value->gzipped || field->as_stored)
        return STOKER_OK;
    const span member = value->part.name;
    stoker_status status = record_gunzip(item, value, error);
    if (status == STOKER_BAD_SAMPLE)
        error_prefix(error, "the member .%.*s", SPAN_TEXT(member));
    return status;
}

stoker_status field_find(const container_field *field, const record_schema *schema, record *item,
                         record_value *value, stoker_error **error)
{
    stoker_status status = STOKER_END;
    const char *sources = field->sources;
    for (span name, member, keys; status == STOKER_END && sources_next(&sources, &name);) {
        status = find_source(field, schema, item, name, value, error);
        if (status != STOKER_END || !source_split_keys(name, &member, &keys))
            continue;
        status = find_source(&(container_field){0}, schema, item, member, value, error);
        if (status == STOKER_OK &&
            (status = field_take_key(field, item, keys, value, error)) == STOKER_BAD_SAMPLE)
            error_prefix(error, "the member .%.*s", SPAN_TEXT(member));
    }
    return status;
}

stoker_status field_missing(const container_field *field, const record_schema *schema,
                            const record *item, stoker_error **error)
{
    buffer names = {0};
    schema->list(item, &names);
    stoker_fail(error, STOKER_BAD_SAMPLE,
                "there is no \"%s\" for the field %s; the sample has %.*s%s", field->sources,
                field->name, MOST_LISTED_BYTES,
                names.length ? names.data + strlen(", ") : "nothing",
                names.length > MOST_LISTED_BYTES ? "..." : "");
    free(names.data);
    return STOKER_BAD_SAMPLE;
}

/* The strings are joined, so the bytes start with the first. */
bool value_lists_pictures(const record_value *value)
{
    return value->kind == VALUE_BYTES && value->count > 1 &&
           image_is_recognised(value->bytes.data, value->bytes.size);
}

/* One number may be a list of one box, so only `types` can make it a scalar. */
void field_infer(container_field *field, const record_value *value)
{
    field->channels = value->channels;
    if (value->from_json)
        field->type = field_type_of_json(value);
    else if (value->kind == VALUE_INTEGERS)
        field->type = FIELD_INTS;
    else if (value->kind == VALUE_FLOATS)
        field->type = value->channels ? FIELD_FLOAT_PIXELS : FIELD_FLOATS;
    else if (value_lists_pictures(value))
        field->type = FIELD_FRAMES;
    else if (value->count)
        field->type = value->channels ? FIELD_PIXELS : FIELD_BYTES;
}

stoker_tensor field_declaration(const container_field *field)
{
    static const stoker_dtype dtypes[] = {
        [FIELD_BYTES] = STOKER_UINT8,  [FIELD_TEXT] = STOKER_TEXT,
        [FIELD_INT] = STOKER_INT64,    [FIELD_FLOAT] = STOKER_FLOAT64,
        [FIELD_INTS] = STOKER_INT64,   [FIELD_FLOATS] = STOKER_FLOAT32,
        [FIELD_CLASS] = STOKER_INT64,  [FIELD_ENCODED] = STOKER_UINT8,
        [FIELD_PIXELS] = STOKER_UINT8, [FIELD_FLOAT_PIXELS] = STOKER_FLOAT32,
        [FIELD_FRAMES] = STOKER_UINT8, [FIELD_UNKNOWN] = STOKER_UINT8};
    field_type type = field->type;
    if (type == FIELD_PIXELS || type == FIELD_FLOAT_PIXELS)
        return (stoker_tensor){sizeof(stoker_tensor), .dtype = dtypes[type], .rank = 3,
                               .shape = {STOKER_VARIES, STOKER_VARIES, field->channels},
                               .layout = "HWC"};
    bool scalar = type == FIELD_INT || type == FIELD_FLOAT || type == FIELD_CLASS;
    return (stoker_tensor){sizeof(stoker_tensor), .dtype = dtypes[type], .rank = !scalar,
                           .shape = {STOKER_VARIES}};
}

static stoker_status load_bytes(record *item, record_value *value, stoker_error **error)
{
    if (value->unread)
        TRY(record_load(item, &value->part, &value->bytes, error));
    value->unread = false;
    return STOKER_OK;
}

static stoker_status whole_number(const record_value *value, int64_t place, int64_t *number,
                                  stoker_error **error)
{
    if (value->kind == VALUE_INTEGERS) {
        *number = value->integers[place];
        return STOKER_OK;
    }
    double real = value->floats[place];
    if (!(fabs(real) < 0x1p63) || real != floor(real))
        return FAIL_SAMPLE(error, "%g is not a whole number; set label_type or types to float",
                           real);
    *number = (int64_t)real;
    return STOKER_OK;
}

static stoker_status need_one(const record_value *value, stoker_error **error)
{
    if (value->count == 1)
        return STOKER_OK;
    if (value->kind == VALUE_BYTES)
        return FAIL_SAMPLE(
            error,
            "it has %" PRId64
            " strings, not one; the type \"text\" joins them, and \"frames\" makes a clip of them",
            value->count);
    return FAIL_SAMPLE(
        error, "it has %" PRId64 " numbers, not one; in types, make it \"ints\" or \"floats\"",
        value->count);
}

/* Text with a byte order mark becomes UTF-8 without one. */
static stoker_status decode_marked(record *item, span *bytes, stoker_error **error)
{
    if (!text_has_mark(bytes->data, bytes->size))
        return STOKER_OK;
    buffer text = {0};
    stoker_status status = text_decode(bytes->data, bytes->size, &text, error);
    uint8_t *copy = status == STOKER_OK ? record_memory(item, text.length + 1) : NULL;
    if (copy)
        *bytes = (span){memcpy(copy, text.data, text.length), text.length};
    free(text.data);
    return status == STOKER_OK && !copy ? FAIL_MEMORY(error) : status;
}

stoker_status field_word(record *item, record_value *value, char **word, stoker_error **error)
{
    TRY(load_bytes(item, value, error));
    TRY(decode_marked(item, &value->bytes, error));
    span text = value->bytes;
    char *copy = record_memory(item, size_add(text.size, NUMBER_TEXT_BYTES));
    if (!copy)
        return FAIL_MEMORY(error);
    *word = copy;
    if (value->kind != VALUE_BYTES) {
        int64_t number;
        TRY(need_one(value, error));
        TRY(whole_number(value, 0, &number, error));
        snprintf(copy, NUMBER_TEXT_BYTES, value->is_unsigned ? "%" PRIu64 : "%" PRId64, number);
        return STOKER_OK;
    }
    if (text.size && memchr(text.data, 0, text.size))
        return FAIL_SAMPLE(error, "it is binary data, not text or a number written out");
    while (text.size && strchr(spaces, text.data[text.size - 1]))
        text.size--;
    if (text.size)
        memcpy(copy, text.data, text.size);
    copy[text.size] = '\0';
    *word += strspn(copy, spaces);
    return STOKER_OK;
}

/* Gives an int64, or the bits of a float64. */
static stoker_status parse_number(const char *word, bool whole, void *number, stoker_error **error)
{
    label_set parser = {.type = whole ? LABEL_INT : LABEL_FLOAT};
    sample_label label;
    stoker_status status = label_set_parse(&parser, word, 1, &label, error);
    label_set_free(&parser);
    memcpy(number, &label.number, sizeof label.number);
    if (status != STOKER_IO)
        return status;
    error_set_code(error, STOKER_BAD_SAMPLE);
    return STOKER_BAD_SAMPLE;
}

/* Makes numbers of text such as "3" or "[1, 4, 9]". */
static stoker_status as_numbers(record *item, record_value *value, bool whole, bool list,
                                stoker_error **error)
{
    if (value->kind != VALUE_BYTES)
        return list ? STOKER_OK : need_one(value, error);
    char *text, *rest;
    TRY(field_word(item, value, &text, error));
    int64_t *numbers = record_memory(item, size_multiply(strlen(text) / 2 + 1, sizeof *numbers));
    if (!numbers)
        return FAIL_MEMORY(error);
    *value = (record_value){whole ? VALUE_INTEGERS : VALUE_FLOATS, .integers = numbers,
                            .floats = (void *)numbers};
    if (!list)
        return parse_number(text, whole, &numbers[value->count++], error);
    for (char *word = strtok_r(text, list_marks, &rest); word;
         word = strtok_r(NULL, list_marks, &rest))
        TRY(parse_number(word, whole, &numbers[value->count++], error));
    return STOKER_OK;
}

/* With given classes, a label may be a class's name or already its number. */
static stoker_status class_number(const label_set *labels, const char *word, int64_t *number,
                                  stoker_error **error)
{
    *number = name_set_find(&labels->classes, word);
    if (*number < 0 && (!labels->classes_fixed || parse_number(word, true, number, NULL) ||
                        *number < 0 || *number >= labels->classes.count))
        return FAIL_SAMPLE(error, "\"%.80s\" is not one of the %" PRId64 " classes", word,
                           labels->classes.count);
    return STOKER_OK;
}

stoker_status field_integer(const container_field *field, record *item, record_value *value,
                            int64_t *number, stoker_error **error)
{
    if (field->type == FIELD_CLASS) {
        char *word;
        TRY(field_word(item, value, &word, error));
        /* Classes that were typed have their accents composed, though a Mac's folders have not. */
        if (name_set_find(&field->labels->classes, word) < 0 &&
            !span_equal(item->key, item->composed_key)) {
            const span exact = item->key;
            item->key = item->composed_key;
            stoker_status status = field_find(field, &member_schema, item, value, error);
            item->key = exact;
            TRY(status);
            TRY(field_word(item, value, &word, error));
        }
        return class_number(field->labels, word, number, error);
    }
    TRY(as_numbers(item, value, true, false, error));
    return whole_number(value, 0, number, error);
}

stoker_status field_real(record *item, record_value *value, double *number, stoker_error **error)
{
    TRY(as_numbers(item, value, false, false, error));
    *number = value->kind == VALUE_FLOATS ? value->floats[0] : (double)value->integers[0];
    return STOKER_OK;
}

static stoker_status give_numbers(const container_field *field, record *item, record_value *value,
                                  size_t output, stoker_error **error)
{
    field_type type = field->type;
    const stoker_tensor *tensor;
    if (type == FIELD_INT || type == FIELD_CLASS) {
        TRY(stoker_sample_output(item->sample, output, NULL, &tensor, error));
        return field_integer(field, item, value, tensor->data, error);
    }
    TRY(as_numbers(item, value, type == FIELD_INTS, type != FIELD_FLOAT, error));
    TRY(stoker_sample_output(item->sample, output, &value->count, &tensor, error));
    for (int64_t i = 0; i < value->count; i++) {
        double real = value->kind == VALUE_FLOATS ? value->floats[i] : (double)value->integers[i];
        if (type == FIELD_INTS)
            TRY(whole_number(value, i, (int64_t *)tensor->data + i, error));
        else if (type == FIELD_FLOATS)
            ((float *)tensor->data)[i] = (float)real;
        else
            *(double *)tensor->data = real;
    }
    return STOKER_OK;
}

static bool lies_long_in_file(const record *item, const record_value *value)
{
    return value->unread && value->part.storage == PART_PLAIN && !item->set->compressed &&
           value->part.size > LONGEST_READ_WHOLE;
}

static stoker_status give_reference(const record *item, const record_part *part, size_t output,
                                    stoker_error **error)
{
    const cached_file *shard = &item->home->file;
    const file_reference place = {.path = shard->path,
                                  .offset = part->offset,
                                  .size = part->size,
                                  .length = shard->length,
                                  .version = shard->version};
    const stoker_tensor *tensor;
    return sample_refer(item->sample, output, &place, &tensor, error);
}

static stoker_status give_bytes(const container_field *field, record *item, record_value *value,
                                size_t output, stoker_error **error)
{
    if (value->kind != VALUE_BYTES && field->type != FIELD_TEXT)
        return FAIL_SAMPLE(error, "it holds numbers, not bytes; in types, make it \"ints\" or "
                                  "\"floats\"");
    if (value->kind != VALUE_BYTES) {
        char *word;
        TRY(field_word(item, value, &word, error));
        value->bytes = span_of_text(word);
    }
    if (field->type == FIELD_TEXT) {
        TRY(load_bytes(item, value, error));
        TRY(decode_marked(item, &value->bytes, error));
    }
    if (field->type != FIELD_TEXT && value_lists_pictures(value))
        return field_give_frames(item, value, output, error);
    if (field->type != FIELD_TEXT && value->count)
        TRY(need_one(value, error));
    if (lies_long_in_file(item, value) && sample_may_refer(item->sample, output))
        return give_reference(item, &value->part, output, error);
    int64_t size = value->unread ? value->part.size : (int64_t)value->bytes.size;
    const stoker_tensor *tensor;
    TRY(stoker_sample_output(item->sample, output, &size, &tensor, error));
    if (value->unread)
        TRY(record_copy(item, &value->part, tensor->data, error));
    else if (size)
        memcpy(tensor->data, value->bytes.data, size);
    if (field->type == FIELD_TEXT && !text_is_utf8(tensor->data, size))
        return FAIL_SAMPLE(error, "it is not UTF-8 text; in types, make it \"bytes\"");
    return STOKER_OK;
}

stoker_status field_give(const container_field *field, record *item, record_value *value,
                         size_t output, stoker_error **error)
{
    switch (field->type) {
    case FIELD_PIXELS:
    case FIELD_FLOAT_PIXELS:
        return field_give_pixels(field, item, value, output, error);
    case FIELD_FRAMES:
        return field_give_frames(item, value, output, error);
    case FIELD_ENCODED:
        return value->channels ? field_give_pnm(field, item, value, output, error)
                               : give_bytes(field, item, value, output, error);
    case FIELD_BYTES:
    case FIELD_TEXT:
    case FIELD_UNKNOWN:
        return give_bytes(field, item, value, output, error);
    default:
        return give_numbers(field, item, value, output, error);
    }
}
