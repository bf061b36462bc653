/* take: chosen places along one axis. */
#include <stdlib.h>

#include "operators/tensor/common.h"
#include "operators/tensor/cut_check.h"

typedef struct take {
    int axis;
    bool by_field;
    stoker_tensor listed; /* The parameter "indices". */
} take;

/* The axes of the indices stand in place of `axis`. */
static stoker_tensor shape_after(const stoker_tensor *input, int axis, const stoker_tensor *indices)
{
    stoker_tensor result = *input;
    if (indices->rank == 1) {
        result.shape[axis] = indices->shape[0];
        return result;
    }
    field_drop_axis(&result, axis);
    for (int i = 0; i < indices->rank; i++)
        field_insert_axis(&result, axis + i, indices->shape[i], 0, NULL);
    if (input->rank == 1)
        memcpy(result.layout, indices->layout, sizeof result.layout);
    return result;
}

static stoker_status list_indices(take *self, const stoker_setup *setup, stoker_error **error)
{
    int64_t count = (int64_t)stoker_setup_count(setup, "indices");
    int64_t *places = calloc(count, sizeof *places);
    for (int64_t i = 0; places && i < count; i++)
        places[i] = stoker_setup_int(setup, "indices", i);
    self->listed =
        (stoker_tensor){sizeof self->listed, places, STOKER_INT64,
                        .rank = stoker_setup_int(setup, "keepdims", 0), .shape = {count}};
    if (self->listed.rank == 0 && count > 1)
        return FAIL_INVALID(error, "keepdims can be false only for one index");
    return places ? STOKER_OK : FAIL_MEMORY(error);
}

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    take *self = state;
    const stoker_tensor *input, *indices = &self->listed;
    TRY(numeric_input(setup, NULL, &input, error));
    TRY(setup_axis(setup, "axis", 0, input->rank, &self->axis, error));
    const char *by = stoker_setup_string(setup, "indices_field", 0);
    self->by_field = by;
    if (self->by_field == (stoker_setup_count(setup, "indices") > 0))
        return FAIL_INVALID(error, "give either indices or indices_field");
    TRY(by ? numeric_input(setup, by, &indices, error) : list_indices(self, setup, error));
    if (dtype_is_float(indices->dtype) || (indices->dtype == STOKER_BOOL && indices->rank != 1))
        return FAIL_INVALID(error,
                            "indices_field needs integers, or bools along one axis, not %s %s",
                            stoker_dtype_name(indices->dtype), shape_printed(indices).text);
    if (input->rank - 1 + indices->rank > FIELD_AXES)
        return FAIL_INVALID(error, "a field can have %d axes at most", FIELD_AXES);
    stoker_tensor output = shape_after(input, self->axis, indices);
    if (indices->dtype == STOKER_BOOL)
        output.shape[self->axis] = STOKER_VARIES;
    TRY(check_enlarged(&output, STOKER_INVALID, error));
    TRY(setup_moved_output(setup, NULL, &output, 0, error));
    return check_cut(setup, self->axis, error);
}

/* Turns the values of `indices`, which `places` has, into places inside the axis. */
static stoker_status resolve(stoker_tensor *indices, int64_t *places, int axis, int64_t extent,
                             stoker_error **error)
{
    int64_t count = stoker_tensor_count(indices);
    if (indices->dtype == STOKER_BOOL) {
        if (count != extent)
            return FAIL_SAMPLE(
                error, "axis %d has length %" PRId64 ", but indices_field has %" PRId64 " bools",
                axis, extent, count);
        indices->shape[0] = 0;
        for (int64_t i = 0; i < count; i++) {
            if (places[i])
                places[indices->shape[0]++] = i;
        }
        return STOKER_OK;
    }
    for (int64_t i = 0; i < count; i++) {
        if (places[i] < -extent || places[i] >= extent)
            return FAIL_SAMPLE(error, "axis %d has length %" PRId64 ", and so no index %" PRId64,
                               axis, extent, places[i]);
        places[i] += places[i] < 0 ? extent : 0;
    }
    return STOKER_OK;
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    const take *self = state;
    const stoker_tensor *input = stoker_sample_input(sample, 0), *output;
    stoker_tensor indices = self->by_field ? *stoker_sample_input(sample, 1) : self->listed;
    int64_t count = stoker_tensor_count(&indices);
    int64_t *places = stoker_sample_scratch(sample, size_of_array(count, sizeof *places));
    if (!places)
        return FAIL_MEMORY(error);
    values_convert(places, STOKER_INT64, indices.data, indices.dtype, count);
    TRY(resolve(&indices, places, self->axis, input->shape[self->axis], error));
    stoker_tensor result = shape_after(input, self->axis, &indices);
    if (count > input->shape[self->axis])
        TRY(check_enlarged(&result, STOKER_BAD_SAMPLE, error));
    TRY(stoker_sample_output(sample, 0, result.shape, &output, error));
    tensor_take(input, self->axis, places, stoker_tensor_count(&indices), output->data);
    return STOKER_OK;
}

static void release(void *state)
{
    free(((take *)state)->listed.data);
}

static const stoker_parameter parameters[] = {
    {STOKER_PARAMETER("indices", INT, "The places to take; from the end if negative."),
     .min_count = 1, .max_count = 1 << 20},
    {AXIS_PARAMETER("axis", "The axis of a sample."), .default_json = "0"},
    {STOKER_PARAMETER("indices_field", STRING,
                      "In place of indices, a field: integers of any rank, or a bool for each "
                      "place, which keeps it if true.")},
    {STOKER_PARAMETER("keepdims", BOOL, "With false, one index takes the axis away."),
     .default_json = "true"},
    {0},
};

const stoker_operator take_operator = {
    .size = sizeof(stoker_operator),
    .name = "take",
    .doc = "Gathers places along one axis, in any order and with repeats.\n\n"
           "It takes any dtype and rank, and equals numpy.take, or with bools numpy.compress. An "
           "index outside the axis makes a bad sample.",
    .input = "image",
    .parameters = parameters,
    .optional = true,
    .state_size = sizeof(take),
    .setup = setup,
    .release = release,
    .run = run,
};
