/* A loader's use of the CUDA driver, against the double: order, reuse, leaks and failures. */
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"
#include "noise_loader.h"

/* ---- Order and reuse ---- */

TEST(tensors_say_where_they_lie)
{
    stoker_loader *loader = OPEN(ON_CUDA, .device_index = 1);
    stoker_batch *batch = next(loader);
    const char *names[] = {"image", "label", "valid"};
    for (size_t i = 0; i < 3; i++) {
        const stoker_tensor *tensor = stoker_batch_dense(batch, names[i]);
        assert_int_equal(tensor->device, STOKER_DEVICE_CUDA);
        assert_int_equal(tensor->device_index, 1);
        assert_non_null(tensor->stream);
        assert_int_equal((uintptr_t)tensor->data % 256, 0);
    }
    const stoker_tensor *index = stoker_batch_dense(batch, "index");
    assert_int_equal(index->device, STOKER_DEVICE_CPU);
    assert_int_equal(((const int64_t *)index->data)[ROWS - 1], ROWS - 1);
    assert_holds_step(batch, 0);
    stoker_batch *other = next(loader);
    assert_fails(stoker_batch_copy_to_host(batch, image_of(other), NULL, &failure), STOKER_INVALID,
                 "not one of this batch's");
    stoker_batch_release(other);
    stoker_batch_release(batch);
    stoker_loader_close(loader);
}

TEST(a_stream_sees_the_batch_only_once_it_is_told_to_wait)
{
    static uint8_t early[IMAGE_BYTES], late[IMAGE_BYTES];
    stoker_loader *loader = OPEN(ON_CUDA);
    stoker_batch *batch = NULL;
    /* The first is compared with the CPU's, and so is complete when it arrives. */
    assert_ok(stoker_loader_batch(loader, 0, 1, &batch, &failure));
    stoker_batch_release(batch);
    assert_ok(stoker_loader_batch(loader, 0, 0, &batch, &failure));
    double_queue_read(consumer, early, image_of(batch)->data, IMAGE_BYTES);
    int64_t waits = double_count().waits;
    assert_ok(stoker_batch_use_on_stream(batch, consumer, &failure));
    assert_int_equal(double_count().waits, waits);
    double_queue_read(consumer, late, image_of(batch)->data, IMAGE_BYTES);
    assert_int_equal(cuStreamSynchronize(consumer), CUDA_SUCCESS);
    assert_is_step(late, 0);
    assert_true(memcmp(early, late, IMAGE_BYTES) != 0);
    stoker_batch_release(batch);
    stoker_loader_close(loader);
}

/* Queues a read of each batch, gives the batch back at once, and never waits. */
static void race_ahead(stoker_loader *loader, CUstream told, CUstream reader)
{
    static uint8_t seen[STEPS][IMAGE_BYTES];
    int64_t before = double_count().allocations, buffers = 1;
    for (int step = 0; step < STEPS; step++) {
        stoker_batch *batch = next(loader);
        if (image_of(batch)->device == STOKER_DEVICE_CPU)
            buffers = (int64_t)stoker_batch_field_count(batch);
        assert_ok(stoker_batch_use_on_stream(batch, told, &failure));
        double_queue_read(reader, seen[step], image_of(batch)->data, IMAGE_BYTES);
        stoker_batch_release(batch);
    }
    assert_in_range(double_count().allocations - before, 1, 16 * buffers);
    stoker_loader_close(loader);
    assert_int_equal(cuStreamSynchronize(reader), CUDA_SUCCESS);
    for (int step = 0; step < STEPS; step++)
        assert_is_step(seen[step], step);
}

TEST(device_memory_is_reused_but_not_while_a_consumer_may_read_it)
{
    race_ahead(OPEN(ON_CUDA), consumer, consumer);
    race_ahead(OPEN(ON_CUDA), NULL, NULL);
    race_ahead(OPEN(ON_CUDA), CU_STREAM_PER_THREAD, CU_STREAM_PER_THREAD);
}

