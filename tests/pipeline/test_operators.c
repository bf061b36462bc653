/* The interface for operators, and pipelines as values. */
#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/error.h"
#include "numbers.h"

static stoker_status like_input(void *state, stoker_setup *setup, stoker_error **error)
{
    (void)state;
    const stoker_tensor *input;
    TRY(stoker_setup_input(setup, NULL, &input, error));
    return stoker_setup_output(setup, NULL, input, error);
}

/* Gives each row the sum of the whole batch. */
static stoker_status run_total(const void *state, stoker_sample *sample, stoker_error **error)
{
    (void)state;
    const stoker_tensor *input = stoker_sample_input(sample, 0), *output;
    TRY(stoker_sample_output(sample, 0, NULL, &output, error));
    int64_t total = 0;
    for (int64_t row = 0; row < input->shape[0]; row++)
        total += ((const int64_t *)input->data)[row];
    for (int64_t row = 0; row < stoker_sample_row_count(sample); row++)
        ((int64_t *)output->data)[row] = total;
    return total < 150 ? STOKER_OK : stoker_fail(error, STOKER_BAD_SAMPLE, "too much");
}

static const stoker_operator total = {sizeof total,        "total",
                                      .input = "value",    .per_batch = true,
                                      .setup = like_input, .run = run_total};

TEST(a_per_batch_step_sees_the_rows_that_remain_and_its_failure_is_fatal)
{
    numbers source = {.count = 8, .bad_from = 1, .bad_to = 2};
    stoker_pipeline *pipeline = numbers_pipeline(&source);
    assert_ok(stoker_register_operator(&total, &failure));
    assert_ok(stoker_pipeline_append(&pipeline, stoker_step_new("total"), &failure));
    stoker_step *late = stoker_step_new("cast");
    stoker_step_set_string(late, "dtype", "int8");
    assert_fails(stoker_pipeline_append(&pipeline, late, &failure), STOKER_INVALID,
                 "must come before total");

    stoker_loader *loader = open_loader(
        pipeline, (stoker_loader_options){.batch_size = 4, .on_error = STOKER_ON_ERROR_SKIP});
    stoker_batch *batch;
    assert_ok(stoker_loader_next(loader, STOKER_FOREVER, &batch, &failure));
    assert_memory_equal(column(batch, "value"), ((int64_t[]){50, 50, 50}), 3 * sizeof(int64_t));
    assert_int_equal(stoker_batch_field_count(batch), 4);
    stoker_batch_release(batch);
    assert_fails(next_status(loader, STOKER_FOREVER), STOKER_FATAL,
                 "total: the batch that starts with number-4: too much");
    stoker_loader_close(loader);
}

static stoker_status run_forgetful(const void *state, stoker_sample *sample, stoker_error **error)
{
    (void)state, (void)error;
    return stoker_sample_index(sample) == 0 ? STOKER_BAD_SAMPLE : STOKER_OK;
}

TEST(an_operator_that_breaks_its_contract_gives_an_error_and_no_garbage)
{
    const stoker_operator op = {sizeof op, "forgetful", .input = "value", .setup = like_input,
                                .run = run_forgetful};
    numbers source = {.count = 2};
    stoker_pipeline *pipeline = numbers_pipeline(&source);
    assert_ok(stoker_pipeline_append(&pipeline, stoker_step_new_custom(&op, NULL, NULL), &failure));
    char *json;
    assert_fails(stoker_pipeline_to_json(pipeline, &json, &failure), STOKER_INVALID,
                 "cannot be saved");
    stoker_loader *loader = open_loader(pipeline, (stoker_loader_options){.batch_size = 1});
    stoker_batch *batch;
    assert_fails(stoker_loader_sample(loader, 0, 0, &batch, &failure), STOKER_BAD_SAMPLE,
                 "gave no cause");
    assert_fails(stoker_loader_sample(loader, 0, 1, &batch, &failure), STOKER_FATAL,
                 "did not write \"value\"");
    stoker_loader_close(loader);
}

static stoker_status run_draw(const void *state, stoker_sample *sample, stoker_error **error)
{
    (void)state;
    const stoker_tensor *output;
    TRY(stoker_sample_output(sample, 0, NULL, &output, error));
    *(int64_t *)output->data = stoker_random_integer(sample, 0, 10);
    return STOKER_OK;
}

