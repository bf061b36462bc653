/* The inner loops of spectrograms: each instruction set against the reference, at every width. */
#include <float.h>
#include <math.h>

#include "base/random.h"
#include "check.h"
#include "kernels/audio/kernels.h"

enum { WIDEST = 40, STRIDE = 2 * WIDEST + 16, ROOM = GROUP_FRAMES * STRIDE };

static float values[ROOM], results[2][ROOM];
static const audio_kernels *tables[2];

static int prepare(void **state)
{
    (void)state;
    tables[0] = &scalar_audio_kernels;
    tables[1] = audio_kernels_for(cpu_instruction_set());
    random_stream stream = random_open(0, 0, 0, 0);
    for (int i = 0; i < ROOM; i++)
        values[i] = (float)(random_normal(&stream) * exp(3 * random_normal(&stream)));
    memset(results, 0, sizeof results);
    return 0;
}

#define assert_same(count) assert_memory_equal(results[0], results[1], (count) * sizeof(float))

TEST(windows_and_squares_are_the_same_at_every_width)
{
    for (int width = 1; width <= WIDEST; width++) {
        memset(results, 0, sizeof results);
        for (int i = 0; i < 2; i++)
            tables[i]->multiply(values + 1, values + STRIDE, width, results[i]);
        assert_same(ROOM);
        for (int i = 0; i < 2; i++)
            tables[i]->square(values, STRIDE, width, results[i]);
        assert_same(width * GROUP_FRAMES);
        const float *last = values + (GROUP_FRAMES - 1) * STRIDE + 2 * (width - 1);
        assert_true(results[0][width * GROUP_FRAMES - 1] == last[0] * last[0] + last[1] * last[1]);
    }
}

TEST(bands_are_the_same_at_every_width)
{
    band bands[WIDEST];
    for (int i = 0; i < WIDEST; i++)
        bands[i] = (band){i % 7, i, values + i};
    for (int i = 0; i < 2; i++)
        tables[i]->weigh(values, bands, WIDEST, results[i], GROUP_FRAMES + 3);
    assert_same(ROOM);
    assert_true(results[0][GROUP_FRAMES + 3] == values[GROUP_FRAMES] * values[1]);
}

TEST(special_values_are_the_same_at_every_width_and_place)
{
    const float specials[] = {NAN, INFINITY, -INFINITY, 0, FLT_MAX, FLT_TRUE_MIN};
    for (int width = 1; width <= WIDEST; width++) {
        for (int round = 0; round < 6 * width; round++) {
            float kept = values[round / 6];
            values[round / 6] = specials[round % 6];
            for (int i = 0; i < 2; i++) {
                tables[i]->logarithm(values, width, 1e-3F, 3.01F, -2, results[i]);
                results[i][WIDEST] = tables[i]->largest(values, width);
            }
            assert_same(ROOM);
            values[round / 6] = kept;
        }
    }
}

TEST(the_logarithm_is_the_c_librarys_over_the_whole_range)
{
    for (int step = -125000; step < 127000; step += 7) {
        float value = (float)exp2(step / 1000.0), found;
        scalar_audio_kernels.logarithm(&value, 1, FLT_MIN, 1, 0, &found);
        assert_true(fabs(found - log2(value)) <= FLT_EPSILON * (1 + fabs(log2(value))));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(windows_and_squares_are_the_same_at_every_width, prepare),
        cmocka_unit_test_setup(bands_are_the_same_at_every_width, prepare),
        cmocka_unit_test_setup(special_values_are_the_same_at_every_width_and_place, prepare),
        cmocka_unit_test(the_logarithm_is_the_c_librarys_over_the_whole_range),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
