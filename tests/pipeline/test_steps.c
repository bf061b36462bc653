/* Steps built through the C interface are those that a pipeline file describes. */
#include <math.h>

#include "check.h"

static char *json_of(stoker_pipeline *pipeline)
{
    char *json;
    assert_ok(stoker_pipeline_to_json(pipeline, &json, &failure));
    stoker_pipeline_release(pipeline);
    return json;
}

TEST(each_setter_gives_what_a_file_would)
{
    stoker_step *steps[] = {stoker_step_new("decode_image"), stoker_step_new("resize"),
                            stoker_step_new("rotate"), stoker_step_new("normalize"),
                            stoker_step_new("select")};
    stoker_step_set_bool(steps[0], "orient", false);
    stoker_step_set_ints(steps[1], "size", (int64_t[]){20, 30}, 2);
    stoker_step_set_string(steps[1], "filter", "bicubic");
    stoker_step_set_json(steps[2], "angle", "{\"uniform\": [-5, 5]}");
    stoker_step_set_float(steps[2], "p", 0.25);
    stoker_step_set_floats(steps[3], "mean", (double[]){0.5, 0.25, 0.1}, 3);
    stoker_step_set_strings(steps[4], "fields", (const char *[]){"image", "label"}, 2);
    stoker_pipeline *built = NULL, *read;
    for (size_t i = 0; i < sizeof steps / sizeof steps[0]; i++)
        assert_ok(stoker_pipeline_append(&built, steps[i], &failure));

    const char *file = "{\"stoker\": 1, \"steps\": ["
                       "{\"op\": \"decode_image\", \"orient\": false},"
                       "{\"op\": \"resize\", \"size\": [20, 30], \"filter\": \"bicubic\"},"
                       "{\"op\": \"rotate\", \"angle\": {\"uniform\": [-5, 5]}, \"p\": 0.25},"
                       "{\"op\": \"normalize\", \"mean\": [0.5, 0.25, 0.1]},"
                       "{\"op\": \"select\", \"fields\": [\"image\", \"label\"]}]}";
    assert_ok(stoker_pipeline_from_json(file, &read, &failure));
    char *ours = json_of(built), *expected = json_of(read);
    assert_string_equal(ours, expected);
    stoker_free(ours);
    stoker_free(expected);
}

TEST(a_value_that_no_file_can_hold_is_reported_when_the_step_is_appended)
{
    stoker_pipeline *pipeline = NULL;
    stoker_step *step = stoker_step_new("normalize");
    stoker_step_set_floats(step, "mean", (double[]){0.5, NAN, 0.1}, 3);
    assert_fails(stoker_pipeline_append(&pipeline, step, &failure), STOKER_INVALID, "mean");
    assert_null(pipeline);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_setter_gives_what_a_file_would),
        cmocka_unit_test(a_value_that_no_file_can_hold_is_reported_when_the_step_is_appended),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
