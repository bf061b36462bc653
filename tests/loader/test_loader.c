/* A loader's place in its epochs, its errors, and streams. */
#include <stdlib.h>

#include "numbers.h"

TEST(each_iteration_starts_the_next_epoch)
{
    numbers source = {.count = 5};
    stoker_loader *loader = LOADER(&source, .batch_size = 3);
    assert_next(loader, "0 1 2");
    assert_next(loader, "3 4");
    assert_next(loader, "end");
    assert_int_equal(stoker_loader_epoch(loader), 0);
    assert_next(loader, "0 1 2");
    assert_int_equal(stoker_loader_epoch(loader), 1);
    assert_ok(stoker_loader_begin(loader, &failure));
    assert_next(loader, "0 1 2");
    assert_int_equal(stoker_loader_epoch(loader), 2);
    assert_ok(stoker_loader_set_epoch(loader, 2, &failure));
    assert_ok(stoker_loader_begin(loader, &failure));
    assert_next(loader, "0 1 2");
    assert_int_equal(stoker_loader_epoch(loader), 2);
    assert_fails(stoker_loader_set_epoch(loader, -1, &failure), STOKER_INVALID, "epoch");
    stoker_loader_close(loader);
    assert_int_equal(source.releases, 1);
}

static void restore(stoker_loader *loader, const char *saved, int64_t epoch)
{
    assert_ok(stoker_loader_load_state(loader, saved, &failure));
    if (epoch >= 0)
        assert_ok(stoker_loader_set_epoch(loader, epoch, &failure));
}

TEST(set_epoch_keeps_only_a_position_restored_in_that_epoch)
{
    for (int stream = 0; stream < 2; stream++) {
        numbers source = {.count = 5, .stream = stream};
        stoker_loader *loader = LOADER(&source, .batch_size = 3);
        char *middle, *end;
        assert_next(loader, "0 1 2");
        assert_ok(stoker_loader_state(loader, &middle, &failure));
        assert_next(loader, "3 4");
        assert_ok(stoker_loader_state(loader, &end, &failure));

        restore(loader, middle, 0);
        assert_next(loader, "3 4");
        restore(loader, middle, 1);
        assert_next(loader, "0 1 2");
        restore(loader, end, 0);
        assert_next(loader, "end");
        restore(loader, end, -1);
        assert_next(loader, "0 1 2");
        assert_int_equal(stoker_loader_epoch(loader), 1);
        stoker_free(middle);
        stoker_free(end);
        stoker_loader_close(loader);
    }
}

TEST(raise_gives_each_error_in_order_and_then_the_rest_of_the_batch)
{
    for (int stream = 0; stream < 2; stream++) {
        numbers source = {.count = 8, .stream = stream, .bad_from = 3, .bad_to = 5};
        stoker_loader *loader = LOADER(&source, .batch_size = 4, .threads = 3);
        assert_int_equal(next_status(loader, STOKER_FOREVER), STOKER_BAD_SAMPLE);
        assert_int_equal(stoker_error_index(failure), 3);
        assert_string_equal(stoker_error_key(failure), "number-3");
        assert_fails(STOKER_BAD_SAMPLE, STOKER_BAD_SAMPLE, "read_numbers: number-3: spoilt");
        assert_next(loader, "0 1 2");
        assert_fails(next_status(loader, STOKER_FOREVER), STOKER_BAD_SAMPLE, "number-4");
        assert_next(loader, "5 6 7");
        assert_next(loader, "end");
        stoker_loader_close(loader);
    }
}

TEST(a_long_run_of_bad_samples_is_fatal_under_every_policy)
{
    for (stoker_on_error policy = 0; policy <= STOKER_ON_ERROR_REPLACE; policy++) {
        for (int64_t run = 6; run <= 7; run++) {
            numbers source = {.count = 20, .bad_from = 2, .bad_to = 2 + run};
            stoker_loader *loader =
                LOADER(&source, .batch_size = 4, .on_error = policy, .max_consecutive_errors = 6);
            stoker_status status;
            while ((status = next_status(loader, STOKER_FOREVER)) == STOKER_OK ||
                   status == STOKER_BAD_SAMPLE)
                assert_fails(status, status, "");
            assert_fails(status, run == 6 ? STOKER_END : STOKER_FATAL,
                         run == 6 ? "" : "more than 6 samples in a row");
            stoker_loader_close(loader);
        }
    }
}

