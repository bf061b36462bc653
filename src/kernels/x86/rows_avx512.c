/* The row kernels for AVX-512. */
#include <immintrin.h>
#include <stdlib.h>

#include "base/checked.h"
#include "kernels/kernels.h"
#include "kernels/taps.h"

enum { VECTOR_BYTES = 64, LANES = 16, GROUP_VECTORS = 4, MOST_CHANNELS = 4 };

typedef uint8_t bytes64 __attribute__((vector_size(VECTOR_BYTES)));
typedef uint16_t words32 __attribute__((vector_size(VECTOR_BYTES)));
typedef int32_t lanes16 __attribute__((vector_size(VECTOR_BYTES)));

#define SIXTEEN_FROM(n)                                                                            \
    (n), (n) + 1, (n) + 2, (n) + 3, (n) + 4, (n) + 5, (n) + 6, (n) + 7, (n) + 8, (n) + 9,          \
        (n) + 10, (n) + 11, (n) + 12, (n) + 13, (n) + 14, (n) + 15
static const lanes16 lane_numbers = {SIXTEEN_FROM(0)};
static const bytes64 byte_numbers = {SIXTEEN_FROM(0), SIXTEEN_FROM(16), SIXTEEN_FROM(32),
                                     SIXTEEN_FROM(48)};

static const row_kernels *avx2(void)
{
    return &kernels_for(INSTRUCTIONS_AVX2)->rows;
}

static __mmask64 first_bytes(int64_t count)
{
    return _bzhi_u64(UINT64_MAX, minimum(count, VECTOR_BYTES));
}

/* The more a row shrinks, the further apart the bytes of a vector lie, and the more loads
 * they take. */
typedef enum loading { ONE_FOR_ALL_TAPS, TWO_FOR_ALL_TAPS, TWO_FOR_A_PAIR } loading;

/* filter_row makes as many whole pixels in a vector as it has lanes for their values. For each pair
 * of taps, one permutation of the source gives every lane its two bytes as 16-bit numbers. */
typedef struct row_filter {
    bytes64 order; /* Of a group's values, once they are packed. */
    int64_t groups;
    loading how;
    int32_t (*loads)[2]; /* For each vector, where in the source they start. */
    __m512i vectors[];   /* For each: the permutation, then the weights by part and pair. */
} row_filter;

/* The most bytes that the same pair of taps of a vector's pixels spans. */
static int64_t widest_reach(const taps *table, int channels)
{
    const int64_t pixels = LANES / channels;
    int64_t most = 0;
    for (int64_t x = 0; x < table->count; x += pixels)
        most = maximum(most,
                       labs(table->first[minimum(x + pixels, table->count) - 1] - table->first[x]));
    return (most + 2) * channels;
}

SPECIALISED void arrange(const taps *table, int channels, row_filter *filter)
{
    const int pixels = LANES / channels, width = table->width;
    const uint8_t values = (uint8_t)(pixels * channels);
    const bytes64 lane = byte_numbers % values;
    filter->order = lane / 4 * 16 + byte_numbers / values * 4 + lane % 4;
    const bool by_pair = filter->how == TWO_FOR_A_PAIR;
    __m512i *next = filter->vectors;
    for (int64_t vector = 0; vector < filter->groups * GROUP_VECTORS; vector++) {
        /* Lanes past the end repeat the last pixel. */
        const int64_t x = minimum(vector * pixels, table->count - 1);
        const int32_t last = (int32_t)minimum(pixels, table->count - x) - 1,
                      *first = table->first + x;
        const __m512i pixel =
            _mm512_min_epi32((__m512i)(lane_numbers / channels), _mm512_set1_epi32(last));
        const int32_t low = (int32_t)minimum(first[0], first[last]) * channels;
        const int32_t end =
            (int32_t)(maximum(first[0], first[last]) + (by_pair ? 2 : width)) * channels;
        /* The second load must start within the row. Taps after the first pair need it to adjoin.
         */
        const int32_t high = end <= low + VECTOR_BYTES ? low
                             : by_pair                 ? end - VECTOR_BYTES
                                                       : low + VECTOR_BYTES;
        filter->loads[vector][0] = low;
        filter->loads[vector][1] = high;
        lanes16 place =
            (lanes16)_mm512_permutexvar_epi32(pixel, _mm512_loadu_si512(first)) * channels +
            lane_numbers % channels - low;
        const words32 places = (words32)(place | (place + channels) << 16);
        *next++ = (__m512i)(places + ((words32)(places >= VECTOR_BYTES) &
                                      (uint16_t)(VECTOR_BYTES + low - high)));
        place = (lanes16)pixel * width;
        for (int part = 0; part < taps_parts(table); part++) {
            const int16_t *weights = taps_part(table, part) + x * width;
            for (int tap = 0; tap < width; tap += 2) {
                const __m512i pair =
                    pixels * width <= VECTOR_BYTES / 2
                        ? _mm512_permutexvar_epi16((__m512i)((place + tap) * 0x10001 + 0x10000),
                                                   _mm512_loadu_si512(weights))
                        : _mm512_i32gather_epi32((__m512i)(place + tap), weights, sizeof *weights);
                *next++ =
                    _mm512_and_si512(pair, _mm512_set1_epi32(tap + 1 < width ? -1 : UINT16_MAX));
            }
        }
    }
}

