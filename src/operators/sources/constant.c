/* constant: a field with given values. */
#include <stdlib.h>

#include "kernels/element.h"
#include "operators/sources/new_field.h"

typedef struct constant {
    int64_t count;
    char *values; /* In the field's dtype. */
} constant;

/* Whether the values make up some last axes exactly. Extents may vary here. */
static stoker_status check_fit(const constant *self, const stoker_tensor *field, stoker_status code,
                               stoker_error **error)
{
    size_t count = 1;
    for (int axis = field->rank - 1; axis >= 0 && count < (size_t)self->count; axis--) {
        if (field->shape[axis] <= 0)
            return STOKER_OK;
        count = size_of_array(field->shape[axis], count);
    }
    if (count == (size_t)self->count)
        return STOKER_OK;
    return FAIL(error, code, "%" PRId64 " values do not fill the last axes of the shape %s",
                self->count, shape_printed(field).text);
}

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    constant *self = state;
    self->count = (int64_t)stoker_setup_count(setup, "value");
    stoker_tensor field = {sizeof field, .dtype = STOKER_FLOAT32, .rank = self->count > 1,
                           .shape = {self->count}};
    int64_t columns = (int64_t)setup_row_length(setup, "value");
    if (columns)
        field = (stoker_tensor){sizeof field, .dtype = field.dtype, .rank = 2,
                                .shape = {self->count / columns, columns}};
    TRY(new_field_declare(setup, &field, true, error));
    size_t bytes = stoker_dtype_size(field.dtype);
    self->values = calloc(self->count, bytes);
    if (!self->values)
        return FAIL_MEMORY(error);
    for (int64_t i = 0; i < self->count; i++)
        element_store(self->values + i * bytes, field.dtype, stoker_setup_float(setup, "value", i));
    return check_fit(self, &field, STOKER_INVALID, error);
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    const constant *self = state;
    const stoker_tensor *output;
    TRY(new_field_make(sample, &output, error));
    TRY(check_fit(self, output, STOKER_BAD_SAMPLE, error));
    stoker_tensor rows = {sizeof rows, .dtype = output->dtype, .rank = 2,
                          .shape = {stoker_tensor_count(output) / self->count, self->count}};
    tensor_set_contiguous(&rows, output->data);
    tensor_copy(&(stoker_tensor){.data = self->values, .strides = {0, rows.strides[1]}}, &rows);
    return STOKER_OK;
}

static void release(void *state)
{
    free(((constant *)state)->values);
}

static const stoker_parameter parameters[] = {
    {OUTPUT_PARAMETER},
    {STOKER_PARAMETER("value", FLOAT, "One value, or those of the last axes, which are repeated."),
     .min_count = 1, .max_count = 1 << 24, .default_json = "0"},
    {SHAPE_PARAMETER("By default that of value: no axis, one, or two for a list of rows.", 0)},
    {LIKE_PARAMETER},
    {DTYPE_PARAMETER("By default that of like, or else float32.")},
    {LAYOUT_PARAMETER("A capital letter for each axis.")},
    {0},
};

const stoker_operator constant_operator = {
    .size = sizeof(stoker_operator),
    .name = "constant",
    .doc = "Adds a field with given values, as numpy.full and numpy.full_like do.",
    .parameters = parameters,
    .state_size = sizeof(constant),
    .setup = setup,
    .release = release,
    .run = run,
};
