/* pad: ragged fields to dense ones, with their lengths. */
#include <stdlib.h>

#include "operators/batch/batch_fields.h"

enum { LONGEST = -1 };

typedef struct padding {
    int count; /* Of padded axes. With none, the rows must agree and there are no lengths. */
    int axes[FIELD_AXES];
    int64_t size[FIELD_AXES], multiple[FIELD_AXES];
    double fill;
} padding;

typedef struct pad {
    batch_fields chosen;
    padding paddings[MOST_INPUTS];
    bool truncate;
} pad;

static stoker_status by_axis(const stoker_setup *setup, const char *name, const char *field,
                             int axes, int64_t *values, stoker_error **error)
{
    size_t count = stoker_setup_count(setup, name);
    if (count > 1 && count != (size_t)axes)
        return FAIL_INVALID(error, "%s has %zu values, but \"%s\" is padded along %d axes", name,
                            count, field, axes);
    for (int i = 0; i < axes; i++)
        values[i] = stoker_setup_int(setup, name, count > 1 ? i : 0);
    return STOKER_OK;
}

static bool has_target(const stoker_setup *setup)
{
    return stoker_setup_int(setup, "size", 0) != LONGEST ||
           stoker_setup_int(setup, "multiple", 0) > 1;
}

static bool starts_with_objects(const stoker_setup *setup, const char *name,
                                const stoker_tensor *field)
{
    const stoker_role role = setup_field_binding(setup, name).role;
    return role == STOKER_ROLE_BOXES || role == STOKER_ROLE_BOX_DATA ||
           role == STOKER_ROLE_BOX_MASKS || (role == STOKER_ROLE_KEYPOINTS && field->rank == 3);
}

/* Whether one `multiple` is meant for pixels, and so not for the number of objects. */
static bool rounds_pixels(const stoker_setup *setup, const batch_fields *chosen)
{
    bool pixels = false;
    for (size_t i = 0; i < chosen->count; i++) {
        const stoker_role role = setup_field_binding(setup, chosen->names[i]).role;
        pixels |= role == STOKER_ROLE_BOX_MASKS ||
                  (role == STOKER_ROLE_NONE && tensor_is_picture(chosen->fields[i]));
    }
    return pixels && !stoker_setup_count(setup, "axes") &&
           stoker_setup_count(setup, "multiple") == 1;
}

static stoker_status plan_padding(padding *plan, const stoker_setup *setup, const char *name,
                                  bool pixels, stoker_tensor *field, stoker_error **error)
{
    unsigned named;
    TRY(setup_axes(setup, "axes", field->rank, &named, error));
    for (size_t i = 0; i < stoker_setup_count(setup, "axes"); i++)
        TRY(setup_axis(setup, "axes", i, field->rank, &plan->axes[plan->count++], error));
    for (int axis = 0; !named && axis < field->rank; axis++) {
        if (field->shape[axis] == STOKER_VARIES)
            plan->axes[plan->count++] = axis;
    }
    if (!plan->count && has_target(setup))
        return FAIL_INVALID(error, "no axis of \"%s\" varies; name those to pad as axes", name);
    TRY(by_axis(setup, "size", name, plan->count, plan->size, error));
    TRY(by_axis(setup, "multiple", name, plan->count, plan->multiple, error));
    if (pixels && plan->count && plan->axes[0] == 0 && starts_with_objects(setup, name, field))
        plan->multiple[0] = 1;
    for (int i = 0; i < plan->count; i++) {
        int64_t *extent = &field->shape[plan->axes[i]];
        *extent = plan->size[i] == LONGEST ? *extent : plan->size[i];
        if (*extent != STOKER_VARIES)
            *extent = divide_up(*extent, plan->multiple[i]) * plan->multiple[i];
    }
    return check_enlarged(field, STOKER_INVALID, error);
}

static stoker_status declare_lengths(stoker_setup *setup, const char *field, int axes,
                                     stoker_error **error)
{
    stoker_tensor lengths = {sizeof lengths, .dtype = STOKER_INT64, .rank = axes > 1,
                             .shape = {axes}};
    char *name = text_format("%s_length", field);
    stoker_status status =
        name ? stoker_setup_output(setup, name, &lengths, error) : FAIL_MEMORY(error);
    free(name);
    return status;
}

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    pad *self = state;
    batch_fields *chosen = &self->chosen;
    TRY(batch_fields_choose(chosen, setup, error));
    size_t fills = stoker_setup_count(setup, "fill");
    if (fills > 1 && fills != stoker_setup_count(setup, "input"))
        return FAIL_INVALID(error, "fill takes one value, or one for each name of input");
    if (!chosen->count && has_target(setup))
        return FAIL_INVALID(error, "no field is ragged; name one as input, or use pad_image");
    self->truncate = stoker_setup_int(setup, "truncate", 0);
    const bool pixels = rounds_pixels(setup, chosen);
    for (size_t i = 0; i < chosen->count; i++) {
        padding *plan = &self->paddings[i];
        stoker_tensor output = *chosen->fields[i];
        plan->fill = setup_was_given(setup, "fill")
                         ? stoker_setup_float(setup, "fill", fills > 1 ? i : 0)
                         : setup_field_binding(setup, chosen->names[i]).fill;
        TRY(plan_padding(plan, setup, chosen->names[i], pixels, &output, error));
        TRY(stoker_setup_output(setup, chosen->outputs[i], &output, error));
        if (plan->count)
            TRY(declare_lengths(setup, chosen->outputs[i], plan->count, error));
    }
    return STOKER_OK;
}

