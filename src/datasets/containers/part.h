/* How a record is described, in an index and in a stream: its key, and where its parts are.
 * docs/indexes.md defines these bytes, and stored indexes depend on them. */
#ifndef STOKER_DATASETS_CONTAINERS_PART_H
#define STOKER_DATASETS_CONTAINERS_PART_H

#include "datasets/containers/protobuf.h"

typedef enum part_storage {
    PART_PLAIN = 0,
    PART_ZIPPED = 1,     /* `offset` is that of a zip member's header. */
    PART_BY_KEY = 2,     /* The database has it under the record's key. */
    PART_UNREADABLE = 3, /* `kept` says why. It fails the sample only if a field wants it. */
    PART_DAMAGE = 4,     /* `kept` says what is wrong at `offset`. It fails the sample. */
    PART_SNAPPY = 5,     /* In the Snappy data at `offset`; `kept` is a snappy_slice. */
    PART_ASIDE = 6,      /* `offset` is in the cache's file of decoded values. */
    PART_HELD = 7        /* `kept` is all of it, for want of a cache. */
} part_storage;

/* Labels fit in this, and so are known without a read. */
enum { PART_KEPT_BYTES = 32 };

typedef struct record_part {
    span name; /* The extension of an archive's member, or the kind of a cell. */
    part_storage storage;
    int64_t offset, size;
    span kept; /* None, some or all of its first bytes. */
} record_part;

/* A description is the key, from buffer_add_sized(), and then each part. */
static inline void part_add(buffer *description, const record_part *part)
{
    buffer_add_sized(description, part->name);
    buffer_add_varint(description, part->storage);
    buffer_add_varint(description, part->offset);
    buffer_add_varint(description, part->size);
    buffer_add_sized(description, part->kept);
}

/* Takes the first part off what follows a key. False if there is none. */
static inline bool part_next(span *parts, record_part *part)
{
    uint64_t storage, offset, size;
    if (!span_take_sized(parts, &part->name) || !span_take_varint(parts, &storage) ||
        !span_take_varint(parts, &offset) || !span_take_varint(parts, &size) ||
        !span_take_sized(parts, &part->kept) || storage > PART_HELD ||
        (offset | size) > INT64_MAX / 2)
        return false;
    part->storage = (part_storage)storage;
    part->offset = (int64_t)offset;
    part->size = (int64_t)size;
    return true;
}

/* An archive's key that is not ASCII may have had its accents composed. Such a record starts with a
 * part of this name, which is no member's, and keeps the key as it is stored. */
#define EXACT_KEY_PART "/"

static inline bool span_is_ascii(span text)
{
    uint64_t bits = 0;
    size_t i = 0;
    for (; i + sizeof bits <= text.size; i += sizeof bits)
        bits |= load_little_64(text.data + i);
    for (; i < text.size; i++)
        bits |= text.data[i];
    return !(bits & UINT64_C(0x8080808080808080));
}

/* Takes that part off `parts`, and replaces `key`, if it is there. */
static inline bool take_exact_key(span *parts, span *key)
{
    span rest = *parts;
    record_part part;
    if (!span_starts_with(rest, span_of_text("\1" EXACT_KEY_PART)) || !part_next(&rest, &part))
        return false;
    *parts = rest;
    *key = part.kept;
    return true;
}

/* Gives what follows the key. */
static inline span description_parts(span description, span *key)
{
    *key = (span){0};
    return span_take_sized(&description, key) ? description : (span){0};
}

#endif
