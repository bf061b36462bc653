/* The vectorised warps against the scalar reference, at every tail width. */
#include <math.h>

#include "base/checked.h"
#include "base/random.h"
#include "check.h"
#include "kernels/warp.h"

enum { ROUNDS = 6000, WIDEST = 41, MARGIN = 40, UNTOUCHED = 0xA5 };

static arena memory;
static random_stream stream;

static int64_t below(int64_t limit)
{
    return (int64_t)(random_bits(&stream) % (uint64_t)limit);
}

static double within(double reach)
{
    return reach * ((double)below(2000001) / 1000000 - 1);
}

static double odd_number(void)
{
    const double numbers[] = {NAN, INFINITY, -INFINITY, 1e30, -1e30, 4194304, -4194304, 3e6, 0};
    return numbers[below(COUNT_OF(numbers))];
}

/* Half of it is black or white, which makes bicubic clip. */
static picture noise(stoker_dtype dtype, int64_t height, int64_t width, int64_t channels)
{
    int64_t element = (int64_t)stoker_dtype_size(dtype), pixel = element * channels;
    int64_t row = width * pixel + below(3) * element;
    uint8_t *data = arena_take(&memory, height * row + MARGIN);
    for (int64_t i = 0; i < height * row + MARGIN; i++)
        data[i] = below(2) ? (uint8_t)below(256) : (uint8_t)(below(2) * 255);
    return (picture){data, dtype, height, width, channels, row, pixel, element};
}

static stoker_warp any_warp(int64_t height, int64_t width)
{
    stoker_warp warp = {
        .size = sizeof warp,
        .height = height,
        .width = width,
        .matrix = {within(1.5), within(1), within(30), within(1), within(1.5), within(30), 0, 0, 1},
        .filter = below(3),
        .border = below(4),
        .fill = {1, 20, 130, 255}};
    int64_t kind = below(8);
    if (kind < 2) {
        warp.matrix[6] = within(0.05);
        warp.matrix[7] = within(0.05);
    } else if (kind == 2) {
        warp.matrix[below(9)] = odd_number();
    } else if (kind == 7) {
        /* A quarter turn or a transposition, which often lies within the picture. */
        double down = below(2) ? 1 : -1, across = below(2) ? 1 : -1;
        const double turned[6] = {0,      down, (double)(below(3) + (down < 0 ? height : 0)),
                                  across, 0,    (double)(below(3) + (across < 0 ? width : 0))};
        memcpy(warp.matrix, turned, sizeof turned);
        warp.filter = below(4) ? STOKER_FILTER_NEAREST : warp.filter;
    } else if (kind < 5) {
        float *points = arena_take(&memory, height * width * 2 * sizeof *points);
        for (int64_t i = 0; i < height * width * 2; i++)
            points[i] = (float)(below(100) ? 12 + within(kind == 3 ? 10 : 40) : odd_number());
        warp.points = points;
    }
    return warp;
}

static uint8_t *warped(const picture *source, const stoker_warp *warp, instruction_set set)
{
    picture target = *source;
    target.height = warp->height;
    target.width = warp->width;
    target.row_stride = target.width * target.pixel_stride;
    target.data = arena_take(&memory, target.height * target.row_stride + MARGIN);
    memset(target.data, UNTOUCHED, target.height * target.row_stride + MARGIN);
    assert_true(warp_picture(source, warp, 0, &target, set, &memory));
    return target.data;
}

static void vectors_give_the_scalar_bytes(void **state)
{
    (void)state;
    if (cpu_instruction_set() != INSTRUCTIONS_AVX2)
        skip();
    const stoker_dtype others[] = {STOKER_INT16, STOKER_FLOAT32, STOKER_BOOL, STOKER_INT64};
    stream = random_open(0, 0, 0, 0);
    for (int64_t round = 0; round < ROUNDS; round++) {
        picture source = noise(below(5) ? STOKER_UINT8 : others[below(COUNT_OF(others))],
                               1 + below(40), 1 + below(40), 1 + below(5));
        stoker_warp warp =
            any_warp(1 + below(9), round % 50 ? 1 + round % WIDEST : 250 + below(400));
        assert_memory_equal(warped(&source, &warp, INSTRUCTIONS_AVX2),
                            warped(&source, &warp, INSTRUCTIONS_SCALAR),
                            warp.height * warp.width * source.pixel_stride + MARGIN);
        arena_reset(&memory);
    }
    arena_free(&memory);
}

static void the_identity_changes_nothing(void **state)
{
    (void)state;
    stream = random_open(1, 0, 0, 0);
    for (int round = 0; round < 24; round++) {
        picture source = noise(round < 12 ? STOKER_UINT8 : STOKER_INT32, 7, 19, 3);
        stoker_warp warp = {.size = sizeof warp,
                            .height = source.height,
                            .width = source.width,
                            .matrix = {1, 0, 0, 0, 1, 0, 0, 0, 1},
                            .filter = round % 3,
                            .border = round % 4};
        const uint8_t *found = warped(&source, &warp, cpu_instruction_set());
        const int64_t bytes = source.width * source.pixel_stride;
        for (int64_t y = 0; y < source.height; y++)
            assert_memory_equal(found + y * bytes, source.data + y * source.row_stride, bytes);
    }
    arena_free(&memory);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(vectors_give_the_scalar_bytes),
        cmocka_unit_test(the_identity_changes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
