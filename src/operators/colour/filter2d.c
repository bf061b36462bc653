/* filter2d: any linear filter. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "kernels/element.h"
#include "operators/colour/dense_filter.h"
#include "pipeline/setup_facts.h"

typedef struct filter2d {
    filter_kernel kernel;
    float *weights; /* NULL: they are input 1. */
} filter2d;

static stoker_status check_size(int64_t height, int64_t width, stoker_status code,
                                stoker_error **error)
{
    if (height >= 1 && width >= 1 && height <= WIDEST_KERNEL && width <= WIDEST_KERNEL)
        return STOKER_OK;
    return FAIL(error, code,
                "the kernel is %" PRId64 "x%" PRId64
                " (height x width), but its sides must be from 1 to %d",
                height, width, WIDEST_KERNEL);
}

static stoker_status read_kernel(filter2d *self, const stoker_setup *setup, stoker_error **error)
{
    int64_t count = (int64_t)stoker_setup_count(setup, "kernel");
    int64_t width = (int64_t)setup_row_length(setup, "kernel");
    if (!width)
        return FAIL_INVALID(error, "kernel must be a list of rows, such as [[1, 2, 1]]");
    self->kernel.height = count / width;
    self->kernel.width = width;
    TRY(check_size(self->kernel.height, width, STOKER_INVALID, error));
    self->kernel.weights = self->weights = calloc(count, sizeof *self->weights);
    for (int64_t i = 0; self->weights && i < count; i++)
        self->weights[i] = (float)stoker_setup_float(setup, "kernel", i);
    return self->weights ? STOKER_OK : FAIL_MEMORY(error);
}

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    filter2d *self = state;
    self->kernel.border = stoker_setup_int(setup, "padding_mode", 0);
    self->kernel.fill = (float)stoker_setup_float(setup, "fill", 0);
    const char *name = stoker_setup_string(setup, "kernel_field", 0);
    if (!name == !stoker_setup_count(setup, "kernel"))
        return FAIL_INVALID(error, "give either kernel or kernel_field");
    TRY(dense_filter_setup(setup, error));
    if (!name)
        return read_kernel(self, setup, error);
    const stoker_tensor *field;
    TRY(stoker_setup_input(setup, name, &field, error));
    if (field->rank != 2 || field->dtype == STOKER_TEXT)
        return FAIL_INVALID(error, "\"%s\" must be a 2-D array of weights", name);
    return STOKER_OK;
}

static void release(void *state)
{
    free(((filter2d *)state)->weights);
}

static stoker_status load_kernel(stoker_sample *sample, filter_kernel *kernel, stoker_error **error)
{
    const stoker_tensor *field = stoker_sample_input(sample, 1);
    const int64_t height = field->shape[0], width = field->shape[1];
    TRY(check_size(height, width, STOKER_BAD_SAMPLE, error));
    float *weights = stoker_sample_scratch(sample, height * width * sizeof *weights);
    if (!weights)
        return FAIL_MEMORY(error);
    for (int64_t i = 0; i < height * width; i++) {
        weights[i] = (float)tensor_number(field, i);
        if (!isfinite(weights[i]))
            return FAIL_SAMPLE(error, "the kernel has a weight that is not finite");
    }
    kernel->weights = weights;
    kernel->height = height;
    kernel->width = width;
    return STOKER_OK;
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    const filter2d *self = state;
    filter_kernel kernel = self->kernel;
    if (!self->weights)
        TRY(load_kernel(sample, &kernel, error));
    return dense_filter_run(sample, kernel, error);
}

static const stoker_parameter parameters[] = {
    {STOKER_PARAMETER("kernel", FLOAT, "The weights, as a list of rows."), .minimum = -1e30,
     .maximum = 1e30, .min_count = 1, .max_count = WIDEST_KERNEL * WIDEST_KERNEL},
    {STOKER_PARAMETER("kernel_field", STRING,
                      "In its place: a field with each sample's 2-D kernel.")},
    {STOKER_PARAMETER("padding_mode", CHOICE, "What lies outside, as in numpy.pad."),
     .choices = padding_mode_names, .default_json = "\"reflect\""},
    {STOKER_PARAMETER("fill", FLOAT, "The value of constant padding."), .minimum = -1e30,
     .maximum = 1e30, .default_json = "0"},
    {DTYPE_PARAMETER("The type of the result; by default the input's.")},
    {0},
};

const stoker_operator filter2d_operator = {
    .size = sizeof(stoker_operator),
    .name = "filter2d",
    .doc = "Correlates each channel with a kernel, like OpenCV's filter2D.\n\n"
           "Weight number height // 2, width // 2 lies on the pixel. It computes in float32; "
           "integers are rounded and saturate, and are within 1 of SciPy's correlate. It takes "
           "pictures and clips of any dtype, and treats alpha like the other channels.",
    .input = "image",
    .parameters = parameters,
    .optional = true,
    .state_size = sizeof(filter2d),
    .setup = setup,
    .run = run,
    .release = release,
};
