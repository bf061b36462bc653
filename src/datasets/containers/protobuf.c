/* Reads and writes the wire format of protocol buffers. */
#include "datasets/containers/protobuf.h"

#include "base/checked.h"

#include <stdlib.h>

static bool take_value(span *rest, proto_field *field)
{
    switch (field->wire) {
    case WIRE_VARINT:
        field->bytes = *rest;
        if (!span_take_varint(rest, &field->varint))
            return false;
        field->bytes.size -= rest->size;
        return true;
    case WIRE_64:
        return span_take(rest, sizeof(uint64_t), &field->bytes);
    case WIRE_BYTES:
        return span_take_sized(rest, &field->bytes);
    case WIRE_32:
        return span_take(rest, sizeof(uint32_t), &field->bytes);
    }
    return false;
}

bool proto_next(span *message, proto_field *field)
{
    span rest = *message;
    uint64_t tag;
    if (!span_take_varint(&rest, &tag))
        return false;
    *field = (proto_field){.number = tag >> 3, .wire = (wire_type)(tag & 7)};
    if (!field->number || !take_value(&rest, field))
        return false;
    *message = rest;
    return true;
}

bool proto_is_sound(span message)
{
    for (proto_field field; proto_next(&message, &field);)
        continue;
    return message.size == 0;
}

bool proto_find(span message, uint64_t number, wire_type wire, proto_field *field)
{
    *field = (proto_field){0};
    for (proto_field each; proto_next(&message, &each);) {
        if (each.number == number && each.wire == wire)
            *field = each;
    }
    return field->number != 0;
}

static void store_number(const proto_field *item, void *values, int64_t place)
{
    if (item->wire == WIRE_VARINT) {
        ((int64_t *)values)[place] = (int64_t)item->varint;
    } else if (item->wire == WIRE_32) {
        ((double *)values)[place] = load_little_float(item->bytes.data);
    } else {
        uint64_t bits = load_little_64(item->bytes.data);
        memcpy((double *)values + place, &bits, sizeof bits);
    }
}

int64_t proto_numbers(span message, uint64_t number, wire_type wire, void *values)
{
    int64_t count = 0;
    for (proto_field field; proto_next(&message, &field);) {
        if (field.number != number)
            continue;
        if (field.wire != wire && field.wire != WIRE_BYTES)
            return -1;
        for (proto_field item = {.wire = wire}; field.bytes.size; count++) {
            if (!take_value(&field.bytes, &item))
                return -1;
            if (values)
                store_number(&item, values, count);
        }
    }
    return message.size ? -1 : count;
}

/* Indexing comes here several times for each value of a table, so it asks for room once. */
static void add_varint_and_bytes(buffer *target, uint64_t number, span bytes)
{
    char *at = buffer_reserve(target, size_add(bytes.size, LONGEST_VARINT));
    if (!at)
        return;
    at += store_varint((uint8_t *)at, number);
    if (bytes.size)
        at = mempcpy(at, bytes.data, bytes.size);
    *at = '\0';
    target->length = at - target->data;
}

void buffer_add_varint(buffer *target, uint64_t number)
{
    add_varint_and_bytes(target, number, (span){0});
}

void buffer_add_sized(buffer *target, span bytes)
{
    add_varint_and_bytes(target, bytes.size, bytes);
}

void proto_add_varint(buffer *message, uint64_t number, uint64_t value)
{
    buffer_add_varint(message, number << 3 | WIRE_VARINT);
    buffer_add_varint(message, value);
}

void proto_add_bytes(buffer *message, uint64_t number, span bytes)
{
    buffer_add_varint(message, number << 3 | WIRE_BYTES);
    buffer_add_sized(message, bytes);
}

void proto_add_message(buffer *message, uint64_t number, buffer *inner)
{
    proto_add_bytes(message, number, span_of_buffer(inner));
    message->failed |= inner->failed;
    free(inner->data);
    *inner = (buffer){0};
}
