/* Every vector loop of colour, filters and noise against its scalar reference, at every tail. */
#include <math.h>

#include "base/random.h"
#include "check.h"
#include "kernels/colour/noise.h"

enum { WIDEST = 130, ROWS = 12, ROW_VALUES = 256, UNTOUCHED = 0xA5 };

static colour_kernels tables[2];
static uint8_t bytes[ROWS][4 * ROW_VALUES];
static int16_t words[ROWS][ROW_VALUES];
static float floats[ROWS][ROW_VALUES];
static tile pixels;
/* One for each table. Comparing them whole shows that nothing was written past the end. */
static union {
    tile tile;
    uint8_t bytes[sizeof(tile)];
    int16_t words[sizeof(tile) / sizeof(int16_t)];
    uint32_t bits[sizeof(tile) / sizeof(uint32_t)];
    float floats[sizeof(tile) / sizeof(float)];
} results[2];

/* Many values are black or white, where sums would overflow first. */
static void prepare(int64_t seed)
{
    if (cpu_instruction_set() != INSTRUCTIONS_AVX2)
        skip();
    tables[0] = colour_kernels_for(INSTRUCTIONS_SCALAR);
    tables[1] = colour_kernels_for(INSTRUCTIONS_AVX2);
    random_stream stream = random_open(0, 0, 0, seed);
    for (int row = 0; row < ROWS; row++) {
        for (int i = 0; i < 4 * ROW_VALUES; i++) {
            uint64_t bits = random_bits(&stream);
            bytes[row][i] = pixels.planes[row % 4][i] =
                bits & 256 ? (uint8_t)bits : (bits & 1) * 255;
            words[row][i / 4] = (int16_t)(bytes[row][i] << FOLD_VALUE_BITS);
            floats[row][i / 4] = (float)(bits >> 52) / 8 - 100;
        }
    }
    memset(results, UNTOUCHED, sizeof results);
}

static void compare(void)
{
    /* The assertion alone is slow, as it goes byte by byte. */
    if (memcmp(results[0].bytes, results[1].bytes, sizeof(tile)) != 0)
        assert_memory_equal(results[0].bytes, results[1].bytes, sizeof(tile));
}

#define ON_BOTH(...)                                                                               \
    do {                                                                                           \
        for (int side = 0; side < 2; side++) {                                                     \
            const colour_kernels *with = &tables[side];                                            \
            __typeof__(results[0]) *result = &results[side];                                       \
            __VA_ARGS__;                                                                           \
        }                                                                                          \
        compare();                                                                                 \
    } while (0)

TEST(channels_part_and_join_alike)
{
    for (int count = 1; count <= WIDEST; count++) {
        prepare(count);
        for (int channels = 1; channels <= 4; channels++) {
            ON_BOTH(with->split(bytes[0] + 1, count, channels, &result->tile));
            ON_BOTH(with->merge(&pixels, count, channels, result->bytes + 1));
        }
        for (int channels = 3; channels <= 4; channels++) {
            ON_BOTH(with->swap_outer(bytes[1] + 1, count, channels, result->bytes));
            ON_BOTH(with->swap_outer(result->bytes, count, channels, result->bytes));
        }
    }
}

TEST(single_values_change_alike)
{
    for (int count = 1; count <= WIDEST; count++) {
        prepare(count);
        float factor = count % 10 ? (float)count / 50 : 1e6F;
        ON_BOTH(with->blend(bytes[0], bytes[1], factor, count, result->bytes));
        ON_BOTH(with->add(result->bytes, count, bytes[2][0]));
        ON_BOTH(with->look_up(bytes[3], count, bytes[4], result->bytes));
        ON_BOTH(with->multiply(bytes[5], count, factor, result->bytes));
        ON_BOTH(with->change_bits(bytes[5], count, 0xF1, 0x33, result->bytes));
        ON_BOTH(with->blend(bytes[0], result->bytes, 0.7F, count, result->bytes));
        ON_BOTH(with->look_up(result->bytes, count, bytes[6], result->bytes));
        ON_BOTH(result->bits[0] = with->sum(bytes[7], count));
        memset(bytes[8], 100, count);
        bytes[8][count / 2] = 110;
        bytes[8][count - 1] = count;
        ON_BOTH(memset(result->bytes, 105, 2); with->extremes(bytes[8], count, result->bytes));
    }
}

TEST(all_colours_convert_alike)
{
    prepare(0);
    for (int first = 0; first < 1 << 24; first += TILE_PIXELS) {
        for (int i = 0; i < TILE_PIXELS; i++) {
            for (int plane = 0; plane < 3; plane++)
                pixels.planes[plane][i] = (uint8_t)((first + i) >> 8 * plane);
        }
        ON_BOTH(with->luma(&pixels, TILE_PIXELS, result->bytes));
        ON_BOTH(result->tile = pixels; with->to_hsv(&result->tile, TILE_PIXELS));
        ON_BOTH(result->tile = pixels; with->from_hsv(&result->tile, TILE_PIXELS));
        ON_BOTH(result->tile = pixels; with->to_ycbcr(&result->tile, TILE_PIXELS));
        ON_BOTH(result->tile = pixels; with->from_ycbcr(&result->tile, TILE_PIXELS));
    }
}

TEST(filters_sum_alike)
{
    const int16_t weights[ROWS / 2] = {6000, 5000, 3000, 2000, 380, 4};
    const uint8_t *byte_rows[ROWS];
    const int16_t *word_rows[ROWS];
    const float *float_rows[ROWS];
    for (int row = 0; row < ROWS; row++) {
        byte_rows[row] = bytes[row] + row;
        word_rows[row] = words[row] + row;
        float_rows[row] = floats[row] + row;
    }
    for (int count = 1; count <= WIDEST; count++) {
        prepare(count);
        ON_BOTH(with->smooth(bytes[1] + 4, 1 + count % 4, sizeof bytes[0], count, result->bytes));
        for (int pairs = 1; pairs <= ROWS / 2; pairs++) {
            ON_BOTH(with->fold_bytes(byte_rows, weights, pairs, count, result->words));
            ON_BOTH(with->fold_words(word_rows, weights, pairs, count, result->bytes));
            ON_BOTH(with->weighted_sum(float_rows, floats[0], pairs - 1, count, result->floats));
        }
        ON_BOTH(with->to_floats(bytes[0], count, result->floats));
        memcpy(floats[0], (float[]){NAN, INFINITY, -INFINITY, 3e9F, -3e9F}, 5 * sizeof(float));
        ON_BOTH(with->to_bytes(floats[0], count, result->bytes));
    }
}

TEST(noise_is_alike)
{
    for (int count = 1; count <= WIDEST; count++) {
        prepare(count);
        noise_source random[2] = {noise_open(count), noise_open(count)};
        int64_t whole = (count % 50 + 1) * NOISE_GROUP;
        ON_BOTH(with->random_words(&random[side], whole, result->bits));
        ON_BOTH(with->random_normals(&random[side], whole + ROW_VALUES / 2, result->floats));
        ON_BOTH(with->add_noise(floats[0], 25.5F, -3, count, result->floats));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(channels_part_and_join_alike),
        cmocka_unit_test(single_values_change_alike),
        cmocka_unit_test(all_colours_convert_alike),
        cmocka_unit_test(filters_sum_alike),
        cmocka_unit_test(noise_is_alike),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
