/* Bilinear warps that only scale and shift uint8, for AVX2. One load and one shuffle, planned once
 * for all rows, fetch the taps of two pixels. */
#include <string.h>

#include "kernels/x86/pixel_words.h"
#include "kernels/x86/warp_axes.h"
#include "kernels/x86/warp_weights.h"

enum { WINDOW = 16, PAIRS = GROUP / 2, GROUPS = 128 };

/* Where eight pixels of any row come from. Pair i is loaded into lane i / 2 of vector i % 2. */
typedef struct column_group {
    /* Places in the pair's window: by vector, lane, channel, pixel, and left or right. */
    _Alignas(32) uint8_t taps[2][2][4][2][2];
    int32_t phases[GROUP];
    int64_t starts[PAIRS];
} column_group;

/* False if the taps lie too far apart. */
static bool plan_pair(const warp_job *job, int64_t first, int64_t pair, column_group *group)
{
    const int64_t bytes = job->source.pixel_stride;
    int64_t offsets[2][2], start = job->source.width * bytes - WINDOW;
    for (int64_t i = 0; i < 2; i++) {
        group->phases[2 * pair + i] = warp_find_columns(job, first + 2 * pair + i, offsets[i]);
        start = minimum(start, minimum(offsets[i][0], offsets[i][1]));
    }
    group->starts[pair] = start;
    for (int i = 0; i < 4; i++) {
        const int64_t place = offsets[i / 2][i % 2] - start;
        if (place + bytes > WINDOW)
            return false;
        for (int channel = 0; channel < 4; channel++)
            group->taps[pair % 2][pair / 2][channel][i / 2][i % 2] = (uint8_t)(place + channel);
    }
    return true;
}

static inline __m256i load_pairs(const column_group *group, const uint8_t *row, int vector)
{
    const __m256i windows = _mm256_loadu2_m128i((const __m128i *)(row + group->starts[2 + vector]),
                                                (const __m128i *)(row + group->starts[vector]));
    return _mm256_shuffle_epi8(windows, _mm256_load_si256((const __m256i *)group->taps[vector]));
}

/* Gives a word for each pixel. */
SPECIALISED __m256i blend(const column_group *group, const uint8_t *const rows[2], __m256i phase_y,
                          __m256i fill, int bytes)
{
    const __m256i phase_x = _mm256_load_si256((const __m256i *)group->phases);
    __m256i weights[2], taps[2][2], pixels = all(0);
    linear_weights(phase_x, phase_y, weights);
#pragma GCC unroll 2
    for (int row = 0; row < 2; row++) {
        const __m256i even = load_pairs(group, rows[row], 0), odd = load_pairs(group, rows[row], 1);
        taps[row][0] = _mm256_unpacklo_epi32(even, odd);
        taps[row][1] = _mm256_unpackhi_epi32(even, odd);
    }
#pragma GCC unroll 4
    for (int channel = 0; channel < bytes; channel++) {
        __m256i sum = all(1 << (WARP_LINEAR_BITS - 1));
#pragma GCC unroll 2
        for (int row = 0; row < 2; row++) {
            const __m256i two = taps[row][channel / 2];
            const __m256i own =
                channel % 2 ? _mm256_unpackhi_epi8(two, all(0)) : _mm256_unpacklo_epi8(two, all(0));
            sum = _mm256_add_epi32(sum, _mm256_madd_epi16(own, weights[row]));
        }
        sum = _mm256_srli_epi32(sum, WARP_LINEAR_BITS);
        pixels = _mm256_or_si256(pixels, _mm256_slli_epi32(sum, 8 * channel));
    }
    return _mm256_blendv_epi8(pixels, fill, _mm256_srai_epi32(phase_x, 31));
}

/* The last group of a row overlaps the one before it. */
static inline int64_t first_column(int64_t group, int64_t width)
{
    return minimum(group * GROUP, width - GROUP);
}

SPECIALISED void make_columns(const warp_job *job, const column_group *groups, int64_t count,
                              int64_t first, int bytes)
{
    const picture target = *job->target;
    int32_t word = 0;
    memcpy(&word, job->fill, bytes);
    const __m256i fill = all(word);
    for (int64_t row = 0; row < target.height; row++) {
        const uint8_t *rows[2], *coming[2];
        const int32_t phase = warp_find_rows(job, row, rows);
        warp_find_rows(job, row + WARP_ROWS_AHEAD, coming);
        uint8_t *start = target.data + row * target.row_stride;
        for (int64_t i = 0; i < count; i++) {
            __builtin_prefetch(coming[0] + groups[i].starts[0]);
            __builtin_prefetch(coming[1] + groups[i].starts[0]);
            store_group(start + first_column(first + i, target.width) * bytes,
                        phase < 0 ? fill : blend(&groups[i], rows, all(phase), fill, bytes), bytes);
        }
    }
}

bool warp_axes_avx2(const warp_job *job)
{
    const int64_t bytes = job->source.pixel_stride, width = job->target->width;
    if (!warp_keeps_axes(job) || width < GROUP || job->source.width * bytes < WINDOW)
        return false;
    column_group groups[GROUPS];
    const int64_t total = divide_up(width, GROUP);
    for (int64_t first = 0; first < total; first += GROUPS) {
        const int64_t count = minimum(GROUPS, total - first);
        for (int64_t i = 0; i < count; i++) {
            for (int64_t pair = 0; pair < PAIRS; pair++) {
                if (!plan_pair(job, first_column(first + i, width), pair, &groups[i]))
                    return false;
            }
        }
        if (bytes == 1)
            make_columns(job, groups, count, first, 1);
        else if (bytes == 3)
            make_columns(job, groups, count, first, 3);
        else
            make_columns(job, groups, count, first, 4);
    }
    return true;
}
