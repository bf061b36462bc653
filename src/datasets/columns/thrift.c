/* Reads and writes Thrift's compact protocol, without a schema. */
#include "datasets/columns/thrift.h"

#include <assert.h>

enum { MOST_DEPTH = 32, LONG_LIST = 15 };

static bool take_value(span *rest, thrift_type type, int depth, thrift_value *value);

static bool take_byte(span *rest, uint8_t *byte)
{
    span taken;
    bool found = span_take(rest, 1, &taken);
    *byte = found ? taken.data[0] : 0;
    return found;
}

/* In a field, a bool is a part of the type. Elsewhere it has a byte. */
static bool take_element(span *rest, int type, int depth)
{
    thrift_value unused;
    bool is_bool = type == THRIFT_TRUE || type == THRIFT_FALSE;
    return take_value(rest, is_bool ? THRIFT_I8 : (thrift_type)type, depth, &unused);
}

static bool take_list(span *rest, int depth, thrift_value *value)
{
    uint8_t header;
    if (!take_byte(rest, &header))
        return false;
    uint64_t count = header >> 4;
    if (count == LONG_LIST && !span_take_varint(rest, &count))
        return false;
    const span start = *rest;
    for (uint64_t i = 0; i < count; i++) {
        if (!take_element(rest, header & 15, depth))
            return false;
    }
    value->number = (int64_t)count;
    value->bytes = span_of(start.data, start.size - rest->size);
    return true;
}

static bool take_map(span *rest, int depth)
{
    uint64_t count;
    uint8_t types = 0;
    bool sound = span_take_varint(rest, &count) && (!count || take_byte(rest, &types));
    for (; sound && count; count--)
        sound = take_element(rest, types >> 4, depth) && take_element(rest, types & 15, depth);
    return sound;
}

/* `fields` may be NULL. */
static bool take_fields(span *rest, int depth, thrift_struct *fields)
{
    int64_t number = 0;
    for (uint8_t header; take_byte(rest, &header);) {
        if (!header)
            return true;
        uint64_t whole = 0;
        if (!(header >> 4) && (!span_take_varint(rest, &whole) || whole > UINT16_MAX))
            return false;
        number = header >> 4 ? number + (header >> 4) : from_zigzag(whole);
        thrift_value value;
        if (!take_value(rest, (thrift_type)(header & 15), depth, &value))
            return false;
        if (fields && number >= 0 && number < THRIFT_FIELDS)
            fields->at[number] = value;
    }
    return false;
}

static bool take_value(span *rest, thrift_type type, int depth, thrift_value *value)
{
    *value = (thrift_value){type, .number = type == THRIFT_TRUE};
    const span start = *rest;
    uint64_t bits = 0;
    uint8_t byte;
    bool sound;
    switch (depth > MOST_DEPTH ? THRIFT_ABSENT : type) {
    case THRIFT_TRUE:
    case THRIFT_FALSE:
        return true;
    case THRIFT_I8:
        sound = take_byte(rest, &byte);
        value->number = byte > INT8_MAX ? byte - 256 : byte;
        return sound;
    case THRIFT_I16:
    case THRIFT_I32:
    case THRIFT_I64:
        sound = span_take_varint(rest, &bits);
        value->number = from_zigzag(bits);
        return sound;
    case THRIFT_DOUBLE:
    case THRIFT_UUID:
        return span_take(rest, type == THRIFT_UUID ? 16 : 8, &value->bytes);
    case THRIFT_BINARY:
        return span_take_sized(rest, &value->bytes);
    case THRIFT_LIST:
    case THRIFT_SET:
        return take_list(rest, depth + 1, value);
    case THRIFT_MAP:
        return take_map(rest, depth + 1);
    case THRIFT_STRUCT:
        sound = take_fields(rest, depth + 1, NULL);
        value->bytes = span_of(start.data, start.size - rest->size);
        return sound;
    default:
        return false;
    }
}

bool thrift_take(span *rest, thrift_struct *fields)
{
    *fields = (thrift_struct){0};
    return take_fields(rest, 0, fields);
}

thrift_struct thrift_inside(const thrift_value *value)
{
    thrift_struct fields;
    span bytes = value->type == THRIFT_STRUCT ? value->bytes : (span){0};
    thrift_take(&bytes, &fields);
    return fields;
}

void thrift_add_field(buffer *target, int *last, int number, thrift_type type)
{
    assert(number > *last && number - *last <= 15);
    buffer_add(target, &(uint8_t){(uint8_t)((number - *last) << 4 | (int)type)}, 1);
    *last = number;
}

void thrift_add_integer(buffer *target, int *last, int number, thrift_type type, int64_t value)
{
    assert(type >= THRIFT_I16 && type <= THRIFT_I64);
    thrift_add_field(target, last, number, type);
    buffer_add_varint(target, to_zigzag(value));
}

void thrift_add_binary(buffer *target, int *last, int number, span bytes)
{
    thrift_add_field(target, last, number, THRIFT_BINARY);
    buffer_add_sized(target, bytes);
}

void thrift_add_list(buffer *target, int *last, int number, thrift_type elements, size_t count)
{
    thrift_add_field(target, last, number, THRIFT_LIST);
    const size_t short_count = count < LONG_LIST ? count : LONG_LIST;
    buffer_add(target, &(uint8_t){(uint8_t)(short_count << 4 | elements)}, 1);
    if (short_count == LONG_LIST)
        buffer_add_varint(target, count);
}

void thrift_end_struct(buffer *target)
{
    buffer_add(target, "", 1);
}
