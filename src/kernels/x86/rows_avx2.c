/* The row kernels for AVX2 with F16C. */
#include <immintrin.h>
#include <string.h>

#include "base/checked.h"
#include "kernels/kernels.h"
#include "kernels/x86/narrow_rows.h"
#include "kernels/x86/rgb_lanes.h"
#include "kernels/x86/weighted_sums.h"

enum { GROUP_PIXELS = 8, LANE_PIXELS = 4, MOST_CHANNELS = 4, ZERO_BYTE = -1 };

/* filter_row makes a group of eight pixels in four vectors: pixel k in the low lane of vector k
 * and pixel k + 4 in its high lane, with a 32-bit sum for each channel. */
typedef struct row_filter {
    __m256i spread[2]; /* Of the four pixels in a load, two as 16-bit pairs by channel. */
    __m256i gather;    /* Drops the channels that the picture does not have. */
    int32_t *offsets;  /* In bytes, for whole groups. */
    __m256i weights[]; /* By group, vector, part of the weights and pair of taps. */
} row_filter;

static __m256i load_lanes(const void *low, const void *high)
{
    return _mm256_inserti128_si256(_mm256_castsi128_si256(_mm_loadu_si128(low)),
                                   _mm_loadu_si128(high), 1);
}

static int32_t weight_pair(const int16_t *weights, int count, int tap)
{
    uint32_t second = tap + 1 < count ? (uint16_t)weights[tap + 1] : 0;
    return (int32_t)((uint16_t)weights[tap] | second << 16);
}

static void make_shuffles(row_filter *filter, int channels)
{
    int8_t spread[2][16], gather[16];
    memset(spread, ZERO_BYTE, sizeof spread);
    memset(gather, ZERO_BYTE, sizeof gather);
    for (int pixel = 0; pixel < LANE_PIXELS; pixel++) {
        for (int channel = 0; channel < channels; channel++) {
            spread[pixel / 2][channel * 4 + pixel % 2 * 2] = (int8_t)(pixel * channels + channel);
            gather[pixel * channels + channel] = (int8_t)(pixel * 4 + channel);
        }
    }
    filter->spread[0] = load_lanes(spread[0], spread[0]);
    filter->spread[1] = load_lanes(spread[1], spread[1]);
    filter->gather = load_lanes(gather, gather);
}

static bool prepare_row(taps *table, int channels, arena *scratch)
{
    if (channels > MOST_CHANNELS)
        return true;
    table->arrangement = narrow_row_fits(table, channels) ? TAPS_NARROW : TAPS_BY_PIXEL;
    if (table->arrangement == TAPS_NARROW)
        return narrow_row_prepare(table, channels, scratch);
    int64_t pixels = divide_up(table->count, GROUP_PIXELS) * GROUP_PIXELS;
    int64_t pairs = (table->width + 1) / 2;
    const int parts = taps_parts(table);
    size_t weight_bytes = size_of_array(pixels * parts * pairs, sizeof(__m128i));
    row_filter *filter = arena_take(scratch, size_add(sizeof *filter, weight_bytes));
    int32_t *offsets = arena_take(scratch, size_of_array(pixels, sizeof *offsets));
    if (!filter || !offsets)
        return false;
    make_shuffles(filter, channels);
    filter->offsets = offsets;
    for (int64_t pixel = 0; pixel < pixels; pixel++) {
        int64_t x = minimum(pixel, table->count - 1);
        int64_t vector = pixel / GROUP_PIXELS * LANE_PIXELS + pixel % LANE_PIXELS;
        for (int part = 0; part < parts; part++) {
            __m128i *lane = (__m128i *)(filter->weights + (vector * parts + part) * pairs) +
                            pixel / LANE_PIXELS % 2;
            const int16_t *weights = taps_part(table, part) + x * table->width;
            for (int tap = 0; tap < table->width; tap += 2)
                lane[tap] = _mm_set1_epi32(weight_pair(weights, table->width, tap));
        }
        offsets[pixel] = table->first[x] * channels;
    }
    table->prepared = filter;
    return true;
}

typedef struct row_constants {
    __m256i spread[2], half, shift;
    int64_t load_bytes;
} row_constants;

SPECIALISED __m256i filter_two(const uint8_t *low, const uint8_t *high, const __m256i *weights,
                               int pairs, int parts, const row_constants *with)
{
    __m256i sums[2] = {with->half, _mm256_setzero_si256()};
    for (int pair = 0; pair < pairs; pair += 2) {
        __m256i pixels = load_lanes(low, high);
        add_products(sums, _mm256_shuffle_epi8(pixels, with->spread[0]), weights + pair, pairs,
                     parts);
        if (pair + 1 < pairs)
            add_products(sums, _mm256_shuffle_epi8(pixels, with->spread[1]), weights + pair + 1,
                         pairs, parts);
        low += with->load_bytes;
        high += with->load_bytes;
    }
    return _mm256_srav_epi32(whole_sum(sums, parts), with->shift);
}

