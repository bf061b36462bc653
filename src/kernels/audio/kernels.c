/* The scalar reference for the inner loops of spectrograms. */
#include <math.h>
#include <string.h>

#include "kernels/kernels.h"

static void multiply(const float *left, const float *right, int64_t count, float *target)
{
    for (int64_t i = 0; i < count; i++)
        target[i] = left[i] * right[i];
}

static void square(const float *spectra, int64_t stride, int64_t bins, float *group)
{
    for (int64_t bin = 0; bin < bins; bin++) {
        for (int frame = 0; frame < GROUP_FRAMES; frame++) {
            const float *parts = spectra + frame * stride + 2 * bin;
            *group++ = parts[0] * parts[0] + parts[1] * parts[1];
        }
    }
}

static void weigh(const float *group, const band *bands, int64_t count, float *target,
                  int64_t stride)
{
    for (const band *each = bands; each < bands + count; each++, target += stride) {
        const float *bins = group + each->first * GROUP_FRAMES;
        float sums[GROUP_FRAMES] = {0};
        for (int64_t bin = 0; bin < each->count; bin++) {
            for (int frame = 0; frame < GROUP_FRAMES; frame++)
                sums[frame] += bins[bin * GROUP_FRAMES + frame] * each->weights[bin];
        }
        memcpy(target, sums, sizeof sums);
    }
}

static float largest(const float *values, int64_t count)
{
    float most = 0;
    for (int64_t i = 0; i < count; i++)
        most = values[i] > most ? values[i] : most;
    return most;
}

static float binary_logarithm(float value)
{
    int32_t bits;
    memcpy(&bits, &value, sizeof bits);
    bits -= ROOT_OF_HALF_BITS;
    float exponent = (float)(bits >> FRACTION_BITS), rest;
    bits = (bits & FRACTION_MASK) + ROOT_OF_HALF_BITS;
    memcpy(&rest, &bits, sizeof rest);
    float ratio = (rest - 1) / (rest + 1), squared = ratio * ratio, series = LOG2_TERM(7);
    series = series * squared + LOG2_TERM(5);
    series = series * squared + LOG2_TERM(3);
    series = series * squared + LOG2_TERM(1);
    return series * ratio + exponent;
}

static void logarithm(const float *values, int64_t count, float least, float scale, float offset,
                      float *target)
{
    for (int64_t i = 0; i < count; i++) {
        float value = least > values[i] ? least : values[i];
        target[i] = value < INFINITY ? binary_logarithm(value) * scale + offset : value;
    }
}

static float sum(const float *values, int64_t count)
{
    float sums[SUM_LANES] = {0}, total = 0;
    int64_t done = 0;
    for (; done + SUM_LANES <= count; done += SUM_LANES) {
        for (int i = 0; i < SUM_LANES; i++)
            sums[i] += values[done + i];
    }
    for (int i = 0; i < SUM_LANES; i++)
        total += sums[i];
    for (; done < count; done++)
        total += values[done];
    return total;
}

static void emphasize(const float *values, float mean, float part, const float *window,
                      int64_t count, float *target)
{
    for (int64_t i = 0; i < count; i++)
        target[i] = (values[i] - mean - part * (values[i - (i > 0)] - mean)) * window[i];
}

static void ungroup(const float *group, int64_t bins, int64_t frames, float *target, int64_t stride)
{
    for (int64_t frame = 0; frame < frames; frame++) {
        for (int64_t bin = 0; bin < bins; bin++)
            target[frame * stride + bin] = group[bin * GROUP_FRAMES + frame];
    }
}

void fill_audio(kernels *table)
{
    table->audio =
        (audio_kernels){multiply, square, weigh, largest, logarithm, sum, emphasize, ungroup};
}
