/* The inner loops of spectrograms, for AVX2. */
#include <immintrin.h>
#include <math.h>

#include "kernels/kernels.h"

enum { LANES = 8 };
_Static_assert((int)GROUP_FRAMES == (int)LANES, "a register holds one bin of a group");

static void multiply(const float *left, const float *right, int64_t count, float *target)
{
    int64_t i = 0;
    for (; i + LANES <= count; i += LANES)
        _mm256_storeu_ps(target + i,
                         _mm256_mul_ps(_mm256_loadu_ps(left + i), _mm256_loadu_ps(right + i)));
    for (; i < count; i++)
        target[i] = left[i] * right[i];
}

/* The squared parts of two bins, of one frame in the low half and of the fourth after it in the
 * high half. */
static __m256 squared_parts(const float *spectrum, int64_t stride)
{
    __m256 parts = _mm256_loadu2_m128(spectrum + 4 * stride, spectrum);
    return _mm256_mul_ps(parts, parts);
}

static void square(const float *spectra, int64_t stride, int64_t bins, float *group)
{
    for (int64_t bin = 0; bin < bins; bin += 2, spectra += 4, group += 2 * LANES) {
        __m256 first =
            _mm256_hadd_ps(squared_parts(spectra, stride), squared_parts(spectra + stride, stride));
        __m256 second = _mm256_hadd_ps(squared_parts(spectra + 2 * stride, stride),
                                       squared_parts(spectra + 3 * stride, stride));
        _mm256_storeu_ps(group, _mm256_shuffle_ps(first, second, _MM_SHUFFLE(2, 0, 2, 0)));
        _mm256_storeu_ps(group + LANES, _mm256_shuffle_ps(first, second, _MM_SHUFFLE(3, 1, 3, 1)));
    }
}

static void weigh(const float *group, const band *bands, int64_t count, float *target,
                  int64_t stride)
{
    for (const band *each = bands; each < bands + count; each++, target += stride) {
        const float *bins = group + each->first * LANES;
        __m256 sums = _mm256_setzero_ps();
        for (int64_t bin = 0; bin < each->count; bin++) {
            sums = _mm256_add_ps(sums, _mm256_mul_ps(_mm256_loadu_ps(bins + bin * LANES),
                                                     _mm256_set1_ps(each->weights[bin])));
        }
        _mm256_storeu_ps(target, sums);
    }
}

static float largest(const float *values, int64_t count)
{
    __m256 most = _mm256_setzero_ps();
    int64_t i = 0;
    for (; i + LANES <= count; i += LANES)
        most = _mm256_max_ps(_mm256_loadu_ps(values + i), most);
    float candidates[LANES + 1];
    _mm256_storeu_ps(candidates, most);
    candidates[LANES] = scalar_kernels()->audio.largest(values + i, count - i);
    return scalar_kernels()->audio.largest(candidates, LANES + 1);
}

static __m256 multiply_add(__m256 left, __m256 right, float term)
{
    return _mm256_add_ps(_mm256_mul_ps(left, right), _mm256_set1_ps(term));
}

static __m256 binary_logarithm(__m256 values)
{
    const __m256i root = _mm256_set1_epi32(ROOT_OF_HALF_BITS);
    const __m256 one = _mm256_set1_ps(1);
    __m256i bits = _mm256_sub_epi32(_mm256_castps_si256(values), root);
    __m256 exponent = _mm256_cvtepi32_ps(_mm256_srai_epi32(bits, FRACTION_BITS));
    __m256 rest = _mm256_castsi256_ps(
        _mm256_add_epi32(_mm256_and_si256(bits, _mm256_set1_epi32(FRACTION_MASK)), root));
    __m256 ratio = _mm256_div_ps(_mm256_sub_ps(rest, one), _mm256_add_ps(rest, one));
    __m256 squared = _mm256_mul_ps(ratio, ratio), series = _mm256_set1_ps(LOG2_TERM(7));
    series = multiply_add(series, squared, LOG2_TERM(5));
    series = multiply_add(series, squared, LOG2_TERM(3));
    series = multiply_add(series, squared, LOG2_TERM(1));
    return _mm256_add_ps(_mm256_mul_ps(series, ratio), exponent);
}

