/* Hashes, Philox and the permutation: published vectors and their statistics. */
#include <math.h>

#include "base/random.h"
#include "check.h"

/* The known-answer vectors that come with Random123. */
TEST(philox_gives_the_published_vectors)
{
    uint32_t result[4];
    philox((uint32_t[]){0, 0, 0, 0}, 0, result);
    assert_memory_equal(result, ((uint32_t[]){0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}),
                        sizeof result);
    philox((uint32_t[]){0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344},
           UINT64_C(0x299f31d0a4093822), result);
    assert_memory_equal(result, ((uint32_t[]){0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}),
                        sizeof result);
}

TEST(the_hash_is_fnv_1a)
{
    assert_int_equal(hash_bytes(HASH_START, "foobar", 6), UINT64_C(0x85944171f73967e8));
}

static permutation order_for(int64_t count, int64_t epoch)
{
    random_stream stream = random_open(0, 0, epoch, 0);
    return permutation_draw(&stream, count);
}

TEST(every_count_gets_a_permutation_with_an_inverse)
{
    for (int64_t count = 1; count < INT64_MAX / 4; count += count < 1100 ? 1 : count) {
        permutation order = order_for(count, count % 7);
        for (int64_t position = count > 1100 ? count - 100 : 0; position < count; position++) {
            int64_t thing = permutation_at(&order, position);
            assert_in_range(thing, 0, count - 1);
            assert_int_equal(permutation_position_of(&order, thing), position);
        }
    }
}

TEST(all_orders_of_four_are_equally_likely)
{
    int seen[256] = {0};
    for (int epoch = 0; epoch < 24000; epoch++) {
        permutation order = order_for(4, epoch);
        int64_t code = 0;
        for (int position = 0; position < 4; position++)
            code = code * 4 + permutation_at(&order, position);
        seen[code]++;
    }
    int orders = 0;
    for (int code = 0; code < 256; code++) {
        orders += seen[code] > 0;
        assert_true(seen[code] == 0 || (seen[code] > 870 && seen[code] < 1130));
    }
    assert_int_equal(orders, 24);
}

/* Of 1000 classes stored one after the other, 1000 true draws reach 632 on average. */
TEST(a_first_batch_is_as_mixed_as_a_true_shuffle)
{
    int reached = 0;
    for (int epoch = 0; epoch < 100; epoch++) {
        permutation order = order_for(1281000, epoch);
        bool seen[1000] = {false};
        for (int position = 0; position < 1000; position++) {
            int64_t label = permutation_at(&order, position) / 1281;
            reached += !seen[label];
            seen[label] = true;
        }
    }
    assert_in_range(reached, 62850, 63650);
}

TEST(normal_draws_have_mean_0_and_deviation_1)
{
    double sum = 0, squares = 0;
    for (int position = 0; position < 40000; position++) {
        random_stream stream = random_open(0, 0, 0, position);
        double drawn = random_normal(&stream);
        sum += drawn;
        squares += drawn * drawn;
    }
    assert_true(fabs(sum / 40000) < 0.02 && fabs(squares / 40000 - 1) < 0.03);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(philox_gives_the_published_vectors),
        cmocka_unit_test(the_hash_is_fnv_1a),
        cmocka_unit_test(every_count_gets_a_permutation_with_an_inverse),
        cmocka_unit_test(all_orders_of_four_are_equally_likely),
        cmocka_unit_test(a_first_batch_is_as_mixed_as_a_true_shuffle),
        cmocka_unit_test(normal_draws_have_mean_0_and_deviation_1),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
