/* reshape: the same bytes under another shape, dtype or layout. */
#include "operators/tensor/common.h"

enum { INFERRED = -1, AS_INPUT = 0 };

typedef struct reshape {
    stoker_dtype dtype;
    int rank; /* Of the parameter "shape", or 0 without it. */
    int64_t shape[FIELD_AXES];
    unsigned squeezed, expanded; /* A bit for each axis. */
} reshape;

/* Extents may vary here: what follows from one that does, varies too. */
static stoker_status apply_shape(const reshape *self, const stoker_tensor *input,
                                 stoker_tensor *result, stoker_status code, stoker_error **error)
{
    *result = (stoker_tensor){sizeof *result, .dtype = self->dtype, .rank = self->rank};
    stoker_tensor given = *input, wanted = *result;
    int inferred = -1;
    for (int axis = 0; axis < self->rank; axis++) {
        bool kept = self->shape[axis] == AS_INPUT;
        result->shape[axis] = kept ? input->shape[axis] : self->shape[axis];
        wanted.shape[axis] = kept || self->shape[axis] == INFERRED ? 1 : self->shape[axis];
        given.shape[axis] = kept ? 1 : given.shape[axis];
        inferred = self->shape[axis] == INFERRED ? axis : inferred;
    }
    size_t bytes = tensor_bytes(&given), unit = tensor_bytes(&wanted);
    if (bytes == SIZE_MAX && code == STOKER_INVALID)
        return check_enlarged(result, code, error);
    if (inferred >= 0 ? bytes % unit != 0 : bytes != unit)
        return FAIL(error, code, "%s %s cannot become %s %s", stoker_dtype_name(input->dtype),
                    shape_printed(input).text, stoker_dtype_name(self->dtype),
                    shape_printed(result).text);
    if (inferred >= 0)
        result->shape[inferred] = (int64_t)(bytes / unit);
    return STOKER_OK;
}

static stoker_status shape_after(const reshape *self, const stoker_tensor *input,
                                 stoker_tensor *result, stoker_status code, stoker_error **error)
{
    *result = *input;
    if (self->rank)
        TRY(apply_shape(self, input, result, code, error));
    for (int axis = result->rank - 1; axis >= 0; axis--) {
        if (!(self->squeezed >> axis & 1))
            continue;
        if (result->shape[axis] != 1 && result->shape[axis] != STOKER_VARIES)
            return FAIL(error, code, "axis %d has length %" PRId64 ", so it cannot be squeezed",
                        axis, result->shape[axis]);
        field_drop_axis(result, axis);
    }
    for (int axis = 0; axis < FIELD_AXES; axis++) {
        if (self->expanded >> axis & 1)
            TRY(field_insert_axis(result, axis, 1, 0, error));
    }
    result->dtype = self->dtype;
    return STOKER_OK;
}

static stoker_status read_shape(reshape *self, const stoker_setup *setup,
                                const stoker_tensor *input, stoker_error **error)
{
    int inferred = 0;
    self->rank = (int)stoker_setup_count(setup, "shape");
    for (int axis = 0; axis < self->rank; axis++) {
        self->shape[axis] = stoker_setup_int(setup, "shape", axis);
        inferred += self->shape[axis] == INFERRED;
        if (self->shape[axis] == AS_INPUT && axis >= input->rank)
            return FAIL_INVALID(error, "0 keeps an extent, but the input has no axis %d", axis);
    }
    if (!self->rank && stoker_dtype_size(self->dtype) != stoker_dtype_size(input->dtype)) {
        self->rank = (int)maximum(input->rank, 1);
        self->shape[self->rank - 1] = INFERRED;
    }
    return inferred > 1 ? FAIL_INVALID(error, "shape can have only one -1") : STOKER_OK;
}

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    reshape *self = state;
    const stoker_tensor *input;
    TRY(stoker_setup_input(setup, NULL, &input, error));
    self->dtype = setup_dtype(setup, input->dtype);
    if (self->dtype == STOKER_TEXT)
        return FAIL_INVALID(error, "the input is text; dtype=\"uint8\" gives its bytes");
    if (self->dtype == STOKER_BOOL && input->dtype != STOKER_BOOL)
        return FAIL_INVALID(error, "not every byte is a bool; use cast");
    TRY(read_shape(self, setup, input, error));
    int rank = self->rank ? self->rank : input->rank;
    TRY(setup_axes(setup, "squeeze", rank, &self->squeezed, error));
    rank += (int)(stoker_setup_count(setup, "expand") - stoker_setup_count(setup, "squeeze"));
    if (rank > FIELD_AXES)
        return FAIL_INVALID(error, "a field can have %d axes at most", FIELD_AXES);
    TRY(setup_axes(setup, "expand", rank, &self->expanded, error));
    stoker_tensor output;
    TRY(shape_after(self, input, &output, STOKER_INVALID, error));
    TRY(setup_layout(setup, &output, error));
    return output.dtype == input->dtype ? setup_moved_output(setup, NULL, &output, 0, error)
                                        : stoker_setup_output(setup, NULL, &output, error);
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    const stoker_tensor *input = stoker_sample_input(sample, 0), *output;
    stoker_tensor result;
    TRY(shape_after(state, input, &result, STOKER_BAD_SAMPLE, error));
    TRY(stoker_sample_output(sample, 0, result.shape, &output, error));
    memcpy(output->data, input->data, tensor_bytes(output));
    return STOKER_OK;
}

static const stoker_parameter parameters[] = {
    {SHAPE_PARAMETER("The new shape. One extent may be -1, for what remains; 0 keeps the input's.",
                     INFERRED),
     .min_count = 1},
    {AXES_PARAMETER("squeeze", "Then takes away these axes, whose length must be 1.")},
    {AXES_PARAMETER("expand", "Then adds axes of length 1, at these places of the result.")},
    {LAYOUT_PARAMETER("Names the result's axes with a capital each, or with \"\" none. Nothing "
                      "moves.")},
    {DTYPE_PARAMETER("Reads the bytes as this type. Without shape, the last axis adapts.")},
    {0},
};

const stoker_operator reshape_operator = {
    .size = sizeof(stoker_operator),
    .name = "reshape",
    .doc =
        "Gives the same bytes another shape, layout or dtype.\n\n"
        "It takes any dtype and rank, and equals NumPy's reshape, squeeze, expand_dims and view. "
        "A `shape` without -1 and 0 makes a ragged field dense. `shape` and `expand` drop the "
        "layout.",
    .input = "image",
    .parameters = parameters,
    .state_size = sizeof(reshape),
    .setup = setup,
    .run = run,
};
