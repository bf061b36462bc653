/* Eight pixels of up to four bytes as the 32-bit words of an AVX2 vector. */
#ifndef STOKER_KERNELS_X86_PIXEL_WORDS_H
#define STOKER_KERNELS_X86_PIXEL_WORDS_H

#include <immintrin.h>
#include <stdint.h>

#include "kernels/specialised.h"

enum { GROUP = 8, ZERO_BYTE = 0x80 };

/* Four packed pixels from each place, one in each lane. Reads 16 bytes from both. */
SPECIALISED __m256i load_quartets(const uint8_t *low, const uint8_t *high, int bytes)
{
    __m256i packed = _mm256_loadu2_m128i((const void *)high, (const void *)low);
    __m128i spread = _mm_add_epi32(
        _mm_set1_epi32(0x03020100),
        _mm_setr_epi32(0, 0x01010101 * bytes, 0x02020202 * bytes, 0x03030303 * bytes));
    return bytes == 4 ? packed : _mm256_shuffle_epi8(packed, _mm256_broadcastsi128_si256(spread));
}

/* The way back, which leaves four packed pixels at the start of each lane. */
SPECIALISED __m256i pack_quartets(__m256i pixels, int bytes)
{
#define KEPT(i) (char)((i) < 4 * bytes ? (i) / bytes * 4 + (i) % bytes : ZERO_BYTE)
#define FOUR(i) KEPT(i), KEPT((i) + 1), KEPT((i) + 2), KEPT((i) + 3)
    const __m128i kept = _mm_setr_epi8(FOUR(0), FOUR(4), FOUR(8), FOUR(12));
#undef FOUR
#undef KEPT
    return bytes == 4 ? pixels : _mm256_shuffle_epi8(pixels, _mm256_broadcastsi128_si256(kept));
}

/* Writes exactly eight packed pixels. */
SPECIALISED void store_group(uint8_t *target, __m256i pixels, int bytes)
{
#define WORD(i) ((i) < bytes ? (i) : (i)-bytes + 4)
    if (bytes < 4)
        pixels = _mm256_permutevar8x32_epi32(
            pack_quartets(pixels, bytes),
            _mm256_setr_epi32(0, WORD(1), WORD(2), WORD(3), WORD(4), WORD(5), 0, 0));
#undef WORD
    if (bytes == 4)
        _mm256_storeu_si256((__m256i *)target, pixels);
    else if (bytes == 1)
        _mm_storel_epi64((__m128i *)target, _mm256_castsi256_si128(pixels));
    else
        _mm_storeu_si128((__m128i *)target, _mm256_castsi256_si128(pixels));
    if (bytes == 3)
        _mm_storel_epi64((__m128i *)(target + 16), _mm256_extracti128_si256(pixels, 1));
}

#endif
