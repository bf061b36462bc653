/* Undoes PNG's filters with AVX2, eight rows at a time. */
#include <string.h>

#include "kernels/x86/pixel_words.h"

enum { WAVE_ROWS = 8 };
typedef uint8_t wave __attribute__((vector_size(32)));

#define lesser(a, b) ((wave)_mm256_min_epu8((__m256i)(a), (__m256i)(b)))
#define greater(a, b) ((wave)_mm256_max_epu8((__m256i)(a), (__m256i)(b)))
#define excess(a, b) ((wave)_mm256_subs_epu8((__m256i)(a), (__m256i)(b)))
#define choose(mask, a, b) ((wave)_mm256_blendv_epi8((__m256i)(b), (__m256i)(a), (__m256i)(mask)))

SPECIALISED wave shift_in(wave lanes, const void *first)
{
    int32_t word;
    memcpy(&word, first, sizeof word);
    __m256i before =
        _mm256_inserti128_si256(_mm256_set1_epi32(word), _mm256_castsi256_si128((__m256i)lanes), 1);
    return (wave)_mm256_alignr_epi8((__m256i)lanes, before, 12);
}

/* Within each half. */
SPECIALISED void transpose(wave words[4])
{
    const __m256i a = (__m256i)words[0], b = (__m256i)words[1], c = (__m256i)words[2],
                  d = (__m256i)words[3];
    const __m256i low[] = {_mm256_unpacklo_epi32(a, b), _mm256_unpacklo_epi32(c, d)};
    const __m256i high[] = {_mm256_unpackhi_epi32(a, b), _mm256_unpackhi_epi32(c, d)};
    words[0] = (wave)_mm256_unpacklo_epi64(low[0], low[1]);
    words[1] = (wave)_mm256_unpackhi_epi64(low[0], low[1]);
    words[2] = (wave)_mm256_unpacklo_epi64(high[0], high[1]);
    words[3] = (wave)_mm256_unpackhi_epi64(high[0], high[1]);
}

SPECIALISED void load_waves(const uint8_t *source, int64_t stride, int bytes, wave pixels[4])
{
#pragma GCC unroll 4
    for (int row = 0; row < 4; row++)
        pixels[row] =
            (wave)load_quartets(source + row * stride, source + (row + 4) * stride, bytes);
    transpose(pixels);
}

SPECIALISED void store_waves(uint8_t *target, int64_t stride, int bytes, wave pixels[4])
{
    transpose(pixels);
#pragma GCC unroll 4
    for (int row = 0; row < 4; row++)
        _mm256_storeu2_m128i((void *)(target + (row + 4) * stride), (void *)(target + row * stride),
                             pack_quartets((__m256i)pixels[row], bytes));
}

#include "kernels/png_wavefront.h"

void fill_png_avx2(kernels *table)
{
    table->unfilter_png = unfilter_png;
}
