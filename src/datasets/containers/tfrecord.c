/* Finds, checks and writes TFRecord records, and finds the features of a tf.train.Example. */
#include "datasets/containers/tfrecord.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/error.h"
#include "datasets/containers/record.h"
#include "datasets/containers/source_kind.h"
#include "kernels/crc32c.h"

/* A record is its length, the length's checksum, the data and the data's checksum. */
enum { LENGTH_BYTES = 8, CHECKSUM_BYTES = 4, HEADER_BYTES = LENGTH_BYTES + CHECKSUM_BYTES };

static uint32_t masked_checksum(const uint8_t *data, size_t size)
{
    uint32_t sum = crc32c(data, size);
    return (sum >> 15 | sum << 17) + UINT32_C(0xA282EAD8);
}

static bool is_header(span bytes)
{
    return bytes.size >= HEADER_BYTES && load_little_64(bytes.data) < INT64_MAX / 4 &&
           masked_checksum(bytes.data, LENGTH_BYTES) == load_little_32(bytes.data + LENGTH_BYTES);
}

/* Writers leave empty files when there are more shards than samples. */
static bool recognise(span start)
{
    return !start.size || is_header(start);
}

static stoker_status next(walk *self, found_part *found, stoker_error **error)
{
    (void)error;
    int64_t offset = self->bytes.position;
    span header = byte_stream_peek(&self->bytes, HEADER_BYTES);
    if (!header.size)
        return STOKER_END;
    if (header.size >= HEADER_BYTES && !is_header(header)) {
        while (header.size && !is_header(header)) {
            byte_stream_skip(&self->bytes, 1);
            header = byte_stream_peek(&self->bytes, HEADER_BYTES);
        }
        walk_damage(self, found, offset,
                    "the checksum of a record's length is wrong, and %" PRId64 " bytes are lost",
                    self->bytes.position - offset);
        return STOKER_OK;
    }
    int64_t size = HEADER_BYTES + CHECKSUM_BYTES;
    size += header.size < HEADER_BYTES ? 0 : (int64_t)load_little_64(header.data);
    bool keeps = walk_keeps(self, (span){0}), too_large = keeps && size > LARGEST_UNPACKED_BYTES;
    if (!walk_take(self, size, keeps && !too_large ? size : 0))
        walk_cut(self, found, offset, "inside this record");
    else if (too_large)
        walk_damage(self, found, offset, "the record is " OVER_STREAM_LIMIT);
    else
        found->part =
            (record_part){.offset = offset, .size = size, .kept = span_of_buffer(&self->content)};
    return STOKER_OK;
}

const container_format tfrecord_format = {
    .name = "tfrecord",
    .title = "a TFRecord file",
    .shard_names = TFRECORD_NAMES,
    .service = HOST_SERVICES,
    .recognise = recognise,
    .next = next,
};

static stoker_status load_body(record *item, stoker_error **error)
{
    if (item->body.data)
        return STOKER_OK;
    record_part part = record_only_part(item);
    span whole;
    TRY(record_load(item, &part, &whole, error));
    if (whole.size < HEADER_BYTES + CHECKSUM_BYTES)
        return FAIL_SAMPLE(error, "the record is too short");
    span body = span_of(whole.data + HEADER_BYTES, whole.size - HEADER_BYTES - CHECKSUM_BYTES);
    if (masked_checksum(body.data, body.size) != load_little_32(body.data + body.size))
        return FAIL_SAMPLE(error, "the record's checksum is wrong (the file is damaged)");
    item->body = body;
    return STOKER_OK;
}

/* Goes through the features, of which a message made by joining others has several groups. */
typedef struct feature_cursor {
    uint64_t kind; /* EXAMPLE_FEATURES or EXAMPLE_SEQUENCES. */
    span example, features, name, feature;
} feature_cursor;

static bool next_feature(feature_cursor *at)
{
    for (proto_field field;;) {
        if (proto_next(&at->features, &field)) {
            if (field.number != FEATURES_ENTRY || field.wire != WIRE_BYTES)
                continue;
            proto_field name, feature;
            proto_find(field.bytes, ENTRY_NAME, WIRE_BYTES, &name);
            proto_find(field.bytes, ENTRY_FEATURE, WIRE_BYTES, &feature);
            at->name = name.bytes;
            at->feature = feature.bytes;
            return true;
        }
        if (at->features.size || !proto_next(&at->example, &field))
            return false;
        if (field.number == at->kind && field.wire == WIRE_BYTES)
            at->features = field.bytes;
    }
}

