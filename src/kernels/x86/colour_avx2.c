/* The colour loops in AVX2. */
#include "kernels/x86/colour_avx2.h"

#include <string.h>

/* In three runs of 16 bytes a channel's bytes all have different places, as 16 % 3 is 1. So two
 * blends collect them, and one shuffle sorts them. */
static const int8_t thirds[18] = {-1, 0, 0, -1, 0, 0, -1, 0, 0, -1, 0, 0, -1, 0, 0, -1, 0, 0};
static const int8_t sorting[3][16] = {{0, 3, 6, 9, 12, 15, 2, 5, 8, 11, 14, 1, 4, 7, 10, 13},
                                      {1, 4, 7, 10, 13, 0, 3, 6, 9, 12, 15, 2, 5, 8, 11, 14},
                                      {2, 5, 8, 11, 14, 1, 4, 7, 10, 13, 0, 3, 6, 9, 12, 15}};
static const int8_t scattering[3][16] = {{0, 11, 6, 1, 12, 7, 2, 13, 8, 3, 14, 9, 4, 15, 10, 5},
                                         {5, 0, 11, 6, 1, 12, 7, 2, 13, 8, 3, 14, 9, 4, 15, 10},
                                         {10, 5, 0, 11, 6, 1, 12, 7, 2, 13, 8, 3, 14, 9, 4, 15}};

INLINE __m256i in_both_lanes(const void *bytes)
{
    return _mm256_broadcastsi128_si256(_mm_loadu_si128(bytes));
}

/* Selects the bytes whose place leaves this remainder of 3. */
INLINE __m256i third(int remainder)
{
    return in_both_lanes(thirds + (3 - remainder % 3) % 3);
}

static void split(const uint8_t *source, int count, int channels, tile *target)
{
    if (channels == 1) {
        memcpy(target->planes[0], source, count);
        return;
    }
    if (channels != 3 || count < VECTOR_BYTES) {
        scalar().split(source, count, channels, target);
        return;
    }
    for (int next = 0; next < count; next += VECTOR_BYTES) {
        int64_t x = overlapped(next, count, VECTOR_BYTES);
        const __m128i *from = (const void *)(source + 3 * x);
        __m256i first = _mm256_loadu2_m128i(from + 3, from);
        __m256i second = _mm256_loadu2_m128i(from + 4, from + 1);
        __m256i last = _mm256_loadu2_m128i(from + 5, from + 2);
#pragma GCC unroll 3
        for (int channel = 0; channel < 3; channel++) {
            __m256i plane = _mm256_blendv_epi8(first, second, third(channel + 2));
            plane = _mm256_blendv_epi8(plane, last, third(channel + 1));
            store(target->planes[channel] + x,
                  _mm256_shuffle_epi8(plane, in_both_lanes(sorting[channel])));
        }
    }
}

static void merge(const tile *source, int count, int channels, uint8_t *target)
{
    if (channels == 1) {
        memcpy(target, source->planes[0], count);
        return;
    }
    if (channels != 3 || count < VECTOR_BYTES) {
        scalar().merge(source, count, channels, target);
        return;
    }
    for (int next = 0; next < count; next += VECTOR_BYTES) {
        int64_t x = overlapped(next, count, VECTOR_BYTES);
        __m256i planes[3], runs[3];
#pragma GCC unroll 3
        for (int i = 0; i < 3; i++)
            planes[i] =
                _mm256_shuffle_epi8(load(source->planes[i] + x), in_both_lanes(scattering[i]));
#pragma GCC unroll 3
        for (int i = 0; i < 3; i++) {
            runs[i] = _mm256_blendv_epi8(planes[0], planes[1], third(4 - i));
            runs[i] = _mm256_blendv_epi8(runs[i], planes[2], third(5 - i));
        }
        store(target + 3 * x, _mm256_permute2x128_si256(runs[0], runs[1], 0x20));
        store(target + 3 * x + 32, _mm256_blend_epi32(runs[2], runs[0], 0xF0));
        store(target + 3 * x + 64, _mm256_permute2x128_si256(runs[1], runs[2], 0x31));
    }
}

