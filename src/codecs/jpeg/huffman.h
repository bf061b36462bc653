/* Reads the Huffman-coded blocks of a sequential JPEG, with one table look-up for most values. */
#ifndef STOKER_CODECS_JPEG_HUFFMAN_H
#define STOKER_CODECS_JPEG_HUFFMAN_H

#include <endian.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* A stream stays in registers only if all that touches it is inlined. */
#define INLINED static inline __attribute__((always_inline))

enum {
    HUFFMAN_LOOKUP_BITS = 10,
    HUFFMAN_LOOKUPS = 1 << HUFFMAN_LOOKUP_BITS,
    HUFFMAN_LONGEST_CODE = 16,
    /* A refill gives at least 57 bits: three steps or leaps, and the look-up after them. */
    HUFFMAN_QUICK_BITS = (57 - HUFFMAN_LOOKUP_BITS) / 3,
    BLOCK_VALUES = 64,
    BLOCK_LAST = BLOCK_VALUES - 1,
    /* The advance of a step that is too long for the table. It leaves a loop as a block's end does,
     * so that no value pays for a test of its own. */
    STEP_IS_SLOW = 128,
    LEAP_ENDS_BLOCK = 128,
    /* The most that reading one block can move through the data, or look ahead. */
    BLOCK_MAX_BYTES = BLOCK_VALUES * 4 + 16
};

/* Makes a value of the last bits of a step. */
typedef struct huffman_value {
    uint16_t mask, offset;
} huffman_value;

/* A code and the bits of the value that follows it. A slow one moves nothing and gives 0. */
typedef struct huffman_step {
    uint8_t bits;    /* Of both together. */
    uint8_t advance; /* Places in the block; BLOCK_VALUES ends it. */
    huffman_value value;
} huffman_step;

/* As many whole steps as one look-up can tell, for blocks whose values are not wanted. */
typedef struct huffman_leap {
    uint8_t bits;
    uint8_t advance; /* Plus LEAP_ENDS_BLOCK after an end code. BLOCK_VALUES if none fits. */
} huffman_leap;

typedef struct huffman_table {
    /* The parts of each step lie apart, so that the next look-up waits for one load of a byte. */
    uint8_t bits[HUFFMAN_LOOKUPS], advances[HUFFMAN_LOOKUPS];
    huffman_value values[HUFFMAN_LOOKUPS];
    uint8_t lengths[HUFFMAN_LOOKUPS]; /* Of the code, or the least that it can be. */
    huffman_leap leaps[HUFFMAN_LOOKUPS];
    /* Where each place of the zigzag lies in a block; places past the end give the last. A copy in
     * each table saves the loops a register. */
    uint8_t zigzag[BLOCK_VALUES + STEP_IS_SLOW];
    /* By length: the first code past those of that length, widened to 16 bits, and what turns a
     * code into its symbol's number. */
    int code_ends[HUFFMAN_LONGEST_CODE + 1], symbol_offsets[HUFFMAN_LONGEST_CODE + 1];
    const uint8_t *symbols;
} huffman_table;

/* `counts[n]` codes have n bits. The table must be valid, and `symbols` must outlive it. */
void huffman_table_build(huffman_table *table, const uint8_t counts[HUFFMAN_LONGEST_CODE + 1],
                         const uint8_t *symbols, bool is_ac);

/* A symbol is a count of zeros and the size of a value, whose first bit is 0 if it is negative. */
INLINED huffman_step huffman_make_step(int length, int symbol, bool negative)
{
    enum { LONGEST_RUN = 15 };
    int zeros = symbol >> 4, size = symbol & 15, mask = (1 << size) - 1;
    return (huffman_step){.bits = length + size,
                          .advance = size > 0 || zeros == LONGEST_RUN ? zeros + 1 : BLOCK_VALUES,
                          .value = {mask, -mask * negative}};
}

/* Decodes the top of `window`, however long the step is. `bits` is 0 if no code matches. */
INLINED huffman_step huffman_slow_step(const huffman_table *table, uint64_t window)
{
    int length = table->lengths[window >> (64 - HUFFMAN_LOOKUP_BITS)];
    int top = (int)(window >> (64 - HUFFMAN_LONGEST_CODE));
    /* Counted and not searched for, since no processor can guess where a search would end. */
#pragma GCC unroll 8
    for (int tried = HUFFMAN_LOOKUP_BITS; tried <= HUFFMAN_LONGEST_CODE; tried++)
        length += top >= table->code_ends[tried];
    if (length > HUFFMAN_LONGEST_CODE)
        return (huffman_step){0};
    int place = table->symbol_offsets[length] + (top >> (HUFFMAN_LONGEST_CODE - length));
    return huffman_make_step(length, table->symbols[place], !(window << length >> 63));
}

/* A place in data whose stuffed zeros have been removed. Nothing here checks for its end. */
typedef struct bit_stream {
    uint64_t position;
    uint64_t window; /* The next bit is the highest. It always has those of one look-up. */
    bool failed;
} bit_stream;

INLINED void bits_refill(bit_stream *stream, const uint8_t *data)
{
    uint64_t word;
    memcpy(&word, data + stream->position / 8, sizeof word);
    stream->window = be64toh(word) << stream->position % 8;
}

INLINED bit_stream bits_open(const uint8_t *data, uint64_t position)
{
    bit_stream stream = {.position = position};
    bits_refill(&stream, data);
    return stream;
}

/* The bits that are passed come round to the window's low end. */
INLINED void bits_pass(bit_stream *stream, unsigned count)
{
    stream->window = stream->window << count % 64 | stream->window >> -count % 64;
    stream->position += count;
}

