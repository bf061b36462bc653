/* The scalar references of the filters' loops. */
#include <math.h>

#include "kernels/kernels.h"

enum { BLOCK = 16 }; /* Sums that are kept side by side, which compilers turn into vectors. */

static void smooth(const uint8_t *middle, int64_t pixel, int64_t row, int64_t count,
                   uint8_t *target)
{
    for (int64_t i = 0; i < count; i++)
        target[i] = smoothed_level(middle + i, pixel, row);
}

static void fold_bytes(const uint8_t *const *rows, const int16_t *weights, int pairs, int64_t count,
                       int16_t *target)
{
    for (int64_t i = 0; i < count; i++) {
        int sum = 0;
        for (int pair = 0; pair < pairs; pair++) {
            int both = rows[2 * pair][i] + rows[2 * pair + 1][i];
            sum += fold_weighted(both << FOLD_VALUE_BITS, weights[pair]);
        }
        target[i] = (int16_t)sum;
    }
}

static void fold_words(const int16_t *const *rows, const int16_t *weights, int pairs, int64_t count,
                       uint8_t *target)
{
    for (int64_t i = 0; i < count; i++) {
        int sum = 1 << (FOLD_VALUE_BITS - 1);
        for (int pair = 0; pair < pairs; pair++)
            sum += fold_weighted(rows[2 * pair][i] + rows[2 * pair + 1][i], weights[pair]);
        target[i] = clip_level(sum >> FOLD_VALUE_BITS);
    }
}

static void weighted_sum(const float *const *rows, const float *weights, int64_t row_count,
                         int64_t count, float *target)
{
    int64_t i = 0;
    for (; i + BLOCK <= count; i += BLOCK) {
        float sums[BLOCK] = {0};
        for (int64_t row = 0; row < row_count; row++) {
#pragma GCC unroll 16
            for (int lane = 0; lane < BLOCK; lane++)
                sums[lane] += rows[row][i + lane] * weights[row];
        }
        for (int lane = 0; lane < BLOCK; lane++)
            target[i + lane] = sums[lane];
    }
    for (; i < count; i++) {
        float sum = 0;
        for (int64_t row = 0; row < row_count; row++)
            sum += rows[row][i] * weights[row];
        target[i] = sum;
    }
}

static void to_floats(const uint8_t *source, int64_t count, float *target)
{
    for (int64_t i = 0; i < count; i++)
        target[i] = source[i];
}

static void to_bytes(const float *source, int64_t count, uint8_t *target)
{
    for (int64_t i = 0; i < count; i++)
        target[i] = source[i] >= 255 ? 255 : source[i] > 0 ? (uint8_t)rintf(source[i]) : 0;
}

void fill_filters(kernels *table)
{
    table->colour.smooth = smooth;
    table->colour.fold_bytes = fold_bytes;
    table->colour.fold_words = fold_words;
    table->colour.weighted_sum = weighted_sum;
    table->colour.to_floats = to_floats;
    table->colour.to_bytes = to_bytes;
}
