/* Builds the tables for reading Huffman-coded blocks, and decodes the rare long codes. */
#include "codecs/jpeg_huffman.h"

enum { LOOKUP_ENTRIES = 1 << HUFFMAN_LOOKUP_BITS };

const uint8_t huffman_zigzag[2 * BLOCK_VALUES] = {
    0,  1,  8,  16, 9,  2,  3,  10, 17, 24, 32, 25, 18, 11, 4,  5,  12, 19, 26, 33, 40, 48,
    41, 34, 27, 20, 13, 6,  7,  14, 21, 28, 35, 42, 49, 56, 57, 50, 43, 36, 29, 22, 15, 23,
    30, 37, 44, 51, 58, 59, 52, 45, 38, 31, 39, 46, 53, 60, 61, 54, 47, 55, 62, 63, 63, 63,
    63, 63, 63, 63, 63, 63, 63, 63, 63, 63, 63, 63, 63, 63, 63, 63, 63, 63, 63, 63, 63, 63,
    63, 63, 63, 63, 63, 63, 63, 63, 63, 63, 63, 63, 63, 63, 63, 63, 63, 63, 63, 63, 63, 63,
    63, 63, 63, 63, 63, 63, 63, 63, 63, 63, 63, 63, 63, 63, 63, 63, 63, 63};

/* A symbol is a count of zeros and the size of a value, whose first bit is 0 if it is negative. */
static huffman_step make_step(uint32_t code, int length, int symbol, bool negative)
{
    enum { LONGEST_RUN = 15 };
    int zeros = symbol >> 4, size = symbol & 15;
    return (huffman_step){.bits = length + size,
                          .advance = size > 0 || zeros == LONGEST_RUN ? zeros + 1 : BLOCK_VALUES,
                          .offset = (negative ? 1 - (1U << size) : 0) - (code << size)};
}

huffman_step huffman_long_step(const huffman_table *table, uint64_t window)
{
    for (int length = HUFFMAN_LOOKUP_BITS; length <= HUFFMAN_LONGEST_CODE; length++) {
        int code = (int)(window >> (64 - length));
        if (code < table->code_ends[length]) {
            int place = table->symbol_ends[length] - (table->code_ends[length] - code);
            return make_step(code, length, table->symbols[place], !(window << length >> 63));
        }
    }
    return (huffman_step){0};
}

/* `lengths` are those of the codes in `steps`. A leap's last value may lie beyond the look-up. */
static void build_leaps(huffman_table *table, const uint8_t *lengths)
{
    for (unsigned start = 0; start < LOOKUP_ENTRIES; start++) {
        unsigned bits = 0, advance = 0, rest = start;
        while (advance < BLOCK_VALUES && bits + lengths[rest] <= HUFFMAN_LOOKUP_BITS) {
            huffman_step step = table->steps[rest];
            bits += step.bits;
            advance += step.advance == BLOCK_VALUES ? LEAP_ENDS_BLOCK : step.advance;
            rest = (rest << step.bits) % LOOKUP_ENTRIES;
        }
        table->leaps[start] = (huffman_leap){bits, bits ? advance : BLOCK_VALUES};
    }
}

void huffman_table_build(huffman_table *table, const uint8_t counts[HUFFMAN_LONGEST_CODE + 1],
                         const uint8_t *symbols, bool is_ac)
{
    uint8_t lengths[LOOKUP_ENTRIES];
    table->symbols = symbols;
    int code = 0, symbol = 0, filled = 0;
    for (int length = 1; length <= HUFFMAN_LONGEST_CODE; length++) {
        code *= 2;
        for (int i = 0; i < counts[length]; i++, code++, symbol++) {
            /* The look-up has to see the sign too, which is the bit after the code. */
            for (int sign = 0; sign < 2 && length < HUFFMAN_LOOKUP_BITS; sign++) {
                huffman_step step = make_step(code, length, symbols[symbol], sign == 0);
                for (int end = filled + (LOOKUP_ENTRIES >> (length + 1)); filled < end; filled++) {
                    table->steps[filled] = step;
                    lengths[filled] = length;
                }
            }
        }
        table->code_ends[length] = code;
        table->symbol_ends[length] = symbol;
    }
    memset(table->steps + filled, 0, (LOOKUP_ENTRIES - filled) * sizeof(huffman_step));
    memset(lengths + filled, HUFFMAN_LONGEST_CODE, LOOKUP_ENTRIES - filled);
    if (is_ac)
        build_leaps(table, lengths);
}
