/* When a device's pool frees the buffers that are idle. */
#include "check.h"

#include "plain_device.h"

enum { BYTES = 1000 };

/* A batch that holds this many buffers at once. Gives how many of them had to be allocated. */
static int run_batch(device_pool *buffers, int count)
{
    device_buffer *taken[2];
    int allocated = 0;
    for (int i = 0; i < count; i++) {
        const size_t before = buffers->bytes[true];
        assert_ok(device_pool_take_pinned(buffers, BYTES, &taken[i], &failure));
        allocated += buffers->bytes[true] > before;
    }
    while (count)
        device_pool_give(buffers, taken[--count], NULL, 0);
    device_pool_tend(buffers, 1);
    return allocated;
}

TEST(a_buffer_that_is_no_longer_needed_is_freed)
{
    device_pool *buffers = plain_device_open();
    run_batch(buffers, 2);
    const size_t both = buffers->bytes[true];
    for (int batch = 0; batch < 100; batch++)
        assert_int_equal(run_batch(buffers, 1), 0);
    assert_int_equal(buffers->bytes[true], both / 2);
    device_pool_release(buffers);
}

TEST(a_buffer_that_is_needed_now_and_then_comes_to_be_kept)
{
    for (int period = 100; period <= 1000; period *= 10) {
        device_pool *buffers = plain_device_open();
        for (int batch = 0; batch < 10 * period; batch++) {
            const int allocated = run_batch(buffers, batch % period ? 1 : 2);
            assert_true(batch <= 2 * period || !allocated);
        }
        device_pool_release(buffers);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_buffer_that_is_no_longer_needed_is_freed),
        cmocka_unit_test(a_buffer_that_is_needed_now_and_then_comes_to_be_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
