/* The shared memory between a server and its local clients. */
#include "check.h"
#include "serving/window.h"

TEST(a_reader_of_shared_memory_notices_that_its_slot_was_reused)
{
    window shown = {0}, seen = {0};
    assert_true(window_create(&shown, 4 * WIRE_MOST_PIECE_BYTES));
    wire_slot first = window_show(&shown, 1, 0, (frame){"first", 6});
    wire_slot second = window_show(&shown, 1, 6, (frame){"second", 7});
    assert_string_equal(window_look(&seen, &first), "first");
    assert_int_equal(window_show(&shown, 1, 0, (frame){"again", 6}).stamp, first.stamp);
    for (uint64_t source = 2; source < 5; source++)
        window_show(&shown, source, 0, (frame){"later", 6});
    assert_true(window_unchanged(&seen, &first));
    assert_string_equal(window_look(&seen, &first), "first");
    assert_false(window_unchanged(&seen, &second));
    second.cookie++;
    assert_null(window_look(&seen, &second));
    window_close(&seen);
    window_close(&shown);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_reader_of_shared_memory_notices_that_its_slot_was_reused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
