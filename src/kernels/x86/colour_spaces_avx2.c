/* The conversions between colour spaces in AVX2. */
#include <math.h>

#include "kernels/x86/colour_avx2.h"

SPECIALISED __m256i luma_words(__m256i red, __m256i green, __m256i blue)
{
    const __m256i weights = _mm256_set1_epi32(LUMA_BLUE << 16 | LUMA_RED);
    red = _mm256_sub_epi16(red, green);
    blue = _mm256_sub_epi16(blue, green);
    __m256i low = _mm256_madd_epi16(_mm256_unpacklo_epi16(red, blue), weights);
    __m256i high = _mm256_madd_epi16(_mm256_unpackhi_epi16(red, blue), weights);
    __m256i twice = _mm256_packs_epi32(_mm256_srai_epi32(low, 15), _mm256_srai_epi32(high, 15));
    return _mm256_add_epi16(green, _mm256_mulhrs_epi16(twice, _mm256_set1_epi16(1 << 14)));
}

static void luma(const tile *source, int count, uint8_t *target)
{
    for (int x = 0; x < count; x += VECTOR_BYTES) {
        __m256i red = load(source->planes[0] + x), green = load(source->planes[1] + x);
        __m256i blue = load(source->planes[2] + x);
        __m256i low = luma_words(words_of(red, 0), words_of(green, 0), words_of(blue, 0));
        __m256i high = luma_words(words_of(red, 1), words_of(green, 1), words_of(blue, 1));
        store(target + x, _mm256_packus_epi16(low, high));
    }
}

SPECIALISED __m256i at_least(__m256i a, __m256i b)
{
    return _mm256_cmpeq_epi8(_mm256_max_epu8(a, b), a);
}

static void to_hsv(tile *pixels, int count)
{
    const __m256i one = _mm256_set1_epi8(1), two = _mm256_set1_epi8(2);
    for (int x = 0; x < count; x += VECTOR_BYTES) {
        __m256i red = load(pixels->planes[0] + x), green = load(pixels->planes[1] + x);
        __m256i blue = load(pixels->planes[2] + x);
        __m256i more = _mm256_max_epu8(red, green), less = _mm256_min_epu8(red, green);
        __m256i high = _mm256_max_epu8(more, blue), low = _mm256_min_epu8(less, blue);
        __m256i gap = _mm256_sub_epi8(high, _mm256_max_epu8(less, _mm256_min_epu8(more, blue)));
        __m256i chroma = _mm256_sub_epi8(high, low);
        __m256i reddest = _mm256_cmpeq_epi8(red, high), greenest = _mm256_cmpeq_epi8(green, high);
        __m256i rises = _mm256_blendv_epi8(at_least(red, green), at_least(blue, red), greenest);
        rises = _mm256_blendv_epi8(rises, at_least(green, blue), reddest);
        /* One more than the sixths at which the hue starts, so that it is never negative. */
        __m256i start = _mm256_andnot_si256(reddest, _mm256_blendv_epi8(two + two, two, greenest));
        start = _mm256_add_epi8(start, _mm256_and_si256(rises, two));
        __m256i hues[4], saturations[4];
#pragma GCC unroll 4
        for (int i = 0; i < 4; i++) {
            __m256 width = quarter_of(_mm256_max_epu8(chroma, one), i);
            __m256 way = (quarter_of(_mm256_andnot_si256(rises, gap), i) -
                          quarter_of(_mm256_and_si256(rises, gap), i)) /
                         width;
            __m256 turn = (quarter_of(start, i) - 1.0F + way) / 6.0F;
            turn += _mm256_and_ps(_mm256_cmp_ps(turn, _mm256_setzero_ps(), _CMP_LT_OQ),
                                  _mm256_set1_ps(1));
            hues[i] = _mm256_cvttps_epi32(turn * 255.0F);
            saturations[i] =
                _mm256_cvttps_epi32(width / quarter_of(_mm256_max_epu8(high, one), i) * 255.0F);
        }
        __m256i grey = _mm256_cmpeq_epi8(high, low);
        store(pixels->planes[0] + x, _mm256_andnot_si256(grey, bytes_of(hues)));
        store(pixels->planes[1] + x, _mm256_andnot_si256(grey, bytes_of(saturations)));
        store(pixels->planes[2] + x, high);
    }
}

/* Gives the sixth of the circle, and how far the middle and the lowest value lie below the top. */
SPECIALISED void hsv_words(__m256i hue, __m256i saturation, __m256i value, __m256i results[3])
{
    const __m256i span = _mm256_set1_epi16(HUE_THIRD);
    hue = _mm256_add_epi16(hue, hue);
    __m256i sixth = _mm256_mulhi_epu16(hue, _mm256_set1_epi16(65536 / HUE_THIRD + 1));
    __m256i way = _mm256_sub_epi16(hue, _mm256_mullo_epi16(sixth, span));
    __m256i odd = _mm256_srai_epi16(_mm256_slli_epi16(sixth, 15), 15);
    way = _mm256_blendv_epi8(_mm256_sub_epi16(span, way), way, odd);
    __m256i chroma = _mm256_mullo_epi16(value, saturation);
    const float scale = 1.0F / (HUE_THIRD * 255);
    results[0] = sixth;
    results[1] =
        _mm256_packs_epi32(_mm256_cvtps_epi32(floats_of(chroma, 0) * floats_of(way, 0) * scale),
                           _mm256_cvtps_epi32(floats_of(chroma, 1) * floats_of(way, 1) * scale));
    results[2] = _mm256_mulhi_epu16(_mm256_add_epi16(chroma, _mm256_set1_epi16(128)),
                                    _mm256_set1_epi16(257));
}

