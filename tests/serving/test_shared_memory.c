/* The shared memory between a server and its local clients. */
#include "check.h"
#include "serving/shared_memory.h"

TEST(a_reader_of_shared_memory_notices_that_its_slot_was_reused)
{
    shared_memory shown = {0}, seen = {0};
    assert_true(shared_memory_create(&shown, 4 * WIRE_MOST_PIECE_BYTES));
    wire_slot first = shared_memory_show(&shown, 1, 0, (frame){"first", 6});
    wire_slot second = shared_memory_show(&shown, 1, 6, (frame){"second", 7});
    assert_string_equal(shared_memory_look(&seen, &first), "first");
    assert_int_equal(shared_memory_show(&shown, 1, 0, (frame){"again", 6}).stamp, first.stamp);
    for (uint64_t source = 2; source < 5; source++)
        shared_memory_show(&shown, source, 0, (frame){"later", 6});
    assert_true(shared_memory_unchanged(&seen, &first));
    assert_string_equal(shared_memory_look(&seen, &first), "first");
    assert_false(shared_memory_unchanged(&seen, &second));
    second.cookie++;
    assert_null(shared_memory_look(&seen, &second));
    shared_memory_close(&seen);
    shared_memory_close(&shown);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_reader_of_shared_memory_notices_that_its_slot_was_reused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
