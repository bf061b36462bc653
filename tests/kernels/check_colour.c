/* The kernels of colour changes, filters and noise. */
#include <math.h>

#include "harness.h"
#include "kernels/colour/noise.h"

enum { WIDEST = 130, ROWS = 12, USUAL = 672 };

static tile *any_tile(void)
{
    return noise(sizeof(tile));
}

CHECK(channels, 4 * WIDEST)
{
    const int count = (int)any_length(WIDEST, USUAL), channels = 1 + (int)(turn / WIDEST + 2) % 4;
    const int wide = 3 + channels % 2, bytes = count * wide;
    const uint8_t *packed = noise((size_t)count * channels), *colours = noise(bytes);
    const tile *planes = any_tile();
    tile *parted = output(sizeof(tile));
    uint8_t *joined = output((size_t)count * channels), *swapped = output(bytes);
    uint8_t *in_place = output_from(colours, bytes);
    CALL(colour.split, packed, count, channels, parted);
    CALL(colour.merge, planes, count, channels, joined);
    CALL(colour.swap_outer, colours, count, wide, swapped);
    with->colour.swap_outer(in_place, count, wide, in_place);
}

CHECK(single_values, 2 * WIDEST)
{
    const int count = (int)any_length(WIDEST, USUAL);
    const float factor = count % 10 ? (float)(count % WIDEST) / 50 : 1e6F;
    const uint8_t *values = noise(count), *base = noise(count), *table = noise(LEVELS);
    uint8_t *targets[5];
    const uint8_t *sources[5];
    for (int i = 0; i < 5; i++) {
        targets[i] = output_from(values, count);
        sources[i] = turn < WIDEST ? values : targets[i];
    }
    CALL(colour.blend, base, sources[0], factor, count, targets[0]);
    CALL(colour.look_up, sources[1], count, table, targets[1]);
    CALL(colour.multiply, sources[2], count, factor, targets[2]);
    CALL(colour.change_bits, sources[3], count, 0xF1, 0x33, targets[3]);
    CALL(colour.add, targets[4], count, table[0]);
    uint32_t *sum = output(sizeof *sum);
    CALLING(colour.sum)
    {
        *sum = with->colour.sum(values, count);
    }

    uint8_t *grey = memset(noise(count), 100, count),
            *range = output_from((uint8_t[]){105, 105}, 2);
    grey[count / 2] = 110;
    grey[count - 1] = (uint8_t)count;
    CALL(colour.extremes, grey, count, range);
}

CHECK(all_colours, (1 << 24) / TILE_PIXELS)
{
    tile pixels = {0}, *copies[5];
    for (int i = 0; i < TILE_PIXELS; i++) {
        for (int plane = 0; plane < 3; plane++)
            pixels.planes[plane][i] = (uint8_t)((turn * TILE_PIXELS + i) >> 8 * plane);
    }
    for (int i = 0; i < 5; i++)
        copies[i] = output_from(&pixels, sizeof pixels);
    uint8_t *luma = output(TILE_PIXELS);
    CALL(colour.luma, &pixels, TILE_PIXELS, luma);
    CALL(colour.to_hsv, copies[0], TILE_PIXELS);
    CALL(colour.from_hsv, copies[1], TILE_PIXELS);
    CALL(colour.to_ycbcr, copies[2], TILE_PIXELS);
    CALL(colour.from_ycbcr, copies[3], TILE_PIXELS);
    const hsv_gains gains = {(int16_t)below(HSV_HUES), (float)(1 + within(1)),
                             (float)(1 + within(1))};
    CALL(colour.scale_hsv, copies[4], &gains);
}

CHECK(filters, 6 * WIDEST)
{
    const int16_t weights[ROWS / 2] = {6000, 5000, 3000, 2000, 380, 4};
    const int64_t count = any_length(WIDEST, USUAL), pixel = 1 + below(4), row = count + 2 * pixel;
    const int pairs = 1 + (int)(turn / WIDEST + 2) % (ROWS / 2);
    const uint8_t *byte_rows[ROWS], *middle = (uint8_t *)noise(3 * row) + row + pixel;
    const int16_t *word_rows[ROWS];
    const float *float_rows[ROWS], *factors = noise_floats(ROWS);
    for (int i = 0; i < ROWS; i++) {
        int16_t *words = noise(count * sizeof *words);
        byte_rows[i] = noise(count);
        for (int64_t x = 0; x < count; x++)
            words[x] = (int16_t)(byte_rows[i][x] << FOLD_VALUE_BITS);
        word_rows[i] = words;
        float_rows[i] = noise_floats(count);
    }
    float *odd = noise_floats(count);
    memcpy(odd, (float[]){NAN, INFINITY, -INFINITY, 3e9F, -3e9F, 0.5F, 1.5F},
           minimum(count, 7) * sizeof *odd);
    void *targets[] = {output(count),     output(2 * count), output(count),
                       output(4 * count), output(4 * count), output(count)};
    CALL(colour.smooth, middle, pixel, row, count, targets[0]);
    CALL(colour.fold_bytes, byte_rows, weights, pairs, count, targets[1]);
    CALL(colour.fold_words, word_rows, weights, pairs, count, targets[2]);
    CALL(colour.weighted_sum, float_rows, factors, pairs - 1, count, targets[3]);
    CALL(colour.to_floats, byte_rows[0], count, targets[4]);
    CALL(colour.to_bytes, odd, count, targets[5]);
}

CHECK(noise, WIDEST)
{
    const int64_t count = any_length(WIDEST, USUAL / NOISE_GROUP), whole = count * NOISE_GROUP;
    noise_source random = noise_open(turn);
    const float *values = noise_floats(count);
    void *words = output(4 * whole), *normals = output(4 * whole);
    CALL(colour.random_words, &random, whole, words);
    CALL(colour.random_normals, &random, whole, normals);
    CALL(colour.add_noise, values, 0.75F, -3, count, normals);
}
