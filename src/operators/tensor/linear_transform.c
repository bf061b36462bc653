/* linear_transform: multiplies a field, or each vector along an axis, by a matrix. */
#include <stdlib.h>

#include "datasets/arrays/npy.h"
#include "kernels/kernels.h"
#include "kernels/tensor/affine_map.h"
#include "operators/tensor/common.h"

enum { ALL_AXES = -1, MOST_LISTED = 1 << 24 };

typedef struct linear_transform {
    int axis;
    int64_t inputs, outputs; /* Both STOKER_VARIES for a matrix in a field, if they do. */
    float *matrix, *transposed;
    size_t means, offsets;
    double *mean, *offset;
    float *shift; /* offset - mean @ matrix */
    matrix_multiply *multiply;
} linear_transform;

static stoker_status read_listed(linear_transform *self, const stoker_setup *setup,
                                 stoker_error **error)
{
    int64_t count = (int64_t)stoker_setup_count(setup, "matrix");
    self->outputs = (int64_t)setup_row_length(setup, "matrix");
    if (!self->outputs)
        return FAIL_INVALID(error, "matrix must be a list of rows");
    self->inputs = count / self->outputs;
    self->matrix = calloc(count, sizeof *self->matrix);
    for (int64_t i = 0; self->matrix && i < count; i++)
        self->matrix[i] = (float)stoker_setup_float(setup, "matrix", i);
    return self->matrix ? STOKER_OK : FAIL_MEMORY(error);
}

static stoker_status read_array(linear_transform *self, const source *file, stoker_error **error)
{
    npy_array array;
    TRY(npy_read_header(file, &array, error));
    int64_t count = stoker_tensor_count(&array.tensor);
    if (array.tensor.rank != 2 || count <= 0)
        return FAIL_SAMPLE(error, "the shape %s is no matrix's", shape_printed(&array.tensor).text);
    self->inputs = array.tensor.shape[0];
    self->outputs = array.tensor.shape[1];
    self->matrix = calloc(count, sizeof *self->matrix);
    void *values = malloc(tensor_bytes(&array.tensor)),
         *scratch = malloc(npy_scratch_bytes(&array));
    stoker_status status = self->matrix && values && scratch
                               ? npy_read(file, &array, values, scratch, error)
                               : FAIL_MEMORY(error);
    if (status == STOKER_OK)
        values_convert(self->matrix, STOKER_FLOAT32, values, array.tensor.dtype, count);
    free(values);
    free(scratch);
    return status;
}

static stoker_status read_file(linear_transform *self, const char *path, stoker_error **error)
{
    source file;
    stoker_status status = source_open(&file, path, error);
    if (status == STOKER_OK) {
        status = read_array(self, &file, error);
        source_close(&file);
    }
    if (status != STOKER_BAD_SAMPLE)
        return status;
    error_set_code(error, STOKER_IO);
    error_prefix(error, "%s", path);
    return STOKER_IO;
}

static double *listed_numbers(const stoker_setup *setup, const char *name, size_t *count)
{
    *count = stoker_setup_count(setup, name);
    double *numbers = calloc(*count, sizeof *numbers);
    for (size_t i = 0; numbers && i < *count; i++)
        numbers[i] = stoker_setup_float(setup, name, i);
    return numbers;
}

static stoker_status check_sizes(const linear_transform *self, int64_t length, stoker_status code,
                                 stoker_error **error)
{
    if (self->inputs >= 0 && length >= 0 && self->inputs != length)
        return FAIL(error, code, "the matrix has %" PRId64 " rows, but a vector %" PRId64 " values",
                    self->inputs, length);
    if ((self->means > 1 && self->inputs >= 0 && (int64_t)self->means != self->inputs) ||
        (self->offsets > 1 && self->outputs >= 0 && (int64_t)self->offsets != self->outputs))
        return FAIL(error, code,
                    "mean and offset have %zu and %zu values, but the matrix is %" PRId64
                    " by %" PRId64,
                    self->means, self->offsets, self->inputs, self->outputs);
    return STOKER_OK;
}

