/* Seek index entries are found again by their keys, in memory and in a file, within the budget. */
#include "picture_files.h"

#include <pthread.h>
#include <unistd.h>

#include "datasets/indexes/seek_index.h"

enum { THREADS = 4, KEYS = 5000, ENTRY_BYTES = 600, FILE_BYTES = 100000 };

static uint64_t key_of(int number)
{
    return hash_number(HASH_START, number);
}

static void *reuse_buffer(void *user, size_t bytes)
{
    return bytes <= ENTRY_BYTES ? user : NULL;
}

/* Gives how many of the keys have their own entry, or -1 if one has another's. */
static int count_found(seek_index *index)
{
    uint8_t memory[ENTRY_BYTES];
    image_job job = {.size = FILE_BYTES, .user = memory, .allocate = reuse_buffer};
    int found = 0;
    for (int number = 0; number < KEYS; number++) {
        size_t bytes;
        const uint8_t *entry = index->store.find(&index->store, &job, key_of(number), &bytes);
        if (entry && (bytes != ENTRY_BYTES || memcmp(entry, &number, sizeof number) != 0))
            return -1;
        found += entry != NULL;
    }
    return found;
}

static void *keep_all(void *user)
{
    seek_index *index = user;
    uint8_t entry[ENTRY_BYTES] = {0};
    for (int number = 0; number < KEYS; number++) {
        memcpy(entry, &number, sizeof number);
        index->store.keep(&index->store, key_of(number), entry, sizeof entry);
    }
    return count_found(index) < 0 ? NULL : index;
}

static int fill_on_threads(size_t budget_bytes)
{
    seek_index index = {0};
    pthread_t threads[THREADS];
    assert_true(seek_index_open(&index, budget_bytes, KEYS));
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, keep_all, &index), 0);
    for (int i = 0; i < THREADS; i++) {
        void *result;
        pthread_join(threads[i], &result);
        assert_non_null(result);
    }
    int found = count_found(&index);
    assert_int_equal(index.held_entries, found);
    assert_in_range(index.held_bytes, found * ENTRY_BYTES, budget_bytes);
    seek_index_close(&index);
    return found;
}

static void threads_that_make_the_same_entries_keep_each_once(void **state)
{
    (void)state;
    assert_int_equal(fill_on_threads(100 * MIB), KEYS);
}

static void threads_fill_a_small_budget_and_no_more(void **state)
{
    (void)state;
    assert_in_range(fill_on_threads(MIB), MIB / ENTRY_BYTES * 8 / 10, MIB / ENTRY_BYTES);
}

static void every_stored_entry_is_found_until_the_file_is_cut(void **state)
{
    (void)state;
    char path[] = "seek-XXXXXX";
    assert_int_equal(close(mkstemp(path)), 0);
    seek_writer writer;
    assert_int_equal(seek_writer_open(&writer, path, NULL), STOKER_OK);
    uint8_t entry[ENTRY_BYTES] = {0};
    /* Key 0 is there a hundred times, which must not crowd out its neighbours. */
    for (int i = -100; i < KEYS - 1; i++) {
        int number = (int)maximum(i, 0);
        memcpy(entry, &number, sizeof number);
        assert_int_equal(seek_writer_add(&writer, key_of(number), entry, sizeof entry, NULL),
                         STOKER_OK);
    }
    assert_int_equal(seek_writer_finish(&writer, NULL), STOKER_OK);
    seek_writer_close(&writer);

    seek_index index = {0};
    assert_true(seek_index_open(&index, MIB, KEYS) && seek_index_add_file(&index, path));
    int before = count_found(&index);
    assert_int_equal(truncate(path, 100), 0);
    int after = count_found(&index);
    unlink(path);
    seek_index_close(&index);
    assert_int_equal(before, KEYS - 1);
    assert_int_equal(after, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_that_make_the_same_entries_keep_each_once),
        cmocka_unit_test(threads_fill_a_small_budget_and_no_more),
        cmocka_unit_test(every_stored_entry_is_found_until_the_file_is_cut),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
