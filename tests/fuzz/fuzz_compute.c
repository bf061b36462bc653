/* A fuzz target: expressions, over fields of several types with their extreme values. */
#include <math.h>
#include <stdlib.h>

#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static int64_t whole[] = {INT64_MIN, -1, 0, 1, 64, INT64_MAX};
    static float real[] = {NAN, -INFINITY, 0.5F};
    static uint8_t byte = 255;
    const stoker_tensor a = {sizeof a, whole, STOKER_INT64, 2, {2, 3}, .strides = {24, 8}};
    const stoker_tensor b = {sizeof b, real, STOKER_FLOAT32, 1, {3}, .strides = {4}};
    const stoker_tensor c = {sizeof c, &byte, STOKER_UINT8, .rank = 0};
    const stoker_input input = {sizeof input, 3, (const char *[]){"a", "b", "c"},
                                (const stoker_tensor *[]){&a, &b, &c}, .seed = 0};
    char *text = as_text(data, size);
    stoker_step *step = stoker_step_new("compute");
    stoker_step_set_string(step, "expression", text);
    stoker_pipeline *pipeline = NULL;
    stoker_error *error = NULL;
    stoker_batch *batch = NULL;
    if (checked(stoker_pipeline_append(&pipeline, step, &error), &error) == STOKER_OK &&
        checked(stoker_pipeline_apply(pipeline, &input, &batch, &error), &error) == STOKER_OK)
        batch_digest(batch);
    stoker_batch_release(batch);
    stoker_pipeline_release(pipeline);
    free(text);
    return 0;
}
