/* What the operators on tensors of any rank share. */
#include "operators/tensor/common.h"

#include <stdio.h>

stoker_status numeric_input(stoker_setup *setup, const char *name, const stoker_tensor **field,
                            stoker_error **error)
{
    TRY(stoker_setup_input(setup, name, field, error));
    if ((*field)->dtype != STOKER_TEXT)
        return STOKER_OK;
    return name ? FAIL_INVALID(error, "\"%s\" is text, which has no numeric value", name)
                : FAIL_INVALID(error, "the input is text, which has no numeric value");
}

stoker_status setup_axis(const stoker_setup *setup, const char *name, size_t item, int rank,
                         int *axis, stoker_error **error)
{
    int given = (int)stoker_setup_int(setup, name, item);
    if (given < -rank || given >= rank)
        return FAIL_INVALID(error, "%s: there is no axis %d among %d", name, given, rank);
    *axis = given < 0 ? given + rank : given;
    return STOKER_OK;
}

stoker_status setup_axes(const stoker_setup *setup, const char *name, int rank, unsigned *axes,
                         stoker_error **error)
{
    *axes = 0;
    for (size_t item = 0; item < stoker_setup_count(setup, name); item++) {
        int axis;
        TRY(setup_axis(setup, name, item, rank, &axis, error));
        if (*axes >> axis & 1)
            return FAIL_INVALID(error, "%s names axis %d twice", name, axis);
        *axes |= 1U << axis;
    }
    return STOKER_OK;
}

stoker_status setup_layout(const stoker_setup *setup, stoker_tensor *field, stoker_error **error)
{
    const char *layout = stoker_setup_string(setup, "layout", 0);
    if (!layout)
        return STOKER_OK;
    bool sound = !layout[0] || strlen(layout) == (size_t)field->rank;
    for (const char *letter = layout; sound && *letter; letter++)
        sound = *letter >= 'A' && *letter <= 'Z' && !strchr(letter + 1, *letter);
    if (!sound)
        return FAIL_INVALID(error,
                            "layout needs a different capital for each of %d axes, not \"%s\"",
                            field->rank, layout);
    snprintf(field->layout, sizeof field->layout, "%s", layout);
    return STOKER_OK;
}

void field_drop_axis(stoker_tensor *field, int axis)
{
    field->rank--;
    memmove(field->shape + axis, field->shape + axis + 1, (field->rank - axis) * sizeof(int64_t));
    if (field->layout[0])
        memmove(field->layout + axis, field->layout + axis + 1, field->rank - axis + 1);
}

stoker_status field_insert_axis(stoker_tensor *field, int axis, int64_t extent, char letter,
                                stoker_error **error)
{
    if (field->rank >= FIELD_AXES)
        return FAIL_INVALID(error, "a field can have %d axes at most", FIELD_AXES);
    memmove(field->shape + axis + 1, field->shape + axis, (field->rank - axis) * sizeof(int64_t));
    field->shape[axis] = extent;
    if (letter && field->layout[0] && !strchr(field->layout, letter)) {
        memmove(field->layout + axis + 1, field->layout + axis, field->rank - axis + 1);
        field->layout[axis] = letter;
    } else {
        field->layout[0] = '\0';
    }
    field->rank++;
    return STOKER_OK;
}

stoker_status check_enlarged(const stoker_tensor *field, stoker_status code, stoker_error **error)
{
    size_t count = 1;
    for (int axis = 0; axis < field->rank; axis++)
        count = size_of_array(maximum(field->shape[axis], 1), count);
    if (count <= MOST_VALUES)
        return STOKER_OK;
    return FAIL(error, code, "a result of shape %s is over the limit of 2^30 values",
                shape_printed(field).text);
}

shape_text shape_printed(const stoker_tensor *tensor)
{
    shape_text shape = {"["};
    size_t length = 1;
    for (int axis = 0; axis < tensor->rank; axis++) {
        char *end = shape.text + length;
        size_t room = sizeof shape.text - length;
        const char *joint = axis ? ", " : "";
        length += tensor->shape[axis] < 0
                      ? snprintf(end, room, "%s?", joint)
                      : snprintf(end, room, "%s%" PRId64, joint, tensor->shape[axis]);
    }
    shape.text[length] = ']';
    return shape;
}

void *sample_workspace(stoker_sample *sample, const stoker_tensor *tensor, stoker_dtype dtype)
{
    size_t bytes = size_of_array(stoker_tensor_count(tensor), stoker_dtype_size(dtype));
    return tensor->dtype == dtype ? tensor->data : stoker_sample_scratch(sample, bytes);
}

const void *sample_values(stoker_sample *sample, const stoker_tensor *tensor, stoker_dtype dtype)
{
    void *spare = sample_workspace(sample, tensor, dtype);
    return spare ? values_as(dtype, spare, tensor->data, tensor->dtype, stoker_tensor_count(tensor))
                 : NULL;
}

void workspace_store(const stoker_tensor *tensor, const void *values, stoker_dtype dtype)
{
    if (tensor->dtype != dtype)
        values_convert(tensor->data, tensor->dtype, values, dtype, stoker_tensor_count(tensor));
}
