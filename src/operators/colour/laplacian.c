/* laplacian: the sum of the second derivatives. */
#include "operators/colour/dense_filter.h"

enum { WIDEST = 31 };

typedef struct laplacian {
    int size;
    double weights[WIDEST * WIDEST];
} laplacian;

/* Convolves `length` values, which zeros follow, with {1, sign}. */
static void widen(double *values, int length, int sign)
{
    for (int i = length; i > 0; i--)
        values[i] += sign * values[i - 1];
}

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    laplacian *self = state;
    int given = (int)stoker_setup_int(setup, "kernel_size", 0);
    if (given % 2 == 0)
        return FAIL_INVALID(error, "kernel_size must be odd, not %d", given);
    self->size = given == 1 ? 3 : given;
    double smoothing[WIDEST] = {given != 1, given == 1}, derivative[WIDEST] = {1};
    for (int length = 1; length < self->size; length++) {
        widen(smoothing, length, given != 1);
        widen(derivative, length, length <= 2 ? -1 : 1);
    }
    for (int y = 0; y < self->size; y++) {
        for (int x = 0; x < self->size; x++)
            self->weights[y * self->size + x] =
                smoothing[y] * derivative[x] + derivative[y] * smoothing[x];
    }
    return dense_filter_setup(setup, error);
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    const laplacian *self = state;
    float weights[WIDEST * WIDEST];
    double scale = stoker_sample_number(sample, "scale");
    for (int i = 0; i < self->size * self->size; i++)
        weights[i] = (float)(self->weights[i] * scale);
    filter_kernel kernel = {weights, self->size, self->size, .border = STOKER_BORDER_REFLECT};
    return dense_filter_run(sample, kernel, error);
}

static const stoker_parameter parameters[] = {
    {STOKER_PARAMETER("kernel_size", INT,
                      "The odd size of the Sobel kernels, or 1 for the four neighbours."),
     .minimum = 1, .maximum = WIDEST, .default_json = "1"},
    {PER_SAMPLE("scale", FLOAT, "A factor for the result.", -1e12, 1e12), .default_json = "1"},
    {DTYPE_PARAMETER("The type of the result."), .default_json = "\"float32\""},
    {0},
};

const stoker_operator laplacian_operator = {
    .size = sizeof(stoker_operator),
    .name = "laplacian",
    .doc = "Gives the sum of the second derivatives along both axes, like OpenCV's Laplacian.\n\n"
           "The border is reflected. It computes in float32, which for uint8 and a kernel of up "
           "to 7 equals OpenCV. It takes pictures and clips of any dtype, and treats alpha like "
           "the other channels.",
    .input = "image",
    .parameters = parameters,
    .optional = true,
    .state_size = sizeof(laplacian),
    .setup = setup,
    .run = run,
};