SPECIALISED void filter_groups(const uint8_t *source, const taps *table, int64_t channels,
                               uint8_t *target, int pairs, int parts)
{
    const row_filter *filter = table->prepared;
    const row_constants with = {{filter->spread[0], filter->spread[1]},
                                _mm256_set1_epi32(1 << (table->shift - 1)),
                                _mm256_set1_epi32(table->shift),
                                LANE_PIXELS * channels};
    const __m256i gather = filter->gather, *weights = filter->weights;
    const int32_t *end = filter->offsets + table->count;
    for (const int32_t *offsets = filter->offsets; offsets < end; offsets += GROUP_PIXELS) {
        __m256i sums[LANE_PIXELS];
#pragma GCC unroll 4
        for (int k = 0; k < LANE_PIXELS; k++, weights += (int64_t)parts * pairs) {
            sums[k] = filter_two(source + offsets[k], source + offsets[k + LANE_PIXELS], weights,
                                 pairs, parts, &with);
        }
        __m256i bytes = _mm256_packus_epi16(_mm256_packs_epi32(sums[0], sums[1]),
                                            _mm256_packs_epi32(sums[2], sums[3]));
        bytes = _mm256_shuffle_epi8(bytes, gather);
        _mm_storeu_si128((void *)target, _mm256_castsi256_si128(bytes));
        _mm_storeu_si128((void *)(target + with.load_bytes), _mm256_extracti128_si256(bytes, 1));
        target += 2 * with.load_bytes;
    }
}

static void filter_row(const uint8_t *source, const taps *table, int channels, uint8_t *target)
{
    int pairs = (table->width + 1) / 2;
    if (channels > MOST_CHANNELS)
        scalar_kernels()->rows.filter_row(source, table, channels, target);
    else if (table->arrangement == TAPS_NARROW)
        narrow_row_filter(source, table, target);
    else if (table->fine && pairs == 2)
        filter_groups(source, table, channels, target, 2, 2);
    else if (table->fine && pairs == 3)
        filter_groups(source, table, channels, target, 3, 2);
    else if (table->fine && pairs == 4)
        filter_groups(source, table, channels, target, 4, 2);
    else if (table->fine)
        filter_groups(source, table, channels, target, pairs, 2);
    else if (pairs == 1)
        filter_groups(source, table, channels, target, 1, 1);
    else if (pairs == 2)
        filter_groups(source, table, channels, target, 2, 1);
    else if (pairs == 3)
        filter_groups(source, table, channels, target, 3, 1);
    else if (pairs == 4)
        filter_groups(source, table, channels, target, 4, 1);
    else
        filter_groups(source, table, channels, target, pairs, 1);
}

/* For `count` of at least one vector: the last vector overlaps the one before it. */
SPECIALISED void blend_vectors(const uint8_t *const *restrict rows, const int16_t *restrict weights,
                               int row_count, int shift, int64_t count, uint8_t *restrict target)
{
    const __m256i zero = _mm256_setzero_si256(), half = _mm256_set1_epi32(1 << (shift - 1));
    const __m256i shifts = _mm256_set1_epi32(shift);
    for (int64_t next = 0; next < count; next += 32) {
        int64_t at = minimum(next, count - 32);
        __m256i sums[4] = {half, half, half, half};
#pragma GCC unroll 2
        for (int row = 0; row < row_count; row += 2) {
            __m256i upper = _mm256_loadu_si256((const void *)(rows[row] + at));
            __m256i lower =
                row + 1 < row_count ? _mm256_loadu_si256((const void *)(rows[row + 1] + at)) : zero;
            __m256i pair = _mm256_set1_epi32(weight_pair(weights, row_count, row));
            __m256i low = _mm256_unpacklo_epi8(upper, lower);
            __m256i high = _mm256_unpackhi_epi8(upper, lower);
            __m256i words[4] = {_mm256_unpacklo_epi8(low, zero), _mm256_unpackhi_epi8(low, zero),
                                _mm256_unpacklo_epi8(high, zero), _mm256_unpackhi_epi8(high, zero)};
#pragma GCC unroll 4
            for (int k = 0; k < 4; k++)
                sums[k] = _mm256_add_epi32(sums[k], _mm256_madd_epi16(words[k], pair));
        }
#pragma GCC unroll 4
        for (int k = 0; k < 4; k++)
            sums[k] = _mm256_srav_epi32(sums[k], shifts);
        _mm256_storeu_si256((void *)(target + at),
                            _mm256_packus_epi16(_mm256_packs_epi32(sums[0], sums[1]),
                                                _mm256_packs_epi32(sums[2], sums[3])));
    }
}