TEST(any_batch_can_be_had_without_moving_the_loader)
{
    numbers source = {.count = 50};
    stoker_loader *loader =
        LOADER(&source, .batch_size = 4, .shuffle = true, .rank = 1, .world_size = 3);
    assert_ok(stoker_loader_set_epoch(loader, 7, &failure));
    assert_int_equal(stoker_loader_step_count(loader), 5);
    stoker_batch *direct, *in_turn;
    for (int64_t step = 0; step < 5; step++) {
        assert_ok(stoker_loader_batch(loader, 7, step, &direct, &failure));
        assert_ok(stoker_loader_next(loader, STOKER_FOREVER, &in_turn, &failure));
        assert_int_equal(stoker_batch_row_count(direct), step < 4 ? 4 : 1);
        assert_memory_equal(column(direct, "value"), column(in_turn, "value"),
                            stoker_batch_row_count(direct) * 8);
        int64_t position;
        assert_ok(
            stoker_loader_position(loader, 7, column(direct, "index")[0], &position, &failure));
        assert_int_equal(position, 12 * step + 1);
        stoker_batch_release(direct);
        stoker_batch_release(in_turn);
    }
    assert_fails(stoker_loader_batch(loader, 7, 5, &direct, &failure), STOKER_INVALID, "no step 5");
    stoker_loader_close(loader);
}

TEST(batches_are_never_overwritten_and_outlive_their_loader)
{
    enum { COUNT = 100 };
    numbers source = {.count = COUNT};
    stoker_loader *loader = LOADER(&source, .batch_size = 1, .threads = 2);
    stoker_batch *kept[COUNT];
    for (int i = 0; i < COUNT; i++)
        assert_ok(stoker_loader_next(loader, STOKER_FOREVER, &kept[i], &failure));
    stoker_loader_close(loader);
    for (int i = 0; i < COUNT; i++) {
        assert_int_equal(column(kept[i], "value")[0], 10 * i);
        assert_int_equal((uintptr_t)column(kept[i], "value") % 64, 0);
        stoker_batch_release(kept[i]);
    }
}

TEST(fields_are_known_before_a_sample_is_read_and_a_failed_lookup_says_why)
{
    numbers source = {.count = 5};
    stoker_pipeline *pipeline = numbers_pipeline(&source);
    assert_ok(stoker_pipeline_append(&pipeline, stoker_step_new("sample_key"), &failure));
    stoker_loader *loader = open_loader(pipeline, (stoker_loader_options){.batch_size = 3});
    const char *const names[] = {"value", "label", "key", "index", "valid"};
    assert_int_equal(stoker_loader_field_count(loader), 5);
    for (size_t i = 0; i < 5; i++)
        assert_string_equal(stoker_loader_field_name(loader, i), names[i]);
    assert_null(stoker_loader_field_name(loader, 5));
    const stoker_tensor *tensor;
    bool dense;
    assert_ok(stoker_loader_find_field(loader, "valid", &tensor, &dense, &failure));
    assert_true(dense && tensor->dtype == STOKER_BOOL && tensor->rank == 0);
    assert_ok(stoker_loader_find_field(loader, "key", &tensor, &dense, &failure));
    assert_true(!dense && tensor->dtype == STOKER_TEXT && tensor->shape[0] == STOKER_VARIES);
    assert_fails(stoker_loader_find_field(loader, "labels", &tensor, NULL, &failure),
                 STOKER_INVALID, "no field \"labels\"; the fields are value, label, key, index");
    assert_int_equal(source.reads, 0);

    stoker_batch *batch;
    assert_ok(stoker_loader_next(loader, STOKER_FOREVER, &batch, &failure));
    assert_ok(stoker_batch_find_dense(batch, "value", &tensor, &failure));
    assert_int_equal(((int64_t *)tensor->data)[2], 20);
    assert_ok(stoker_batch_find_ragged(batch, "key", 2, &tensor, &failure));
    assert_memory_equal(tensor->data, "number-2", 8);
    assert_fails(stoker_batch_find_dense(batch, "key", &tensor, &failure), STOKER_INVALID,
                 "\"key\" is ragged");
    assert_fails(stoker_batch_find_dense(batch, "image", &tensor, &failure), STOKER_INVALID,
                 "no field \"image\"");
    assert_fails(stoker_batch_find_ragged(batch, "value", 0, &tensor, &failure), STOKER_INVALID,
                 "\"value\" is dense");
    assert_fails(stoker_batch_find_ragged(batch, "key", 3, &tensor, &failure), STOKER_INVALID,
                 "no row 3 in a batch of 3");
    stoker_batch_release(batch);
    stoker_loader_close(loader);
}

