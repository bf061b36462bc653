/* The shape and dtype of a field that a step makes up. */
#include "operators/sources/new_field.h"

stoker_status new_field_declare(stoker_setup *setup, stoker_tensor *field, bool typed_like,
                                stoker_error **error)
{
    const char *like = stoker_setup_string(setup, "like", 0);
    int rank = (int)stoker_setup_count(setup, "shape");
    if (like && rank)
        return FAIL_INVALID(error, "give shape or like, not both");
    if (like) {
        const stoker_tensor *model;
        TRY(numeric_input(setup, like, &model, error));
        stoker_dtype dtype = typed_like ? model->dtype : field->dtype;
        *field = *model;
        field->dtype = dtype;
    }
    for (int axis = 0; axis < rank; axis++) {
        field->rank = rank;
        field->shape[axis] = stoker_setup_int(setup, "shape", axis);
    }
    field->dtype = setup_dtype(setup, field->dtype);
    TRY(setup_layout(setup, field, error));
    TRY(check_enlarged(field, STOKER_INVALID, error));
    return stoker_setup_output(setup, NULL, field, error);
}

stoker_status new_field_make(stoker_sample *sample, const stoker_tensor **output,
                             stoker_error **error)
{
    const stoker_tensor *model = stoker_sample_input(sample, 0);
    return stoker_sample_output(sample, 0, model ? model->shape : NULL, output, error);
}
