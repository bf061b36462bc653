/* The loops over channels and single values, in AVX2. */
#include "kernels/x86/colour_avx2.h"

#include <string.h>

#include "kernels/x86/rgb_lanes.h"

/* Selects the bytes whose place leaves this remainder of 3. */
SPECIALISED __m256i third(int remainder)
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
        scalar_kernels()->colour.split(source, count, channels, target);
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
        scalar_kernels()->colour.merge(source, count, channels, target);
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

/* After five pixels of three channels, the sixteenth byte is stored as it was. */
static void swap_outer(const uint8_t *source, int64_t count, int channels, uint8_t *target)
{
    const __m128i order = channels == 3
                              ? _mm_setr_epi8(2, 1, 0, 5, 4, 3, 8, 7, 6, 11, 10, 9, 14, 13, 12, 15)
                              : _mm_setr_epi8(2, 1, 0, 3, 6, 5, 4, 7, 10, 9, 8, 11, 14, 13, 12, 15);
    const int64_t step = channels == 3 ? 15 : 16, bytes = count * channels;
    int64_t i = 0;
#pragma GCC unroll 4
    for (; i + 16 <= bytes; i += step) {
        __m128i pixels = _mm_loadu_si128((const void *)(source + i));
        _mm_storeu_si128((void *)(target + i), _mm_shuffle_epi8(pixels, order));
    }
    scalar_kernels()->colour.swap_outer(source + i, count - i / channels, channels, target + i);
}

/* The loops that may work in place load their last vector first, as it overlaps the one before. */

SPECIALISED __m256i blended(__m256i base, __m256i values, float factor)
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
        scalar_kernels()->colour.blend(base, values, factor, count, target);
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
SPECIALISED __m256i looked_up(__m256i values, const __m256i changes[16])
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
        scalar_kernels()->colour.look_up(source, count, table, target);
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

SPECIALISED uint8_t lowest_byte(__m256i bytes)
{
    __m128i half = _mm_min_epu8(_mm256_castsi256_si128(bytes), _mm256_extracti128_si256(bytes, 1));
    return (uint8_t)_mm_cvtsi128_si32(
        _mm_minpos_epu16(_mm_min_epu8(half, _mm_srli_epi16(half, 8))));
}

static void extremes(const uint8_t *values, int count, uint8_t range[2])
{
    if (count < VECTOR_BYTES) {
        scalar_kernels()->colour.extremes(values, count, range);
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

void fill_colour_avx2(kernels *table)
{
    table->colour.split = split;
    table->colour.merge = merge;
    table->colour.swap_outer = swap_outer;
    table->colour.blend = blend;
    table->colour.add = add;
    table->colour.look_up = look_up;
    table->colour.change_bits = change_bits;
    table->colour.multiply = multiply;
    table->colour.sum = sum;
    table->colour.extremes = extremes;
}
