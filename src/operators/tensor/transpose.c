/* transpose: the axes in another order. */
#include "operators/tensor/common.h"

typedef struct transpose {
    int order[FIELD_AXES];
} transpose;

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    int *order = ((transpose *)state)->order;
    const stoker_tensor *input;
    TRY(numeric_input(setup, NULL, &input, error));
    const char *layout = stoker_setup_string(setup, "layout", 0);
    size_t count = stoker_setup_count(setup, "axes");
    if (layout && count)
        return FAIL_INVALID(error, "give axes or layout, not both");
    if (count && count != (size_t)input->rank)
        return FAIL_INVALID(error, "axes has %zu values, but the input has %d axes", count,
                            input->rank);
    unsigned named;
    stoker_tensor checked = *input;
    TRY(setup_axes(setup, "axes", input->rank, &named, error));
    TRY(setup_layout(setup, &checked, error));
    for (int axis = 0; axis < input->rank; axis++) {
        order[axis] = input->rank - 1 - axis;
        if (count)
            TRY(setup_axis(setup, "axes", axis, input->rank, &order[axis], error));
        if (layout && (!layout[0] || (order[axis] = tensor_axis(input, layout[axis])) < 0))
            return FAIL_INVALID(error, "the layout \"%s\" is no order of the input's, \"%s\"",
                                layout, input->layout);
    }
    stoker_tensor output = tensor_transposed(input, order);
    return setup_moved_output(setup, NULL, &output, 0, error);
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    const transpose *self = state;
    stoker_tensor view = tensor_transposed(stoker_sample_input(sample, 0), self->order);
    const stoker_tensor *output;
    TRY(stoker_sample_output(sample, 0, view.shape, &output, error));
    tensor_copy(&view, output);
    return STOKER_OK;
}

static const stoker_parameter parameters[] = {
    {AXES_PARAMETER("axes", "The input's axis for each of the result's; by default reversed.")},
    {LAYOUT_PARAMETER("In place of axes: the input's letters in their new order, as \"CFHW\".")},
    {0},
};

const stoker_operator transpose_operator = {
    .size = sizeof(stoker_operator),
    .name = "transpose",
    .doc = "Puts the axes, and the letters of the layout, in another order.\n\n"
           "It takes any dtype and rank, and equals numpy.transpose.",
    .input = "image",
    .parameters = parameters,
    .state_size = sizeof(transpose),
    .setup = setup,
    .run = run,
};