static bool prepare_row(taps *table, int channels, arena *scratch)
{
    const int64_t reach = channels > MOST_CHANNELS ? INT64_MAX : widest_reach(table, channels);
    if (table->width == 1 || reach > 2 * (int64_t)VECTOR_BYTES)
        return avx2()->prepare_row(table, channels, scratch);
    const int64_t groups = divide_up(table->count, (int64_t)(LANES / channels) * GROUP_VECTORS);
    const int64_t vectors = groups * GROUP_VECTORS, pairs = (table->width + 1) / 2;
    row_filter *filter = arena_take(
        scratch, size_add(sizeof *filter,
                          size_of_array(vectors * (1 + taps_parts(table) * pairs), VECTOR_BYTES)));
    if (!filter ||
        !(filter->loads = arena_take(scratch, size_of_array(vectors, sizeof *filter->loads))))
        return false;
    filter->groups = groups;
    const int64_t whole_reach = reach + (int64_t)(table->width - 2) * channels;
    filter->how = whole_reach <= VECTOR_BYTES                ? ONE_FOR_ALL_TAPS
                  : whole_reach <= 2 * (int64_t)VECTOR_BYTES ? TWO_FOR_ALL_TAPS
                                                             : TWO_FOR_A_PAIR;
    if (channels == 3)
        arrange(table, 3, filter);
    else if (channels == 1)
        arrange(table, 1, filter);
    else if (channels == 2)
        arrange(table, 2, filter);
    else
        arrange(table, 4, filter);
    table->prepared = filter;
    table->arrangement = TAPS_PERMUTED;
    return true;
}

/* Shifts and clips. Each quarter of the result has a quarter of each of the sums. */
SPECIALISED __m512i to_bytes(const __m512i sums[4], __m512i shift)
{
    return _mm512_packus_epi16(
        _mm512_packs_epi32(_mm512_srav_epi32(sums[0], shift), _mm512_srav_epi32(sums[1], shift)),
        _mm512_packs_epi32(_mm512_srav_epi32(sums[2], shift), _mm512_srav_epi32(sums[3], shift)));
}

