/* standardize: to mean 0 and deviation 1, by the sample's own statistics. */
#include <math.h>

#include "operators/tensor/statistics.h"

typedef struct standardize {
    unsigned axes;
    double ddof, epsilon;
} standardize;

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    standardize *self = state;
    const stoker_tensor *input;
    TRY(numeric_input(setup, NULL, &input, error));
    TRY(statistics_axes(setup, input->rank, &self->axes, error));
    self->ddof = stoker_setup_float(setup, "ddof", 0);
    self->epsilon = stoker_setup_float(setup, "epsilon", 0);
    stoker_tensor output = *input;
    output.dtype = setup_dtype(setup, statistics_dtype(input->dtype));
    TRY(stoker_setup_output(setup, NULL, &output, error));
    setup_set_scale(setup, SCALE_STANDARDIZED);
    return STOKER_OK;
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    const standardize *self = state;
    const stoker_tensor *input = stoker_sample_input(sample, 0), *output;
    TRY(stoker_sample_output(sample, 0, input->shape, &output, error));
    if (stoker_tensor_count(input) <= 0)
        return STOKER_OK;
    grouping values;
    if (!grouping_make(&values, sample, input, self->axes))
        return FAIL_MEMORY(error);
    double count = (double)values.source.split.length, freedom = fmax(count - self->ddof, 1);
    double *means = grouping_average(&values, sample, FOLD_SUM, NULL, count);
    double *factors =
        means ? grouping_average(&values, sample, FOLD_SQUARES, means, freedom) : NULL;
    void *target =
        values.reordered ? stoker_sample_scratch(sample, tensor_bytes(output)) : output->data;
    if (!factors || !target)
        return FAIL_MEMORY(error);
    for (int64_t i = 0; i < values.groups; i++) {
        /* Equal values can differ from their mean by its rounding, which is no spread. */
        bool flat = sqrt(factors[i]) <= fabs(means[i]) * 0x1p-44;
        factors[i] = flat ? 0 : 1 / sqrt(factors[i] + self->epsilon);
    }
    reduction_rescale(&values.source, means, factors, output->dtype, target);
    if (values.reordered) {
        stoker_tensor view = tensor_transposed(output, values.order), made = view;
        tensor_set_contiguous(&made, target);
        tensor_copy(&made, &view);
    }
    return STOKER_OK;
}

static const char *const float_names[] = {"float16", "bfloat16", "float32", "float64", NULL};

static const stoker_parameter parameters[] = {
    {AXES_PARAMETER("axes",
                    "The axes that a mean and a deviation are taken over; by default all.")},
    {STOKER_PARAMETER("epsilon", FLOAT, "Added to the variance."), .maximum = 1e30,
     .default_json = "0"},
    {DDOF_PARAMETER},
    {STOKER_PARAMETER("dtype", CHOICE,
                      "The type of the result; by default float32, or float64 of "
                      "float64."),
     .choices = float_names},
    {0},
};

const stoker_operator standardize_operator = {
    .size = sizeof(stoker_operator),
    .name = "standardize",
    .doc = "Subtracts the sample's own mean and divides by its own standard deviation.\n\n"
           "It takes any dtype and rank, computes in float64, and equals scipy.stats.zscore to the "
           "rounding of the result. Values that are all equal become 0.",
    .input = "image",
    .parameters = parameters,
    .optional = true,
    .state_size = sizeof(standardize),
    .setup = setup,
    .run = run,
};
