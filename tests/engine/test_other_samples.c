/* What an operator can ask for beyond its own sample: others, and memory of its thread. */
#include "numbers.h"

enum { COUNT = 200 };

static atomic_long locals_made, locals_released;

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    (void)state;
    const stoker_tensor *field;
    stoker_status status = stoker_setup_input(setup, NULL, &field, error);
    return status == STOKER_OK ? stoker_setup_output(setup, NULL, field, error) : status;
}

static stoker_status give(stoker_sample *sample, int64_t value, stoker_error **error)
{
    const stoker_tensor *output;
    stoker_status status = stoker_sample_output(sample, 0, NULL, &output, error);
    if (status == STOKER_OK)
        *(int64_t *)output->data = value;
    return status;
}

static stoker_status borrow(const void *state, stoker_sample *sample, stoker_error **error)
{
    (void)state;
    const stoker_tensor *other;
    stoker_status status = stoker_sample_other(sample, &other, 1, error);
    return status == STOKER_OK ? give(sample, *(int64_t *)other->data, error) : status;
}

static stoker_status borrow_too_much(const void *state, stoker_sample *sample, stoker_error **error)
{
    (void)state;
    const stoker_tensor *others[2];
    return stoker_sample_other(sample, others, 2, error);
}

static stoker_status tell_place(const void *state, stoker_sample *sample, stoker_error **error)
{
    (void)state;
    return give(sample, 1000 * stoker_sample_epoch(sample) + stoker_sample_position(sample), error);
}

static stoker_status draw(const void *state, stoker_sample *sample, stoker_error **error)
{
    (void)state;
    return give(sample, stoker_random_integer(sample, 0, INT64_MAX), error);
}

static stoker_status count_calls(const void *state, stoker_sample *sample, stoker_error **error)
{
    (void)state;
    int64_t *calls = stoker_sample_local(sample);
    locals_made += *calls == 0;
    return give(sample, ++*calls, error);
}

static void release_local(const void *state, void *local)
{
    (void)state;
    locals_released += *(int64_t *)local > 0;
}

static const stoker_operator borrowing = {
    sizeof borrowing,      "borrow",       .input = "value", .output = "result",
    .mixes_samples = true, .setup = setup, .run = borrow};
static const stoker_operator drawing = {sizeof drawing, "draw",         .input = "value",
                                        .random = true, .setup = setup, .run = draw};
static const stoker_operator counting = {sizeof counting,
                                         "count",
                                         .input = "value",
                                         .output = "result",
                                         .local_size = sizeof(int64_t),
                                         .setup = setup,
                                         .release_local = release_local,
                                         .run = count_calls};

static stoker_pipeline *with(stoker_pipeline *pipeline, const stoker_operator *op)
{
    assert_ok(stoker_pipeline_append(&pipeline, stoker_step_new_custom(op, NULL, NULL), &failure));
    return pipeline;
}

/* Takes the pipeline. */
static stoker_batch *whole_epoch(stoker_pipeline *pipeline, int threads)
{
    stoker_loader *loader = open_loader(
        pipeline, (stoker_loader_options){
                      .batch_size = COUNT, .threads = threads, .on_error = STOKER_ON_ERROR_SKIP});
    stoker_batch *batch;
    assert_ok(stoker_loader_batch(loader, 0, 0, &batch, &failure));
    stoker_loader_close(loader);
    return batch;
}

TEST(others_are_good_samples_of_the_selection_whatever_the_threads)
{
    numbers source = {COUNT, .bad_from = 0, .bad_to = 50};
    stoker_batch *batches[2];
    for (int i = 0; i < 2; i++) {
        stoker_pipeline *pipeline = with(numbers_pipeline(&source), &borrowing);
        stoker_step *subset = stoker_step_new("subset");
        stoker_step_set_int(subset, "stop", 100);
        assert_ok(stoker_pipeline_append(&pipeline, subset, &failure));
        batches[i] = whole_epoch(pipeline, 1 + 2 * i);
    }
    assert_int_equal(stoker_batch_row_count(batches[0]), 50);
    assert_int_equal(stoker_batch_error_count(batches[0]), 50);
    int64_t low = 0;
    for (int64_t row = 0; row < 50; row++) {
        assert_in_range(column(batches[0], "result")[row], 500, 990);
        assert_int_equal(column(batches[0], "result")[row], column(batches[1], "result")[row]);
        assert_int_equal(column(batches[0], "value")[row], 500 + 10 * row);
        low += column(batches[0], "result")[row] < 750;
    }
    assert_in_range(low, 12, 38);
    stoker_batch_release(batches[0]);
    stoker_batch_release(batches[1]);
}

