/* How the row filters for AVX2 sum over the one or two parts of a `taps`' weights. */
#ifndef STOKER_KERNELS_X86_WEIGHTED_SUMS_H
#define STOKER_KERNELS_X86_WEIGHTED_SUMS_H

#include <immintrin.h>

#include "kernels/specialised.h"
#include "kernels/taps.h"

/* Adds a pair of taps, whose fine weights lie `pairs` vectors after `weights`. */
SPECIALISED void add_products(__m256i sums[2], __m256i words, const __m256i *weights, int pairs,
                              int parts)
{
    sums[0] = _mm256_add_epi32(sums[0], _mm256_madd_epi16(words, weights[0]));
    if (parts == 2)
        sums[1] = _mm256_add_epi32(sums[1], _mm256_madd_epi16(words, weights[pairs]));
}

SPECIALISED __m256i whole_sum(const __m256i sums[2], int parts)
{
    return parts == 2 ? _mm256_add_epi32(sums[0], _mm256_srai_epi32(sums[1], FINE_BITS)) : sums[0];
}

#endif
