/* The loops over a progressive JPEG's AC scans. Each instruction set of x86 compiles its own.
 *
 * How many bits a refinement has depends only on which coefficients are not zero. That is one word
 * for a block, so no loop here visits the places that a run passes over. */
#ifndef STOKER_KERNELS_JPEG_BAND_LOOPS_H
#define STOKER_KERNELS_JPEG_BAND_LOOPS_H

#include "kernels/jpeg/entropy.h"
#include "kernels/jpeg/kernels.h"

#define BAND_FUNCTION static inline __attribute__((always_inline))

/* Some processors that have AVX2 take hundreds of cycles over PDEP. None with AVX-512 does. */
#ifdef __AVX512BW__
#include <immintrin.h>

BAND_FUNCTION uint64_t nth_set_bit(uint64_t bits, unsigned number)
{
    return _pdep_u64(UINT64_C(1) << number, bits);
}

BAND_FUNCTION uint64_t reverse_bits(uint64_t bits)
{
    const uint64_t ones = UINT64_MAX / 3, twos = UINT64_MAX / 5, fours = UINT64_MAX / 17;
    bits = (bits & ones) << 1 | (bits >> 1 & ones);
    bits = (bits & twos) << 2 | (bits >> 2 & twos);
    return __builtin_bswap64((bits & fours) << 4 | (bits >> 4 & fours));
}

BAND_FUNCTION void refine_block(int16_t *block, uint64_t old, uint64_t corrections, uint64_t added,
                                uint64_t positive, int step)
{
    uint64_t grown = _pdep_u64(reverse_bits(corrections), old) | added;
#pragma GCC unroll 2
    for (int first = 0; first < JPEG_BLOCK_VALUES; first += 32) {
        __m512i values = _mm512_load_si512(block + first);
        __mmask32 down = _mm512_movepi16_mask(values) | (added & ~positive) >> first;
        __m512i steps = _mm512_mask_blend_epi16(down, _mm512_set1_epi16((short)step),
                                                _mm512_set1_epi16((short)-step));
        _mm512_store_si512(block + first,
                           _mm512_mask_add_epi16(values, grown >> first, values, steps));
    }
}
#else
/* 0 if there are too few. */
BAND_FUNCTION uint64_t nth_set_bit(uint64_t bits, unsigned number)
{
    /* Most runs are short, and pass through this without a branch. */
    bits &= bits - (number > 0);
    bits &= bits - (number > 1);
    bits &= bits - (number > 2);
    for (; number > 3; number--)
        bits &= bits - 1;
    return bits & -bits;
}

/* `corrections` has a bit for each of the `old` coefficients, of which the first is the highest. */
BAND_FUNCTION void refine_block(int16_t *block, uint64_t old, uint64_t corrections, uint64_t added,
                                uint64_t positive, int step)
{
    for (; old; old &= old - 1, corrections <<= 1) {
        int16_t *value = &block[__builtin_ctzll(old)];
        *value = (int16_t)(*value + (int)(corrections >> 63) * (*value < 0 ? -step : step));
    }
    for (; added; added &= added - 1)
        block[__builtin_ctzll(added)] = (int16_t)(positive & added & -added ? step : -step);
}
#endif

typedef struct band_reader {
    const uint8_t *data;
    size_t bit;
    uint64_t window;
    uint64_t ahead; /* Fewer of the same bits, which do not have to wait for a load. */
} band_reader;

BAND_FUNCTION band_reader open_band(const jpeg_band *band)
{
    uint64_t window = jpeg_window(band->data, band->bit);
    return (band_reader){band->data, band->bit, window, window};
}

BAND_FUNCTION void pass_bits(band_reader *reader, unsigned count)
{
    enum { MOST_BEFORE_A_CODE = 57 - JPEG_LONGEST_CODE };
    reader->ahead = reader->window << count % 64;
    reader->bit += count;
    reader->window = jpeg_window(reader->data, reader->bit);
    if (__builtin_expect(count > MOST_BEFORE_A_CODE, 0))
        reader->ahead = jpeg_window(reader->data, reader->bit);
}

/* The `count` bits, at most 63, that come `skipped` bits on. */
BAND_FUNCTION uint64_t peek_bits(const band_reader *reader, unsigned skipped, unsigned count)
{
    uint64_t bits = reader->window << skipped;
    if (__builtin_expect(skipped + count > 57, 0))
        bits = jpeg_window(reader->data, reader->bit + skipped) >> 32 << 32 |
               jpeg_window(reader->data, reader->bit + skipped + 32) >> 32;
    return bits >> 1 >> (63 - count);
}

