/* Builds the tables for reading Huffman-coded blocks. */
#include "codecs/jpeg/huffman.h"

static const uint8_t zigzag[BLOCK_VALUES] = {
    0,  1,  8,  16, 9,  2,  3,  10, 17, 24, 32, 25, 18, 11, 4,  5,  12, 19, 26, 33, 40, 48,
    41, 34, 27, 20, 13, 6,  7,  14, 21, 28, 35, 42, 49, 56, 57, 50, 43, 36, 29, 22, 15, 23,
    30, 37, 44, 51, 58, 59, 52, 45, 38, 31, 39, 46, 53, 60, 61, 54, 47, 55, 62, 63};

/* A leap's last value may lie beyond the look-up. */
static void build_leaps(huffman_table *table)
{
    for (size_t start = 0; start < HUFFMAN_LOOKUPS; start++) {
        unsigned bits = 0, advance = 0;
        for (size_t next = start; advance < BLOCK_VALUES && table->bits[next] > 0 &&
                                  bits + table->lengths[next] <= HUFFMAN_LOOKUP_BITS &&
                                  bits + table->bits[next] <= HUFFMAN_QUICK_BITS;
             next = (start << bits) % HUFFMAN_LOOKUPS) {
            bits += table->bits[next];
            advance +=
                table->advances[next] == BLOCK_VALUES ? LEAP_ENDS_BLOCK : table->advances[next];
        }
        table->leaps[start] = (huffman_leap){bits, bits ? advance : BLOCK_VALUES};
    }
}

static const huffman_step slow_step = {.advance = STEP_IS_SLOW};

static size_t fill(huffman_table *table, size_t first, size_t count, huffman_step step, int length)
{
    memset(table->bits + first, step.bits, count);
    memset(table->advances + first, step.advance, count);
    memset(table->lengths + first, length, count);
    for (size_t i = first; i < first + count; i++)
        table->values[i] = step.value;
    return first + count;
}

void huffman_table_build(huffman_table *table, const uint8_t counts[HUFFMAN_LONGEST_CODE + 1],
                         const uint8_t *symbols, bool is_ac)
{
    table->symbols = symbols;
    memset(table->zigzag, BLOCK_LAST, sizeof table->zigzag);
    memcpy(table->zigzag, zigzag, sizeof zigzag);
    size_t filled = 0;
    int code = 0, symbol = 0;
    for (int length = 1; length <= HUFFMAN_LONGEST_CODE; length++) {
        code *= 2;
        for (int i = 0; i < counts[length]; i++, code++, symbol++) {
            /* The look-up has to see the sign too, which is the bit after the code. */
            for (int sign = 0; sign < 2 && length < HUFFMAN_LOOKUP_BITS; sign++) {
                huffman_step step = huffman_make_step(length, symbols[symbol], sign == 0);
                filled = fill(table, filled, HUFFMAN_LOOKUPS >> (length + 1),
                              step.bits > HUFFMAN_QUICK_BITS ? slow_step : step, length);
            }
        }
        table->code_ends[length] = code << (HUFFMAN_LONGEST_CODE - length);
        table->symbol_offsets[length] = symbol - code;
    }
    fill(table, filled, HUFFMAN_LOOKUPS - filled, slow_step, HUFFMAN_LOOKUP_BITS);
    if (is_ac)
        build_leaps(table);
}