/* Gives the shape that every row of a field is brought to. */
static stoker_status measure(const pad *self, const stoker_sample *sample, size_t field,
                             stoker_tensor *padded, stoker_error **error)
{
    const padding *plan = &self->paddings[field];
    const char *name = self->chosen.names[field];
    stoker_tensor first = *padded = batch_row(sample, field, 0);
    for (int64_t row = 1; row < stoker_sample_row_count(sample); row++) {
        stoker_tensor each = batch_row(sample, field, row), rest = each;
        for (int i = 0; i < plan->count; i++) {
            int axis = plan->axes[i];
            rest.shape[axis] = padded->shape[axis] = maximum(padded->shape[axis], each.shape[axis]);
        }
        if (memcmp(rest.shape, padded->shape, rest.rank * sizeof *rest.shape) != 0)
            return FAIL_SAMPLE(error, "rows of \"%s\" differ on an axis that is not padded: %s, %s",
                               name, shape_printed(&first).text, shape_printed(&each).text);
    }
    for (int i = 0; i < plan->count; i++) {
        int64_t *extent = &padded->shape[plan->axes[i]], longest = *extent;
        int64_t size = plan->size[i] == LONGEST ? longest : plan->size[i];
        *extent = divide_up(size, plan->multiple[i]) * plan->multiple[i];
        if (longest > *extent && !self->truncate)
            return FAIL_SAMPLE(error,
                               "axis %d of \"%s\" has length %" PRId64 ", over the size %" PRId64
                               "; raise size, or set truncate",
                               plan->axes[i], name, longest, *extent);
    }
    return check_enlarged(padded, STOKER_BAD_SAMPLE, error);
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    const pad *self = state;
    int64_t rows = stoker_sample_row_count(sample);
    for (size_t field = 0, number = 0; field < self->chosen.count; field++) {
        const padding *plan = &self->paddings[field];
        stoker_tensor padded;
        const stoker_tensor *output, *lengths = NULL;
        TRY(measure(self, sample, field, &padded, error));
        padded = tensor_of_rows(&padded, rows);
        TRY(stoker_sample_output(sample, number++, padded.shape, &output, error));
        if (plan->count)
            TRY(stoker_sample_output(sample, number++, NULL, &lengths, error));
        for (int64_t row = 0; row < rows; row++) {
            stoker_tensor from = batch_row(sample, field, row);
            stoker_tensor to = tensor_at(output, 0, row);
            tensor_copy_window(&from, (int64_t[STOKER_MAX_RANK]){0}, plan->fill, &to);
            for (int i = 0; lengths && i < plan->count; i++)
                ((int64_t *)lengths->data)[row * plan->count + i] =
                    minimum(from.shape[plan->axes[i]], to.shape[plan->axes[i]]);
        }
    }
    return STOKER_OK;
}

static const stoker_parameter parameters[] = {
    {FIELDS_PARAMETER("input", "The fields to pad; by default all that are ragged, except text.")},
    {STOKER_PARAMETER("size", INT, "The length to pad to, or one for each axis. -1: the longest."),
     .minimum = LONGEST, .maximum = MOST_VALUES, .min_count = 1, .max_count = FIELD_AXES,
     .default_json = "-1"},
    {STOKER_PARAMETER("multiple", INT,
                      "That length is rounded up to a multiple of this. Where pictures are padded, "
                      "one value leaves the number of boxes alone."),
     .minimum = 1, .maximum = MOST_VALUES, .min_count = 1, .max_count = FIELD_AXES,
     .default_json = "1"},
    {STOKER_PARAMETER(
         "fill", FLOAT,
         "The value of the padding: one, or one for each input. Unless it is given, a mask "
         "has the fill of its role."),
     .min_count = 1, .max_count = MOST_INPUTS, .default_json = "0"},
    {AXES_PARAMETER("axes", "The axes of a sample to pad; by default those that vary.")},
    {STOKER_PARAMETER("truncate", BOOL, "Cut a row that is longer than size, rather than fail."),
     .default_json = "false"},
    {OUTPUTS_PARAMETER},
    {0},
};

const stoker_operator pad_operator = {
    .size = sizeof(stoker_operator),
    .name = "pad",
    .doc =
        "Makes ragged fields dense by padding the rows of a batch at their ends.\n\n"
        "Each row's own length is given as the int64 field `FIELD_length`, which has a column "
        "for each axis if several are padded. It takes any dtype and rank, and equals numpy.pad.",
    .parameters = parameters,
    .per_batch = true,
    .state_size = sizeof(pad),
    .setup = setup,
    .run = run,
};