/* After the code of an end of band. It counts the block in which it is. */
BAND_FUNCTION unsigned read_end_run(band_reader *reader, unsigned length, unsigned size)
{
    unsigned run = (1U << size) + (unsigned)peek_bits(reader, length, size);
    pass_bits(reader, length + size);
    return run;
}

BAND_FUNCTION bool fail_at(jpeg_band *band, const band_reader *reader)
{
    band->bit = reader->bit;
    return false;
}

BAND_FUNCTION bool start_blocks(jpeg_band *band, uint64_t *nonzero, int16_t *blocks, int count,
                                bool decodes)
{
    const jpeg_scan *scan = band->scan;
    const jpeg_huffman *table = &scan->tables[scan->ac_table[0]];
    const unsigned first = scan->first, last = scan->last, scale = 1U << scan->low_bit;
    band_reader reader = open_band(band);
    size_t i = band->end_run;
    while (i < (size_t)count && reader.bit <= band->end_bit) {
        uint64_t found = 0;
        unsigned ended = 1;
        for (unsigned place = first; place <= last; place++) {
            unsigned code = jpeg_find_code(table, reader.ahead);
            unsigned length = code & 63, size = code >> 8 & 15, run = code >> 12;
            place += run;
            if (size == 0 && run < JPEG_LONGEST_RUN) {
                if (!code)
                    return fail_at(band, &reader);
                ended = read_end_run(&reader, length, run);
                break;
            }
            if (size > 0) {
                if (place > last)
                    return fail_at(band, &reader);
                found |= UINT64_C(1) << place;
                if (decodes)
                    blocks[i * JPEG_BLOCK_VALUES + place] =
                        (int16_t)(jpeg_extend(reader.window << length, (int)size) * scale);
            }
            pass_bits(&reader, length + size);
        }
        nonzero[i] |= found;
        i += ended;
    }
    band->bit = reader.bit;
    band->end_run = i - count;
    return reader.bit <= band->end_bit;
}

BAND_FUNCTION bool refine_blocks(jpeg_band *band, uint64_t *nonzero, int16_t *blocks, int count,
                                 bool decodes)
{
    const jpeg_scan *scan = band->scan;
    const jpeg_huffman *table = &scan->tables[scan->ac_table[0]];
    const uint64_t places = UINT64_MAX << scan->first & UINT64_MAX >> (JPEG_LAST - scan->last);
    band_reader reader = open_band(band);
    unsigned end_run = band->end_run;
    for (size_t i = 0; i < (size_t)count && reader.bit <= band->end_bit; i++) {
        const uint64_t old = nonzero[i] & places;
        uint64_t left = places, corrections = 0, added = 0, positive = 0;
        while (left && end_run == 0) {
            unsigned code = jpeg_find_code(table, reader.ahead);
            unsigned length = code & 63, size = code >> 8 & 15, run = code >> 12;
            if (code && size == 0 && run < JPEG_LONGEST_RUN) {
                end_run = read_end_run(&reader, length, run);
                break;
            }
            uint64_t reached = nth_set_bit(left & ~old, run), passed = reached - 1;
            if (__builtin_expect(!code || size > (reached != 0), 0))
                return fail_at(band, &reader);
            unsigned corrected = __builtin_popcountll(old & left & passed);
            added |= reached & -(uint64_t)size;
            if (decodes) {
                positive |= reached & (uint64_t)((int64_t)(reader.window << length) >> 63);
                corrections =
                    corrections << corrected | peek_bits(&reader, length + size, corrected);
            }
            pass_bits(&reader, length + size + corrected);
            left &= ~(passed | reached);
        }
        end_run -= end_run > 0;
        unsigned corrected = __builtin_popcountll(old & left);
        if (decodes) {
            corrections = corrections << corrected | peek_bits(&reader, 0, corrected);
            refine_block(blocks + i * JPEG_BLOCK_VALUES, old,
                         corrections << 1 << (63 - __builtin_popcountll(old)), added, positive,
                         1 << scan->low_bit);
        }
        pass_bits(&reader, corrected);
        nonzero[i] |= added;
    }
    band->bit = reader.bit;
    band->end_run = end_run;
    return reader.bit <= band->end_bit;
}

static bool start_band(jpeg_band *band, uint64_t *nonzero, int16_t *blocks, int count)
{
    return blocks ? start_blocks(band, nonzero, blocks, count, true)
                  : start_blocks(band, nonzero, NULL, count, false);
}

static bool refine_band(jpeg_band *band, uint64_t *nonzero, int16_t *blocks, int count)
{
    return blocks ? refine_blocks(band, nonzero, blocks, count, true)
                  : refine_blocks(band, nonzero, NULL, count, false);
}

#endif
