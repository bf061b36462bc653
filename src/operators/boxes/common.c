/* Boxes and their columns as a step's inputs, and finding those of a picture. */
#include "operators/boxes/common.h"

#include <inttypes.h>
#include <string.h>

#include "base/tensor.h"
#include "pipeline/setup_facts.h"

stoker_status boxes_input(stoker_setup *setup, const char *name, bool may_be_oriented,
                          const stoker_tensor **field, stoker_error **error)
{
    TRY(stoker_setup_input(setup, name, field, error));
    if (boxes_have_corners(*field) && (*field)->dtype != STOKER_TEXT)
        return may_be_oriented
                   ? STOKER_OK
                   : FAIL_INVALID(error, "it takes no oriented boxes; see convert_oriented_boxes");
    int rank = (*field)->rank;
    int64_t last = rank == 1 || rank == 2 ? (*field)->shape[rank - 1] : 0;
    if ((*field)->dtype == STOKER_TEXT || (last != 4 && last != STOKER_VARIES))
        return FAIL_INVALID(error, "boxes must be numbers of shape [N, 4] or [4]");
    return STOKER_OK;
}

stoker_status boxes_of_picture(const stoker_setup *setup, const char **name, stoker_error **error)
{
    const stoker_binding *binding;
    for (size_t i = 0; (binding = stoker_setup_companion(setup, i)); i++) {
        *name = binding->field;
        if (binding->role == STOKER_ROLE_BOXES)
            return STOKER_OK;
    }
    return FAIL_INVALID(error, "the picture has no boxes as pixel x0, y0, x1, y1: that is the "
                               "field \"boxes\", or one named by set_role");
}

const char *boxes_label_field(const stoker_setup *setup)
{
    const char *name = stoker_setup_string(setup, "label_field", 0);
    const bool other = !setup_was_given(setup, "label_field") && !setup_field(setup, name);
    return other && setup_field(setup, "labels") ? "labels" : name;
}

stoker_status boxes_count(const stoker_tensor *boxes, int64_t *count, stoker_error **error)
{
    if (boxes_are_oriented(boxes)) {
        *count = boxes->shape[0];
        return boxes_have_corners(boxes)
                   ? STOKER_OK
                   : FAIL_SAMPLE(error, "an oriented box has 4 corners of 2 numbers");
    }
    int64_t last = boxes->shape[boxes->rank - 1];
    *count = stoker_tensor_count(boxes) / 4;
    if (last != 4 && stoker_tensor_count(boxes) > 0)
        return FAIL_SAMPLE(error, "a box has 4 numbers, not %" PRId64, last);
    return STOKER_OK;
}

stoker_status boxes_column_input(stoker_setup *setup, const char *name, stoker_error **error)
{
    const stoker_tensor *field;
    TRY(stoker_setup_input(setup, name, &field, error));
    if (field->dtype == STOKER_TEXT)
        return FAIL_INVALID(error, "the field \"%s\" must be numbers, not text", name);
    return STOKER_OK;
}

stoker_status boxes_check_column(const stoker_tensor *column, const char *name, int64_t boxes,
                                 stoker_error **error)
{
    if (stoker_tensor_count(column) == boxes)
        return STOKER_OK;
    return FAIL_SAMPLE(error, "\"%s\" has %" PRId64 " numbers for %" PRId64 " boxes", name,
                       stoker_tensor_count(column), boxes);
}

stoker_status boxes_take_rows(const companion_list *list, stoker_sample *sample,
                              const int64_t *rows, int64_t count, stoker_tensor *tensors,
                              stoker_error **error)
{
    for (size_t i = 0; i < list->count; i++) {
        stoker_tensor *tensor = &tensors[i];
        if (!companion_follows_boxes(list, i, tensor))
            continue;
        const char *source = tensor->data;
        tensor->shape[0] = count;
        tensor_set_contiguous(tensor, stoker_sample_scratch(sample, tensor_bytes(tensor)));
        if (!tensor->data)
            return FAIL_MEMORY(error);
        const int64_t bytes = tensor->strides[0];
        for (int64_t row = 0; row < count; row++)
            memcpy((char *)tensor->data + row * bytes, source + rows[row] * bytes, bytes);
    }
    return STOKER_OK;
}
