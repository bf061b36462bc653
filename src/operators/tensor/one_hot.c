/* one_hot: class numbers to an axis with a place for each class. */
#include "kernels/element.h"
#include "operators/tensor/common.h"

typedef struct one_hot {
    int64_t classes, ignored;
    bool ignores;
    int axis;
    double on, off;
} one_hot;

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    one_hot *self = state;
    const stoker_tensor *input;
    TRY(numeric_input(setup, NULL, &input, error));
    if (dtype_is_float(input->dtype))
        return FAIL_INVALID(error, "the input must be integers, not %s",
                            stoker_dtype_name(input->dtype));
    double smoothing = stoker_setup_float(setup, "smoothing", 0);
    self->classes = stoker_setup_int(setup, "num_classes", 0);
    self->ignores = stoker_setup_count(setup, "ignore_index");
    self->ignored = stoker_setup_int(setup, "ignore_index", 0);
    self->off = smoothing / (double)self->classes;
    self->on = 1 - smoothing + self->off;
    TRY(setup_axis(setup, "axis", 0, input->rank + 1, &self->axis, error));
    stoker_tensor output = *input;
    output.dtype = setup_dtype(setup, STOKER_FLOAT32);
    if (smoothing > 0 && !dtype_is_float(output.dtype))
        return FAIL_INVALID(error, "smoothing needs a float dtype");
    TRY(field_insert_axis(&output, self->axis, self->classes, 'C', error));
    TRY(check_enlarged(&output, STOKER_INVALID, error));
    return stoker_setup_output(setup, NULL, &output, error);
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    const one_hot *self = state;
    const stoker_tensor *input = stoker_sample_input(sample, 0), *output;
    stoker_tensor result = *input;
    TRY(field_insert_axis(&result, self->axis, self->classes, 0, error));
    TRY(check_enlarged(&result, STOKER_BAD_SAMPLE, error));
    TRY(stoker_sample_output(sample, 0, result.shape, &output, error));
    const int64_t *labels = sample_values(sample, input, STOKER_INT64);
    if (!labels)
        return FAIL_MEMORY(error);
    tensor_fill(output, self->off);
    max_align_t on, nothing = {0};
    element_store(&on, output->dtype, self->on);
    axis_split split = tensor_split(output, self->axis, self->axis);
    size_t bytes = stoker_dtype_size(output->dtype), stride = split.inner * bytes;
    for (int64_t block = 0; block < split.outer; block++) {
        char *first = (char *)output->data + block * self->classes * stride;
        for (int64_t i = 0; i < split.inner; i++, first += bytes) {
            int64_t label = *labels++;
            if (self->ignores && label == self->ignored) {
                for (int64_t class = 0; self->off != 0 && class < self->classes; class ++)
                    memcpy(first + class * stride, &nothing, bytes);
            } else if (label < 0 || label >= self->classes) {
                return FAIL_SAMPLE(error, "the label %" PRId64 " is not among %" PRId64 " classes",
                                   label, self->classes);
            } else if (bytes == sizeof(float)) {
                memcpy(first + label * stride, &on, sizeof(float));
            } else {
                memcpy(first + label * stride, &on, bytes);
            }
        }
    }
    return STOKER_OK;
}

static const stoker_parameter parameters[] = {
    {STOKER_PARAMETER("num_classes", INT, "The length of the new axis."), .required = true,
     .minimum = 1, .maximum = MOST_VALUES},
    {STOKER_PARAMETER("smoothing", FLOAT, "The share that is spread evenly over all classes."),
     .maximum = 1, .default_json = "0"},
    {AXIS_PARAMETER("axis", "The new axis's place in the result."), .default_json = "-1"},
    {STOKER_PARAMETER("ignore_index", INT, "A label that gives 0 for every class.")},
    {DTYPE_PARAMETER("The type of the result."), .default_json = "\"float32\""},
    {0},
};

const stoker_operator one_hot_operator = {
    .size = sizeof(stoker_operator),
    .name = "one_hot",
    .doc = "Turns class numbers into an axis that is 1 at the class and 0 elsewhere.\n\n"
           "It takes integers of any rank, such as a label or a mask, and equals PyTorch's one_hot "
           "and its label smoothing. A layout without C gains that letter. A label outside the "
           "classes makes a bad sample.",
    .input = "label",
    .parameters = parameters,
    .state_size = sizeof(one_hot),
    .setup = setup,
    .run = run,
};