static void blend_rows(const uint8_t *const *rows, const int16_t *weights, int row_count, int shift,
                       int64_t count, uint8_t *target)
{
    if (count < 32)
        scalar_kernels()->rows.blend_rows(rows, weights, row_count, shift, count, target);
    else if (row_count == 2)
        blend_vectors(rows, weights, 2, shift, count, target);
    else if (row_count == 3)
        blend_vectors(rows, weights, 3, shift, count, target);
    else if (row_count == 4)
        blend_vectors(rows, weights, 4, shift, count, target);
    else
        blend_vectors(rows, weights, row_count, shift, count, target);
}

static void split_row(const uint8_t *source, int64_t pixels, int channels, uint8_t *target,
                      int64_t plane_stride)
{
    if (channels != 3 || pixels < 32) {
        scalar_kernels()->rows.split_row(source, pixels, channels, target, plane_stride);
        return;
    }
    const __m256i places[3] = {load_lanes(thirds, thirds), load_lanes(thirds + 2, thirds + 2),
                               load_lanes(thirds + 1, thirds + 1)};
    for (int64_t next = 0; next < pixels; next += 32) {
        int64_t x = minimum(next, pixels - 32);
        const uint8_t *from = source + 3 * x;
        __m256i first = load_lanes(from, from + 48), second = load_lanes(from + 16, from + 64),
                third = load_lanes(from + 32, from + 80);
#pragma GCC unroll 3
        for (int channel = 0; channel < 3; channel++) {
            __m256i plane = _mm256_blendv_epi8(first, second, places[(channel + 2) % 3]);
            plane = _mm256_blendv_epi8(plane, third, places[(channel + 1) % 3]);
            plane = _mm256_shuffle_epi8(plane, load_lanes(sorting[channel], sorting[channel]));
            _mm256_storeu_si256((void *)(target + channel * plane_stride + x), plane);
        }
    }
}

SPECIALISED void convert_eight(const uint8_t *source, __m256 scale, __m256 offset, void *target,
                               stoker_dtype dtype, bool streams)
{
    __m256 values = _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(_mm_loadl_epi64((const void *)source)));
    values = _mm256_add_ps(_mm256_mul_ps(values, scale), offset);
    __m256i bits = _mm256_castps_si256(values);
    __m256i odd = _mm256_and_si256(_mm256_srli_epi32(bits, 16), _mm256_set1_epi32(1));
    bits = _mm256_add_epi32(bits, _mm256_add_epi32(odd, _mm256_set1_epi32(0x7FFF)));
    bits = _mm256_srli_epi32(bits, 16);
    const __m128i halves =
        dtype == STOKER_FLOAT16
            ? _mm256_cvtps_ph(values, _MM_FROUND_TO_NEAREST_INT)
            : _mm_packus_epi32(_mm256_castsi256_si128(bits), _mm256_extracti128_si256(bits, 1));
    if (dtype == STOKER_FLOAT32 && streams)
        _mm256_stream_ps(target, values);
    else if (dtype == STOKER_FLOAT32)
        _mm256_storeu_ps(target, values);
    else if (streams)
        _mm_stream_si128(target, halves);
    else
        _mm_storeu_si128(target, halves);
}

SPECIALISED void convert(const uint8_t *restrict source, int64_t count, const pattern *restrict map,
                         char *restrict target, stoker_dtype dtype)
{
    const int64_t bytes = dtype == STOKER_FLOAT32 ? 4 : 2;
    int64_t at = 0;
    for (; at + PATTERN_LENGTH <= count; at += PATTERN_LENGTH) {
#pragma GCC unroll 3
        for (int64_t k = 0; k < PATTERN_LENGTH; k += 8) {
            convert_eight(source + at + k, _mm256_loadu_ps(map->scale + k),
                          _mm256_loadu_ps(map->offset + k), target + (at + k) * bytes, dtype,
                          map->streams);
        }
    }
    for (int64_t k = 0; at < count; k += 8, at += 8) {
        __m256 scale = _mm256_loadu_ps(map->scale + k), offset = _mm256_loadu_ps(map->offset + k);
        float tail[8];
        if (at + 8 <= count) {
            convert_eight(source + at, scale, offset, target + at * bytes, dtype, map->streams);
        } else {
            convert_eight(source + at, scale, offset, tail, dtype, false);
            memcpy(target + at * bytes, tail, (count - at) * bytes);
        }
    }
}

static void convert_row(const uint8_t *source, int64_t count, const pattern *map, void *target)
{
    if (map->dtype == STOKER_FLOAT32)
        convert(source, count, map, target, STOKER_FLOAT32);
    else if (map->dtype == STOKER_FLOAT16)
        convert(source, count, map, target, STOKER_FLOAT16);
    else
        convert(source, count, map, target, STOKER_BFLOAT16);
}

void fill_rows_avx2(kernels *table)
{
    table->rows = (row_kernels){prepare_row, filter_row,        blend_rows,
                                split_row,   narrow_row_mirror, convert_row};
}
