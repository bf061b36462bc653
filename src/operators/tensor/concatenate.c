/* concatenate: joins several fields of a sample along an axis. */
#include "operators/tensor/common.h"

typedef struct concatenate {
    size_t count;
    const char *names[MOST_INPUTS];
    int axis;
    bool new_axis;
} concatenate;

/* Extents may vary here. A new axis is not yet part of the result. */
static stoker_status join(const concatenate *self, size_t number, const stoker_tensor *field,
                          stoker_tensor *result, stoker_status code, stoker_error **error)
{
    const stoker_tensor before = *result;
    bool fits = field->rank == result->rank;
    for (int axis = 0; fits && axis < field->rank; axis++) {
        int64_t own = field->shape[axis], *extent = &result->shape[axis];
        bool varies = own == STOKER_VARIES || *extent == STOKER_VARIES;
        if (axis != self->axis || self->new_axis) {
            fits = varies || own == *extent;
            *extent = maximum(own, *extent);
        } else if (varies) {
            *extent = STOKER_VARIES;
        } else {
            fits = !__builtin_add_overflow(own, *extent, extent);
        }
    }
    if (fits)
        return STOKER_OK;
    return FAIL(error, code, "\"%s\" has shape %s, which cannot be joined to %s",
                self->names[number], shape_printed(field).text, shape_printed(&before).text);
}

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    concatenate *self = state;
    self->count = stoker_setup_count(setup, "input");
    self->new_axis = stoker_setup_int(setup, "new_axis", 0);
    const stoker_tensor *field;
    TRY(numeric_input(setup, self->names[0] = stoker_setup_string(setup, "input", 0), &field,
                      error));
    stoker_tensor result = *field;
    TRY(setup_axis(setup, "axis", 0, result.rank + self->new_axis, &self->axis, error));
    for (size_t i = 1; i < self->count; i++) {
        const char *name = self->names[i] = stoker_setup_string(setup, "input", i);
        TRY(numeric_input(setup, name, &field, error));
        if (field->dtype != result.dtype)
            return FAIL_INVALID(error, "\"%s\" is %s, but \"%s\" is %s; cast one first", name,
                                stoker_dtype_name(field->dtype), self->names[0],
                                stoker_dtype_name(result.dtype));
        TRY(join(self, i, field, &result, STOKER_INVALID, error));
        if (field->layout[0] && result.layout[0] && strcmp(field->layout, result.layout) != 0)
            return FAIL_INVALID(error, "\"%s\" has the layout %s, but \"%s\" has %s", name,
                                field->layout, self->names[0], result.layout);
    }
    if (self->new_axis)
        TRY(field_insert_axis(&result, self->axis, (int64_t)self->count, 0, error));
    TRY(setup_layout(setup, &result, error));
    const char *output = stoker_setup_string(setup, "output", 0);
    return stoker_setup_output(setup, output ? output : self->names[0], &result, error);
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    const concatenate *self = state;
    stoker_tensor result = *stoker_sample_input(sample, 0);
    for (size_t i = 1; i < self->count; i++)
        TRY(join(self, i, stoker_sample_input(sample, i), &result, STOKER_BAD_SAMPLE, error));
    if (self->new_axis)
        TRY(field_insert_axis(&result, self->axis, (int64_t)self->count, 0, error));
    const stoker_tensor *output;
    TRY(stoker_sample_output(sample, 0, result.shape, &output, error));
    for (int64_t i = 0, start = 0; i < (int64_t)self->count; i++) {
        const stoker_tensor *field = stoker_sample_input(sample, i);
        int64_t length = self->new_axis ? 1 : field->shape[self->axis];
        stoker_tensor part = self->new_axis ? tensor_at(output, self->axis, i)
                                            : tensor_narrowed(output, self->axis, start, length, 1);
        tensor_copy(field, &part);
        start += length;
    }
    return STOKER_OK;
}

static const stoker_parameter parameters[] = {
    {FIELDS_PARAMETER("input", "The fields to join, in order. They stay in the sample."),
     .required = true},
    {STOKER_PARAMETER("output", STRING, "The field to write; by default the first input.")},
    {AXIS_PARAMETER("axis", "The axis of the result along which they are joined."),
     .default_json = "0"},
    {STOKER_PARAMETER("new_axis", BOOL, "That axis is a new one, with a place for each field."),
     .default_json = "false"},
    {LAYOUT_PARAMETER("The result's; by default the first input's, or with new_axis none.")},
    {0},
};

const stoker_operator concatenate_operator = {
    .size = sizeof(stoker_operator),
    .name = "concatenate",
    .doc = "Joins fields of one sample along an axis.\n\n"
           "They may have any one dtype and rank. It equals numpy.concatenate, or with `new_axis` "
           "numpy.stack.",
    .parameters = parameters,
    .state_size = sizeof(concatenate),
    .setup = setup,
    .run = run,
};
