/* Decodes the values of a Parquet page, one at a time, in each of the format's encodings. */
#include <inttypes.h>

#include "base/checked.h"
#include "base/error.h"
#include "datasets/columns/parquet.h"

static stoker_status damaged(stoker_error **error)
{
    return FAIL_SAMPLE(error, "its values are damaged, or end early");
}

/* Takes up to 64 bits at `*bit`, the lowest first. */
static bool take_bits(span packed, uint64_t *bit, int width, uint64_t *value)
{
    if (*bit + width > (uint64_t)packed.size * 8)
        return false;
    *value = 0;
    for (int done = 0; done < width;) {
        const int shift = (int)(*bit % 8), count = (int)minimum(8 - shift, width - done);
        *value |= (uint64_t)(packed.data[*bit / 8] >> shift & ((1 << count) - 1)) << done;
        done += count;
        *bit += count;
    }
    return true;
}

bool rle_next(rle_reader *self, uint32_t *value)
{
    while (!self->run) {
        uint64_t header;
        span bytes;
        if (!span_take_varint(&self->rest, &header) || header > UINT32_MAX)
            return false;
        self->bit = 0;
        self->packed = (span){0};
        self->run = header >> 1;
        if (header & 1) {
            /* Some writers leave out the padding of the last group. */
            span_take(&self->rest, minimum((int64_t)self->run * self->width, self->rest.size),
                      &self->packed);
            self->run *= 8;
        } else if (!span_take(&self->rest, divide_up(self->width, 8), &bytes) ||
                   !take_bits(bytes, &self->bit, (int)bytes.size * 8, &self->value)) {
            return false;
        }
    }
    self->run--;
    bool sound =
        !self->packed.data || take_bits(self->packed, &self->bit, self->width, &self->value);
    *value = (uint32_t)self->value;
    return sound;
}

static bool delta_start(delta_reader *self, span bytes)
{
    uint64_t block_values, first;
    *self = (delta_reader){.rest = bytes};
    if (!span_take_varint(&self->rest, &block_values) ||
        !span_take_varint(&self->rest, &self->miniblocks) ||
        !span_take_varint(&self->rest, &self->left) || !span_take_varint(&self->rest, &first) ||
        !self->miniblocks || block_values > INT32_MAX || self->left > INT32_MAX)
        return false;
    self->miniblock_values = block_values / self->miniblocks;
    self->last = (uint64_t)from_zigzag(first);
    return self->miniblock_values && self->miniblock_values % 8 == 0;
}

/* The miniblocks of the last block that no value needs have a width, but no bytes. */
static bool delta_next_miniblock(delta_reader *self)
{
    span width;
    if (!self->widths.size) {
        uint64_t least;
        if (!span_take_varint(&self->rest, &least) ||
            !span_take(&self->rest, self->miniblocks, &self->widths))
            return false;
        self->least_delta = (uint64_t)from_zigzag(least);
    }
    if (!span_take(&self->widths, 1, &width) || (self->width = width.data[0]) > 64)
        return false;
    self->bit = 0;
    self->left_in_miniblock = self->miniblock_values;
    const int64_t size = (int64_t)self->miniblock_values / 8 * self->width;
    return span_take(&self->rest, minimum(size, self->rest.size), &self->packed);
}

/* Sums wrap round, and those of an INT32 count only in their lower half. */
static bool delta_next(delta_reader *self, uint64_t *value)
{
    uint64_t delta;
    if (!self->left)
        return false;
    if (self->started) {
        if ((!self->left_in_miniblock && !delta_next_miniblock(self)) ||
            !take_bits(self->packed, &self->bit, self->width, &delta))
            return false;
        self->left_in_miniblock--;
        self->last += self->least_delta + delta;
    }
    self->started = true;
    self->left--;
    *value = self->last;
    return true;
}

/* Starts on the numbers at the front of `rest`, and moves that past them. */
static bool delta_take(delta_reader *self, span *rest)
{
    if (!delta_start(self, *rest))
        return false;
    delta_reader ahead = *self;
    for (uint64_t passed = 1; passed < ahead.left; passed += ahead.miniblock_values) {
        if (!delta_next_miniblock(&ahead))
            return false;
    }
    *rest = ahead.rest;
    return true;
}

static bool suits(const parquet_leaf *leaf, int64_t encoding)
{
    switch (encoding) {
    case ENCODING_PLAIN:
    case ENCODING_RLE_DICTIONARY:
        return true;
    case ENCODING_RLE:
        return leaf->physical == PARQUET_BOOLEAN;
    case ENCODING_DELTA_BINARY_PACKED:
        return leaf->physical == PARQUET_INT32 || leaf->physical == PARQUET_INT64;
    case ENCODING_DELTA_LENGTH_BYTE_ARRAY:
    case ENCODING_DELTA_BYTE_ARRAY:
        return leaf->physical >= PARQUET_BYTE_ARRAY;
    case ENCODING_BYTE_STREAM_SPLIT:
        return leaf->width > 0;
    default:
        return false;
    }
}

/* A page of nulls may lack even the headers, so what is wrong here shows at the first value. */
static void start_encoding(value_reader *self)
{
    span head;
    switch (self->encoding) {
    case ENCODING_RLE_DICTIONARY:
        if (span_take(&self->rest, 1, &head) && head.data[0] <= 32)
            self->runs = (rle_reader){self->rest, .width = head.data[0]};
        break;
    case ENCODING_RLE:
        if (span_take(&self->rest, sizeof(uint32_t), &head))
            self->runs = (rle_reader){self->rest, .width = 1};
        break;
    case ENCODING_DELTA_BYTE_ARRAY:
    case ENCODING_DELTA_LENGTH_BYTE_ARRAY:
    case ENCODING_DELTA_BINARY_PACKED:
        if ((self->encoding == ENCODING_DELTA_BYTE_ARRAY &&
             !delta_take(&self->prefixes, &self->rest)) ||
            !delta_take(&self->deltas, &self->rest))
            self->deltas.left = 0;
        break;
    default:
        break;
    }
}

