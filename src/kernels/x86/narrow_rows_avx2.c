/* The row filter for AVX2 where one load serves several pixels of the result. */
#include "kernels/x86/narrow_rows.h"

#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "kernels/kernels.h"
#include "kernels/x86/pixel_words.h"
#include "kernels/x86/weighted_sums.h"

enum {
    LOAD_BYTES = 16,
    LANE_VALUES = 4,
    GROUP_VECTORS = 4,
    GROUP_VALUES = 2 * LANE_VALUES * GROUP_VECTORS,
};

/* As many pixels as one load has and one store takes. */
typedef struct pick {
    uint8_t shuffle[LOAD_BYTES];
    int32_t source, target; /* In bytes. */
} pick;

typedef struct pick_list {
    int64_t count;
    bool by_words; /* Pixels of four bytes lie too far apart for a shuffle to pay. */
    pick picks[];
} pick_list;

/* Vector k of a group makes its values 4k to 4k + 3 in the low lane, and 16 further in the high. */
typedef struct value_vector {
    uint8_t shuffle[2][LOAD_BYTES]; /* Gives each value's first two taps as 16-bit numbers. */
    int32_t sources[2];
    _Alignas(32) int16_t weights[][2][LANE_VALUES][2]; /* By part, pair of taps, lane and value. */
} value_vector;

static size_t vector_bytes(int pairs, int parts)
{
    return sizeof(value_vector) + sizeof(__m256i) * parts * pairs;
}

/* Values past the end repeat the last. */
static int32_t first_of(const taps *table, int64_t value)
{
    return table->first[minimum(value, table->count - 1)];
}

bool narrow_row_fits(const taps *table, int channels)
{
    bool fits = channels == 1;
    for (int64_t x = 0; fits && table->width > 1 && x < table->count; x += LANE_VALUES)
        fits = abs(first_of(table, x + LANE_VALUES - 1) - first_of(table, x)) + table->width <=
               LOAD_BYTES;
    return fits || table->width == 1;
}

static bool prepare_picks(taps *table, int channels, arena *scratch)
{
    pick_list *list =
        arena_take(scratch, size_add(sizeof *list, size_of_array(table->count, sizeof(pick))));
    if (!list)
        return false;
    const int32_t *first = table->first, most = LOAD_BYTES / channels;
    list->count = 0;
    for (int64_t x = 0, pixels; x < table->count; x += pixels) {
        for (pixels = 1; pixels < most && x + pixels < table->count; pixels++) {
            if (abs(first[x + pixels] - first[x]) >= most)
                break;
        }
        const int64_t start = minimum(first[x], first[x + pixels - 1]);
        pick *next = &list->picks[list->count++];
        *next = (pick){.source = (int32_t)(start * channels), .target = (int32_t)(x * channels)};
        uint8_t *entry = next->shuffle;
        for (int64_t i = x; i < x + pixels; i++) {
            for (int channel = 0; channel < channels; channel++)
                *entry++ = (uint8_t)((first[i] - start) * channels + channel);
        }
    }
    list->by_words = channels == sizeof(uint32_t) && 3 * list->count > table->count;
    table->prepared = list;
    return true;
}

static bool prepare_values(taps *table, arena *scratch)
{
    const int pairs = (table->width + 1) / 2, parts = taps_parts(table);
    const size_t bytes = vector_bytes(pairs, parts);
    const int64_t groups = divide_up(table->count, GROUP_VALUES);
    table->prepared = arena_zeroed(scratch, size_of_array(groups * GROUP_VECTORS, bytes));
    for (int64_t x = 0; table->prepared && x < table->count; x++) {
        const int64_t place = x % LANE_VALUES, lane = x % GROUP_VALUES / (GROUP_VALUES / 2);
        const int64_t number = x / GROUP_VALUES * GROUP_VECTORS + x / LANE_VALUES % GROUP_VECTORS;
        value_vector *vector = (value_vector *)((char *)table->prepared + number * bytes);
        vector->sources[lane] = (int32_t)minimum(first_of(table, x - place),
                                                 first_of(table, x - place + LANE_VALUES - 1));
        const uint8_t tap = (uint8_t)(table->first[x] - vector->sources[lane]);
        memcpy(vector->shuffle[lane] + 4 * place, (uint8_t[]){tap, ZERO_BYTE, tap + 1, ZERO_BYTE},
               4);
        for (int part = 0; part < parts; part++) {
            const int16_t *weights = taps_part(table, part) + x * table->width;
            for (int i = 0; i < table->width; i++)
                vector->weights[part * pairs + i / 2][lane][place][i % 2] = weights[i];
        }
    }
    return table->prepared;
}

bool narrow_row_prepare(taps *table, int channels, arena *scratch)
{
    return table->width == 1 ? prepare_picks(table, channels, scratch)
                             : prepare_values(table, scratch);
}

