/* The noise loops in AVX2. */
#include <math.h>

#include "kernels/x86/colour_avx2.h"

SPECIALISED __m256i rotated(__m256i words, int bits)
{
    return _mm256_slli_epi32(words, bits) | _mm256_srli_epi32(words, 32 - bits);
}

static void random_words(noise_source *source, int64_t count, uint32_t *target)
{
    __m256i first = load(source->state[0]), second = load(source->state[1]);
    __m256i third = load(source->state[2]), last = load(source->state[3]);
    for (int64_t i = 0; i < count; i += NOISE_LANES) {
        store(target + i, _mm256_add_epi32(rotated(_mm256_add_epi32(first, last), 7), first));
        __m256i shifted = _mm256_slli_epi32(second, 9);
        third ^= first;
        last ^= second;
        second ^= third;
        first ^= last;
        third ^= shifted;
        last = rotated(last, 11);
    }
    store(source->state[0], first);
    store(source->state[1], second);
    store(source->state[2], third);
    store(source->state[3], last);
}

SPECIALISED __m256 series(const float *terms, __m256 square)
{
    __m256 sum = _mm256_set1_ps(terms[0]);
#pragma GCC unroll 4
    for (int term = 1; term < SERIES_TERMS; term++)
        sum = sum * square + terms[term];
    return sum;
}

SPECIALISED __m256 radius_of(__m256i words)
{
    __m256i bits =
        _mm256_castps_si256(_mm256_cvtepi32_ps(_mm256_srli_epi32(words, 1) | _mm256_set1_epi32(1)));
    __m256i exponent = _mm256_srai_epi32(_mm256_sub_epi32(bits, _mm256_set1_epi32(0x3F3504F3)), 23);
    __m256 fraction = _mm256_castsi256_ps(_mm256_sub_epi32(bits, _mm256_slli_epi32(exponent, 23)));
    __m256 ratio = (fraction - 1.0F) / (fraction + 1.0F);
    return _mm256_sqrt_ps((31.0F - _mm256_cvtepi32_ps(exponent)) * (float)(2 * M_LN2) -
                          4.0F * ratio * series(atanh_series, ratio * ratio));
}

/* Each stage has a loop of its own, as one long chain of dependent operations would stall. */
static void random_normals(noise_source *source, int64_t count, float *target)
{
    random_words(source, count, (void *)target);
    for (int64_t i = 0; i < count; i += NOISE_GROUP)
        _mm256_storeu_ps(target + i, radius_of(load(target + i)));
    for (int64_t i = 0; i < count; i += NOISE_GROUP) {
        __m256i words = load(target + i + NOISE_LANES);
        __m256 radius = _mm256_castsi256_ps(load(target + i) ^ _mm256_slli_epi32(words, 31));
        __m256 swaps = _mm256_castsi256_ps(_mm256_slli_epi32(words, 30));
        __m256 angle = _mm256_cvtepi32_ps(_mm256_srai_epi32(words, 2)) * (float)(M_PI_4 * 0x1p-29);
        __m256 sine = angle * series(sine_series, angle * angle);
        __m256 cosine = series(cosine_series, angle * angle);
        _mm256_storeu_ps(target + i, radius * _mm256_blendv_ps(cosine, sine, swaps));
        _mm256_storeu_ps(target + i + NOISE_LANES, radius * _mm256_blendv_ps(sine, cosine, swaps));
    }
}

static void add_noise(const float *values, float scale, float offset, int64_t count, float *noise)
{
    int64_t i = 0;
    for (; i + 8 <= count; i += 8) {
        _mm256_storeu_ps(noise + i, _mm256_loadu_ps(values + i) +
                                        (_mm256_loadu_ps(noise + i) * scale + offset));
    }
    for (; i < count; i++)
        noise[i] = values[i] + (noise[i] * scale + offset);
}

void fill_noise_avx2(kernels *table)
{
    table->colour.random_words = random_words;
    table->colour.random_normals = random_normals;
    table->colour.add_noise = add_noise;
}
