/* shape_of: a field's shape as a field. */
#include "operators/tensor/common.h"

typedef struct shape_of {
    int first, count;
} shape_of;

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    shape_of *self = state;
    const stoker_tensor *input;
    TRY(stoker_setup_input(setup, NULL, &input, error));
    bool one = stoker_setup_count(setup, "axis");
    self->count = one ? 1 : input->rank;
    if (one)
        TRY(setup_axis(setup, "axis", 0, input->rank, &self->first, error));
    stoker_tensor output = {sizeof output, .dtype = STOKER_INT64, .rank = !one,
                            .shape = {input->rank}};
    return stoker_setup_output(setup, NULL, &output, error);
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    const shape_of *self = state;
    const stoker_tensor *output;
    TRY(stoker_sample_output(sample, 0, NULL, &output, error));
    memcpy(output->data, stoker_sample_input(sample, 0)->shape + self->first,
           self->count * sizeof(int64_t));
    return STOKER_OK;
}

static const stoker_parameter parameters[] = {
    {AXIS_PARAMETER("axis", "Give only this axis's length, as one number.")},
    {0},
};

const stoker_operator shape_of_operator = {
    .size = sizeof(stoker_operator),
    .name = "shape_of",
    .doc = "Adds the shape that any field has at this point, as int64.",
    .input = "image",
    .output = "shape",
    .parameters = parameters,
    .state_size = sizeof(shape_of),
    .setup = setup,
    .run = run,
};
