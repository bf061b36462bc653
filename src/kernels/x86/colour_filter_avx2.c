/* The filters' loops in AVX2. */
#include "kernels/x86/colour_avx2.h"

/* Saturates two vectors of words, and keeps their order. */
SPECIALISED __m256i packed(__m256i first, __m256i second)
{
    return _mm256_permute4x64_epi64(_mm256_packus_epi16(first, second), 0xD8);
}

/* Adds a times the even bytes of `weights` and b times the odd ones to two halves of words. */
SPECIALISED void add_pair(__m256i sums[2], const uint8_t *a, const uint8_t *b, __m256i weights)
{
    __m256i first = load(a), second = load(b);
    sums[0] = _mm256_add_epi16(sums[0],
                               _mm256_maddubs_epi16(_mm256_unpacklo_epi8(first, second), weights));
    sums[1] = _mm256_add_epi16(sums[1],
                               _mm256_maddubs_epi16(_mm256_unpackhi_epi8(first, second), weights));
}

static void smooth(const uint8_t *middle, int64_t pixel, int64_t row, int64_t count,
                   uint8_t *target)
{
    if (count < VECTOR_BYTES) {
        scalar_kernels()->colour.smooth(middle, pixel, row, count, target);
        return;
    }
    const __m256i ones = _mm256_set1_epi8(1), thirteenth = _mm256_set1_epi16(65536 / 13 + 1);
    for (int64_t next = 0; next < count; next += VECTOR_BYTES) {
        int64_t i = overlapped(next, count, VECTOR_BYTES);
        const uint8_t *at = middle + i;
        __m256i sums[2] = {_mm256_set1_epi16(6), _mm256_set1_epi16(6)};
        add_pair(sums, at - row - pixel, at - row + pixel, ones);
        add_pair(sums, at + row - pixel, at + row + pixel, ones);
        add_pair(sums, at - row, at + row, ones);
        add_pair(sums, at - pixel, at + pixel, ones);
        add_pair(sums, at, at, _mm256_set1_epi16(5));
        store(target + i, _mm256_packus_epi16(_mm256_mulhi_epu16(sums[0], thirteenth),
                                              _mm256_mulhi_epu16(sums[1], thirteenth)));
    }
}

/* With a constant number of pairs, the loops below keep their rows and weights in registers. */
#define WITH_CONSTANT_PAIRS(loop, rows, weights, pairs, count, target)                             \
    ((pairs) == 2   ? loop(rows, weights, 2, count, target)                                        \
     : (pairs) == 3 ? loop(rows, weights, 3, count, target)                                        \
     : (pairs) == 4 ? loop(rows, weights, 4, count, target)                                        \
                    : loop(rows, weights, pairs, count, target))

SPECIALISED void fold_byte_vectors(const uint8_t *const *restrict rows,
                                   const int16_t *restrict weights, int pairs, int64_t count,
                                   int16_t *restrict target)
{
    const __m256i scale = _mm256_set1_epi8(1 << FOLD_VALUE_BITS);
    for (int64_t next = 0; next < count; next += VECTOR_BYTES) {
        int64_t i = overlapped(next, count, VECTOR_BYTES);
        __m256i low = _mm256_setzero_si256(), high = low;
#pragma GCC unroll 4
        for (int pair = 0; pair < pairs; pair++) {
            __m256i both[2] = {_mm256_setzero_si256(), _mm256_setzero_si256()};
            __m256i weight = _mm256_set1_epi16(weights[pair]);
            add_pair(both, rows[2 * pair] + i, rows[2 * pair + 1] + i, scale);
            low = _mm256_add_epi16(low, _mm256_mulhrs_epi16(both[0], weight));
            high = _mm256_add_epi16(high, _mm256_mulhrs_epi16(both[1], weight));
        }
        store(target + i, _mm256_permute2x128_si256(low, high, 0x20));
        store(target + i + 16, _mm256_permute2x128_si256(low, high, 0x31));
    }
}

static void fold_bytes(const uint8_t *const *rows, const int16_t *weights, int pairs, int64_t count,
                       int16_t *target)
{
    if (count < VECTOR_BYTES)
        scalar_kernels()->colour.fold_bytes(rows, weights, pairs, count, target);
    else
        WITH_CONSTANT_PAIRS(fold_byte_vectors, rows, weights, pairs, count, target);
}

