/* The loader as a guest in a process: waiting, forking, threads, descriptors and memory. */
#include <dirent.h>
#include <malloc.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/checked.h"
#include "base/cpu.h"
#include "base/memory.h"
#include "base/text.h"
#include "folders.h"
#include "io/path.h"
#include "numbers.h"

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define SANITIZED true
#else
#define SANITIZED false
#endif

static int entries_in(const char *folder)
{
    int count = 0;
    DIR *listing = opendir(folder);
    while (listing && readdir(listing))
        count++;
    if (listing)
        closedir(listing);
    return count;
}

static long resident_mib(void)
{
    char line[128] = "", *second;
    FILE *file = fopen("/proc/self/statm", "re");
    assert_non_null(fgets(line, sizeof line, file));
    fclose(file);
    strtol(line, &second, 10);
    return strtol(second, NULL, 10) * sysconf(_SC_PAGESIZE) >> 20;
}

TEST(a_stalled_read_can_be_timed_out_interrupted_and_waited_out)
{
    numbers source = {.count = 4, .blocked = 1};
    stoker_loader *loader = LOADER(&source, .batch_size = 2);
    assert_int_equal(next_status(loader, 10), STOKER_TIMEOUT);
    stoker_loader_interrupt(loader);
    assert_int_equal(next_status(loader, STOKER_FOREVER), STOKER_INTERRUPTED);
    source.blocked = 0;
    assert_next(loader, "0 1");
    stoker_loader_close(loader);
}

TEST(closing_leaves_a_stuck_thread_behind_with_what_it_needs)
{
    static numbers source = {.count = 4, .blocked = 1};
    int threads = entries_in("/proc/self/task");
    stoker_loader *loader = LOADER(&source, .batch_size = 2, .threads = 1);
    assert_int_equal(next_status(loader, 0), STOKER_TIMEOUT);
    assert_eventually(source.reads > 0);
    stoker_loader_close(loader);
    assert_int_equal(source.releases, 0);
    source.blocked = 0;
    assert_eventually(source.releases == 1 && entries_in("/proc/self/task") <= threads);
}

TEST(one_slow_sample_does_not_stop_the_other_workers)
{
    numbers source = {.count = 1000, .blocked = 3};
    stoker_loader *loader = LOADER(&source, .batch_size = 1, .threads = 2);
    assert_next(loader, "0");
    assert_next(loader, "1");
    assert_eventually(next_status(loader, 0) == STOKER_TIMEOUT && source.reads >= 500);
    source.blocked = 0;
    assert_next(loader, "2");
    stoker_loader_close(loader);
}

TEST(prefetch_bounds_the_work_ahead)
{
    numbers source = {.count = 1000, .blocked = 1};
    stoker_loader *loader = LOADER(&source, .batch_size = 5, .threads = 4, .prefetch = 3);
    assert_eventually(next_status(loader, 0) == STOKER_TIMEOUT && source.reads >= 15);
    assert_int_equal(next_status(loader, 50), STOKER_TIMEOUT);
    assert_int_equal(source.reads, 15);
    source.blocked = 0;
    stoker_loader_close(loader);
}

TEST(slow_storage_is_read_ahead)
{
    numbers source = {.count = NUMBERS_TRACKED, .slow_unless_fetched = true};
    stoker_loader *loader = LOADER(&source, .batch_size = 10, .threads = 1, .shuffle = true);
    while (next_status(loader, STOKER_FOREVER) == STOKER_OK)
        continue;
    stoker_loader_close(loader);
    assert_true(source.fetched_reads > NUMBERS_TRACKED / 2);
}

static bool child_copes(stoker_loader *started, stoker_loader *unused, stoker_batch *batch)
{
    bool refused = stoker_loader_next(started, STOKER_FOREVER, &batch, NULL) == STOKER_FORKED;
    bool intact = column(batch, "value")[1] == 10;
    stoker_batch_release(batch);
    stoker_loader_close(started);
    bool works = stoker_loader_next(unused, STOKER_FOREVER, &batch, NULL) == STOKER_OK &&
                 column(batch, "value")[1] == 10;
    stoker_loader_close(unused);
    return refused && intact && works;
}

