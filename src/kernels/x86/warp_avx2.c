/* Warps for AVX2, eight pixels at a time, of pictures whose pixels have at most four bytes. */
#include <string.h>

#include "base/checked.h"
#include "kernels/warp_rows.h"
#include "kernels/x86/pixel_words.h"
#include "kernels/x86/warp_axes.h"
#include "kernels/x86/warp_weights.h"

enum {
    RUN = 256,                /* Pixels whose places are worked out together. */
    LONGEST_AXIS = 1 << 20,   /* With its places and reflections, fits 32 bits. */
    FARTHEST_PLACE = 1 << 30, /* Pixels from beyond are left to the scalar code. */
};

typedef struct places {
    _Alignas(32) int32_t x[RUN], y[RUN];
} places;

static inline bool any(__m256i mask)
{
    return !_mm256_testz_si256(mask, mask);
}

/* What does not fit, and NaN, becomes INT32_MIN. */
static inline void store_places(int32_t *target, __m256d points)
{
    _mm_store_si128((__m128i *)target, _mm256_cvttpd_epi32(_mm256_floor_pd(points)));
}

static void map_run(const warp_map *map, int64_t row, int64_t first, int64_t count, places *run)
{
    __m256d slopes[3], starts[3];
    for (int64_t i = 0; i < 3; i++) {
        slopes[i] = _mm256_set1_pd(map->matrix[3 * i]);
        starts[i] = _mm256_set1_pd(map->matrix[3 * i + 1] * (double)row + map->matrix[3 * i + 2]);
    }
    const bool divides = map->divides;
    __m256d columns = _mm256_add_pd(_mm256_set1_pd((double)first), _mm256_setr_pd(0, 1, 2, 3));
    for (int64_t i = 0; i < count; i += 4) {
        __m256d x = _mm256_add_pd(_mm256_mul_pd(slopes[0], columns), starts[0]);
        __m256d y = _mm256_add_pd(_mm256_mul_pd(slopes[1], columns), starts[1]);
        if (divides) {
            __m256d depth = _mm256_add_pd(_mm256_mul_pd(slopes[2], columns), starts[2]);
            x = _mm256_div_pd(x, depth);
            y = _mm256_div_pd(y, depth);
        }
        store_places(run->x + i, x);
        store_places(run->y + i, y);
        columns = _mm256_add_pd(columns, _mm256_set1_pd(4));
    }
}

static void read_run(const float *points, int64_t count, places *run)
{
    const __m256i apart = _mm256_setr_epi32(0, 2, 4, 6, 1, 3, 5, 7);
    for (int64_t i = 0; i < count; i += 4) {
        __m256 scaled = _mm256_mul_ps(_mm256_loadu_ps(points + 2 * i), _mm256_set1_ps(WARP_PLACES));
        __m256i both =
            _mm256_permutevar8x32_epi32(_mm256_cvttps_epi32(_mm256_floor_ps(scaled)), apart);
        _mm_store_si128((__m128i *)(run->x + i), _mm256_castsi256_si128(both));
        _mm_store_si128((__m128i *)(run->y + i), _mm256_extracti128_si256(both, 1));
    }
}

static inline __m256i is_outside(__m256i value, __m256i last)
{
    return _mm256_xor_si256(_mm256_cmpeq_epi32(_mm256_min_epu32(value, last), value), all(-1));
}

/* warp_index() for at most one reflection. Marks in `beyond` the lanes that need more. */
static inline __m256i fold(__m256i index, __m256i last, stoker_border border, __m256i *beyond)
{
    if (border == STOKER_BORDER_CONSTANT || border == STOKER_BORDER_EDGE)
        return _mm256_min_epi32(_mm256_max_epi32(index, all(0)), last);
    __m256i repeat = all(border == STOKER_BORDER_SYMMETRIC);
    index = _mm256_max_epi32(index, _mm256_sub_epi32(_mm256_sub_epi32(all(0), repeat), index));
    __m256i mirror = _mm256_add_epi32(_mm256_add_epi32(last, last), repeat);
    index = _mm256_min_epi32(index, _mm256_sub_epi32(mirror, index));
    *beyond = _mm256_or_si256(*beyond, _mm256_cmpgt_epi32(all(0), index));
    return index;
}