SPECIALISED void filter_groups(const uint8_t *source, const taps *table, int64_t channels,
                               uint8_t *target, int64_t pairs, int parts, loading how)
{
    const row_filter *filter = table->prepared;
    const __mmask64 low_bytes = UINT64_MAX / 3;
    const __m512i half = _mm512_set1_epi32(1 << (table->shift - 1)), order = (__m512i)filter->order;
    const __m512i shift = _mm512_set1_epi32(table->shift), *next = filter->vectors;
    const int64_t group_bytes = GROUP_VECTORS * (channels == 3 ? LANES - 1 : LANES);
    const int64_t stride = 1 + parts * pairs;
    int32_t(*loads)[2] = filter->loads;
    for (int64_t left = filter->groups; left > 0; left--, target += group_bytes) {
        __m512i sums[GROUP_VECTORS], low[GROUP_VECTORS], high[GROUP_VECTORS], places[GROUP_VECTORS];
        __m512i fine[GROUP_VECTORS];
#pragma GCC unroll 4
        for (int k = 0; k < GROUP_VECTORS; k++) {
            sums[k] = half;
            fine[k] = _mm512_setzero_si512();
            low[k] = _mm512_loadu_si512(source + loads[k][0]);
            high[k] = _mm512_loadu_si512(source + loads[k][1]);
            places[k] = next[k * stride];
        }
#pragma GCC unroll 3
        for (int64_t pair = 0; pair < pairs; pair++) {
#pragma GCC unroll 4
            for (int k = 0; k < GROUP_VECTORS; k++) {
                if (how == TWO_FOR_A_PAIR) {
                    low[k] = _mm512_loadu_si512(source + 2 * pair * channels + loads[k][0]);
                    high[k] = _mm512_loadu_si512(source + 2 * pair * channels + loads[k][1]);
                }
                const __m512i words =
                    how == ONE_FOR_ALL_TAPS
                        ? _mm512_maskz_permutexvar_epi8(low_bytes, places[k], low[k])
                        : _mm512_maskz_permutex2var_epi8(low_bytes, low[k], places[k], high[k]);
                sums[k] = _mm512_dpwssd_epi32(sums[k], words, next[k * stride + 1 + pair]);
                if (parts == 2)
                    fine[k] =
                        _mm512_dpwssd_epi32(fine[k], words, next[k * stride + 1 + pairs + pair]);
                if (how != TWO_FOR_A_PAIR)
                    places[k] = (__m512i)((bytes64)places[k] + (uint8_t)(2 * channels));
            }
        }
#pragma GCC unroll 4
        for (int k = 0; parts == 2 && k < GROUP_VECTORS; k++)
            sums[k] = _mm512_add_epi32(sums[k], _mm512_srai_epi32(fine[k], FINE_BITS));
        _mm512_storeu_si512(target, _mm512_permutexvar_epi8(order, to_bytes(sums, shift)));
        next += GROUP_VECTORS * stride;
        loads += GROUP_VECTORS;
    }
}

SPECIALISED void filter_parts(const uint8_t *source, const taps *table, int channels,
                              uint8_t *target, int parts)
{
    const int pairs = (table->width + 1) / 2;
    const row_filter *filter = table->prepared;
    if (filter->how == TWO_FOR_A_PAIR)
        filter_groups(source, table, channels, target, pairs, parts, TWO_FOR_A_PAIR);
    else if (filter->how == TWO_FOR_ALL_TAPS)
        filter_groups(source, table, channels, target, pairs, parts, TWO_FOR_ALL_TAPS);
    else if (pairs == 1)
        filter_groups(source, table, channels, target, 1, parts, ONE_FOR_ALL_TAPS);
    else if (pairs == 2)
        filter_groups(source, table, channels, target, 2, parts, ONE_FOR_ALL_TAPS);
    else
        filter_groups(source, table, channels, target, pairs, parts, ONE_FOR_ALL_TAPS);
}

static void filter_row(const uint8_t *source, const taps *table, int channels, uint8_t *target)
{
    if (table->arrangement != TAPS_PERMUTED)
        avx2()->filter_row(source, table, channels, target);
    else if (table->fine)
        filter_parts(source, table, channels, target, 2);
    else
        filter_parts(source, table, channels, target, 1);
}

SPECIALISED void blend_vectors(const uint8_t *const *restrict rows, const int16_t *restrict weights,
                               int row_count, int shift, int64_t count, uint8_t *restrict target)
{
    const __m512i zero = _mm512_setzero_si512(), half = _mm512_set1_epi32(1 << (shift - 1));
    for (int64_t at = 0; at < count; at += VECTOR_BYTES) {
        __m512i sums[4] = {half, half, half, half};
#pragma GCC unroll 2
        for (int row = 0; row < row_count; row += 2) {
            const bool both = row + 1 < row_count;
            const __m512i upper = _mm512_loadu_si512(rows[row] + at);
            const __m512i lower = both ? _mm512_loadu_si512(rows[row + 1] + at) : zero;
            const __m512i pair = both ? _mm512_broadcastd_epi32(_mm_loadu_si32(weights + row))
                                      : _mm512_set1_epi16(weights[row]);
            const __m512i low = _mm512_unpacklo_epi8(upper, lower),
                          high = _mm512_unpackhi_epi8(upper, lower);
            sums[0] = _mm512_dpwssd_epi32(sums[0], _mm512_unpacklo_epi8(low, zero), pair);
            sums[1] = _mm512_dpwssd_epi32(sums[1], _mm512_unpackhi_epi8(low, zero), pair);
            sums[2] = _mm512_dpwssd_epi32(sums[2], _mm512_unpacklo_epi8(high, zero), pair);
            sums[3] = _mm512_dpwssd_epi32(sums[3], _mm512_unpackhi_epi8(high, zero), pair);
        }
        const __m512i bytes = to_bytes(sums, _mm512_set1_epi32(shift));
        if (count - at >= VECTOR_BYTES)
            _mm512_storeu_si512(target + at, bytes);
        else
            _mm512_mask_storeu_epi8(target + at, first_bytes(count - at), bytes);
    }
}