TEST(a_cache_refuses_draws_that_were_not_declared)
{
    const stoker_operator op = {sizeof op, "draw", .input = "value", .setup = like_input,
                                .run = run_draw};
    numbers source = {.count = 2};
    stoker_pipeline *pipeline = numbers_pipeline(&source);
    assert_ok(stoker_pipeline_append(&pipeline, stoker_step_new_custom(&op, NULL, NULL), &failure));
    assert_ok(stoker_pipeline_append(&pipeline, stoker_step_new("cache"), &failure));
    stoker_loader *loader = open_loader(pipeline, (stoker_loader_options){.batch_size = 1});
    assert_fails(next_status(loader, STOKER_FOREVER), STOKER_FATAL, "drew random numbers");
    stoker_loader_close(loader);
}

static stoker_status collect_examples(void *state, stoker_setup *setup, stoker_error **error)
{
    (void)state;
    int64_t *seen = stoker_setup_user(setup);
    stoker_batch *batch;
    if (stoker_setup_defer(setup))
        return STOKER_OK;
    while (stoker_setup_example(setup, &batch, error) == STOKER_OK) {
        *seen = *seen * 100 + column(batch, "value")[0];
        stoker_batch_release(batch);
    }
    return STOKER_OK;
}

TEST(examples_are_the_good_samples_in_turn)
{
    const stoker_operator op = {sizeof op, "look", .setup = collect_examples};
    for (int stream = 0; stream < 2; stream++) {
        numbers source = {.count = 4, .stream = stream, .bad_to = 2};
        int64_t seen = 0;
        stoker_pipeline *pipeline = numbers_pipeline(&source);
        assert_ok(
            stoker_pipeline_append(&pipeline, stoker_step_new_custom(&op, &seen, NULL), &failure));
        assert_int_equal(source.reads, 0);
        stoker_loader *loader = open_loader(
            pipeline, (stoker_loader_options){.batch_size = 4, .on_error = STOKER_ON_ERROR_SKIP});
        assert_int_equal(seen, 2030);
        assert_next(loader, "2 3");
        stoker_loader_close(loader);
    }
}

TEST(faulty_descriptors_are_refused)
{
    static stoker_parameter parameters[] = {
        {STOKER_PARAMETER("count", INT, ""), .default_json = "0.5"}, {0}};
    static stoker_operator op = {sizeof op, "resize", .setup = like_input};
    assert_fails(stoker_register_operator(&op, &failure), STOKER_INVALID,
                 "operator resize: the name is taken");
    op.name = "fresh";
    op.parameters = parameters;
    assert_fails(stoker_register_operator(&op, &failure), STOKER_INVALID, "the default of count");
    op.size = 8;
    assert_fails(stoker_register_operator(&op, &failure), STOKER_INVALID, "wrong size");
}

TEST(a_pipeline_without_a_reader_is_applied_to_a_strided_sample)
{
    stoker_pipeline *pipeline;
    assert_ok(stoker_pipeline_from_json("{\"stoker\": 1, \"steps\": [{\"op\": \"flip\"}]}",
                                        &pipeline, &failure));
    /* Two frames of 2x2, stored column by column. */
    int16_t values[] = {1, 3, 2, 4, 5, 7, 6, 8};
    stoker_tensor clip = {sizeof clip, values,    STOKER_INT16,   3,
                          {2, 2, 2},   {8, 2, 4}, .layout = "FHW"};
    stoker_input input = {sizeof input, 1, (const char *[]){"image"},
                          .fields = (const stoker_tensor *[]){&clip}};
    stoker_batch *batch;
    assert_ok(stoker_pipeline_apply(pipeline, &input, &batch, &failure));
    const stoker_tensor *flipped = stoker_batch_dense(batch, "image");
    assert_string_equal(flipped->layout, "NFHW");
    assert_memory_equal(flipped->data, ((int16_t[]){2, 1, 4, 3, 6, 5, 8, 7}), sizeof values);
    stoker_batch_release(batch);
    stoker_pipeline_release(pipeline);
}

static void assert_json(const stoker_pipeline *pipeline, const char *text, bool present)
{
    char *json;
    assert_ok(stoker_pipeline_to_json(pipeline, &json, &failure));
    if ((strstr(json, text) != NULL) != present)
        fail_msg("%s in %s", text, json);
    stoker_free(json);
}