TEST(a_field_of_buckets_is_told_to_be_dense_with_extents_that_vary)
{
    stoker_pipeline *pipeline;
    assert_ok(stoker_pipeline_from_json(
        "{\"stoker\": 1, \"steps\": [{\"op\": \"read_glob\", \"patterns\": \"" TEST_DATA
        "/awkward/ok/jpeg_97x65.jpg\"}, {\"op\": \"decode_image\"},"
        "{\"op\": \"bucket_by_aspect\", \"sizes\": [[8, 12], [12, 8]]}]}",
        &pipeline, &failure));
    stoker_loader *loader = open_loader(pipeline, (stoker_loader_options){.batch_size = 1});
    const stoker_tensor *tensor;
    bool dense;
    assert_ok(stoker_loader_find_field(loader, "image", &tensor, &dense, &failure));
    assert_true(dense && tensor->shape[0] == STOKER_VARIES && tensor->shape[2] == 3);
    stoker_batch *batch;
    assert_ok(stoker_loader_next(loader, STOKER_FOREVER, &batch, &failure));
    assert_ok(stoker_batch_find_dense(batch, "image", &tensor, &failure));
    stoker_batch_release(batch);
    stoker_loader_close(loader);
}

TEST(ranks_share_a_stream_and_take_equal_steps)
{
    const char *const expected[3][2] = {{"0 3", "6"}, {"1 4", "(6)"}, {"2 5", "(6)"}};
    for (int rank = 0; rank < 3; rank++) {
        numbers source = {.count = 7, .stream = true};
        stoker_loader *loader = LOADER(&source, .batch_size = 2, .rank = rank, .world_size = 3);
        assert_int_equal(stoker_loader_step_count(loader), STOKER_VARIES);
        for (int epoch = 0; epoch < 2; epoch++) {
            assert_next(loader, expected[rank][0]);
            assert_next(loader, expected[rank][1]);
            assert_next(loader, "end");
        }
        stoker_loader_close(loader);
        assert_int_equal(source.reads, 14);
    }
}

TEST(a_streams_step_with_nothing_good_hands_its_errors_to_the_next)
{
    numbers source = {.count = 4, .stream = true, .bad_from = 1, .bad_to = 3};
    stoker_loader *loader = LOADER(&source, .batch_size = 1, .on_error = STOKER_ON_ERROR_SKIP);
    assert_next(loader, "0");
    stoker_batch *batch;
    assert_ok(stoker_loader_next(loader, STOKER_FOREVER, &batch, &failure));
    assert_int_equal(column(batch, "index")[0], 3);
    assert_int_equal(stoker_batch_error_count(batch), 2);
    assert_int_equal(stoker_error_index(stoker_batch_error(batch, 1)), 2);
    stoker_batch_release(batch);
    assert_next(loader, "end");
    stoker_loader_close(loader);
}

TEST(a_stream_that_fills_no_step_is_an_error)
{
    numbers source = {.count = 2, .stream = true};
    stoker_loader *loader = LOADER(&source, .batch_size = 3, .last = STOKER_LAST_DROP);
    assert_fails(next_status(loader, STOKER_FOREVER), STOKER_FATAL,
                 "ended before it filled a step");
    stoker_loader_close(loader);
}