static void blend_rows(const uint8_t *const *rows, const int16_t *weights, int row_count, int shift,
                       int64_t count, uint8_t *target)
{
    if (row_count == 2)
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
    if (channels != 3 || pixels < VECTOR_BYTES) {
        avx2()->split_row(source, pixels, channels, target, plane_stride);
        return;
    }
    for (int64_t next = 0; next < pixels; next += VECTOR_BYTES) {
        const int64_t x = minimum(next, pixels - VECTOR_BYTES);
        const __m512i_u *from = (const void *)(source + 3 * x);
        const __m512i first = from[0], second = from[1], third = from[2];
#pragma GCC unroll 3
        for (uint8_t channel = 0; channel < 3; channel++) {
            const __m512i places = (__m512i)(byte_numbers * 3 + channel);
            const __m512i plane = _mm512_permutex2var_epi8(first, places, second);
            _mm512_storeu_si512(
                target + channel * plane_stride + x,
                _mm512_mask_permutexvar_epi8(plane, _mm512_movepi8_mask(places), places, third));
        }
    }
}

SPECIALISED void convert_lanes(const uint8_t *source, __m512 scale, __m512 offset, __mmask16 kept,
                               void *target, stoker_dtype dtype, bool streams)
{
    const __m512i levels = _mm512_cvtepu8_epi32(_mm_loadu_si128((const void *)source));
    const __m512 values = _mm512_cvtepi32_ps(levels) * scale + offset;
    const __m512i rounded =
        _mm512_add_epi32((__m512i)values, (__m512i)(((lanes16)values >> 16 & 1) + 0x7FFF));
    const __m256i halves = dtype == STOKER_FLOAT16
                               ? _mm512_cvtps_ph(values, _MM_FROUND_TO_NEAREST_INT)
                               : _mm512_cvtepi32_epi16(_mm512_srli_epi32(rounded, 16));
    if (dtype == STOKER_FLOAT32 && streams)
        _mm512_stream_ps(target, values);
    else if (dtype == STOKER_FLOAT32)
        _mm512_mask_storeu_ps(target, kept, values);
    else if (streams)
        _mm256_stream_si256(target, halves);
    else
        _mm256_mask_storeu_epi16(target, kept, halves);
}

/* Vector k of the three that hold a pattern twice. */
SPECIALISED __m512 repeated(const float values[PATTERN_LENGTH], int64_t k)
{
    return _mm512_insertf32x8(
        _mm512_castps256_ps512(_mm256_loadu_ps(values + k * LANES % PATTERN_LENGTH)),
        _mm256_loadu_ps(values + (k * LANES + LANES / 2) % PATTERN_LENGTH), 1);
}

SPECIALISED void convert(const uint8_t *restrict source, int64_t count, const pattern *restrict map,
                         char *restrict target, stoker_dtype dtype)
{
    const int64_t bytes = dtype == STOKER_FLOAT32 ? 4 : 2;
    const __m512 scales[] = {repeated(map->scale, 0), repeated(map->scale, 1),
                             repeated(map->scale, 2)};
    const __m512 offsets[] = {repeated(map->offset, 0), repeated(map->offset, 1),
                              repeated(map->offset, 2)};
    int64_t at = 0;
    while (count - at >= (int64_t)3 * LANES) {
#pragma GCC unroll 3
        for (int k = 0; k < 3; k++, at += LANES)
            convert_lanes(source + at, scales[k], offsets[k], UINT16_MAX, target + at * bytes,
                          dtype, map->streams);
    }
#pragma GCC unroll 3
    for (int k = 0; k < 3; k++, at += LANES) {
        if (at < count)
            convert_lanes(source + at, scales[k], offsets[k], first_bytes(count - at),
                          target + at * bytes, dtype, map->streams);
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

void fill_rows_avx512(kernels *table)
{
    table->rows.prepare_row = prepare_row;
    table->rows.filter_row = filter_row;
    table->rows.blend_rows = blend_rows;
    table->rows.split_row = split_row;
    table->rows.convert_row = convert_row;
}