stoker_status values_start(value_reader *self, const parquet_leaf *leaf, int64_t encoding,
                           int64_t at, stoker_error **error)
{
    encoding = encoding == ENCODING_PLAIN_DICTIONARY ? ENCODING_RLE_DICTIONARY : encoding;
    *self = (value_reader){self->data, self->entries, encoding, at, .last = self->last};
    self->last.length = 0;
    if (!suits(leaf, encoding))
        return FAIL_SAMPLE(error,
                           "it has the encoding number %" PRId64 ", which is not supported "
                           "for its type",
                           encoding);
    if (encoding == ENCODING_PLAIN && leaf->physical == PARQUET_BYTE_ARRAY)
        return STOKER_OK;
    TRY(stretch_get(self->data, at, self->data->size - at, &self->rest, error));
    start_encoding(self);
    return STOKER_OK;
}

/* An INT96 is the nanoseconds of a day, and then the day's Julian number. */
static int64_t nanoseconds_since_1970(span bytes)
{
    const uint64_t days = (uint64_t)load_little_32(bytes.data + 8) - 2440588;
    return (int64_t)(days * UINT64_C(86400000000000) + load_little_64(bytes.data));
}

static stoker_status add_bytes(cells *into, span bytes, stoker_error **error)
{
    const parquet_leaf *leaf = into->of->own;
    if (leaf->width && bytes.size != (uint64_t)leaf->width)
        return damaged(error);
    if (column_has_strings(into->of))
        return cells_add_string(into, bytes, error);
    if (leaf->physical == PARQUET_INT96)
        return cells_add_integer(into, nanoseconds_since_1970(bytes), error);
    return cells_add_number(into, bytes, !leaf->is_unsigned, error);
}

static stoker_status next_plain(value_reader *self, cells *into, stoker_error **error)
{
    const parquet_leaf *leaf = into->of->own;
    span bytes;
    uint64_t bit;
    if (leaf->physical == PARQUET_BOOLEAN)
        return take_bits(self->rest, &self->given, 1, &bit)
                   ? cells_add_integer(into, (int64_t)bit, error)
                   : damaged(error);
    if (leaf->width)
        return span_take(&self->rest, leaf->width, &bytes) ? add_bytes(into, bytes, error)
                                                           : damaged(error);
    TRY(stretch_get(self->data, self->at, sizeof(uint32_t), &bytes, error));
    const int64_t size = load_little_32(bytes.data);
    self->at += (int64_t)sizeof(uint32_t) + size;
    return cells_add_range(into, self->data, self->at - size, size, error);
}

static stoker_status next_split(value_reader *self, cells *into, stoker_error **error)
{
    const size_t width = ((const parquet_leaf *)into->of->own)->width;
    const size_t count = self->rest.size / width;
    if (self->given >= count || self->rest.size % width)
        return damaged(error);
    uint8_t *value = (uint8_t *)buffer_reserve(&self->last, width);
    if (!value)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < width; i++)
        value[i] = self->rest.data[i * count + self->given];
    self->given++;
    return add_bytes(into, span_of(value, width), error);
}

static stoker_status next_delta_string(value_reader *self, cells *into, stoker_error **error)
{
    const bool has_prefix = self->encoding == ENCODING_DELTA_BYTE_ARRAY;
    const int64_t at = self->data->size - (int64_t)self->rest.size;
    uint64_t prefix = 0, size;
    span suffix;
    if ((has_prefix && !delta_next(&self->prefixes, &prefix)) ||
        (uint32_t)prefix > self->last.length || !delta_next(&self->deltas, &size) ||
        !span_take(&self->rest, (uint32_t)size, &suffix))
        return damaged(error);
    /* All of the page is at hand, so this reads nothing that would move `rest`. */
    if (!has_prefix && column_has_strings(into->of))
        return cells_add_range(into, self->data, at, (int64_t)suffix.size, error);
    self->last.length = (uint32_t)prefix;
    buffer_add(&self->last, suffix.data, suffix.size);
    return self->last.failed ? FAIL_MEMORY(error)
                             : add_bytes(into, span_of_buffer(&self->last), error);
}

stoker_status values_next(value_reader *self, cells *into, stoker_error **error)
{
    uint32_t number;
    uint64_t bits;
    uint8_t bytes[sizeof bits];
    switch (self->encoding) {
    case ENCODING_PLAIN:
        return next_plain(self, into, error);
    case ENCODING_RLE_DICTIONARY:
        return rle_next(&self->runs, &number) ? cells_add_entry(into, self->entries, number, error)
                                              : damaged(error);
    case ENCODING_RLE:
        return rle_next(&self->runs, &number) ? cells_add_integer(into, number != 0, error)
                                              : damaged(error);
    case ENCODING_DELTA_BINARY_PACKED:
        if (!delta_next(&self->deltas, &bits))
            return damaged(error);
        store_little(bytes, bits, sizeof bytes);
        return add_bytes(into, span_of(bytes, ((const parquet_leaf *)into->of->own)->width), error);
    case ENCODING_BYTE_STREAM_SPLIT:
        return next_split(self, into, error);
    default:
        return next_delta_string(self, into, error);
    }
}