TEST(pinned_memory_is_reused_but_not_while_a_consumer_may_copy_it)
{
    race_ahead(OPEN(.pin_memory = true), consumer, consumer);
    race_ahead(OPEN(.pin_memory = true), consumer, NULL);
}

TEST(pinned_memory_waits_for_the_streams_of_a_second_gpu_too)
{
    CUdevice second = 0;
    CUcontext other = NULL;
    CUstream stream = NULL;
    assert_false(cuDeviceGet(&second, 1) || cuDevicePrimaryCtxRetain(&other, second) ||
                 cuCtxPushCurrent(other) || cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    race_ahead(OPEN(.pin_memory = true), NULL, NULL);
    race_ahead(OPEN(.pin_memory = true), stream, stream);
    assert_false(cuStreamDestroy(stream) || cuCtxPopCurrent(&other) ||
                 cuDevicePrimaryCtxRelease(second));
}

TEST(a_kept_label_does_not_keep_its_pinned_image)
{
    stoker_loader *loader = OPEN(.pin_memory = true);
    stoker_batch *batch = next(loader);
    size_t field = 0;
    while (strcmp(stoker_batch_field_name(batch, field), "label") != 0)
        field++;
    const void *image = image_of(batch)->data, *label = stoker_batch_dense(batch, "label")->data;
    stoker_batch_retain_field(batch, field);
    stoker_batch_release(batch);
    stoker_loader_close(loader);
    assert_false(double_is_pinned(image, 1));
    assert_true(double_is_pinned(label, ROWS));
    stoker_batch_release_field(batch, field);
}

TEST(pinning_starts_no_context_on_a_gpu_that_is_not_in_use)
{
    stoker_loader *loader = OPEN(.pin_memory = true, .device_index = 1);
    stoker_batch *batch = next(loader);
    assert_true(double_is_pinned(image_of(batch)->data, IMAGE_BYTES));
    CUdevice second = 0;
    unsigned flags;
    int active = 1;
    assert_false(cuDeviceGet(&second, 1) || cuDevicePrimaryCtxGetState(second, &flags, &active));
    assert_false(active);
    stoker_batch_release(batch);
    stoker_loader_close(loader);
}

TEST(a_batch_takes_one_copy_and_one_kernel_once_its_size_is_known)
{
    source_side = 250;
    stoker_loader *loader = OPEN(ON_CUDA);
    double_counts before[3];
    for (int round = 0; round < 3; round++) {
        before[round] = double_count();
        for (int step = 0; step < 6; step++) {
            stoker_batch *batch = NULL;
            assert_ok(stoker_loader_batch(loader, 0, step, &batch, &failure));
            assert_holds_step(batch, step);
            stoker_batch_release(batch);
        }
    }
    double_counts after = double_count();
    assert_true(before[1].uploads - before[0].uploads > 6);
    assert_int_equal(after.uploads - before[2].uploads, 6);
    assert_int_equal(after.launches - before[2].launches, 6);
    assert_int_equal(after.allocations, before[2].allocations);
    stoker_loader_close(loader);
}

TEST(batches_outlive_their_loader)
{
    stoker_loader *loader = OPEN(ON_CUDA);
    stoker_batch *kept[6];
    for (int step = 0; step < 6; step++)
        kept[step] = next(loader);
    stoker_loader_close(loader);
    assert_int_equal(double_count().device_blocks, 6);
    assert_int_equal(double_count().pinned_blocks, 0);
    for (int step = 0; step < 6; step++) {
        assert_holds_step(kept[step], step);
        stoker_batch_release(kept[step]);
    }
}

TEST(a_graph_can_be_captured_while_the_loader_runs)
{
    static uint8_t seen[IMAGE_BYTES];
    stoker_loader *loader = OPEN(ON_CUDA);
    stoker_batch *batch = next(loader);
    assert_ok(stoker_batch_use_on_stream(batch, consumer, &failure));
    double_queue_read(consumer, seen, image_of(batch)->data, IMAGE_BYTES);
    double_capture(consumer, true);
    for (int step = 1; step < 12; step++) {
        stoker_batch_release(batch);
        batch = next(loader);
        assert_holds_step(batch, step);
    }
    double_capture(consumer, false);
    stoker_batch_release(batch);
    stoker_loader_close(loader);
    assert_is_step(seen, 0);
}

TEST(rows_close_up_over_bad_samples)
{
    static uint8_t image[IMAGE_BYTES];
    has_bad_samples = true;
    for (stoker_on_error policy = STOKER_ON_ERROR_SKIP; policy <= STOKER_ON_ERROR_REPLACE;
         policy++) {
        stoker_loader *loader = OPEN(ON_CUDA, .on_error = policy),
                      *plain = OPEN(.on_error = policy);
        for (int step = 0; step < BAD_EVERY; step++) {
            stoker_batch *batch = next(loader), *expected = next(plain);
            int64_t rows = stoker_batch_row_count(expected);
            assert_int_equal(image_of(batch)->shape[0], rows);
            assert_int_equal(stoker_batch_error_count(batch), stoker_batch_error_count(expected));
            assert_ok(stoker_batch_copy_to_host(batch, image_of(batch), image, &failure));
            assert_true(memcmp(image, image_of(expected)->data, IMAGE_BYTES / ROWS * rows) == 0);
            stoker_batch_release(batch);
            stoker_batch_release(expected);
        }
        stoker_loader_close(loader);
        stoker_loader_close(plain);
    }
}

/* ---- Failures ---- */

static void assert_next_fails(stoker_loader *loader, stoker_status status, const char *text)
{
    stoker_batch *batch = NULL;
    assert_fails(stoker_loader_next(loader, STOKER_FOREVER, &batch, &failure), status, text);
    stoker_loader_close(loader);
}

TEST(each_lack_has_its_own_error)
{
    assert_next_fails(OPEN(ON_CUDA, .device_index = 2), STOKER_UNAVAILABLE,
                      "there is no device cuda:2: the driver shows 2 GPUs");
    double_fail("cuInit", 0, 1, CUDA_ERROR_NO_DEVICE);
    assert_next_fails(OPEN(ON_CUDA), STOKER_UNAVAILABLE, "the driver shows 0 GPUs");
    double_fail("cuInit", 0, 1, CUDA_ERROR_SYSTEM_DRIVER_MISMATCH);
    assert_next_fails(OPEN(ON_CUDA), STOKER_UNAVAILABLE, "the CUDA driver does not start");
    double_fail("cuModuleLoadData", 0, 1, CUDA_ERROR_UNSUPPORTED_PTX_VERSION);
    assert_next_fails(OPEN(ON_CUDA), STOKER_UNAVAILABLE, "for CUDA 11.4, is too old");
    double_fail("cuMemHostAlloc", 0, INT32_MAX, CUDA_ERROR_OUT_OF_MEMORY);
    assert_next_fails(OPEN(ON_CUDA), STOKER_NO_MEMORY, "cuda:0: out of pinned host memory");
    assert_next_fails(OPEN(.pin_memory = true), STOKER_NO_MEMORY, "out of pinned host memory");
    double_fail("cuLaunchKernel", 0, INT32_MAX, CUDA_ERROR_ILLEGAL_ADDRESS);
    assert_next_fails(
        OPEN(ON_CUDA), STOKER_FATAL,
        "cuda:0: cannot launch a kernel: an illegal address (CUDA_ERROR_ILLEGAL_ADDRESS 700)");
}

TEST(a_loader_goes_on_once_device_memory_is_free_again)
{
    stoker_loader *loader = OPEN(ON_CUDA);
    stoker_batch *batch = NULL;
    double_limit_memory(IMAGE_BYTES);
    assert_fails(stoker_loader_batch(loader, 0, 3, &batch, &failure), STOKER_NO_MEMORY,
                 "cuda:0: out of device memory");
    double_limit_memory(SIZE_MAX);
    assert_ok(stoker_loader_batch(loader, 0, 3, &batch, &failure));
    assert_holds_step(batch, 3);
    stoker_batch_release(batch);
    stoker_loader_close(loader);
}

/* Whichever call fails, a batch is either refused or right, and nothing is left behind. */
TEST(any_one_failure_of_the_driver_is_survived)
{
    static uint8_t image[IMAGE_BYTES];
    const char *functions[] = {
        "cuDeviceGetCount",    "cuDeviceGet",          "cuDevicePrimaryCtxRetain",
        "cuStreamCreate",      "cuModuleLoadData",     "cuModuleGetFunction",
        "cuMemAlloc_v2",       "cuMemHostAlloc",       "cuEventCreate",
        "cuEventRecord",       "cuEventQuery",         "cuStreamIsCapturing",
        "cuStreamWaitEvent",   "cuMemcpyHtoDAsync_v2", "cuLaunchKernel",
        "cuMemcpyDtoHAsync_v2"};
    int refusals = 0;
    for (size_t i = 0; i < sizeof functions / sizeof *functions * 8; i++) {
        double_fail(functions[i / 8], (int)i % 8, 1, CUDA_ERROR_UNKNOWN);
        stoker_loader *loader = OPEN(ON_CUDA);
        for (int step = 0; step < 3; step++) {
            stoker_batch *batch = NULL;
            stoker_status status = stoker_loader_batch(loader, 0, step, &batch, NULL);
            if (status == STOKER_OK)
                status = stoker_batch_use_on_stream(batch, consumer, NULL);
            if (status == STOKER_OK)
                status = stoker_batch_copy_to_host(batch, image_of(batch), image, NULL);
            if (status == STOKER_OK)
                assert_is_step(image, step);
            refusals += status != STOKER_OK;
            stoker_batch_release(batch);
        }
        stoker_loader_close(loader);
        assert_int_equal(double_count().faults, 0);
    }
    assert_true(refusals >= 30);
}

static bool child_is_refused(stoker_loader *started, stoker_loader *fresh, stoker_batch *batch)
{
    stoker_batch *none = NULL;
    bool refused = stoker_loader_next(started, 0, &none, NULL) == STOKER_FORKED &&
                   stoker_loader_next(fresh, 0, &none, NULL) == STOKER_FORKED &&
                   stoker_batch_use_on_stream(batch, NULL, NULL) == STOKER_FORKED &&
                   stoker_batch_copy_to_host(batch, image_of(batch), NULL, NULL) == STOKER_FORKED;
    stoker_batch_release(batch);
    stoker_loader_close(started);
    stoker_loader_close(fresh);
    return refused;
}

TEST(the_child_of_a_fork_gets_errors_and_never_calls_the_driver)
{
    int64_t starts = double_count().starts;
    stoker_loader *loader = OPEN(ON_CUDA), *fresh = OPEN(ON_CUDA);
    assert_int_equal(double_count().starts, starts);
    stoker_batch *batch = next(loader);
    pid_t child = fork();
    if (child == 0)
        _exit(!child_is_refused(loader, fresh, batch));
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_holds_step(batch, 0);
    stoker_batch_release(batch);
    stoker_loader_close(loader);
    stoker_loader_close(fresh);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(tensors_say_where_they_lie),
        CASE(a_stream_sees_the_batch_only_once_it_is_told_to_wait),
        CASE(device_memory_is_reused_but_not_while_a_consumer_may_read_it),
        CASE(pinned_memory_is_reused_but_not_while_a_consumer_may_copy_it),
        CASE(pinned_memory_waits_for_the_streams_of_a_second_gpu_too),
        CASE(a_kept_label_does_not_keep_its_pinned_image),
        CASE(pinning_starts_no_context_on_a_gpu_that_is_not_in_use),
        CASE(a_batch_takes_one_copy_and_one_kernel_once_its_size_is_known),
        CASE(batches_outlive_their_loader),
        CASE(a_graph_can_be_captured_while_the_loader_runs),
        CASE(rows_close_up_over_bad_samples),
        CASE(each_lack_has_its_own_error),
        CASE(a_loader_goes_on_once_device_memory_is_free_again),
        CASE(any_one_failure_of_the_driver_is_survived),
        CASE(the_child_of_a_fork_gets_errors_and_never_calls_the_driver),
    };
    unsetenv("CUDA_VISIBLE_DEVICES");
    return cmocka_run_group_tests(tests, NULL, NULL);
}