TEST(balance_reads_the_labels_of_a_reader_that_cannot_tell_them)
{
    numbers source = {.count = 40, .bad_from = 7, .bad_to = 9};
    stoker_pipeline *pipeline = numbers_pipeline(&source);
    assert_ok(stoker_pipeline_append(&pipeline, stoker_step_new("balance"), &failure));
    stoker_loader *loader = open_loader(pipeline, (stoker_loader_options){.batch_size = 40});
    stoker_batch *batch;
    assert_ok(stoker_loader_next(loader, STOKER_FOREVER, &batch, &failure));
    int rare = 0;
    for (int row = 0; row < 40; row++)
        rare += column(batch, "index")[row] % 10 == 0;
    assert_int_equal(rare, 20);
    stoker_batch_release(batch);
    stoker_loader_close(loader);
}

static stoker_loader *open_cached(numbers *source)
{
    stoker_pipeline *pipeline = numbers_pipeline(source);
    stoker_step *step = stoker_step_new("cache");
    stoker_step_set_int(step, "megabytes", 1);
    assert_ok(stoker_pipeline_append(&pipeline, step, &failure));
    return open_loader(pipeline,
                       (stoker_loader_options){.batch_size = 10, .shuffle = true, .threads = 2});
}

static long reads_in_epoch(stoker_loader *loader, numbers *source, int64_t epoch)
{
    source->reads = 0;
    for (int64_t step = 0; step < stoker_loader_step_count(loader); step++) {
        stoker_batch *batch;
        assert_ok(stoker_loader_batch(loader, epoch, step, &batch, &failure));
        assert_int_equal(column(batch, "value")[9], 10 * column(batch, "index")[9]);
        stoker_batch_release(batch);
    }
    return atomic_load(&source->reads);
}

TEST(a_cache_spares_every_read_that_it_has_room_for_in_every_epoch)
{
    numbers small = {.count = 100}, large = {.count = 3000};
    stoker_loader *loader = open_cached(&small);
    assert_int_equal(reads_in_epoch(loader, &small, 0), 100);
    assert_int_equal(reads_in_epoch(loader, &small, 1), 0);
    stoker_loader_close(loader);

    loader = open_cached(&large);
    assert_int_equal(reads_in_epoch(loader, &large, 0), 3000);
    long misses = reads_in_epoch(loader, &large, 1);
    assert_in_range(misses, 1, 2000);
    assert_int_equal(reads_in_epoch(loader, &large, 2), misses);
    stoker_loader_close(loader);
}

TEST(options_from_a_newer_header_are_refused_only_if_they_are_used)
{
    numbers source = {.count = 1};
    stoker_pipeline *pipeline = numbers_pipeline(&source);
    struct {
        stoker_loader_options known;
        int64_t added;
    } newer = {{sizeof newer, .batch_size = 1}, 1};
    stoker_loader *loader;
    assert_fails(stoker_loader_open(pipeline, &newer.known, &loader, &failure), STOKER_INVALID,
                 "newer Stoker");
    newer.added = 0;
    assert_ok(stoker_loader_open(pipeline, &newer.known, &loader, &failure));
    stoker_loader_close(loader);
    stoker_pipeline_release(pipeline);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_iteration_starts_the_next_epoch),
        cmocka_unit_test(set_epoch_keeps_only_a_position_restored_in_that_epoch),
        cmocka_unit_test(raise_gives_each_error_in_order_and_then_the_rest_of_the_batch),
        cmocka_unit_test(a_long_run_of_bad_samples_is_fatal_under_every_policy),
        cmocka_unit_test(any_batch_can_be_had_without_moving_the_loader),
        cmocka_unit_test(batches_are_never_overwritten_and_outlive_their_loader),
        cmocka_unit_test(fields_are_known_before_a_sample_is_read_and_a_failed_lookup_says_why),
        cmocka_unit_test(a_field_of_buckets_is_told_to_be_dense_with_extents_that_vary),
        cmocka_unit_test(ranks_share_a_stream_and_take_equal_steps),
        cmocka_unit_test(a_streams_step_with_nothing_good_hands_its_errors_to_the_next),
        cmocka_unit_test(a_stream_that_fills_no_step_is_an_error),
        cmocka_unit_test(balance_reads_the_labels_of_a_reader_that_cannot_tell_them),
        cmocka_unit_test(a_cache_spares_every_read_that_it_has_room_for_in_every_epoch),
        cmocka_unit_test(options_from_a_newer_header_are_refused_only_if_they_are_used),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