SPECIALISED void fold_word_vectors(const int16_t *const *restrict rows,
                                   const int16_t *restrict weights, int pairs, int64_t count,
                                   uint8_t *restrict target)
{
    for (int64_t next = 0; next < count; next += VECTOR_BYTES) {
        int64_t i = overlapped(next, count, VECTOR_BYTES);
        __m256i low = _mm256_set1_epi16(1 << (FOLD_VALUE_BITS - 1)), high = low;
#pragma GCC unroll 4
        for (int pair = 0; pair < pairs; pair++) {
            const int16_t *a = rows[2 * pair] + i, *b = rows[2 * pair + 1] + i;
            __m256i weight = _mm256_set1_epi16(weights[pair]);
            __m256i first = _mm256_add_epi16(load(a), load(b));
            __m256i second = _mm256_add_epi16(load(a + 16), load(b + 16));
            low = _mm256_add_epi16(low, _mm256_mulhrs_epi16(first, weight));
            high = _mm256_add_epi16(high, _mm256_mulhrs_epi16(second, weight));
        }
        store(target + i, packed(_mm256_srai_epi16(low, FOLD_VALUE_BITS),
                                 _mm256_srai_epi16(high, FOLD_VALUE_BITS)));
    }
}

static void fold_words(const int16_t *const *rows, const int16_t *weights, int pairs, int64_t count,
                       uint8_t *target)
{
    if (count < VECTOR_BYTES)
        scalar_kernels()->colour.fold_words(rows, weights, pairs, count, target);
    else
        WITH_CONSTANT_PAIRS(fold_word_vectors, rows, weights, pairs, count, target);
}

static void weighted_sum(const float *const *rows, const float *weights, int64_t row_count,
                         int64_t count, float *target)
{
    enum { VECTORS = 6, BLOCK = 8 * VECTORS };
    if (count < BLOCK) {
        scalar_kernels()->colour.weighted_sum(rows, weights, row_count, count, target);
        return;
    }
    for (int64_t next = 0; next < count; next += BLOCK) {
        int64_t i = overlapped(next, count, BLOCK);
        __m256 sums[VECTORS] = {0};
        for (int64_t row = 0; row < row_count; row++) {
#pragma GCC unroll 6
            for (int vector = 0; vector < VECTORS; vector++)
                sums[vector] += _mm256_loadu_ps(rows[row] + i + 8 * vector) * weights[row];
        }
#pragma GCC unroll 6
        for (int vector = 0; vector < VECTORS; vector++)
            _mm256_storeu_ps(target + i + 8 * vector, sums[vector]);
    }
}

static void to_floats(const uint8_t *source, int64_t count, float *target)
{
    int64_t i = 0;
#pragma GCC unroll 4
    for (; i + 8 <= count; i += 8) {
        __m256i values = _mm256_cvtepu8_epi32(_mm_loadl_epi64((const void *)(source + i)));
        _mm256_storeu_ps(target + i, _mm256_cvtepi32_ps(values));
    }
    for (; i < count; i++)
        target[i] = source[i];
}

/* NaN, and whatever is too far below 0, becomes the lowest integer. */
SPECIALISED __m256i rounded(const float *values)
{
    return _mm256_cvtps_epi32(_mm256_min_ps(_mm256_set1_ps(255), _mm256_loadu_ps(values)));
}

static void to_bytes(const float *source, int64_t count, uint8_t *target)
{
    if (count < VECTOR_BYTES) {
        scalar_kernels()->colour.to_bytes(source, count, target);
        return;
    }
    for (int64_t next = 0; next < count; next += VECTOR_BYTES) {
        int64_t i = overlapped(next, count, VECTOR_BYTES);
        const float *from = source + i;
        __m256i bytes =
            _mm256_packus_epi16(_mm256_packs_epi32(rounded(from), rounded(from + 8)),
                                _mm256_packs_epi32(rounded(from + 16), rounded(from + 24)));
        store(target + i,
              _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7)));
    }
}

void fill_filters_avx2(kernels *table)
{
    table->colour.smooth = smooth;
    table->colour.fold_bytes = fold_bytes;
    table->colour.fold_words = fold_words;
    table->colour.weighted_sum = weighted_sum;
    table->colour.to_floats = to_floats;
    table->colour.to_bytes = to_bytes;
}
