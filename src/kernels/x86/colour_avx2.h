/* What the AVX2 colour, filter and noise loops share. */
#ifndef STOKER_KERNELS_X86_COLOUR_AVX2_H
#define STOKER_KERNELS_X86_COLOUR_AVX2_H

#include <immintrin.h>

#include "kernels/kernels.h"

enum { VECTOR_BYTES = 32 };

SPECIALISED __m256i in_both_lanes(const void *bytes)
{
    return _mm256_broadcastsi128_si256(_mm_loadu_si128(bytes));
}

SPECIALISED __m256i load(const void *from)
{
    return _mm256_loadu_si256(from);
}

SPECIALISED void store(void *to, __m256i value)
{
    _mm256_storeu_si256(to, value);
}

/* Where the vector at `next` starts, if the last one is to overlap the one before it. */
SPECIALISED int64_t overlapped(int64_t next, int64_t count, int64_t length)
{
    return next + length <= count ? next : count - length;
}

/* Half 0 or 1 of the bytes as words, or of the words as floats, in the order that packing undoes.
 */
SPECIALISED __m256i words_of(__m256i bytes, int half)
{
    const __m256i zero = _mm256_setzero_si256();
    return half ? _mm256_unpackhi_epi8(bytes, zero) : _mm256_unpacklo_epi8(bytes, zero);
}

SPECIALISED __m256 floats_of(__m256i words, int half)
{
    const __m256i zero = _mm256_setzero_si256();
    return _mm256_cvtepi32_ps(half ? _mm256_unpackhi_epi16(words, zero)
                                   : _mm256_unpacklo_epi16(words, zero));
}

SPECIALISED __m256 quarter_of(__m256i bytes, int quarter)
{
    return floats_of(words_of(bytes, quarter / 2), quarter % 2);
}

/* Saturates. */
SPECIALISED __m256i bytes_of(const __m256i quarters[4])
{
    return _mm256_packus_epi16(_mm256_packs_epi32(quarters[0], quarters[1]),
                               _mm256_packs_epi32(quarters[2], quarters[3]));
}

#endif