/* False if the message is malformed. `found->name.data` is NULL if it lacks the name. */
static bool find_feature(span example, uint64_t kind, span name, feature_cursor *found)
{
    feature_cursor at = {.kind = kind, .example = example};
    *found = (feature_cursor){0};
    while (next_feature(&at)) {
        if (span_equal(at.name, name))
            *found = at;
    }
    return !at.example.size && !at.features.size;
}

/* Its number is 0 if the feature is empty. */
static proto_field list_in(span feature)
{
    proto_field list;
    if (!proto_find(feature, FEATURE_INTEGERS, WIRE_BYTES, &list) &&
        !proto_find(feature, FEATURE_FLOATS, WIRE_BYTES, &list))
        proto_find(feature, FEATURE_BYTES, WIRE_BYTES, &list);
    return list;
}

/* Lists that are written one after another are one list. */
static stoker_status join_steps(record *item, span steps, proto_field *joined, stoker_error **error)
{
    uint8_t *memory = record_memory(item, steps.size + 1);
    if (!memory)
        return FAIL_MEMORY(error);
    *joined = (proto_field){.bytes.data = memory};
    for (proto_field step; proto_next(&steps, &step);) {
        proto_field list = step.number == SEQUENCE_STEP ? list_in(step.bytes) : (proto_field){0};
        if (!list.number)
            continue;
        if (joined->number && joined->number != list.number)
            return FAIL_SAMPLE(error, "the steps of a feature list are of different kinds");
        joined->number = list.number;
        memcpy(memory + joined->bytes.size, list.bytes.data, list.bytes.size);
        joined->bytes.size += list.bytes.size;
    }
    return steps.size ? FAIL_SAMPLE(error, "a feature list is malformed") : STOKER_OK;
}

static stoker_status find(record *item, span name, record_value *value, stoker_error **error)
{
    TRY(load_body(item, error));
    if (span_equal(name, span_of_text("__record__"))) {
        *value = (record_value){.count = 1, .bytes = item->body};
        return STOKER_OK;
    }
    feature_cursor found;
    if (!find_feature(item->body, EXAMPLE_FEATURES, name, &found))
        return FAIL_SAMPLE(error, "the record is not a tf.train.Example; the name __record__ in "
                                  "fields gives its bytes");
    proto_field list = list_in(found.feature);
    if (!found.name.data) {
        if (!find_feature(item->body, EXAMPLE_SEQUENCES, name, &found) || !found.name.data)
            return STOKER_END;
        TRY(join_steps(item, found.feature, &list, error));
    }
    if (list.number == FEATURE_INTEGERS)
        return record_numbers(item, list.bytes, LIST_VALUE, WIRE_VARINT, value, error);
    if (list.number == FEATURE_FLOATS)
        return record_numbers(item, list.bytes, LIST_VALUE, WIRE_32, value, error);
    return record_strings(item, list.bytes, LIST_VALUE, value, error);
}

static void list(const record *item, buffer *names)
{
    for (uint64_t kind = EXAMPLE_FEATURES; kind <= EXAMPLE_SEQUENCES; kind++) {
        for (feature_cursor at = {.kind = kind, .example = item->body}; next_feature(&at);)
            buffer_print(names, ", %.*s", SPAN_TEXT(at.name));
    }
}

const record_schema example_schema = {find, list};

static stoker_status open_writer(const char *path, void **writer, stoker_error **error)
{
    *writer = fopen(path, "wxe");
    return *writer ? STOKER_OK : FAIL_SYSTEM(error, STOKER_IO, errno, "cannot create a shard");
}

static stoker_status put(void *writer, const char *key, span value, stoker_error **error)
{
    (void)key;
    uint8_t header[HEADER_BYTES], footer[CHECKSUM_BYTES];
    store_little(header, value.size, LENGTH_BYTES);
    store_little(header + LENGTH_BYTES, masked_checksum(header, LENGTH_BYTES), CHECKSUM_BYTES);
    store_little(footer, masked_checksum(value.data, value.size), CHECKSUM_BYTES);
    if (fwrite(header, sizeof header, 1, writer) == 1 &&
        fwrite(value.data, 1, value.size, writer) == value.size &&
        fwrite(footer, sizeof footer, 1, writer) == 1)
        return STOKER_OK;
    return FAIL_SYSTEM(error, STOKER_IO, errno, "cannot write");
}

static stoker_status finish(void *writer, stoker_error **error)
{
    return fflush(writer) == 0 ? STOKER_OK : FAIL_SYSTEM(error, STOKER_IO, errno, "cannot write");
}

static void close_writer(void *writer)
{
    if (writer)
        fclose(writer);
}

const writer_driver tfrecord_writer = {open_writer, put, finish, close_writer};