TEST(after_a_fork_a_started_loader_fails_and_an_unused_one_works)
{
#if defined(__SANITIZE_THREAD__)
    skip();
#endif
    numbers source = {.count = 100000};
    stoker_loader *started = LOADER(&source, .batch_size = 2, .prefetch = 10000);
    stoker_loader *unused = LOADER(&source, .batch_size = 2);
    for (int round = 0; round < (SANITIZED ? 1 : 20); round++) {
        stoker_batch *batch;
        assert_ok(stoker_loader_begin(started, &failure));
        assert_ok(stoker_loader_next(started, STOKER_FOREVER, &batch, &failure));
        /* The sanitizer's allocator, unlike the system's, cannot be forked while it is in use. */
        assert_eventually(!SANITIZED || source.reads > 20000);
        if (SANITIZED)
            usleep(200000);
        pid_t child = fork();
        if (child == 0)
            _exit(!child_copes(started, unused, batch));
        int status = -1;
        waitpid(child, &status, 0);
        assert_int_equal(status, 0);
        stoker_batch_release(batch);
    }
    stoker_loader_close(started);
    stoker_loader_close(unused);
}

static stoker_loader *open_recipe(const char *source, int64_t batch_size)
{
    stoker_pipeline *pipeline;
    assert_ok(stoker_pipeline_recipe("imagenet-val", source, &pipeline, &failure));
    return open_loader(
        pipeline, (stoker_loader_options){.batch_size = batch_size, .threads = 2, .prefetch = 2});
}

TEST(taking_one_batch_a_thousand_times_leaks_nothing)
{
    stoker_loader *kept = open_recipe(TEST_DATA "/awkward/expected", 1);
    assert_ok(next_status(kept, STOKER_FOREVER));
    int descriptors = entries_in("/proc/self/fd"), threads = entries_in("/proc/self/task");
    long resident = 0;
    for (int round = 0; round < 1000; round++) {
        stoker_loader *fresh = round % 4 ? NULL : open_recipe(TEST_DATA "/awkward/expected", 1);
        assert_ok(stoker_loader_begin(kept, &failure));
        assert_ok(next_status(fresh ? fresh : kept, STOKER_FOREVER));
        stoker_loader_close(fresh);
        if (round == 100)
            resident = resident_mib();
    }
    assert_true(SANITIZED || resident_mib() <= resident + 4);
    stoker_loader_close(kept);
    assert_eventually(entries_in("/proc/self/task") <= threads - 2);
    assert_true(entries_in("/proc/self/fd") <= descriptors);
}

static void write_grey(const char *folder, int number, size_t height, size_t width)
{
    buffer file = {0};
    buffer_print(&file, "P5 %zu %zu 255\n", width, height);
    memset(buffer_reserve(&file, height * width), 99, height * width);
    char *path = text_format("%s/%03d.pgm", folder, number);
    assert_ok(file_replace(path, file.data, file.length + height * width, &failure));
    free(path);
    free(file.data);
}

TEST(a_huge_photos_memory_is_given_back_in_every_epoch)
{
    char folder[] = "/tmp/stoker-test-XXXXXX";
    assert_non_null(mkdtemp(folder));
    for (int number = 0; number < 40; number++)
        write_grey(folder, number, number == 5 ? 5000 : 50, number == 5 ? 6000 : 60);
    malloc_trim(0);
    long before = resident_mib();
    stoker_loader *loader = open_recipe(folder, 2);
    for (int epoch = 0; epoch < (SANITIZED ? 2 : 50); epoch++) {
        for (int step = 0; step < 20; step++)
            assert_ok(next_status(loader, STOKER_FOREVER));
        assert_int_equal(next_status(loader, STOKER_FOREVER), STOKER_END);
        assert_eventually(SANITIZED || resident_mib() < before + 15);
    }
    stoker_loader_close(loader);
    remove_tree(folder);
}