static void pick_pixels(const uint8_t *source, const pick_list *list, uint8_t *target)
{
    const pick *end = list->picks + list->count;
#pragma GCC unroll 4
    for (const pick *next = list->picks; next < end; next++) {
        __m128i pixels = _mm_loadu_si128((const void *)(source + next->source));
        _mm_storeu_si128((void *)(target + next->target),
                         _mm_shuffle_epi8(pixels, _mm_loadu_si128((const void *)next->shuffle)));
    }
}

static void pick_words(const uint8_t *source, const taps *table, uint8_t *restrict target)
{
    const int32_t *first = table->first;
    const int64_t count = table->count;
#pragma GCC unroll 8
    for (int64_t x = 0; x < count; x++)
        memcpy(target + x * sizeof(uint32_t), source + first[x] * sizeof(uint32_t),
               sizeof(uint32_t));
}

SPECIALISED void filter_values(const uint8_t *source, const taps *table, uint8_t *target, int pairs,
                               int parts)
{
    const __m256i half = _mm256_set1_epi32(1 << (table->shift - 1));
    const __m256i shift = _mm256_set1_epi32(table->shift);
    const char *next = table->prepared;
    for (const uint8_t *end = target + table->count; target < end; target += GROUP_VALUES) {
        __m256i sums[GROUP_VECTORS];
#pragma GCC unroll 4
        for (int k = 0; k < GROUP_VECTORS; k++, next += vector_bytes(pairs, parts)) {
            const value_vector *vector = (const value_vector *)next;
            __m256i pixels = _mm256_loadu2_m128i((const void *)(source + vector->sources[1]),
                                                 (const void *)(source + vector->sources[0]));
            __m256i shuffle = _mm256_load_si256((const void *)vector->shuffle);
            __m256i by_part[2] = {half, _mm256_setzero_si256()};
#pragma GCC unroll 3
            for (int pair = 0; pair < pairs; pair++) {
                add_products(by_part, _mm256_shuffle_epi8(pixels, shuffle),
                             (const __m256i *)vector->weights[pair], pairs, parts);
                shuffle = _mm256_add_epi16(shuffle, _mm256_set1_epi16(2));
            }
            sums[k] = _mm256_srav_epi32(whole_sum(by_part, parts), shift);
        }
        _mm256_storeu_si256((void *)target,
                            _mm256_packus_epi16(_mm256_packs_epi32(sums[0], sums[1]),
                                                _mm256_packs_epi32(sums[2], sums[3])));
    }
}

void narrow_row_filter(const uint8_t *source, const taps *table, uint8_t *target)
{
    int pairs = (table->width + 1) / 2;
    if (table->width == 1 && ((const pick_list *)table->prepared)->by_words)
        pick_words(source, table, target);
    else if (table->width == 1)
        pick_pixels(source, table->prepared, target);
    else if (table->fine)
        filter_values(source, table, target, pairs, 2);
    else if (pairs == 1)
        filter_values(source, table, target, 1, 1);
    else if (pairs == 2)
        filter_values(source, table, target, 2, 1);
    else if (pairs == 3)
        filter_values(source, table, target, 3, 1);
    else
        filter_values(source, table, target, pairs, 1);
}

/* The last group overlaps the one before it. */
SPECIALISED void mirror_groups(const uint8_t *source, int64_t pixels, int bytes, uint8_t *target)
{
    const int64_t group = bytes == 1 ? 2 * LOAD_BYTES : GROUP;
    const __m256i backwards = _mm256_broadcastsi128_si256(
        _mm_setr_epi8(15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0));
    for (int64_t next = 0; next < pixels; next += group) {
        const int64_t x = minimum(next, pixels - group);
        const uint8_t *from = source + (pixels - group - x) * bytes;
        if (bytes == 1) {
            __m256i halves =
                _mm256_loadu2_m128i((const void *)from, (const void *)(from + LOAD_BYTES));
            _mm256_storeu_si256((void *)(target + x), _mm256_shuffle_epi8(halves, backwards));
        } else {
            __m256i halves = load_quartets(from + group / 2 * bytes, from, bytes);
            store_group(target + x * bytes, _mm256_shuffle_epi32(halves, 0x1B), bytes);
        }
    }
}

void narrow_row_mirror(const uint8_t *source, int64_t pixels, int64_t bytes, uint8_t *target)
{
    if (bytes < 1 || bytes > 4 || pixels < (bytes == 1 ? 2 * LOAD_BYTES : GROUP))
        scalar_kernels()->rows.mirror_row(source, pixels, bytes, target);
    else if (bytes == 1)
        mirror_groups(source, pixels, 1, target);
    else if (bytes == 2)
        mirror_groups(source, pixels, 2, target);
    else if (bytes == 3)
        mirror_groups(source, pixels, 3, target);
    else
        mirror_groups(source, pixels, 4, target);
}