/* Plain loads, since the gather instruction is several times slower on many processors. */
static inline __m256i load_words(const uint8_t *data, const int32_t offsets[GROUP])
{
#define WORD(i) _mm256_broadcastd_epi32(_mm_loadu_si32(data + offsets[i]))
#define TWO(i) _mm256_blend_epi32(WORD(i), WORD((i) + 1), 0xAA)
    return _mm256_blend_epi32(_mm256_blend_epi32(TWO(0), TWO(2), 0xCC),
                              _mm256_blend_epi32(TWO(4), TWO(6), 0xCC), 0xF0);
#undef TWO
#undef WORD
}

/* Four bytes from each offset, and from `step` bytes later, which is at most four. */
static inline void load_neighbours(const uint8_t *data, const int32_t offsets[GROUP], int step,
                                   __m256i words[2])
{
#define LONG(i) _mm256_broadcastq_epi64(_mm_loadl_epi64((const __m128i *)(data + offsets[i])))
#define TWO(i) _mm256_blend_epi32(LONG(i), LONG((i) + 1), 0xCC)
    __m256i even = _mm256_blend_epi32(TWO(0), TWO(4), 0xF0);
    __m256i odd = _mm256_blend_epi32(TWO(2), TWO(6), 0xF0);
#undef TWO
#undef LONG
    for (int i = 0; i < 2; i++) {
        __m256 low = _mm256_castsi256_ps(_mm256_srli_epi64(even, 8 * step * i));
        __m256 high = _mm256_castsi256_ps(_mm256_srli_epi64(odd, 8 * step * i));
        words[i] = _mm256_castps_si256(_mm256_shuffle_ps(low, high, 0x88));
    }
}

/* Keeps the offsets in memory, from where they are cheaper to get than from a register. */
static inline void spill(int32_t offsets[GROUP], __m256i values)
{
    _mm256_storeu_si256((__m256i *)offsets, values);
    __asm__("" : "+m"(*(int32_t(*)[GROUP])offsets));
}

/* Loads the square of count x count pixels from each lane's `left` and `top`. False if that is left
 * to the scalar code. */
SPECIALISED bool load_taps(const warp_source *source, __m256i left, __m256i top, int count,
                           int bytes, __m256i taps[4][4])
{
    const __m256i last_x = all((int32_t)source->width - 1);
    const __m256i last_y = all((int32_t)source->height - 1);
    const __m256i stride = all((int32_t)source->row_stride), reach = all(count - 1);
    int32_t offsets[GROUP];
    __m256i room = _mm256_or_si256(_mm256_sub_epi32(_mm256_sub_epi32(last_x, reach), left),
                                   _mm256_sub_epi32(_mm256_sub_epi32(last_y, reach), top));
    room = _mm256_or_si256(room, _mm256_or_si256(left, top));
    if (!_mm256_movemask_ps(_mm256_castsi256_ps(room))) {
        spill(offsets, _mm256_add_epi32(_mm256_mullo_epi32(top, stride),
                                        _mm256_mullo_epi32(left, all(bytes))));
        if (count == 1)
            taps[0][0] = load_words(source->data, offsets);
#pragma GCC unroll 8
        for (int64_t pair = 0; pair < count * count / 2; pair++) {
            int64_t row = 2 * pair / count, column = 2 * pair % count;
            load_neighbours(source->data + row * source->row_stride + column * bytes, offsets,
                            bytes, &taps[row][column]);
        }
        return true;
    }
    __m256i columns[4], rows[4], beyond = all(0);
    for (int tap = 0; tap < count; tap++) {
        columns[tap] = _mm256_mullo_epi32(
            fold(_mm256_add_epi32(left, all(tap)), last_x, source->border, &beyond), all(bytes));
        rows[tap] = _mm256_mullo_epi32(
            fold(_mm256_add_epi32(top, all(tap)), last_y, source->border, &beyond), stride);
    }
    if (any(beyond))
        return false;
#pragma GCC unroll 16
    for (int tap = 0; tap < count * count; tap++) {
        spill(offsets, _mm256_add_epi32(rows[tap / count], columns[tap % count]));
        taps[tap / count][tap % count] = load_words(source->data, offsets);
    }
    return true;
}