TEST(appending_leaves_other_holders_alone_and_numbers_are_written_exactly)
{
    stoker_pipeline *shorter, *longer;
    assert_ok(stoker_pipeline_recipe("imagenet-val", TEST_DATA, &shorter, &failure));
    longer = stoker_pipeline_retain(shorter);
    stoker_step *step = stoker_step_new("flip");
    stoker_step_set_float(step, "p", NAN);
    assert_fails(stoker_pipeline_append(&longer, step, &failure), STOKER_INVALID,
                 "step 6: flip: p cannot be");
    step = stoker_step_new("flip");
    stoker_step_set_float(step, "p", 0.1 + 0.2);
    assert_ok(stoker_pipeline_append(&longer, step, &failure));
    assert_json(longer, "{\"op\": \"flip\", \"p\": 0.30000000000000004}", true);
    assert_json(longer, "[0.485, 0.456, 0.406]", true);
    assert_json(shorter, "flip", false);
    stoker_pipeline_release(shorter);
    stoker_pipeline_release(longer);
}

TEST(a_saved_pipeline_keeps_its_paths_relative_to_the_file)
{
    char folder[] = "/tmp/stoker-test-XXXXXX";
    assert_int_equal(chdir(mkdtemp(folder)) | mkdir("runs", 0700) | symlink(TEST_DATA, "data"), 0);
    stoker_pipeline *parts[2], *whole = NULL, *loaded;
    assert_ok(stoker_pipeline_recipe("imagenet-val", "./data", &parts[0], &failure));
    assert_ok(stoker_pipeline_recipe("imagenet-val", TEST_DATA, &parts[1], &failure));
    stoker_step *step = stoker_step_new("concat");
    stoker_step_set_pipelines(step, "pipelines", parts, 2);
    assert_ok(stoker_pipeline_append(&whole, step, &failure));
    assert_ok(stoker_pipeline_save(whole, "runs/train.json", &failure));
    assert_fails(stoker_pipeline_save(whole, "none/train.json", &failure), STOKER_IO,
                 "none/train.json: No such");

    assert_int_equal(chdir("runs"), 0);
    assert_ok(stoker_pipeline_load("train.json", &loaded, &failure));
    assert_json(loaded, "\"root\": \"../data\"", true);
    assert_json(loaded, "\"root\": \"" TEST_DATA "\"", true);
    assert_int_equal(remove("train.json") | chdir("..") | remove("runs") | remove("data") |
                         chdir("/") | remove(folder),
                     0);
    stoker_pipeline *all[] = {parts[0], parts[1], whole, loaded};
    for (size_t i = 0; i < 4; i++)
        stoker_pipeline_release(all[i]);
}

typedef struct replayed {
    int steps;
    uint8_t last[8 * 8 * 3];
} replayed;

static void note_step(void *user, const stoker_trace *step)
{
    replayed *seen = user;
    if (++seen->steps == 3) {
        assert_string_equal(step->name, "random_resized_crop:image:1");
        assert_non_null(strstr(step->parameters, "\"resized_width\": 8"));
        memcpy(seen->last, step->fields[0]->data, sizeof seen->last);
    }
}

TEST(a_replay_ends_in_the_row_of_the_batch)
{
    stoker_pipeline *pipeline;
    assert_ok(stoker_pipeline_from_json(
        "{\"stoker\": 1, \"steps\": [{\"op\": \"read_folder\", \"root\": \"" TEST_DATA
        "/awkward/ok\", \"extensions\": \"jpg\"}, {\"op\": \"decode_image\"},"
        "{\"op\": \"random_resized_crop\", \"size\": 8}]}",
        &pipeline, &failure));
    stoker_loader *loader =
        open_loader(pipeline, (stoker_loader_options){.batch_size = 1, .shuffle = true});
    stoker_batch *batch;
    replayed seen = {0};
    assert_ok(stoker_loader_batch(loader, 3, 5, &batch, &failure));
    assert_ok(stoker_loader_replay(loader, 3, 5, note_step, &seen, &failure));
    assert_int_equal(seen.steps, 3);
    assert_memory_equal(seen.last, stoker_batch_dense(batch, "image")->data, sizeof seen.last);
    stoker_batch_release(batch);
    stoker_loader_close(loader);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_per_batch_step_sees_the_rows_that_remain_and_its_failure_is_fatal),
        cmocka_unit_test(an_operator_that_breaks_its_contract_gives_an_error_and_no_garbage),
        cmocka_unit_test(a_cache_refuses_draws_that_were_not_declared),
        cmocka_unit_test(examples_are_the_good_samples_in_turn),
        cmocka_unit_test(faulty_descriptors_are_refused),
        cmocka_unit_test(a_pipeline_without_a_reader_is_applied_to_a_strided_sample),
        cmocka_unit_test(appending_leaves_other_holders_alone_and_numbers_are_written_exactly),
        cmocka_unit_test(a_saved_pipeline_keeps_its_paths_relative_to_the_file),
        cmocka_unit_test(a_replay_ends_in_the_row_of_the_batch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