static void logarithm(const float *values, int64_t count, float least, float scale, float offset,
                      float *target)
{
    int64_t i = 0;
    for (; i + LANES <= count; i += LANES) {
        __m256 raised = _mm256_max_ps(_mm256_set1_ps(least), _mm256_loadu_ps(values + i));
        __m256 results = multiply_add(binary_logarithm(raised), _mm256_set1_ps(scale), offset);
        __m256 finite = _mm256_cmp_ps(raised, _mm256_set1_ps(INFINITY), _CMP_LT_OQ);
        _mm256_storeu_ps(target + i, _mm256_blendv_ps(raised, results, finite));
    }
    scalar_kernels()->audio.logarithm(values + i, count - i, least, scale, offset, target + i);
}

static float sum(const float *values, int64_t count)
{
    _Static_assert(SUM_LANES == 2 * LANES, "two registers hold the sums");
    __m256 low = _mm256_setzero_ps(), high = low;
    int64_t done = 0;
    for (; done + SUM_LANES <= count; done += SUM_LANES) {
        low = _mm256_add_ps(low, _mm256_loadu_ps(values + done));
        high = _mm256_add_ps(high, _mm256_loadu_ps(values + done + LANES));
    }
    float sums[SUM_LANES], total = 0;
    _mm256_storeu_ps(sums, low);
    _mm256_storeu_ps(sums + LANES, high);
    for (int i = 0; i < SUM_LANES; i++)
        total += sums[i];
    for (; done < count; done++)
        total += values[done];
    return total;
}

static void emphasize(const float *values, float mean, float part, const float *window,
                      int64_t count, float *target)
{
    const __m256 means = _mm256_set1_ps(mean), parts = _mm256_set1_ps(part);
    scalar_kernels()->audio.emphasize(values, mean, part, window, count > LANES ? 1 : count,
                                      target);
    for (int64_t next = 1; count > LANES && next < count; next += LANES) {
        /* The last run overlaps the one before. */
        int64_t i = next + LANES <= count ? next : count - LANES;
        __m256 own = _mm256_sub_ps(_mm256_loadu_ps(values + i), means);
        __m256 before = _mm256_sub_ps(_mm256_loadu_ps(values + i - 1), means);
        _mm256_storeu_ps(target + i, _mm256_mul_ps(_mm256_sub_ps(own, _mm256_mul_ps(parts, before)),
                                                   _mm256_loadu_ps(window + i)));
    }
}

static void ungroup(const float *group, int64_t bins, int64_t frames, float *target, int64_t stride)
{
    int64_t bin = 0;
    for (; frames == LANES && bin + 4 <= bins; bin += 4) {
        for (int half = 0; half < LANES; half += 4) {
            const float *from = group + bin * LANES + half;
            __m128 a = _mm_loadu_ps(from), b = _mm_loadu_ps(from + LANES);
            __m128 c = _mm_loadu_ps(from + 2 * LANES), d = _mm_loadu_ps(from + 3 * LANES);
            _MM_TRANSPOSE4_PS(a, b, c, d);
            float *to = target + half * stride + bin;
            _mm_storeu_ps(to, a);
            _mm_storeu_ps(to + stride, b);
            _mm_storeu_ps(to + 2 * stride, c);
            _mm_storeu_ps(to + 3 * stride, d);
        }
    }
    scalar_kernels()->audio.ungroup(group + bin * LANES, bins - bin, frames, target + bin, stride);
}

void fill_audio_avx2(kernels *table)
{
    table->audio =
        (audio_kernels){multiply, square, weigh, largest, logarithm, sum, emphasize, ungroup};
}