static void from_hsv(tile *pixels, int count)
{
    /* By channel and sixth: whether it has the middle value, and whether the lowest. */
    static const int8_t middles[3][16] = {
        {0, -1, 0, 0, -1}, {-1, 0, 0, -1, 0, 0, -1}, {0, 0, -1, 0, 0, -1}};
    static const int8_t lowests[3][16] = {
        {0, 0, -1, -1}, {0, 0, 0, 0, -1, -1}, {-1, -1, 0, 0, 0, 0, -1}};
    for (int x = 0; x < count; x += VECTOR_BYTES) {
        __m256i hue = load(pixels->planes[0] + x), saturation = load(pixels->planes[1] + x);
        __m256i value = load(pixels->planes[2] + x), low[3], high[3];
        hsv_words(words_of(hue, 0), words_of(saturation, 0), words_of(value, 0), low);
        hsv_words(words_of(hue, 1), words_of(saturation, 1), words_of(value, 1), high);
        __m256i sixth = _mm256_packus_epi16(low[0], high[0]);
        __m256i middle = _mm256_packus_epi16(low[1], high[1]);
        __m256i lowest = _mm256_packus_epi16(low[2], high[2]);
#pragma GCC unroll 3
        for (int channel = 0; channel < 3; channel++) {
            __m256i fall = (middle & _mm256_shuffle_epi8(in_both_lanes(middles[channel]), sixth)) |
                           (lowest & _mm256_shuffle_epi8(in_both_lanes(lowests[channel]), sixth));
            store(pixels->planes[channel] + x, _mm256_sub_epi8(value, fall));
        }
    }
}

SPECIALISED __m256i product(__m256 values, float factor)
{
    return _mm256_cvttps_epi32(values * factor + 0.5F);
}

/* Gives what `product` does, for the bytes and factors of YCbCr. That rounds toward zero, so it is
 * one more wherever it is negative. */
SPECIALISED __m256i word_product(__m256i values, float factor)
{
    float whole = floorf(factor);
    __m256i fraction = _mm256_set1_epi16((short)((factor - whole) * 32768 + 0.5F));
    __m256i sum = _mm256_add_epi16(_mm256_mullo_epi16(values, _mm256_set1_epi16((short)whole)),
                                   _mm256_mulhrs_epi16(values, fraction));
    return _mm256_add_epi16(sum, _mm256_min_epi16(values, _mm256_set1_epi16(factor < 0)));
}

static void to_ycbcr(tile *pixels, int count)
{
    for (int x = 0; x < count; x += VECTOR_BYTES) {
        const __m256i rgb[3] = {load(pixels->planes[0] + x), load(pixels->planes[1] + x),
                                load(pixels->planes[2] + x)};
#pragma GCC unroll 3
        for (int channel = 0; channel < 3; channel++) {
            __m256i low = _mm256_set1_epi16(channel ? 128 << YCBCR_BITS : 0), high = low;
#pragma GCC unroll 3
            for (int from = 0; from < 3; from++) {
                float factor = ycbcr_of_rgb[channel][from];
                low = _mm256_add_epi16(low, word_product(words_of(rgb[from], 0), factor));
                high = _mm256_add_epi16(high, word_product(words_of(rgb[from], 1), factor));
            }
            store(pixels->planes[channel] + x,
                  _mm256_packus_epi16(_mm256_srai_epi16(low, YCBCR_BITS),
                                      _mm256_srai_epi16(high, YCBCR_BITS)));
        }
    }
}

static void from_ycbcr(tile *pixels, int count)
{
    for (int x = 0; x < count; x += VECTOR_BYTES) {
        __m256i results[3][4];
#pragma GCC unroll 4
        for (int i = 0; i < 4; i++) {
            __m256i grey = _mm256_cvttps_epi32(quarter_of(load(pixels->planes[0] + x), i));
            __m256 blue = quarter_of(load(pixels->planes[1] + x), i) - 128.0F;
            __m256 red = quarter_of(load(pixels->planes[2] + x), i) - 128.0F;
            __m256i sums[3] = {product(red, rgb_of_chroma[0][1]),
                               _mm256_add_epi32(product(blue, rgb_of_chroma[1][0]),
                                                product(red, rgb_of_chroma[1][1])),
                               product(blue, rgb_of_chroma[2][0])};
#pragma GCC unroll 3
            for (int channel = 0; channel < 3; channel++)
                results[channel][i] =
                    _mm256_add_epi32(grey, _mm256_srai_epi32(sums[channel], YCBCR_BITS));
        }
#pragma GCC unroll 3
        for (int channel = 0; channel < 3; channel++)
            store(pixels->planes[channel] + x, bytes_of(results[channel]));
    }
}

void fill_spaces_avx2(kernels *table)
{
    table->colour.luma = luma;
    table->colour.to_hsv = to_hsv;
    table->colour.from_hsv = from_hsv;
    table->colour.to_ycbcr = to_ycbcr;
    table->colour.from_ycbcr = from_ycbcr;
}
