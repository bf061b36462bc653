/* The kernels of spectrograms, matrix products and checksums. */
#include <float.h>
#include <math.h>

#include "harness.h"

enum { WIDEST = 40 };

CHECK(spectra, WIDEST)
{
    const int64_t count = any_length(WIDEST, 400), room = divide_up(count, 4) * 4;
    const int64_t stride = 2 * room + 16, group_bytes = GROUP_FRAMES * sizeof(float);
    const float *values = noise_floats(GROUP_FRAMES * stride);
    band bands[WIDEST];
    for (int i = 0; i < WIDEST; i++)
        bands[i] = (band){i % 7, i % count, values + i};
    float *products = output(count * sizeof(float));
    float *squares = output_with_slack(count * group_bytes, (room - count) * group_bytes);
    float *sums = output(sizeof(float) * WIDEST * (GROUP_FRAMES + 3));
    CALL(audio.multiply, values + 1, values + stride, count, products);
    CALL(audio.square, values, stride, count, squares);
    CALL(audio.weigh, values, bands, WIDEST, sums, GROUP_FRAMES + 3);
}

CHECK(frames, 2 * WIDEST)
{
    const int64_t count = any_length(WIDEST, 400), stride = count + 3;
    const int64_t frames = turn < WIDEST ? GROUP_FRAMES : any_kind(GROUP_FRAMES, GROUP_FRAMES);
    const float *values = noise_floats(count), *window = noise_floats(count);
    const float *group = noise_floats(count * GROUP_FRAMES);
    float *target = output((count + 1) * sizeof(float));
    float *rows = output(GROUP_FRAMES * stride * sizeof(float));
    CALL(audio.emphasize, values, 0.25F, 0.97F, window, count, target);
    CALL(audio.ungroup, group, count, frames, rows, stride);
    CALLING(audio.sum)
    {
        target[count] = with->audio.sum(values, count);
    }
}

CHECK(special_values_at_every_place, 6 * WIDEST * WIDEST)
{
    const float specials[] = {NAN, INFINITY, -INFINITY, 0, FLT_MAX, FLT_TRUE_MIN};
    const int64_t count = any_length(WIDEST, 400);
    float *values = noise_floats(count), *target = output((count + 1) * sizeof(float));
    values[turn / WIDEST / 6 % count] = specials[turn / WIDEST % 6];
    CALL(audio.logarithm, values, count, 1e-3F, 3.01F, -2, target);
    CALLING(audio.largest)
    {
        target[count] = with->audio.largest(values, count);
    }
}

CHECK(matrices, 20 * WIDEST)
{
    const int64_t depths[] = {0, 1, 3, 256, 300}, depth = depths[any_kind(COUNT_OF(depths), 3)];
    const int64_t rows = any_kind(10, 16), columns = any_length(WIDEST, 65) - 1;
    matrix_product product = {rows,
                              depth,
                              columns,
                              .left_stride = depth,
                              .right_stride = columns,
                              .result_stride = columns + 1};
    product.left = noise_floats(rows * depth);
    product.right = noise_floats(depth * columns);
    product.result = output(rows * product.result_stride * sizeof(float));
    CALL(multiply_matrices, &product);
}

CHECK(crc32c, 200)
{
    const size_t size = any_length(WIDEST, 1) + 4090 * any_kind(8, 4);
    const uint8_t *data = noise(size);
    uint32_t *crc = output(sizeof *crc);
    CALLING(update_crc32c)
    {
        *crc = with->update_crc32c((uint32_t)turn, data, size);
    }
}