TEST(scratch_memory_and_batches_are_reused)
{
    arena scratch = {0};
    void *places[4];
    for (int round = 0; round < 4; round++) {
        arena_take(&scratch, 100 * KIB);
        places[round] = arena_take(&scratch, 3 * MIB);
        arena_reset(&scratch);
    }
    assert_ptr_equal(places[1], places[3]);
    assert_non_null(scratch.blocks);
    arena_free(&scratch);

    pool *blocks = pool_new();
    for (int round = 0; round < 100; round++) {
        pool_give(blocks, pool_take(blocks, 32 * MIB - round));
        pool_age(blocks, 1, 8);
    }
    assert_int_equal(pool_peak_bytes(blocks), 32 * MIB);
    pool_age(blocks, 9, 8);
    pool_give(blocks, pool_take(blocks, 40 * MIB));
    assert_int_equal(pool_peak_bytes(blocks), 40 * MIB);
    pool_release(blocks);
}

static void put(const char *name, const char *text)
{
    assert_ok(file_replace(name, text, strlen(text), &failure));
}

TEST(the_cpu_quota_is_the_tightest_above_the_process)
{
    char folder[] = "/tmp/stoker-test-XXXXXX";
    assert_int_equal(chdir(mkdtemp(folder)) | mkdir("pod", 0700) | mkdir("pod/job", 0700) |
                         mkdir("cpu,cpuacct", 0700),
                     0);
    put("unified", "0::/pod/job\n");
    put("pod/job/cpu.max", "max 100000\n");
    assert_int_equal(cpu_quota("unified", folder), 0);
    put("pod/cpu.max", "150000 100000\n");
    put("cpu.max", "800000 100000\n");
    assert_int_equal(cpu_quota("unified", folder), 2);
    put("split", "4:memory:/x\n2:cpu,cpuacct:/docker/abc\n");
    put("cpu,cpuacct/cpu.cfs_quota_us", "300000\n");
    put("cpu,cpuacct/cpu.cfs_period_us", "100000\n");
    assert_int_equal(cpu_quota("split", folder), 3);
    assert_int_equal(chdir("/") | remove_tree(folder), 0);
}

TEST(default_threads_follow_quota_affinity_and_local_ranks)
{
    clearenv();
    assert_int_equal(cpu_share(384, 384, 2), 2);
    assert_int_equal(cpu_share(384, 6, 0), 6);
    setenv("OMPI_COMM_WORLD_LOCAL_SIZE", "8", 1);
    assert_int_equal(cpu_share(384, 384, 0), 48);
    assert_int_equal(cpu_share(384, 48, 0), 48);
    setenv("LOCAL_WORLD_SIZE", "8", 1);
    assert_int_equal(cpu_share(384, 64, 0), 8);
    assert_int_equal(cpu_share(384, 384, 2), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stalled_read_can_be_timed_out_interrupted_and_waited_out),
        cmocka_unit_test(closing_leaves_a_stuck_thread_behind_with_what_it_needs),
        cmocka_unit_test(one_slow_sample_does_not_stop_the_other_workers),
        cmocka_unit_test(prefetch_bounds_the_work_ahead),
        cmocka_unit_test(slow_storage_is_read_ahead),
        cmocka_unit_test(after_a_fork_a_started_loader_fails_and_an_unused_one_works),
        cmocka_unit_test(taking_one_batch_a_thousand_times_leaks_nothing),
        cmocka_unit_test(a_huge_photos_memory_is_given_back_in_every_epoch),
        cmocka_unit_test(scratch_memory_and_batches_are_reused),
        cmocka_unit_test(the_cpu_quota_is_the_tightest_above_the_process),
        cmocka_unit_test(default_threads_follow_quota_affinity_and_local_ranks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