TEST(another_sample_has_draws_of_its_own)
{
    numbers source = {.count = COUNT};
    stoker_batch *batch =
        whole_epoch(with(with(numbers_pipeline(&source), &drawing), &borrowing), 2);
    const int64_t *own = column(batch, "value"), *others = column(batch, "result");
    for (int64_t row = 0; row < COUNT; row++) {
        for (int64_t earlier = 0; earlier <= row; earlier++) {
            assert_true(others[row] != own[earlier]);
            assert_true(earlier == row || others[row] != others[earlier]);
        }
    }
    stoker_batch_release(batch);
}

TEST(inside_a_branch_another_sample_takes_that_branch)
{
    numbers source = {.count = COUNT};
    stoker_pipeline *branches[] = {with(with(NULL, &drawing), &borrowing), with(NULL, &borrowing)};
    stoker_pipeline *pipeline = numbers_pipeline(&source);
    stoker_step *choice = stoker_step_new("one_of");
    stoker_step_set_pipelines(choice, "pipelines", branches, 2);
    assert_ok(stoker_pipeline_append(&pipeline, choice, &failure));
    stoker_batch *batch = whole_epoch(pipeline, 2);
    int64_t drawn = 0;
    for (int64_t row = 0; row < COUNT; row++) {
        bool first = column(batch, "value")[row] != 10 * row;
        assert_int_equal(column(batch, "result")[row] / 10 >= COUNT, first);
        drawn += first;
    }
    assert_in_range(drawn, 70, 130);
    stoker_batch_release(batch);
    stoker_pipeline_release(branches[0]);
    stoker_pipeline_release(branches[1]);
}

TEST(a_stream_has_no_other_samples)
{
    numbers source = {COUNT, .stream = true};
    stoker_pipeline *pipeline = with(numbers_pipeline(&source), &borrowing);
    stoker_loader *loader;
    stoker_loader_options options = {sizeof options, .batch_size = 1};
    assert_fails(stoker_loader_open(pipeline, &options, &loader, &failure), STOKER_INVALID,
                 "which a stream cannot");
    stoker_pipeline_release(pipeline);
}

TEST(another_sample_has_only_the_declared_inputs)
{
    numbers source = {.count = COUNT};
    stoker_operator greedy = borrowing;
    greedy.run = borrow_too_much;
    stoker_loader *loader = open_loader(with(numbers_pipeline(&source), &greedy),
                                        (stoker_loader_options){.batch_size = 1});
    stoker_batch *batch;
    assert_fails(stoker_loader_batch(loader, 0, 0, &batch, &failure), STOKER_FATAL,
                 "asks for 2 inputs, but declared 1");
    stoker_loader_close(loader);
}

TEST(a_sample_knows_its_epoch_and_its_position_among_all_ranks)
{
    static const stoker_operator placing = {sizeof placing,     "place",        .input = "value",
                                            .output = "result", .setup = setup, .run = tell_place};
    numbers source = {.count = COUNT};
    int64_t sum = 0;
    for (int rank = 0; rank < 2; rank++) {
        stoker_loader *loader =
            open_loader(with(numbers_pipeline(&source), &placing),
                        (stoker_loader_options){
                            .batch_size = 2, .shuffle = true, .rank = rank, .world_size = 2});
        stoker_batch *batch;
        assert_ok(stoker_loader_batch(loader, 7, 3, &batch, &failure));
        for (int64_t row = 0; row < 2; row++) {
            assert_in_range(column(batch, "result")[row], 7012, 7015);
            sum += 1 << (column(batch, "result")[row] - 7012);
        }
        stoker_batch_release(batch);
        stoker_loader_close(loader);
    }
    assert_int_equal(sum, 15);
}

TEST(local_memory_lasts_from_sample_to_sample_and_is_released)
{
    numbers source = {.count = COUNT};
    stoker_batch *batch = whole_epoch(with(numbers_pipeline(&source), &counting), 1);
    for (int64_t row = 0; row < COUNT; row++)
        assert_int_equal(column(batch, "result")[row], row + 1);
    stoker_batch_release(batch);
    assert_int_equal(locals_made, 1);
    assert_eventually(locals_released == 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(others_are_good_samples_of_the_selection_whatever_the_threads),
        cmocka_unit_test(another_sample_has_draws_of_its_own),
        cmocka_unit_test(inside_a_branch_another_sample_takes_that_branch),
        cmocka_unit_test(a_stream_has_no_other_samples),
        cmocka_unit_test(another_sample_has_only_the_declared_inputs),
        cmocka_unit_test(a_sample_knows_its_epoch_and_its_position_among_all_ranks),
        cmocka_unit_test(local_memory_lasts_from_sample_to_sample_and_is_released),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
