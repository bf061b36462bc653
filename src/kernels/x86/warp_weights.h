/* The weights of bilinear warps for AVX2, for eight pixels. */
#ifndef STOKER_KERNELS_X86_WARP_WEIGHTS_H
#define STOKER_KERNELS_X86_WARP_WEIGHTS_H

#include <immintrin.h>

#include "kernels/warp_rows.h"

static inline __m256i all(int32_t value)
{
    return _mm256_set1_epi32(value);
}

static inline __m256i pair_of(__m256i first, __m256i second)
{
    return _mm256_blend_epi16(first, _mm256_slli_epi32(second, 16), 0xAA);
}

/* As warp_linear_weights(), in a pair for each of the two rows. */
static inline void linear_weights(__m256i phase_x, __m256i phase_y, __m256i weights[2])
{
    const int unit = WARP_LINEAR_BITS - WARP_PHASE_BITS;
    __m256i corner = _mm256_add_epi32(_mm256_madd_epi16(phase_x, phase_y), all(2));
    corner = _mm256_srli_epi32(corner, 2 * WARP_PHASE_BITS - WARP_LINEAR_BITS);
    __m256i below = _mm256_slli_epi32(phase_y, unit);
    __m256i right = _mm256_sub_epi32(_mm256_slli_epi32(phase_x, unit), corner);
    __m256i own = _mm256_sub_epi32(_mm256_sub_epi32(all(1 << WARP_LINEAR_BITS), right), below);
    weights[0] = pair_of(own, right);
    weights[1] = pair_of(_mm256_sub_epi32(below, corner), corner);
}

#endif
