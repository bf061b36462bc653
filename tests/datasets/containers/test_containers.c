/* What only a program can see of containers: progress, interruption and open descriptors. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "folders.h"
#include "io/cache.h"
#include <stoker/stoker.h>

enum { SHARDS = 100, RECORD_BYTES = 1024, DESCRIPTOR_LIMIT = 64, LOADERS = 8 };

static char folder[] = "/tmp/stoker-containers-XXXXXX";

/* One RecordIO record: the magic word, a length of 1016, and zeros. */
static void write_shard(int number, int records)
{
    static const uint8_t record[RECORD_BYTES] = {0x0A, 0x23, 0xD7, 0xCE, 0xF8, 0x03};
    char name[32];
    snprintf(name, sizeof name, "%03d.rec", number);
    FILE *file = fopen(name, "wb");
    assert_non_null(file);
    while (records--)
        fwrite(record, sizeof record, 1, file);
    assert_int_equal(fclose(file), 0);
}

static int make_shards(void **state)
{
    (void)state;
    if (!mkdtemp(folder) || chdir(folder) != 0)
        return 1;
    for (int i = 0; i < SHARDS; i++)
        write_shard(i, 1);
    return 0;
}

static int remove_shards(void **state)
{
    (void)state;
    return remove_tree(folder);
}

typedef struct watcher {
    bool go_on;
    int64_t done, total;
} watcher;

static bool watch(void *user, const char *task, int64_t done, int64_t total)
{
    (void)task;
    watcher *seen = user;
    *seen = (watcher){seen->go_on, done, total};
    return seen->go_on;
}

static stoker_status open_shards(const char *cache, watcher *seen, stoker_loader **loader)
{
    setenv("STOKER_CACHE_DIR", cache, 1);
    stoker_pipeline *pipeline;
    assert_int_equal(stoker_pipeline_recipe("read", "*.rec", &pipeline, NULL), STOKER_OK);
    stoker_loader_options options = {
        .size = sizeof options, .batch_size = 1, .progress = watch, .progress_user = seen};
    stoker_status status = stoker_loader_open(pipeline, &options, loader, NULL);
    stoker_pipeline_release(pipeline);
    return status;
}

static size_t count_files(const char *pattern)
{
    glob_t found;
    size_t count = glob(pattern, 0, NULL, &found) == 0 ? found.gl_pathc : 0;
    globfree(&found);
    return count;
}

static int count_descriptors(void)
{
    int count = 0;
    for (int descriptor = 0; descriptor < DESCRIPTOR_LIMIT; descriptor++)
        count += fcntl(descriptor, F_GETFD) >= 0;
    return count;
}

static void progress_ends_at_the_size_of_the_shards(void **state)
{
    (void)state;
    watcher seen = {.go_on = true};
    stoker_loader *loader;
    assert_int_equal(open_shards("progress", &seen, &loader), STOKER_OK);
    assert_int_equal(seen.done, SHARDS * RECORD_BYTES / 1024);
    assert_int_equal(seen.total, seen.done);
    assert_int_equal(count_files("progress/indexes/*"), SHARDS);
    stoker_loader_close(loader);
}

static void waiting_for_another_rank_can_be_interrupted(void **state)
{
    (void)state;
    char *real = realpath("050.rec", NULL), identity[256];
    snprintf(identity, sizeof identity, "recordio\n\n%s", real);
    setenv("STOKER_CACHE_DIR", "waiting", 1);
    char *path = cache_path("indexes", identity, "v1.index");
    partial_file other_rank;
    assert_int_equal(partial_file_start(&other_rank, path), 0);
    stoker_loader *loader;
    assert_int_equal(open_shards("waiting", &(watcher){.go_on = false}, &loader),
                     STOKER_INTERRUPTED);
    partial_file_discard(&other_rank);
    assert_int_equal(count_files("waiting/indexes/*.partial"), 0);
    free(path);
    free(real);
}

static void many_loaders_share_a_quarter_of_the_descriptors(void **state)
{
    (void)state;
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){DESCRIPTOR_LIMIT, limit.rlim_max}),
                     0);
    int before = count_descriptors();
    stoker_loader *loaders[LOADERS];
    for (int i = 0; i < LOADERS; i++) {
        assert_int_equal(open_shards("", &(watcher){.go_on = true}, &loaders[i]), STOKER_OK);
        for (int position = 0; position < SHARDS; position++) {
            stoker_batch *batch;
            assert_int_equal(stoker_loader_sample(loaders[i], 0, position, &batch, NULL),
                             STOKER_OK);
            stoker_batch_release(batch);
        }
    }
    assert_int_equal(count_descriptors(), before + DESCRIPTOR_LIMIT / 4);
    for (int i = 0; i < LOADERS; i++)
        stoker_loader_close(loaders[i]);
    assert_int_equal(count_descriptors(), before);
    setrlimit(RLIMIT_NOFILE, &limit);
}

static void a_shard_that_changes_after_opening_is_not_read_at_old_offsets(void **state)
{
    (void)state;
    stoker_loader *loader;
    assert_int_equal(open_shards("", &(watcher){.go_on = true}, &loader), STOKER_OK);
    write_shard(7, 2);
    stoker_batch *batch;
    stoker_error *error = NULL;
    assert_int_equal(stoker_loader_sample(loader, 0, 7, &batch, &error), STOKER_IO);
    assert_non_null(strstr(stoker_error_message(error), "007.rec: the file has changed"));
    stoker_error_free(error);
    stoker_loader_close(loader);
    write_shard(7, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(progress_ends_at_the_size_of_the_shards),
        cmocka_unit_test(waiting_for_another_rank_can_be_interrupted),
        cmocka_unit_test(many_loaders_share_a_quarter_of_the_descriptors),
        cmocka_unit_test(a_shard_that_changes_after_opening_is_not_read_at_old_offsets),
    };
    return cmocka_run_group_tests(tests, make_shards, remove_shards);
}