INLINE __m256i luma_words(__m256i red, __m256i green, __m256i blue)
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

INLINE __m256 quarter_of(__m256i bytes, int quarter)
{
    return floats_of(words_of(bytes, quarter / 2), quarter % 2);
}

/* Saturates. */
INLINE __m256i bytes_of(const __m256i quarters[4])
{
    return _mm256_packus_epi16(_mm256_packs_epi32(quarters[0], quarters[1]),
                               _mm256_packs_epi32(quarters[2], quarters[3]));
}

INLINE __m256i at_least(__m256i a, __m256i b)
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
INLINE void hsv_words(__m256i hue, __m256i saturation, __m256i value, __m256i results[3])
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

INLINE __m256i product(__m256 values, float factor)
{
    return _mm256_cvttps_epi32(values * factor + 0.5F);
}

static void to_ycbcr(tile *pixels, int count)
{
    for (int x = 0; x < count; x += VECTOR_BYTES) {
        __m256i results[3][4];
#pragma GCC unroll 4
        for (int i = 0; i < 4; i++) {
#pragma GCC unroll 3
            for (int channel = 0; channel < 3; channel++) {
                __m256i sum = _mm256_set1_epi32(channel ? 128 << YCBCR_BITS : 0);
#pragma GCC unroll 3
                for (int from = 0; from < 3; from++) {
                    __m256 values = quarter_of(load(pixels->planes[from] + x), i);
                    sum = _mm256_add_epi32(sum, product(values, ycbcr_of_rgb[channel][from]));
                }
                results[channel][i] = _mm256_srai_epi32(sum, YCBCR_BITS);
            }
        }
#pragma GCC unroll 3
        for (int channel = 0; channel < 3; channel++)
            store(pixels->planes[channel] + x, bytes_of(results[channel]));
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

/* The loops that may work in place load their last vector first, as it overlaps the one before. */

INLINE __m256i blended(__m256i base, __m256i values, float factor)
{
    __m256i results[4];
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++) {
        __m256 from = quarter_of(base, i);
        results[i] = _mm256_cvttps_epi32(from + factor * (quarter_of(values, i) - from));
    }
    return bytes_of(results);
}

static void blend(const uint8_t *base, const uint8_t *values, float factor, int64_t count,
                  uint8_t *target)
{
    const int64_t last = count - VECTOR_BYTES;
    if (last < 0) {
        scalar().blend(base, values, factor, count, target);
        return;
    }
    __m256i end = blended(load(base + last), load(values + last), factor);
    for (int64_t i = 0; i < last; i += VECTOR_BYTES)
        store(target + i, blended(load(base + i), load(values + i), factor));
    store(target + last, end);
}

static void add(uint8_t *values, int count, uint8_t amount)
{
    int i = 0;
    for (; i + VECTOR_BYTES <= count; i += VECTOR_BYTES)
        store(values + i, _mm256_add_epi8(load(values + i), _mm256_set1_epi8((char)amount)));
    for (; i < count; i++)
        values[i] += amount;
}

/* A shuffle reads 16 entries, and gives 0 for a negative index. So as the index falls by 16, each
 * value collects the changes from one part of its half of the table to the next, up to its own. */
INLINE __m256i looked_up(__m256i values, const __m256i changes[16])
{
    __m256i index = values & _mm256_set1_epi8(0x7F);
    __m256i low = _mm256_setzero_si256(), high = low;
#pragma GCC unroll 8
    for (int part = 0; part < 8; part++) {
        low ^= _mm256_shuffle_epi8(changes[part], index);
        high ^= _mm256_shuffle_epi8(changes[8 + part], index);
        index = _mm256_sub_epi8(index, _mm256_set1_epi8(16));
    }
    return _mm256_blendv_epi8(low, high, values);
}

static void look_up(const uint8_t *source, int64_t count, const uint8_t *table, uint8_t *target)
{
    const int64_t last = count - VECTOR_BYTES;
    if (last < 0) {
        scalar().look_up(source, count, table, target);
        return;
    }
    __m256i changes[16];
    for (int part = 0; part < 16; part++) {
        changes[part] = in_both_lanes(table + 16 * part);
        if (part % 8)
            changes[part] ^= in_both_lanes(table + 16 * (part - 1));
    }
    __m256i end = looked_up(load(source + last), changes);
    for (int64_t i = 0; i < last; i += VECTOR_BYTES)
        store(target + i, looked_up(load(source + i), changes));
    store(target + last, end);
}

static void change_bits(const uint8_t *source, int64_t count, uint8_t keep, uint8_t flip,
                        uint8_t *target)
{
    const __m256i kept = _mm256_set1_epi8((char)keep), flipped = _mm256_set1_epi8((char)flip);
    int64_t i = 0;
    for (; i + VECTOR_BYTES <= count; i += VECTOR_BYTES)
        store(target + i, (load(source + i) & kept) ^ flipped);
    for (; i < count; i++)
        target[i] = (source[i] & keep) ^ flip;
}

static void multiply(const uint8_t *source, int64_t count, float factor, uint8_t *target)
{
    int64_t i = 0;
    for (; i + VECTOR_BYTES <= count; i += VECTOR_BYTES) {
        __m256i results[4];
#pragma GCC unroll 4
        for (int quarter = 0; quarter < 4; quarter++)
            results[quarter] = _mm256_cvttps_epi32(factor * quarter_of(load(source + i), quarter));
        store(target + i, bytes_of(results));
    }
    for (; i < count; i++)
        target[i] = blend_level(0, source[i], factor);
}

static uint32_t sum(const uint8_t *values, int count)
{
    __m256i sums = _mm256_setzero_si256();
    int i = 0;
    for (; i + VECTOR_BYTES <= count; i += VECTOR_BYTES)
        sums += _mm256_sad_epu8(load(values + i), _mm256_setzero_si256());
    uint32_t total = sums[0] + sums[1] + sums[2] + sums[3];
    for (; i < count; i++)
        total += values[i];
    return total;
}

INLINE uint8_t lowest_byte(__m256i bytes)
{
    __m128i half = _mm_min_epu8(_mm256_castsi256_si128(bytes), _mm256_extracti128_si256(bytes, 1));
    return (uint8_t)_mm_cvtsi128_si32(
        _mm_minpos_epu16(_mm_min_epu8(half, _mm_srli_epi16(half, 8))));
}

static void extremes(const uint8_t *values, int count, uint8_t range[2])
{
    if (count < VECTOR_BYTES) {
        scalar().extremes(values, count, range);
        return;
    }
    __m256i low = _mm256_set1_epi8((char)range[0]), high = _mm256_set1_epi8((char)range[1]);
    for (int next = 0; next < count; next += VECTOR_BYTES) {
        __m256i some = load(values + overlapped(next, count, VECTOR_BYTES));
        low = _mm256_min_epu8(low, some);
        high = _mm256_max_epu8(high, some);
    }
    range[0] = lowest_byte(low);
    range[1] = UINT8_MAX - lowest_byte(~high);
}

void colour_kernels_add_avx2(colour_kernels *table)
{
    table->split = split;
    table->merge = merge;
    table->luma = luma;
    table->to_hsv = to_hsv;
    table->from_hsv = from_hsv;
    table->to_ycbcr = to_ycbcr;
    table->from_ycbcr = from_ycbcr;
    table->blend = blend;
    table->add = add;
    table->look_up = look_up;
    table->change_bits = change_bits;
    table->multiply = multiply;
    table->sum = sum;
    table->extremes = extremes;
}
