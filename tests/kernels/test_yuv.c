/* The conversion from Y'CbCr to RGB. */
#include <stdlib.h>

#include "check.h"
#include "kernels/video/yuv.h"

enum { LONGEST = 100, UNTOUCHED = 0xA5 };

static const yuv_format bt709 = {.depth = 8, .red_weight = 0.2126, .blue_weight = 0.0722};

/* The 100% colour bars of BT.709, as 10-bit codes, are the corners of the RGB cube. */
TEST(colour_bars_give_pure_colours)
{
    static const uint16_t y[] = {940, 877, 754, 691, 313, 250, 127, 64};
    static const uint16_t cb[] = {512, 64, 615, 167, 857, 409, 960, 512};
    static const uint16_t cr[] = {512, 553, 64, 105, 919, 960, 471, 512};
    static const uint8_t expected[] = {255, 255, 255, 255, 255, 0, 0, 255, 255, 0, 255, 0,
                                       255, 0,   255, 255, 0,   0, 0, 0,   255, 0, 0,   0};
    yuv_format format = bt709;
    format.depth = 10;
    yuv_matrix matrix = yuv_matrix_for(&format);
    const uint8_t *const rows[] = {(const void *)y, (const void *)cb, (const void *)cr};
    uint8_t found[sizeof expected];
    yuv_to_rgb8(rows, 8, &matrix, found);
    assert_memory_equal(found, expected, sizeof expected);
}

/* Each row is a block of its own exact size, so that a sanitizer sees a read past its end. */
static void compare_at(const yuv_format *format, int64_t count)
{
    static uint32_t seed = 1;
    uint8_t *rows[3], expected[3 * LONGEST + 1], found[3 * LONGEST + 1];
    for (int plane = 0; plane < 3; plane++) {
        int64_t values = plane ? (count + format->column_shift) >> format->column_shift : count;
        int64_t bytes = format->depth > 8 ? 2 * values : values;
        rows[plane] = malloc(bytes);
        for (int64_t i = 0; i < bytes; i++) {
            seed = seed * 1664525 + 1013904223;
            rows[plane][i] = (uint8_t)(seed >> 24);
        }
    }
    memset(expected, UNTOUCHED, sizeof expected);
    memset(found, UNTOUCHED, sizeof found);
    yuv_matrix matrix = yuv_matrix_for(format);
    yuv_to_rgb8((const uint8_t *const *)rows, count, &matrix, expected);
    yuv_to_rgb8_for(cpu_instruction_set())((const uint8_t *const *)rows, count, &matrix, found);
    assert_memory_equal(found, expected, sizeof expected);
    for (int plane = 0; plane < 3; plane++)
        free(rows[plane]);
}

TEST(the_vector_kernel_gives_the_scalar_bytes_at_every_width)
{
    if (yuv_to_rgb8_for(cpu_instruction_set()) == yuv_to_rgb8)
        skip();
    yuv_format format = bt709;
    for (format.depth = 8; format.depth <= YUV_MOST_DEPTH; format.depth++) {
        for (int kind = 0; kind < 4; kind++) {
            format.column_shift = kind & 1;
            format.full_range = kind & 2;
            for (int64_t count = 1; count <= LONGEST; count++)
                compare_at(&format, count);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(colour_bars_give_pure_colours),
        cmocka_unit_test(the_vector_kernel_gives_the_scalar_bytes_at_every_width),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
