/* Every vector kernel against its scalar reference, at every tail width. */
#include <math.h>

#include "base/random.h"
#include "check.h"
#include "kernels/element.h"
#include "kernels/kernels.h"

enum { WIDEST = 100, MOST_CHANNELS = 5, MOST_ROWS = 13, OUTPUT_BYTES = 4096, UNTOUCHED = 0xA5 };

static arena memory;
static uint8_t expected[OUTPUT_BYTES] __attribute__((aligned(4)));
static uint8_t found[OUTPUT_BYTES] __attribute__((aligned(4)));

static kernels fastest(void)
{
    if (cpu_instruction_set() == INSTRUCTIONS_SCALAR)
        skip();
    return kernels_for(cpu_instruction_set());
}

/* Half of it is black or white, which makes the filters with negative lobes clip. */
static const uint8_t *noise(int64_t bytes)
{
    static int64_t calls;
    random_stream stream = random_open(0, 0, 0, calls++);
    uint8_t *data = (uint8_t *)arena_take(&memory, bytes + 1) + 1;
    for (int64_t i = 0; i < bytes + MEMORY_ALIGNMENT; i++) {
        uint64_t bits = random_bits(&stream);
        data[i] = bits & 256 ? (uint8_t)bits : (bits & 1) * 255;
    }
    return data;
}

/* With `bytes` at OUTPUT_BYTES this also shows that nothing was written past the end. */
static void compare_and_clear(size_t bytes)
{
    assert_memory_equal(found, expected, bytes);
    assert_int_equal(found[bytes < OUTPUT_BYTES ? bytes + ROW_SLACK_BYTES : OUTPUT_BYTES - 1],
                     UNTOUCHED);
    memset(found, UNTOUCHED, sizeof found);
    memset(expected, UNTOUCHED, sizeof expected);
    arena_reset(&memory);
}

static int clear(void **state)
{
    (void)state;
    memset(found, UNTOUCHED, sizeof found);
    memset(expected, UNTOUCHED, sizeof expected);
    arena_free(&memory);
    return 0;
}

TEST(filter_row_equals_its_reference)
{
    const kernels fast = fastest();
    const int64_t sources[] = {1, 2, 7, 40, 67, 101, 150, 333, 1200};
    for (int64_t width = 1; width <= WIDEST; width++) {
        for (size_t i = 0; i < sizeof sources / sizeof *sources * 4 * MOST_CHANNELS; i++) {
            int channels = (int)(i % MOST_CHANNELS) + 1;
            int64_t size = sources[i / MOST_CHANNELS / 4];
            axis along = {{0, size}, width, {0, width}, .flip = (width + i) % 3 == 0};
            taps table;
            assert_true(taps_make(&table, &along, i / MOST_CHANNELS % 4, false, &memory));
            assert_true(fast.prepare_row(&table, channels, &memory));
            const uint8_t *source = noise(size * channels);
            scalar_kernels.filter_row(source, &table, channels, expected);
            fast.filter_row(source, &table, channels, found);
            compare_and_clear(width * channels);
        }
    }
}

TEST(blend_rows_equals_its_reference)
{
    const kernels fast = fastest();
    for (int64_t count = 1; count <= WIDEST; count++) {
        for (int size = 1; size <= MOST_ROWS * 2; size++) {
            axis along = {{0, (size + 1) / 2}, 3, {count % 3, 1}, .flip = false};
            taps table;
            assert_true(taps_make(&table, &along,
                                  size % 2 ? STOKER_FILTER_BILINEAR : STOKER_FILTER_LANCZOS, false,
                                  &memory));
            const uint8_t *rows[MOST_ROWS];
            for (int row = 0; row < table.width; row++)
                rows[row] = noise(count);
            scalar_kernels.blend_rows(rows, table.weights, table.width, table.shift, count,
                                      expected);
            fast.blend_rows(rows, table.weights, table.width, table.shift, count, found);
            compare_and_clear(OUTPUT_BYTES);
        }
    }
}

TEST(split_row_equals_its_reference)
{
    const kernels fast = fastest();
    for (int64_t pixels = 1; pixels <= WIDEST; pixels++) {
        for (int channels = 1; channels <= MOST_CHANNELS; channels++) {
            const uint8_t *source = noise(pixels * channels);
            scalar_kernels.split_row(source, pixels, channels, expected, pixels + 3);
            fast.split_row(source, pixels, channels, found, pixels + 3);
            compare_and_clear(OUTPUT_BYTES);
        }
    }
}

TEST(mirror_row_equals_its_reference)
{
    const kernels fast = fastest();
    for (int64_t pixels = 1; pixels <= WIDEST; pixels++) {
        for (int bytes = 1; bytes <= MOST_CHANNELS; bytes++) {
            const uint8_t *source = noise(pixels * bytes);
            scalar_kernels.mirror_row(source, pixels, bytes, expected);
            fast.mirror_row(source, pixels, bytes, found);
            compare_and_clear(OUTPUT_BYTES);
        }
    }
}

TEST(conversions_equal_their_references_also_where_float16_overflows_or_underflows)
{
    const kernels fast = fastest();
    const convert_kernel pairs[3][2] = {{scalar_kernels.to_float32, fast.to_float32},
                                        {scalar_kernels.to_float16, fast.to_float16},
                                        {scalar_kernels.to_bfloat16, fast.to_bfloat16}};
    random_stream stream = random_open(1, 0, 0, 0);
    for (int64_t count = 1; count <= WIDEST; count++) {
        for (int exponent = -34; exponent <= 12; exponent++) {
            pattern map;
            for (int i = 0; i < PATTERN_LENGTH; i++) {
                map.scale[i] = ldexpf(i % 2 ? 1 : (float)random_normal(&stream), exponent);
                map.offset[i] = ldexpf((float)random_integer(&stream, -4096, 4096), exponent);
            }
            for (int kind = 0; kind < 3; kind++) {
                const uint8_t *source = noise(count);
                pairs[kind][0](source, count, &map, expected);
                pairs[kind][1](source, count, &map, found);
                compare_and_clear(OUTPUT_BYTES);
            }
        }
    }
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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(filter_row_equals_its_reference),
        cmocka_unit_test(blend_rows_equals_its_reference),
        cmocka_unit_test(split_row_equals_its_reference),
        cmocka_unit_test(mirror_row_equals_its_reference),
        cmocka_unit_test(
            conversions_equal_their_references_also_where_float16_overflows_or_underflows),
        cmocka_unit_test(every_float16_survives_a_round_trip),
    };
    return cmocka_run_group_tests(tests, clear, clear);
}