/* Fills in `transposed` and `shift`. */
static void prepare(const linear_transform *self)
{
    for (int64_t output = 0; output < self->outputs; output++) {
        double shift = self->offset[self->offsets > 1 ? output : 0];
        for (int64_t input = 0; input < self->inputs; input++) {
            float weight = self->matrix[input * self->outputs + output];
            self->transposed[output * self->inputs + input] = weight;
            shift -= self->mean[self->means > 1 ? input : 0] * weight;
        }
        self->shift[output] = (float)shift;
    }
}

/* Of all axes together, a square matrix keeps the shape, as torchvision's does. */
static stoker_tensor shape_after(const linear_transform *self, const stoker_tensor *input,
                                 bool flat)
{
    stoker_tensor result = *input;
    if (self->axis != ALL_AXES)
        result.shape[self->axis] = self->outputs;
    else if (flat)
        result = (stoker_tensor){sizeof result, .rank = 1, .shape = {self->outputs}};
    return result;
}

static stoker_status read_matrix(linear_transform *self, stoker_setup *setup, stoker_error **error)
{
    const char *path = stoker_setup_string(setup, "matrix_file", 0);
    const char *name = stoker_setup_string(setup, "matrix_field", 0);
    if (!name)
        return path ? read_file(self, path, error) : read_listed(self, setup, error);
    const stoker_tensor *field;
    TRY(numeric_input(setup, name, &field, error));
    if (field->rank != 2)
        return FAIL_INVALID(error, "\"%s\" has shape %s, which is no matrix's", name,
                            shape_printed(field).text);
    self->inputs = field->shape[0];
    self->outputs = field->shape[1];
    return STOKER_OK;
}

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    linear_transform *self = state;
    const stoker_tensor *input;
    TRY(numeric_input(setup, NULL, &input, error));
    bool listed = stoker_setup_count(setup, "matrix"),
         filed = stoker_setup_count(setup, "matrix_file");
    if (listed + filed + stoker_setup_count(setup, "matrix_field") != 1)
        return FAIL_INVALID(error, "give one of matrix, matrix_file and matrix_field");
    self->axis = ALL_AXES;
    if (stoker_setup_count(setup, "axis"))
        TRY(setup_axis(setup, "axis", 0, input->rank, &self->axis, error));
    if (filed && stoker_setup_defer(setup))
        return STOKER_OK;
    int64_t length = self->axis == ALL_AXES ? stoker_tensor_count(input) : input->shape[self->axis];
    TRY(read_matrix(self, setup, error));
    self->mean = listed_numbers(setup, "mean", &self->means);
    self->offset = listed_numbers(setup, "offset", &self->offsets);
    if (self->matrix) {
        self->transposed = calloc(self->inputs * self->outputs, sizeof(float));
        self->shift = calloc(self->outputs, sizeof(float));
    }
    if (!self->mean || !self->offset || (self->matrix && (!self->transposed || !self->shift)))
        return FAIL_MEMORY(error);
    TRY(check_sizes(self, length, STOKER_INVALID, error));
    if (self->matrix)
        prepare(self);
    self->multiply = self->axis == ALL_AXES
                         ? matrix_choose(1, self->inputs, self->outputs)
                         : matrix_choose(self->outputs, self->inputs, STOKER_VARIES);
    stoker_tensor output =
        shape_after(self, input, self->inputs != self->outputs || self->inputs == STOKER_VARIES);
    output.dtype = setup_dtype(setup, STOKER_FLOAT32);
    /* An integer must not depend on which library rounded it. */
    if (!dtype_is_float(output.dtype))
        self->multiply = chosen_kernels()->multiply_matrices;
    return stoker_setup_output(setup, NULL, &output, error);
}

