/* Reads FlatBuffers, in which Arrow keeps its metadata. Every access is checked, and what lies
 * outside the buffer counts as absent. */
#ifndef STOKER_DATASETS_COLUMNS_FLATBUFFER_H
#define STOKER_DATASETS_COLUMNS_FLATBUFFER_H

#include "base/span.h"

/* `at` is 0 if it is absent. */
typedef struct flat_table {
    span whole;
    uint64_t at;
} flat_table;

typedef struct flat_vector {
    span whole;
    uint64_t at, count;
} flat_vector;

/* A little-endian number of 1 to 8 bytes without a sign, or 0. */
static inline uint64_t flat_load(span whole, uint64_t at, size_t size)
{
    uint8_t wide[8] = {0};
    if (at < whole.size && size <= whole.size - at)
        memcpy(wide, whole.data + at, size);
    return load_little_64(wide);
}

/* Where the offset at `at` points, or 0. */
static inline uint64_t flat_follow(span whole, uint64_t at)
{
    const uint64_t distance = flat_load(whole, at, 4);
    return distance && at + distance + 4 <= whole.size ? at + distance : 0;
}

static inline flat_table flat_root(span whole)
{
    return (flat_table){whole, flat_follow(whole, 0)};
}

/* Where a field is, or 0. */
static inline uint64_t flat_field(flat_table table, int field)
{
    const uint64_t vtable = table.at - (uint64_t)(int32_t)flat_load(table.whole, table.at, 4);
    const uint64_t entry = 4 + 2 * (uint64_t)field;
    if (!table.at || entry + 2 > flat_load(table.whole, vtable, 2))
        return 0;
    const uint64_t offset = flat_load(table.whole, vtable + entry, 2);
    return offset ? table.at + offset : 0;
}

static inline int64_t flat_number(flat_table table, int field, size_t size, int64_t otherwise)
{
    const uint64_t at = flat_field(table, field);
    return at ? (int64_t)flat_load(table.whole, at, size) : otherwise;
}

static inline flat_table flat_child(flat_table table, int field)
{
    const uint64_t at = flat_field(table, field);
    return (flat_table){table.whole, at ? flat_follow(table.whole, at) : 0};
}

static inline flat_vector flat_list(flat_table table, int field, size_t element_bytes)
{
    const uint64_t at = flat_child(table, field).at, count = flat_load(table.whole, at, 4);
    const bool fits = at && at + 4 + count * element_bytes <= table.whole.size;
    return (flat_vector){table.whole, fits ? at + 4 : 0, fits ? count : 0};
}

/* Of a vector of tables. */
static inline flat_table flat_item(flat_vector tables, uint64_t number)
{
    return (flat_table){tables.whole, flat_follow(tables.whole, tables.at + 4 * number)};
}

/* The 64-bit number that is this many such into a vector of numbers or structs. */
static inline int64_t flat_word(flat_vector words, uint64_t number)
{
    return (int64_t)flat_load(words.whole, words.at + 8 * number, 8);
}

static inline span flat_string(flat_table table, int field)
{
    const flat_vector bytes = flat_list(table, field, 1);
    return bytes.count ? span_of(table.whole.data + bytes.at, bytes.count) : (span){0};
}

#endif
