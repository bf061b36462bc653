/* The wire format of protocol buffers, without schemas. */
#ifndef STOKER_DATASETS_CONTAINERS_PROTOBUF_H
#define STOKER_DATASETS_CONTAINERS_PROTOBUF_H

#include "base/span.h"
#include "base/text.h"

typedef enum wire_type { WIRE_VARINT = 0, WIRE_64 = 1, WIRE_BYTES = 2, WIRE_32 = 5 } wire_type;

typedef struct proto_field {
    uint64_t number;
    wire_type wire;
    uint64_t varint;
    span bytes; /* The value as stored, whatever its type, without any length. */
} proto_field;

/* Takes the first field off a message. If it is malformed, the message is left as it was. */
bool proto_next(span *message, proto_field *field);
bool proto_is_sound(span message);
/* The last field with this number and type, as later ones replace earlier; else it is zeroed. */
bool proto_find(span message, uint64_t number, wire_type wire, proto_field *field);
/* Counts the numbers of a repeated field, packed or not, and stores them unless `values` is NULL:
 * as int64_t for WIRE_VARINT and otherwise as double. -1 if they are malformed. */
int64_t proto_numbers(span message, uint64_t number, wire_type wire, void *values);

void buffer_add_varint(buffer *target, uint64_t number);
/* The length as a varint, and the bytes. */
void buffer_add_sized(buffer *target, span bytes);
void proto_add_varint(buffer *message, uint64_t number, uint64_t value);
void proto_add_bytes(buffer *message, uint64_t number, span bytes);
/* Adds `inner` as a field, passes on any failure, and frees and zeroes it. */
void proto_add_message(buffer *message, uint64_t number, buffer *inner);

static inline span span_of_buffer(const buffer *bytes)
{
    return span_of(bytes->data, bytes->length);
}

#endif
