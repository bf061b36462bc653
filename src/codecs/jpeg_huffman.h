/* Reads the Huffman-coded blocks of a sequential JPEG, with one table look-up for most values. */
#ifndef STOKER_CODECS_JPEG_HUFFMAN_H
#define STOKER_CODECS_JPEG_HUFFMAN_H

#include <endian.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum {
    HUFFMAN_LOOKUP_BITS = 10,
    HUFFMAN_LONGEST_CODE = 16,
    BLOCK_VALUES = 64,
    LEAP_ENDS_BLOCK = 128,
    /* The most that reading one block can move through the data, or look ahead. */
    BLOCK_MAX_BYTES = BLOCK_VALUES * 4 + 16
};

/* A code and the bits of the value that follows it. */
typedef struct huffman_step {
    uint8_t bits;    /* Of both together. In a table, 0 means that the code is too long for it. */
    uint8_t advance; /* Places in the block; BLOCK_VALUES ends it. */
    uint16_t offset; /* Added to those bits, it removes the code and gives the value its sign. */
} huffman_step;

/* As many whole steps as one look-up can tell, for blocks whose values are not wanted. */
typedef struct huffman_leap {
    uint8_t bits;
    uint8_t advance; /* Plus LEAP_ENDS_BLOCK after an end code. BLOCK_VALUES if none fits. */
} huffman_leap;

typedef struct huffman_table {
    huffman_step steps[1 << HUFFMAN_LOOKUP_BITS];
    huffman_leap leaps[1 << HUFFMAN_LOOKUP_BITS];
    /* By length: the first code past those of that length, and the number of shorter or equal. */
    int code_ends[HUFFMAN_LONGEST_CODE + 1], symbol_ends[HUFFMAN_LONGEST_CODE + 1];
    const uint8_t *symbols;
} huffman_table;

/* `counts[n]` codes have n bits. The table must be valid, and `symbols` must outlive it. */
void huffman_table_build(huffman_table *table, const uint8_t counts[HUFFMAN_LONGEST_CODE + 1],
                         const uint8_t *symbols, bool is_ac);
/* Decodes the top of `window` without the look-up. `bits` is 0 if no code matches. */
huffman_step huffman_long_step(const huffman_table *table, uint64_t window);

/* Where each place of the zigzag lies in a block. Places past the end give the last. */
extern const uint8_t huffman_zigzag[2 * BLOCK_VALUES];

/* Reads data whose stuffed zeros have been removed, and never checks for its end. */
typedef struct bit_stream {
    const uint8_t *next;
    uint64_t window; /* The next bit is the highest. */
    uint64_t count;  /* Of the bits in the window that come before `next`. */
    bool failed;
} bit_stream;

/* Leaves at least 56 bits: enough for the longest step, and for the look-up after it. */
static inline void bits_refill(bit_stream *stream)
{
    uint64_t word;
    memcpy(&word, stream->next, sizeof word);
    stream->window |= be64toh(word) >> stream->count;
    stream->next += (63 - stream->count) / 8;
    stream->count |= 56;
}

static inline bit_stream bits_open(const uint8_t *data)
{
    bit_stream stream = {.next = data};
    bits_refill(&stream);
    return stream;
}

static inline void bits_drop(bit_stream *stream, unsigned count)
{
    stream->window <<= count;
    stream->count -= count;
}

/* Negative if more has been read than there is. */
static inline int64_t bits_left(const bit_stream *stream, const uint8_t *end)
{
    return (end - stream->next) * 8 + (int64_t)stream->count;
}

/* Gives the next value, and moves `place` to where it belongs. */
static inline uint16_t huffman_read_value(bit_stream *stream, const huffman_table *table,
                                          size_t *place)
{
    /* The look-up comes first, so that it does not wait for the refill. */
    huffman_step step = table->steps[stream->window >> (64 - HUFFMAN_LOOKUP_BITS)];
    bits_refill(stream);
    if (__builtin_expect(step.bits == 0, 0)) {
        step = huffman_long_step(table, stream->window);
        if (step.bits == 0) {
            stream->failed = true;
            step = (huffman_step){.bits = 1, .advance = BLOCK_VALUES};
        }
    }
    uint16_t value = (stream->window >> (64 - step.bits)) + step.offset;
    bits_drop(stream, step.bits);
    *place += step.advance;
    return value;
}

/* A run of zeros, or the end of the block, stores a zero where there is one already, which costs
 * less than telling them from values. */
static inline void huffman_store_value(bit_stream *stream, const huffman_table *table,
                                       int16_t *block, size_t *place)
{
    uint16_t value = huffman_read_value(stream, table, place);
    block[huffman_zigzag[*place]] = (int16_t)value;
}

/* Reads the values after `place` into a zeroed block. */
static inline void huffman_read_ac(bit_stream *stream, const huffman_table *table, int16_t *block,
                                   size_t place)
{
    while (place < BLOCK_VALUES - 1)
        huffman_store_value(stream, table, block, &place);
}

static inline __attribute__((always_inline)) void
huffman_read_ac_pair(bit_stream *upper, bit_stream *lower, const huffman_table *table,
                     int16_t *upper_block, int16_t *lower_block)
{
    size_t upper_place = 0, lower_place = 0;
    do {
        huffman_store_value(upper, table, upper_block, &upper_place);
        huffman_store_value(lower, table, lower_block, &lower_place);
    } while (upper_place < BLOCK_VALUES - 1 && lower_place < BLOCK_VALUES - 1);
    huffman_read_ac(upper, table, upper_block, upper_place);
    huffman_read_ac(lower, table, lower_block, lower_place);
}

static inline void huffman_skip_ac(bit_stream *stream, const huffman_table *table)
{
    for (size_t place = 0; place < BLOCK_VALUES - 1;) {
        huffman_leap leap = table->leaps[stream->window >> (64 - HUFFMAN_LOOKUP_BITS)];
        /* A full block has no end code, so a leap to its last place may run into the next block. */
        if (__builtin_expect(place + leap.advance % LEAP_ENDS_BLOCK >= BLOCK_VALUES - 1, 0)) {
            huffman_read_value(stream, table, &place);
            continue;
        }
        bits_refill(stream);
        bits_drop(stream, leap.bits);
        place += leap.advance;
    }
}

#endif
