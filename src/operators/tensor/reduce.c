/* reduce: a statistic over some axes. */
#include <math.h>

#include "operators/tensor/statistics.h"

typedef enum statistic { SUM, MIN, MAX, MEAN, MEAN_SQUARE, RMS, VARIANCE, STD } statistic;
static const char *const statistic_names[] = {"sum", "min",      "max", "mean", "mean_square",
                                              "rms", "variance", "std", NULL};

typedef struct reduce {
    statistic kind;
    unsigned axes;
    bool keepdims;
    int64_t ddof;
} reduce;

static stoker_tensor shape_after(const reduce *self, const stoker_tensor *input)
{
    stoker_tensor result = *input;
    for (int axis = input->rank - 1; axis >= 0; axis--) {
        if (self->axes >> axis & 1 && self->keepdims)
            result.shape[axis] = 1;
        else if (self->axes >> axis & 1)
            field_drop_axis(&result, axis);
    }
    return result;
}

/* One that keeps integers exact, for a sum, a minimum or a maximum. */
static stoker_dtype working_dtype(statistic kind, stoker_dtype dtype)
{
    if (dtype == STOKER_INT64 || dtype == STOKER_UINT64)
        return dtype;
    if (kind != SUM && (dtype == STOKER_FLOAT32 || stoker_dtype_size(dtype) <= 2))
        return STOKER_FLOAT32;
    return kind == SUM && !dtype_is_float(dtype) ? STOKER_INT64 : STOKER_FLOAT64;
}

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    reduce *self = state;
    const stoker_tensor *input;
    TRY(numeric_input(setup, NULL, &input, error));
    TRY(statistics_axes(setup, input->rank, &self->axes, error));
    self->kind = stoker_setup_int(setup, "statistic", 0);
    self->keepdims = stoker_setup_int(setup, "keepdims", 0);
    self->ddof = stoker_setup_int(setup, "ddof", 0);
    if (self->ddof && self->kind < VARIANCE)
        return FAIL_INVALID(error, "ddof is for variance and std");
    stoker_tensor output = shape_after(self, input);
    if (self->kind == SUM && !dtype_is_float(input->dtype))
        output.dtype = working_dtype(SUM, input->dtype);
    else if (self->kind != MIN && self->kind != MAX)
        output.dtype = statistics_dtype(input->dtype);
    output.dtype = setup_dtype(setup, output.dtype);
    return stoker_setup_output(setup, NULL, &output, error);
}

static double *averages_of(const reduce *self, stoker_sample *sample, const grouping *values)
{
    double count = (double)values->source.split.length, *results = NULL;
    if (self->kind == MEAN || self->kind >= VARIANCE) {
        results = grouping_average(values, sample, FOLD_SUM, NULL, count);
        if (!results || self->kind == MEAN)
            return results;
    }
    results = grouping_average(values, sample, FOLD_SQUARES, results, count - (double)self->ddof);
    for (int64_t i = 0; results && (self->kind == RMS || self->kind == STD) && i < values->groups;
         i++)
        results[i] = sqrt(results[i]);
    return results;
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    const reduce *self = state;
    const stoker_tensor *input = stoker_sample_input(sample, 0), *output;
    stoker_tensor result = shape_after(self, input);
    int64_t groups = stoker_tensor_count(&result), count = stoker_tensor_count(input);
    size_t each = 1;
    for (int axis = 0; axis < input->rank; axis++)
        each = size_of_array(self->axes >> axis & 1 ? input->shape[axis] : 1, each);
    if (self->kind != SUM && each <= (size_t)self->ddof)
        return FAIL_SAMPLE(error, "there is no %s of %zu values", statistic_names[self->kind],
                           each);
    if (count <= 0)
        TRY(check_enlarged(&result, STOKER_BAD_SAMPLE, error));
    TRY(stoker_sample_output(sample, 0, result.shape, &output, error));
    if (count <= 0) {
        tensor_fill(output, 0);
        return STOKER_OK;
    }
    grouping values;
    if (!grouping_make(&values, sample, input, self->axes))
        return FAIL_MEMORY(error);
    stoker_dtype dtype =
        self->kind < MEAN ? working_dtype(self->kind, input->dtype) : STOKER_FLOAT64;
    void *results = self->kind < MEAN
                        ? stoker_sample_scratch(sample, size_of_array(groups, sizeof(double)))
                        : averages_of(self, sample, &values);
    if (!results)
        return FAIL_MEMORY(error);
    static const fold folds[] = {[SUM] = FOLD_SUM, [MIN] = FOLD_MIN, [MAX] = FOLD_MAX};
    if (self->kind < MEAN)
        reduction_fold(&values.source, folds[self->kind], NULL, dtype, results);
    values_convert(output->data, output->dtype, results, dtype, groups);
    return STOKER_OK;
}

static const stoker_parameter parameters[] = {
    {STOKER_PARAMETER("statistic", CHOICE, "What to compute."), .required = true,
     .choices = statistic_names},
    {AXES_PARAMETER("axes", "The axes of a sample to reduce; by default all.")},
    {STOKER_PARAMETER("keepdims", BOOL, "Keep those axes, with length 1."),
     .default_json = "false"},
    {DDOF_PARAMETER},
    {DTYPE_PARAMETER("The type of the result. By default min and max keep the input's, a sum of "
                     "integers has 64 bits, and the rest is float32, or float64 of float64.")},
    {0},
};

const stoker_operator reduce_operator = {
    .size = sizeof(stoker_operator),
    .name = "reduce",
    .doc = "Computes a sum, an extreme, a mean or a spread over some axes.\n\n"
           "It takes any dtype and rank. Sums and extremes of integers are exact. The rest is "
           "computed in float64, and equals NumPy's to the rounding of the result. No values have "
           "the sum 0, and otherwise make a bad sample.",
    .input = "image",
    .parameters = parameters,
    .state_size = sizeof(reduce),
    .setup = setup,
    .run = run,
};