INLINED size_t bits_look_up(const bit_stream *stream)
{
    return stream->window >> (64 - HUFFMAN_LOOKUP_BITS);
}

INLINED int16_t huffman_take(bit_stream *stream, huffman_step step, size_t *place)
{
    bits_pass(stream, step.bits);
    *place += step.advance;
    return (int16_t)((stream->window & step.value.mask) + step.value.offset);
}

/* The look-up comes first, so that it does not wait for the refill. */
INLINED int16_t huffman_take_quickly(bit_stream *stream, const uint8_t *data,
                                     const huffman_table *table, size_t *place, bool refill)
{
    size_t found = bits_look_up(stream);
    if (refill)
        bits_refill(stream, data);
    huffman_step step = {table->bits[found],
                         table->advances[found],
                         {table->values[found].mask, table->values[found].offset}};
    return huffman_take(stream, step, place);
}

INLINED int16_t huffman_take_slowly(bit_stream *stream, const uint8_t *data,
                                    const huffman_table *table, size_t *place)
{
    bits_refill(stream, data);
    huffman_step step = huffman_slow_step(table, stream->window);
    if (step.bits == 0) {
        stream->failed = true;
        step.advance = BLOCK_VALUES;
    }
    return huffman_take(stream, step, place);
}

/* Gives the next value, and moves `place` to where it belongs. */
INLINED int16_t huffman_read_value(bit_stream *stream, const uint8_t *data,
                                   const huffman_table *table, size_t *place)
{
    if (__builtin_expect(table->bits[bits_look_up(stream)] == 0, 0))
        return huffman_take_slowly(stream, data, table, place);
    return huffman_take_quickly(stream, data, table, place, true);
}

/* A zeroed block that is being filled. */
typedef struct block_lane {
    bit_stream stream;
    int16_t *values;
    size_t place;
} block_lane;

INLINED void lane_finish_step(block_lane *lane, const uint8_t *data, const huffman_table *table)
{
    if (__builtin_expect(lane->place < STEP_IS_SLOW, 1))
        return;
    lane->place -= STEP_IS_SLOW;
    int16_t value = huffman_take_slowly(&lane->stream, data, table, &lane->place);
    lane->values[table->zigzag[lane->place]] = value;
}

/* A run of zeros, or the end of the block, stores a zero where there is one already, which costs
 * less than telling them from values. */
INLINED bool lane_goes_on(block_lane *lane, const uint8_t *data, const huffman_table *table,
                          bool refill)
{
    int16_t value = huffman_take_quickly(&lane->stream, data, table, &lane->place, refill);
    lane->values[table->zigzag[lane->place]] = value;
    return lane->place < BLOCK_LAST;
}

/* Reads the rest of a block. */
INLINED void huffman_read_ac(block_lane *lane, const uint8_t *data, const huffman_table *table)
{
    while (lane->place < BLOCK_LAST) {
        while (lane_goes_on(lane, data, table, true) && lane_goes_on(lane, data, table, false) &&
               lane_goes_on(lane, data, table, false))
            continue;
        lane_finish_step(lane, data, table);
    }
}

INLINED bool pair_goes_on(block_lane *upper, block_lane *lower, const uint8_t *data,
                          const huffman_table *table, bool refill)
{
    int16_t upper_value = huffman_take_quickly(&upper->stream, data, table, &upper->place, refill);
    int16_t lower_value = huffman_take_quickly(&lower->stream, data, table, &lower->place, refill);
    /* Both rows' loads come before either's store, which measures faster. */
    size_t upper_index = table->zigzag[upper->place], lower_index = table->zigzag[lower->place];
    upper->values[upper_index] = upper_value;
    lower->values[lower_index] = lower_value;
    return upper->place < BLOCK_LAST && lower->place < BLOCK_LAST;
}

/* Reads two blocks in step for as long as both have values. */
INLINED void huffman_read_ac_pair(block_lane *upper, block_lane *lower, const uint8_t *data,
                                  const huffman_table *table)
{
    do {
        while (pair_goes_on(upper, lower, data, table, true) &&
               pair_goes_on(upper, lower, data, table, false) &&
               pair_goes_on(upper, lower, data, table, false))
            continue;
        lane_finish_step(upper, data, table);
        lane_finish_step(lower, data, table);
    } while (upper->place < BLOCK_LAST && lower->place < BLOCK_LAST);
    huffman_read_ac(upper, data, table);
    huffman_read_ac(lower, data, table);
}

INLINED bool leap_goes_on(bit_stream *stream, const uint8_t *data, const huffman_table *table,
                          size_t *place, bool refill)
{
    const huffman_leap *leap = &table->leaps[bits_look_up(stream)];
    /* A full block has no end code, so a leap to its last place may run into the next block. */
    if (__builtin_expect(*place + leap->advance % LEAP_ENDS_BLOCK >= BLOCK_LAST, 0))
        return false;
    if (refill)
        bits_refill(stream, data);
    bits_pass(stream, leap->bits);
    *place += leap->advance;
    return *place < BLOCK_LAST;
}

INLINED void huffman_skip_ac(bit_stream *stream, const uint8_t *data, const huffman_table *table)
{
    for (size_t place = 0; place < BLOCK_LAST;) {
        while (leap_goes_on(stream, data, table, &place, true) &&
               leap_goes_on(stream, data, table, &place, false) &&
               leap_goes_on(stream, data, table, &place, false))
            continue;
        if (place < BLOCK_LAST)
            huffman_read_value(stream, data, table, &place);
    }
}

#endif