/* The weighted sum of one channel of two neighbouring taps. */
SPECIALISED __m256i weigh(const __m256i taps[2], int channel, __m256i weights)
{
    __m256i both = channel < 2 ? pair_of(taps[0], taps[1])
                               : _mm256_blend_epi16(_mm256_srli_epi32(taps[0], 16), taps[1], 0xAA);
    both = channel % 2 ? _mm256_srli_epi16(both, 8) : _mm256_and_si256(both, all(0x00FF00FF));
    return _mm256_madd_epi16(both, weights);
}

SPECIALISED __m256i blend_linear(__m256i taps[4][4], __m256i phase_x, __m256i phase_y, int channels)
{
    __m256i weights[2];
    linear_weights(phase_x, phase_y, weights);
    __m256i pixels = all(0);
#pragma GCC unroll 4
    for (int channel = 0; channel < channels; channel++) {
        __m256i sum = _mm256_add_epi32(weigh(taps[0], channel, weights[0]),
                                       weigh(taps[1], channel, weights[1]));
        sum = _mm256_add_epi32(sum, all(1 << (WARP_LINEAR_BITS - 1)));
        sum = _mm256_srli_epi32(sum, WARP_LINEAR_BITS);
        pixels = _mm256_or_si256(pixels, _mm256_slli_epi32(sum, 8 * channel));
    }
    return pixels;
}

static inline void cubic_weights(__m256i phase, __m256i weights[4])
{
    const int shift = 3 * WARP_PHASE_BITS - WARP_CUBIC_BITS;
    const __m256i shares[2] = {_mm256_sub_epi32(all(WARP_PHASES), phase), phase};
    __m256i product = _mm256_madd_epi16(shares[0], shares[1]);
    for (int side = 0; side < 2; side++) {
        __m256i lobe = _mm256_madd_epi16(product, shares[side]);
        lobe = _mm256_srli_epi32(_mm256_add_epi32(lobe, all(1 << (shift - 1))), shift);
        weights[side ? 3 : 0] = _mm256_sub_epi32(all(0), lobe);
        weights[1 + side] = _mm256_add_epi32(
            _mm256_slli_epi32(shares[side], WARP_CUBIC_BITS - WARP_PHASE_BITS), lobe);
    }
}

SPECIALISED __m256i blend_cubic(__m256i taps[4][4], __m256i phase_x, __m256i phase_y, int channels)
{
    __m256i across[4], down[4], pixels = all(0);
    cubic_weights(phase_x, across);
    cubic_weights(phase_y, down);
    __m256i left = pair_of(across[0], across[1]), right = pair_of(across[2], across[3]);
#pragma GCC unroll 4
    for (int channel = 0; channel < channels; channel++) {
        __m256i sum = all(1 << (2 * WARP_CUBIC_BITS - 1));
#pragma GCC unroll 4
        for (int row = 0; row < 4; row++) {
            __m256i line = _mm256_add_epi32(weigh(taps[row], channel, left),
                                            weigh(taps[row] + 2, channel, right));
            sum = _mm256_add_epi32(sum, _mm256_mullo_epi32(line, down[row]));
        }
        sum = _mm256_srai_epi32(sum, 2 * WARP_CUBIC_BITS);
        sum = _mm256_min_epi32(_mm256_max_epi32(sum, all(0)), all(UINT8_MAX));
        pixels = _mm256_or_si256(pixels, _mm256_slli_epi32(sum, 8 * channel));
    }
    return pixels;
}

