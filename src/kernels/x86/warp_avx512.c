/* Bilinear warps that only scale and shift uint8, for AVX-512. All rows then take the same columns,
 * so one permutation of bytes fetches a channel's taps for sixteen pixels. */
#include <immintrin.h>
#include <string.h>

#include "kernels/x86/warp_axes.h"

enum { GROUP = 16, VECTOR = 64, WINDOW = 2 * VECTOR, GROUPS = 64 };
#define EVEN_BYTES UINT64_C(0x5555555555555555)

/* Where sixteen pixels of any row come from. */
typedef struct column_group {
    _Alignas(VECTOR) uint16_t taps[GROUP][2]; /* Left and right, in bytes from `start`. */
    int32_t phases[GROUP];
    int64_t start;
    __mmask64 loaded[2], stored;
    __mmask16 filled;
} column_group;

static __mmask64 first_bytes(int64_t count)
{
    return count >= VECTOR ? UINT64_MAX : (UINT64_C(1) << maximum(count, 0)) - 1;
}

/* False if the taps lie too far apart. */
static bool plan_group(const warp_job *job, int64_t first, column_group *group)
{
    const warp_source *source = &job->source;
    const int64_t count = minimum(GROUP, job->target->width - first);
    int64_t offsets[GROUP][2], low = INT64_MAX, high = 0;
    group->filled = 0;
    for (int i = 0; i < GROUP; i++) {
        group->phases[i] = warp_find_columns(job, first + minimum(i, count - 1), offsets[i]);
        group->filled |= (group->phases[i] < 0) << i;
        low = minimum(low, minimum(offsets[i][0], offsets[i][1]));
        high = maximum(high, maximum(offsets[i][0], offsets[i][1]));
    }
    for (int i = 0; i < 2 * GROUP; i++)
        group->taps[i / 2][i % 2] = (uint16_t)(offsets[i / 2][i % 2] - low);
    const int64_t length = high - low + source->pixel_stride;
    group->start = low;
    group->loaded[0] = first_bytes(length);
    group->loaded[1] = first_bytes(length - VECTOR);
    group->stored = first_bytes(count * source->pixel_stride);
    return length <= WINDOW;
}

static inline __m512i pair_of(__m512i first, __m512i second)
{
    return _mm512_or_si512(first, _mm512_slli_epi32(second, 16));
}

/* As warp_linear_weights(), in a pair for each of the two rows. */
static inline void weigh(__m512i phase_x, __m512i phase_y, __m512i weights[2])
{
    const int unit = WARP_LINEAR_BITS - WARP_PHASE_BITS;
    const __m512i corner =
        _mm512_srli_epi32(_mm512_dpwssd_epi32(_mm512_set1_epi32(2), phase_x, phase_y),
                          2 * WARP_PHASE_BITS - WARP_LINEAR_BITS);
    const __m512i below = _mm512_slli_epi32(phase_y, unit);
    const __m512i right = _mm512_sub_epi32(_mm512_slli_epi32(phase_x, unit), corner);
    const __m512i above = _mm512_sub_epi32(_mm512_set1_epi32(1 << WARP_LINEAR_BITS), below);
    weights[0] = pair_of(_mm512_sub_epi32(above, right), right);
    weights[1] = pair_of(_mm512_sub_epi32(below, corner), corner);
}

/* Gives a word for each pixel. */
SPECIALISED __m512i blend(const column_group *group, const uint8_t *const rows[2], __m512i phase_y,
                          int bytes)
{
    __m512i weights[2], windows[2][2], pixels = _mm512_setzero_si512();
    weigh(_mm512_load_si512(group->phases), phase_y, weights);
#pragma GCC unroll 4
    for (int64_t i = 0; i < 4; i++)
        windows[i / 2][i % 2] = _mm512_maskz_loadu_epi8(
            group->loaded[i % 2], rows[i / 2] + group->start + i % 2 * VECTOR);
#pragma GCC unroll 4
    for (int channel = 0; channel < bytes; channel++) {
        const __m512i taps =
            _mm512_add_epi16(_mm512_load_si512(group->taps), _mm512_set1_epi16((short)channel));
        __m512i sum = _mm512_set1_epi32(1 << (WARP_LINEAR_BITS - 1));
#pragma GCC unroll 2
        for (int row = 0; row < 2; row++)
            sum = _mm512_dpwssd_epi32(
                sum,
                _mm512_maskz_permutex2var_epi8(EVEN_BYTES, windows[row][0], taps, windows[row][1]),
                weights[row]);
        sum = _mm512_srli_epi32(sum, WARP_LINEAR_BITS);
        pixels = _mm512_or_si512(pixels, _mm512_slli_epi32(sum, 8 * channel));
    }
    return pixels;
}

SPECIALISED void make_columns(const warp_job *job, const column_group *groups, int64_t count,
                              int64_t first, int bytes)
{
    int32_t word = 0;
    uint8_t order[VECTOR];
    memcpy(&word, job->fill, bytes);
    for (int i = 0; i < VECTOR; i++)
        order[i] = (uint8_t)(i / bytes * 4 + i % bytes);
    const __m512i fill = _mm512_set1_epi32(word), packing = _mm512_loadu_si512(order);
    for (int64_t row = 0; row < job->target->height; row++) {
        const uint8_t *rows[2], *coming[2];
        const int32_t phase = warp_find_rows(job, row, rows);
        warp_find_rows(job, row + WARP_ROWS_AHEAD, coming);
        uint8_t *target = job->target->data + row * job->target->row_stride + first * bytes;
        for (int64_t i = 0; i < count; i++) {
            const column_group *group = &groups[i];
            for (int each = 0; each < 2; each++) {
                __builtin_prefetch(coming[each] + group->start);
                __builtin_prefetch(coming[each] + group->start + VECTOR);
            }
            const __m512i pixels =
                phase < 0
                    ? fill
                    : _mm512_mask_mov_epi32(blend(group, rows, _mm512_set1_epi32(phase), bytes),
                                            group->filled, fill);
            _mm512_mask_storeu_epi8(target + i * GROUP * bytes, group->stored,
                                    _mm512_permutexvar_epi8(packing, pixels));
        }
    }
}

static bool warp_by_axes(const warp_job *job)
{
    const int64_t bytes = job->source.pixel_stride, width = job->target->width;
    if (!warp_keeps_axes(job))
        return false;
    column_group groups[GROUPS];
    for (int64_t first = 0; first < width; first += (int64_t)GROUPS * GROUP) {
        const int64_t count = minimum(GROUPS, divide_up(width - first, GROUP));
        for (int64_t i = 0; i < count; i++) {
            if (!plan_group(job, first + i * GROUP, &groups[i]))
                return false;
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

static void warp(const warp_job *job)
{
    if (!warp_by_axes(job))
        kernels_for(INSTRUCTIONS_AVX2)->warp(job);
}

void fill_warp_avx512(kernels *table)
{
    table->warp = warp;
}