static stoker_status take_matrix(linear_transform *self, stoker_sample *sample,
                                 const stoker_tensor *field, stoker_error **error)
{
    self->inputs = field->shape[0];
    self->outputs = field->shape[1];
    TRY(check_sizes(self, STOKER_VARIES, STOKER_BAD_SAMPLE, error));
    if (stoker_tensor_count(field) <= 0)
        return FAIL_SAMPLE(error, "the matrix is empty");
    self->matrix = (float *)sample_values(sample, field, STOKER_FLOAT32);
    self->transposed =
        stoker_sample_scratch(sample, size_of_array(stoker_tensor_count(field), sizeof(float)));
    self->shift = stoker_sample_scratch(sample, size_of_array(self->outputs, sizeof(float)));
    if (!self->matrix || !self->transposed || !self->shift)
        return FAIL_MEMORY(error);
    prepare(self);
    return STOKER_OK;
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    linear_transform self = *(const linear_transform *)state;
    bool flat = self.inputs != self.outputs || self.inputs == STOKER_VARIES;
    const stoker_tensor *input = stoker_sample_input(sample, 0), *output;
    if (!self.matrix)
        TRY(take_matrix(&self, sample, stoker_sample_input(sample, 1), error));
    axis_split split = self.axis == ALL_AXES ? tensor_split(input, 0, input->rank - 1)
                                             : tensor_split(input, self.axis, self.axis);
    TRY(check_sizes(&self, split.length, STOKER_BAD_SAMPLE, error));
    stoker_tensor result = shape_after(&self, input, flat);
    if (self.outputs > self.inputs)
        TRY(check_enlarged(&result, STOKER_BAD_SAMPLE, error));
    TRY(stoker_sample_output(sample, 0, result.shape, &output, error));
    if (stoker_tensor_count(output) <= 0)
        return STOKER_OK;
    affine_map map = {self.inputs,     self.outputs, self.matrix,
                      self.transposed, self.shift,   self.multiply};
    return affine_map_apply(&map, input, split, output, sample_arena(sample)) ? STOKER_OK
                                                                              : FAIL_MEMORY(error);
}

static void release(void *state)
{
    linear_transform *self = state;
    free(self->matrix);
    free(self->transposed);
    free(self->mean);
    free(self->offset);
    free(self->shift);
}

#define NUMBERS_PARAMETER(name, doc)                                                               \
    STOKER_PARAMETER(name, FLOAT, doc), .min_count = 1, .max_count = MOST_LISTED

static const stoker_parameter parameters[] = {
    {NUMBERS_PARAMETER("matrix", "A row for each value of a vector, and a column for each of its "
                                 "result.")},
    {NUMBERS_PARAMETER("mean", "Subtracted first: one, or one for each row."), .default_json = "0"},
    {NUMBERS_PARAMETER("offset", "Added last: one, or one for each column."), .default_json = "0"},
    {AXIS_PARAMETER("axis", "The axis that vectors lie along. By default the whole field is one.")},
    {STOKER_PARAMETER("matrix_file", PATH, "In place of matrix: a .npy file, for a large one.")},
    {STOKER_PARAMETER("matrix_field", STRING,
                      "In place of matrix: a field with the sample's own.")},
    {DTYPE_PARAMETER("The type of the result."), .default_json = "\"float32\""},
    {0},
};

const stoker_operator linear_transform_operator = {
    .size = sizeof(stoker_operator),
    .name = "linear_transform",
    .doc = "Computes `(x - mean) @ matrix + offset`, for whitening, colours or coordinates.\n\n"
           "It takes any dtype and rank, and works in float32. It equals NumPy, and torchvision's "
           "LinearTransformation, to 1e-5 of the terms' size. Without `axis`, a square matrix of a "
           "fixed size keeps the shape, and any other gives one axis.",
    .input = "image",
    .parameters = parameters,
    .optional = true,
    .state_size = sizeof(linear_transform),
    .setup = setup,
    .release = release,
    .run = run,
};
