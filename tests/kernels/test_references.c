/* The scalar references against their definitions. The harness holds the others to these. */
#include <float.h>
#include <math.h>

#include "check.h"
#include "kernels/crc32c.h"
#include "kernels/element.h"
#include "kernels/warp.h"

enum { ROWS = 9, DEPTH = 300, COLUMNS = 35, RESULT_STRIDE = COLUMNS + 1, UNTOUCHED = 7 };

static float left[ROWS * DEPTH], right[DEPTH * COLUMNS], result[ROWS * RESULT_STRIDE];

static void check_product(int rows, int depth, int columns)
{
    for (int i = 0; i < ROWS * RESULT_STRIDE; i++)
        result[i] = UNTOUCHED;
    scalar_kernels()->multiply_matrices(&(matrix_product){rows, depth, columns, left, right, result,
                                                          DEPTH, COLUMNS, RESULT_STRIDE});
    for (int row = 0; row < ROWS; row++) {
        for (int column = 0; column < RESULT_STRIDE; column++) {
            bool inside = row < rows && column < columns;
            float sum = inside ? 0 : UNTOUCHED;
            for (int k = 0; inside && k < depth; k++)
                sum += left[row * DEPTH + k] * right[k * COLUMNS + column];
            assert_true(result[row * RESULT_STRIDE + column] == sum);
        }
    }
}

TEST(terms_are_added_in_order_at_every_tail_width)
{
    for (int i = 0; i < ROWS * DEPTH; i++)
        left[i] = (float)(i * 37 % 101) / 7 - 5;
    for (int i = 0; i < DEPTH * COLUMNS; i++)
        right[i] = (float)(i * 53 % 103) / 9 - 4;
    const int depths[] = {0, 1, 3, 256, DEPTH};
    for (int i = 0; i < 5; i++) {
        for (int rows = 0; rows <= ROWS; rows++) {
            for (int columns = 0; columns <= COLUMNS; columns++)
                check_product(rows, depths[i], columns);
        }
    }
}

/* The 100% colour bars of BT.709, as 10-bit codes, are the corners of the RGB cube. */
TEST(colour_bars_give_pure_colours)
{
    static const uint16_t y[] = {940, 877, 754, 691, 313, 250, 127, 64};
    static const uint16_t cb[] = {512, 64, 615, 167, 857, 409, 960, 512};
    static const uint16_t cr[] = {512, 553, 64, 105, 919, 960, 471, 512};
    static const uint8_t expected[] = {255, 255, 255, 255, 255, 0, 0, 255, 255, 0, 255, 0,
                                       255, 0,   255, 255, 0,   0, 0, 0,   255, 0, 0,   0};
    const yuv_format format = {.depth = 10, .red_weight = 0.2126, .blue_weight = 0.0722};
    yuv_matrix matrix = yuv_matrix_for(&format);
    const uint8_t *const rows[] = {(const void *)y, (const void *)cb, (const void *)cr};
    uint8_t found[sizeof expected];
    scalar_kernels()->yuv_to_rgb8(rows, 8, &matrix, found);
    assert_memory_equal(found, expected, sizeof expected);
}

TEST(the_logarithm_is_the_c_librarys_over_the_whole_range)
{
    for (int step = -125000; step < 127000; step += 7) {
        float value = (float)exp2(step / 1000.0), found;
        scalar_kernels()->audio.logarithm(&value, 1, FLT_MIN, 1, 0, &found);
        assert_true(fabs(found - log2(value)) <= FLT_EPSILON * (1 + fabs(log2(value))));
    }
}

TEST(spectra_are_squared_and_weighed_by_bin_and_frame)
{
    float spectra[GROUP_FRAMES][8] = {[7] = {[2] = 3, 4}}, group[4 * GROUP_FRAMES];
    float sums[GROUP_FRAMES];
    scalar_kernels()->audio.square(spectra[0], 8, 4, group);
    scalar_kernels()->audio.weigh(group, &(band){1, 2, (float[]){2, 9}}, 1, sums, GROUP_FRAMES);
    assert_true(group[GROUP_FRAMES + 7] == 25 && sums[7] == 50 && sums[6] == 0);
}

TEST(every_float16_survives_a_round_trip)
{
    for (uint32_t bits = 0; bits <= UINT16_MAX; bits++) {
        uint16_t half = (uint16_t)bits;
        double value = element_load(&half, STOKER_FLOAT16);
        assert_int_equal(isnan(value) != 0, (bits & 0x7FFF) > 0x7C00);
        assert_true(isnan(value) || float_to_float16((float)value) == half);
    }
    assert_int_equal(float_to_float16(1), 0x3C00);
    assert_int_equal(float_to_float16(65504), 0x7BFF);
    assert_int_equal(float_to_bfloat16(1), 0x3F80);
}

TEST(the_identity_warp_changes_nothing)
{
    enum { HEIGHT = 7, WIDTH = 19 };
    static int32_t values[HEIGHT * WIDTH * 3 + MEMORY_ALIGNMENT], warped[HEIGHT * WIDTH * 3];
    arena memory = {0};
    for (uint32_t i = 0; i < HEIGHT * WIDTH * 3; i++)
        values[i] = (int32_t)(i * 2654435761U);
    for (int round = 0; round < 24; round++) {
        const int64_t bytes = round < 12 ? 1 : 4;
        const picture source = {(uint8_t *)values,
                                round < 12 ? STOKER_UINT8 : STOKER_INT32,
                                HEIGHT,
                                WIDTH,
                                3,
                                bytes * WIDTH * 3,
                                bytes * 3,
                                bytes};
        picture target = source;
        target.data = memset(warped, 0, sizeof warped);
        const stoker_warp warp = {.size = sizeof warp,
                                  .height = HEIGHT,
                                  .width = WIDTH,
                                  .matrix = {1, 0, 0, 0, 1, 0, 0, 0, 1},
                                  .filter = round % 3,
                                  .border = round % 4};
        assert_true(warp_picture(&source, &warp, 0, &target, scalar_kernels(), &memory));
        assert_memory_equal(warped, values, HEIGHT * source.row_stride);
    }
    arena_free(&memory);
}

TEST(the_checksum_has_its_published_check_value)
{
    assert_int_equal(crc32c("123456789", 9), 0xE3069283);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(terms_are_added_in_order_at_every_tail_width),
        cmocka_unit_test(colour_bars_give_pure_colours),
        cmocka_unit_test(the_logarithm_is_the_c_librarys_over_the_whole_range),
        cmocka_unit_test(spectra_are_squared_and_weighed_by_bin_and_frame),
        cmocka_unit_test(every_float16_survives_a_round_trip),
        cmocka_unit_test(the_identity_warp_changes_nothing),
        cmocka_unit_test(the_checksum_has_its_published_check_value),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
