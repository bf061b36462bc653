/* Takes values out of the forms that records keep them in: repeated fields, and gzip. */
#include <zlib.h>

#include "base/error.h"
#include "datasets/containers/record.h"

stoker_status record_numbers(record *item, span message, uint64_t field, wire_type wire,
                             record_value *value, stoker_error **error)
{
    value->kind = wire == WIRE_VARINT ? VALUE_INTEGERS : VALUE_FLOATS;
    value->count = proto_numbers(message, field, wire, NULL);
    if (value->count < 0)
        return FAIL_SAMPLE(error, "a list of numbers is malformed");
    void *numbers = record_memory(item, size_of_array(value->count + 1, sizeof(int64_t)));
    if (!numbers)
        return FAIL_MEMORY(error);
    proto_numbers(message, field, wire, numbers);
    value->integers = numbers;
    value->floats = numbers;
    return STOKER_OK;
}

stoker_status record_strings(record *item, span message, uint64_t field, record_value *value,
                             stoker_error **error)
{
    *value = (record_value){.strings = message, .strings_field = field};
    uint8_t *joined = NULL;
    size_t room = message.size;
    for (proto_field each; proto_next(&message, &each);) {
        if (each.number != field || each.wire != WIRE_BYTES)
            continue;
        if (++value->count == 1) {
            value->bytes = each.bytes;
            continue;
        }
        if (!joined) {
            joined = record_memory(item, room);
            if (!joined)
                return FAIL_MEMORY(error);
            value->bytes.data = memcpy(joined, value->bytes.data, value->bytes.size);
        }
        joined[value->bytes.size++] = '\n';
        memcpy(joined + value->bytes.size, each.bytes.data, each.bytes.size);
        value->bytes.size += each.bytes.size;
    }
    return message.size ? FAIL_SAMPLE(error, "a list of strings is malformed") : STOKER_OK;
}

/* Unpacks into `room` bytes, and counts those that there are, up to just past the limit. */
static stoker_status inflate_all(span packed, uint8_t *target, size_t room, size_t *size,
                                 stoker_error **error)
{
    enum { GZIP_ONLY = 16 };
    uint8_t spare[16 * KIB];
    z_stream stream = {.next_in = (Bytef *)packed.data, .avail_in = (uInt)packed.size};
    if (inflateInit2(&stream, MAX_WBITS + GZIP_ONLY) != Z_OK)
        return FAIL_MEMORY(error);
    int result = Z_OK;
    for (*size = 0; result == Z_OK && *size <= LARGEST_UNPACKED_BYTES;) {
        uInt space = *size < room ? (uInt)(room - *size) : sizeof spare;
        stream.next_out = *size < room ? target + *size : spare;
        stream.avail_out = space;
        result = inflate(&stream, Z_NO_FLUSH);
        *size += space - stream.avail_out;
        /* Files that were joined with cat are one, and zeros may pad the last. */
        if (result == Z_STREAM_END && stream.avail_in && *stream.next_in)
            result = inflateReset(&stream);
    }
    stoker_status status = *size > LARGEST_UNPACKED_BYTES
                               ? FAIL_SAMPLE(error, "it unpacks to over 2 GiB, which is the limit")
                           : result == Z_STREAM_END ? STOKER_OK
                           : result == Z_MEM_ERROR
                               ? FAIL_MEMORY(error)
                               : FAIL_SAMPLE(error, "its gzip data is damaged: %s",
                                             stream.msg ? stream.msg : "it is cut short");
    inflateEnd(&stream);
    return status;
}

stoker_status record_gunzip(record *item, record_value *value, stoker_error **error)
{
    enum { SHORTEST_GZIP = 18 };
    span packed;
    if (value->part.size > LARGEST_UNPACKED_BYTES)
        return FAIL_SAMPLE(error, "it unpacks to over 2 GiB, which is the limit");
    TRY(record_load(item, &value->part, &packed, error));
    *value = (record_value){.count = 1, .bytes = packed};
    /* A download may have been unpacked on its way, and have kept its name. */
    if (!span_starts_with(packed, span_of_text("\x1f\x8b")))
        return STOKER_OK;
    /* The size at the end is right unless files were joined. If not, the first pass measures. */
    size_t size = packed.size < SHORTEST_GZIP ? 0 : load_little_32(packed.data + packed.size - 4);
    if (size > LARGEST_UNPACKED_BYTES || size / MOST_DEFLATED_RATIO > packed.size)
        size = 0;
    for (;;) {
        size_t room = size;
        uint8_t *memory = record_memory(item, room + 1);
        if (!memory)
            return FAIL_MEMORY(error);
        TRY(inflate_all(packed, memory, room, &size, error));
        value->bytes = span_of(memory, size);
        if (size <= room)
            return STOKER_OK;
    }
}
