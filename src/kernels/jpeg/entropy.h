/* The Huffman decoding of a sequential scan, a symbol at a time, in C that CUDA C can include too.
 * Every faster way must give the coefficients that these functions give. */
#ifndef STOKER_KERNELS_JPEG_ENTROPY_H
#define STOKER_KERNELS_JPEG_ENTROPY_H

#include <string.h>

#include "kernels/jpeg/description.h"

enum {
    JPEG_LONGEST_RUN = 15,
    /* The most that reading one block can move through the data, or look ahead. */
    JPEG_BLOCK_MAX_BYTES = JPEG_BLOCK_VALUES * 4 + 16
};

/* The first byte is the highest. */
JPEG_FUNCTION uint64_t jpeg_load(const uint8_t *bytes)
{
    uint64_t word = 0;
#if defined(__CUDA_ARCH__) || __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
    for (int i = 0; i < 8; i++)
        word = word << 8 | bytes[i];
    return word;
#else
    memcpy(&word, bytes, sizeof word);
    return __builtin_bswap64(word);
#endif
}

/* At least 57 bits, of which the next is the highest. */
JPEG_FUNCTION uint64_t jpeg_window(const uint8_t *data, size_t bit)
{
    return jpeg_load(data + bit / 8) << bit % 8;
}

/* The code at the top of `window`, as `quick` has it, however long. 0 if no code matches. */
JPEG_FUNCTION unsigned jpeg_find_code(const jpeg_huffman *table, uint64_t window)
{
    unsigned found = table->quick[window >> (64 - JPEG_QUICK_BITS)];
    if (found)
        return found;
    int top = (int)(window >> (64 - JPEG_LONGEST_CODE)), length = JPEG_QUICK_BITS + 1;
    /* Counted and not searched for, since no processor can guess where a search would end. */
    for (int tried = JPEG_QUICK_BITS + 1; tried <= JPEG_LONGEST_CODE; tried++)
        length += top >= table->code_ends[tried];
    if (length > JPEG_LONGEST_CODE)
        return 0;
    int number = table->symbol_offsets[length] + (top >> (JPEG_LONGEST_CODE - length));
    return table->symbols[number] * 256U + length;
}

/* The standard's EXTEND, of the `size` bits at the top of `window`. */
JPEG_FUNCTION int jpeg_extend(uint64_t window, int size)
{
    int bits = (int)(window >> 32 >> (32 - size)), negative = (int)(window >> 63) - 1;
    return bits - (negative & ((1 << size) - 1));
}

/* A code and the value that follows it. */
typedef struct jpeg_symbol {
    int bits;    /* Of both together; 0 if no code matches. */
    int advance; /* Places in the block. JPEG_BLOCK_VALUES for a DC value or an end of block. */
    int value;
} jpeg_symbol;

JPEG_FUNCTION jpeg_symbol jpeg_read_symbol(const jpeg_huffman *table, uint64_t window)
{
    unsigned code = jpeg_find_code(table, window);
    int length = (int)(code & 63), size = (int)(code >> 8 & 15), run = (int)(code >> 12);
    jpeg_symbol symbol = {length + size,
                          size > 0 || run == JPEG_LONGEST_RUN ? run + 1 : JPEG_BLOCK_VALUES,
                          jpeg_extend(window << length, size)};
    return symbol;
}

/* As in libjpeg, a run that passes the end of the block leads to its last place. */
JPEG_FUNCTION bool jpeg_read_block(const jpeg_scan *scan, int component, const uint8_t *data,
                                   jpeg_point *point, int16_t *block)
{
    size_t bit = point->bit;
    jpeg_symbol symbol =
        jpeg_read_symbol(&scan->tables[scan->dc_table[component]], jpeg_window(data, bit));
    bit += symbol.bits;
    point->predictors[component] = (uint16_t)(point->predictors[component] + symbol.value);
    if (block)
        block[0] = (int16_t)point->predictors[component];
    const jpeg_huffman *table = &scan->tables[scan->ac_table[component]];
    for (int place = 0; place < JPEG_LAST && symbol.bits > 0; bit += symbol.bits) {
        symbol = jpeg_read_symbol(table, jpeg_window(data, bit));
        place = place + symbol.advance < JPEG_LAST ? place + symbol.advance : JPEG_LAST;
        if (block)
            block[place] = (int16_t)symbol.value;
    }
    point->bit = (uint32_t)bit;
    return symbol.bits > 0;
}

/* Reads `count` MCUs of one restart interval, which ends at `end_bit`, into zeroed blocks that
 * follow one another, or with NULL steps over them. False if a code is invalid or the interval is
 * too short. Any point is safe, if JPEG_BLOCK_MAX_BYTES can be read after the interval. */
JPEG_FUNCTION bool jpeg_read_mcus(const jpeg_scan *scan, const uint8_t *data, uint32_t end_bit,
                                  jpeg_point *point, int count, int16_t *blocks)
{
    for (int mcu = 0; mcu < count; mcu++) {
        for (int i = 0; i < scan->block_count; i++) {
            if (point->bit > end_bit ||
                !jpeg_read_block(scan, scan->block_components[i], data, point, blocks))
                return false;
            if (blocks)
                blocks += JPEG_BLOCK_VALUES;
        }
    }
    return point->bit <= end_bit;
}

#endif