/* `count` is the taps along each axis. False if the group is left to the scalar code. */
SPECIALISED bool make_group(const warp_source *source, __m256i x, __m256i y, __m256i fill,
                            int count, int bytes, __m256i *pixels)
{
    __m256i filled = all(0), taps[4][4];
    if (source->border == STOKER_BORDER_CONSTANT) {
        filled = _mm256_or_si256(is_outside(x, all((int32_t)source->width * WARP_PLACES - 1)),
                                 is_outside(y, all((int32_t)source->height * WARP_PLACES - 1)));
        *pixels = fill;
        if (_mm256_testc_si256(filled, all(-1)))
            return true;
        x = _mm256_blendv_epi8(x, all(2 * WARP_PLACES), filled);
        y = _mm256_blendv_epi8(y, all(2 * WARP_PLACES), filled);
    } else if (any(is_outside(_mm256_or_si256(_mm256_abs_epi32(x), _mm256_abs_epi32(y)),
                              all(FARTHEST_PLACE)))) {
        return false;
    }
    const __m256i start = all(count == 1 ? 0 : (count - 1) * WARP_PLACES / 2 - 1);
    x = _mm256_sub_epi32(x, start);
    y = _mm256_sub_epi32(y, start);
    if (!load_taps(source, _mm256_srai_epi32(x, WARP_PLACE_BITS),
                   _mm256_srai_epi32(y, WARP_PLACE_BITS), count, bytes, taps))
        return false;
    x = _mm256_and_si256(_mm256_srai_epi32(x, 1), all(WARP_PHASES - 1));
    y = _mm256_and_si256(_mm256_srai_epi32(y, 1), all(WARP_PHASES - 1));
    __m256i made = count == 1   ? taps[0][0]
                   : count == 2 ? blend_linear(taps, x, y, bytes)
                                : blend_cubic(taps, x, y, bytes);
    *pixels = _mm256_blendv_epi8(made, fill, filled);
    return true;
}

/* `length` is a multiple of GROUP. */
SPECIALISED void make_run(const warp_job *job, int64_t row, int64_t first, int64_t length,
                          int count, int bytes)
{
    const warp_source source = job->source;
    uint8_t *target = job->target->data + row * job->target->row_stride + first * bytes;
    int32_t fill = 0;
    memcpy(&fill, job->fill, bytes);
    places run;
    if (job->points)
        read_run(job->points + 2 * (row * job->target->width + first), length, &run);
    else
        map_run(&job->map, row, first, length, &run);
    for (int64_t i = 0; i < length; i += GROUP) {
        __m256i pixels;
        if (make_group(&source, _mm256_load_si256((const __m256i *)(run.x + i)),
                       _mm256_load_si256((const __m256i *)(run.y + i)), all(fill), count, bytes,
                       &pixels))
            store_group(target + i * bytes, pixels, bytes);
        else
            warp_run(job, row, first + i, GROUP);
    }
}

typedef void (*run_kernel)(const warp_job *job, int64_t row, int64_t first, int64_t length);

#define KERNEL(count, bytes)                                                                       \
    static void run_##count##_##bytes(const warp_job *job, int64_t row, int64_t first,             \
                                      int64_t length)                                              \
    {                                                                                              \
        make_run(job, row, first, length, count, bytes);                                           \
    }
#define KERNELS(count) KERNEL(count, 1) KERNEL(count, 2) KERNEL(count, 3) KERNEL(count, 4)
KERNELS(1)
KERNELS(2)
KERNELS(4)

static bool warp_in_runs(const warp_job *job)
{
    static const run_kernel by_filter[3][4] = {{run_1_1, run_1_2, run_1_3, run_1_4},
                                               {run_2_1, run_2_2, run_2_3, run_2_4},
                                               {run_4_1, run_4_2, run_4_3, run_4_4}};
    const warp_source *source = &job->source;
    const int64_t width = job->target->width, whole = width / GROUP * GROUP;
    if ((job->dtype != STOKER_UINT8 && job->filter != STOKER_FILTER_NEAREST) || width < GROUP ||
        source->pixel_stride < 1 || source->pixel_stride > 4 ||
        minimum(source->height, source->width) < 1 ||
        maximum(source->height, source->width) > LONGEST_AXIS ||
        size_of_array(source->row_stride, source->height) > INT32_MAX)
        return false;
    run_kernel kernel =
        by_filter[minimum(job->filter, STOKER_FILTER_BICUBIC)][source->pixel_stride - 1];
    for (int64_t row = 0; row < job->target->height; row++) {
        for (int64_t first = 0; first < whole; first += RUN)
            kernel(job, row, first, minimum(RUN, whole - first));
        if (whole < width)
            kernel(job, row, width - GROUP, GROUP);
    }
    return true;
}

static void warp(const warp_job *job)
{
    if (!warp_turn_avx2(job) && !warp_axes_avx2(job) && !warp_in_runs(job))
        scalar_kernels()->warp(job);
}

void fill_warp_avx2(kernels *table)
{
    table->warp = warp;
}
