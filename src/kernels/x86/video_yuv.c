/* Converts planar Y'CbCr to packed 8-bit RGB with AVX2. */
#include <immintrin.h>

#include "base/checked.h"
#include "kernels/kernels.h"
#include "kernels/x86/rgb_lanes.h"

enum { GROUP_PIXELS = 32, HALF_GROUP = 16, WIDE_BITS = 15 };

typedef struct constants {
    __m256i black, grey, factors[YUV_FACTORS];
    __m128i widening;
} constants;

SPECIALISED __m256i load_widened(const uint8_t *row, int64_t x, __m256i zero, const constants *with,
                                 bool words)
{
    if (words)
        return _mm256_sll_epi16(
            _mm256_sub_epi16(_mm256_loadu_si256((const void *)(row + 2 * x)), zero),
            with->widening);
    __m256i values = _mm256_cvtepu8_epi16(_mm_loadu_si128((const void *)(row + x)));
    return _mm256_slli_epi16(_mm256_sub_epi16(values, zero), WIDE_BITS - 8);
}

/* What 16 chroma samples add to red, green and blue. */
SPECIALISED void load_chroma(const uint8_t *const rows[3], int64_t x, const constants *with,
                             bool words, __m256i added[3])
{
    __m256i cb = load_widened(rows[1], x, with->grey, with, words);
    __m256i cr = load_widened(rows[2], x, with->grey, with, words);
    added[0] = _mm256_mulhrs_epi16(cr, with->factors[YUV_RED_FROM_CR]);
    added[1] = _mm256_add_epi16(_mm256_mulhrs_epi16(cb, with->factors[YUV_GREEN_FROM_CB]),
                                _mm256_mulhrs_epi16(cr, with->factors[YUV_GREEN_FROM_CR]));
    added[2] = _mm256_mulhrs_epi16(cb, with->factors[YUV_BLUE_FROM_CB]);
}

SPECIALISED __m256i load_luma(const uint8_t *row, int64_t x, const constants *with, bool words)
{
    __m256i luma = load_widened(row, x, with->black, with, words);
    return _mm256_add_epi16(_mm256_mulhrs_epi16(luma, with->factors[YUV_LUMA]),
                            _mm256_set1_epi16(1 << (YUV_FRACTION_BITS - 1)));
}

SPECIALISED __m256i both_lanes(const int8_t *bytes)
{
    return _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)bytes));
}

SPECIALISED void store_pixels(__m256i channels[3], uint8_t *target)
{
    const __m256i places[3] = {both_lanes(thirds), both_lanes(thirds + 2), both_lanes(thirds + 1)};
#pragma GCC unroll 3
    for (int channel = 0; channel < 3; channel++)
        channels[channel] = _mm256_shuffle_epi8(channels[channel], both_lanes(scattering[channel]));
#pragma GCC unroll 3
    for (int64_t run = 0; run < 3; run++) {
        __m256i bytes = _mm256_blendv_epi8(channels[0], channels[1], places[(4 - run) % 3]);
        bytes = _mm256_blendv_epi8(bytes, channels[2], places[(5 - run) % 3]);
        _mm_storeu_si128((void *)(target + 16 * run), _mm256_castsi256_si128(bytes));
        _mm_storeu_si128((void *)(target + 16 * (run + 3)), _mm256_extracti128_si256(bytes, 1));
    }
}

/* Packing interleaves lanes, so `first` has pixels 0-7 and 16-23, and `second` the others. */
SPECIALISED void swap_lanes(__m256i *first, __m256i *second)
{
    __m256i low = _mm256_permute2x128_si256(*first, *second, 0x20);
    *second = _mm256_permute2x128_si256(*first, *second, 0x31);
    *first = low;
}

SPECIALISED void convert_group(const uint8_t *const rows[3], int64_t x, const constants *with,
                               bool words, bool halved, uint8_t *target)
{
    __m256i luma[2] = {load_luma(rows[0], x, with, words),
                       load_luma(rows[0], x + HALF_GROUP, with, words)};
    __m256i first[3], second[3], channels[3];
    swap_lanes(&luma[0], &luma[1]);
    load_chroma(rows, halved ? x / 2 : x, with, words, first);
    if (!halved)
        load_chroma(rows, x + HALF_GROUP, with, words, second);
#pragma GCC unroll 3
    for (int channel = 0; channel < 3; channel++) {
        __m256i low = first[channel], high;
        if (halved) {
            high = _mm256_unpackhi_epi16(low, low);
            low = _mm256_unpacklo_epi16(low, low);
        } else {
            high = second[channel];
            swap_lanes(&low, &high);
        }
        channels[channel] = _mm256_packus_epi16(
            _mm256_srai_epi16(_mm256_add_epi16(luma[0], low), YUV_FRACTION_BITS),
            _mm256_srai_epi16(_mm256_add_epi16(luma[1], high), YUV_FRACTION_BITS));
    }
    store_pixels(channels, target + 3 * x);
}

/* For an even `count` of at least a group: the last group overlaps the one before it. */
SPECIALISED void convert(const uint8_t *const given[3], int64_t count, const yuv_matrix *matrix,
                         bool words, bool halved, uint8_t *target)
{
    const uint8_t *const rows[3] = {given[0], given[1], given[2]};
    constants with = {.black = _mm256_set1_epi16(matrix->black),
                      .grey = _mm256_set1_epi16(matrix->grey),
                      .widening = _mm_cvtsi32_si128(WIDE_BITS - matrix->depth)};
#pragma GCC unroll 5
    for (int i = 0; i < YUV_FACTORS; i++)
        with.factors[i] = _mm256_set1_epi16(matrix->fixed[i]);
    for (int64_t x = 0; x < count; x += GROUP_PIXELS)
        convert_group(rows, minimum(x, count - GROUP_PIXELS), &with, words, halved, target);
}

static void yuv_to_rgb8(const uint8_t *const rows[3], int64_t count, const yuv_matrix *matrix,
                        uint8_t *target)
{
    bool words = matrix->depth > 8, halved = matrix->column_shift;
    int64_t even = count < GROUP_PIXELS ? 0 : count & ~1;
    if (words && halved)
        convert(rows, even, matrix, true, true, target);
    else if (words)
        convert(rows, even, matrix, true, false, target);
    else if (halved)
        convert(rows, even, matrix, false, true, target);
    else
        convert(rows, even, matrix, false, false, target);
    if (even == count)
        return;
    int64_t luma = even << words, chroma = luma >> halved;
    const uint8_t *const rest[3] = {rows[0] + luma, rows[1] + chroma, rows[2] + chroma};
    scalar_kernels()->yuv_to_rgb8(rest, count - even, matrix, target + 3 * even);
}

void fill_yuv_avx2(kernels *table)
{
    table->yuv_to_rgb8 = yuv_to_rgb8;
}
