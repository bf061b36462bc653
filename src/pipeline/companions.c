/* Makes a picture's masks, boxes and keypoints inputs and outputs of a step that moves it. */
#include "pipeline/companions.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/tensor.h"
#include "pipeline/setup_facts.h"

bool role_has_pixels(stoker_role role)
{
    return role == STOKER_ROLE_PICTURE || role == STOKER_ROLE_MASK || role == STOKER_ROLE_BOX_MASKS;
}

bool companion_follows_boxes(const companion_list *list, size_t number, const stoker_tensor *field)
{
    stoker_role role = list->bindings[number]->role;
    return list->boxes >= 0 &&
           ((int)number == list->boxes || role == STOKER_ROLE_BOX_DATA ||
            role == STOKER_ROLE_BOX_MASKS || (role == STOKER_ROLE_KEYPOINTS && field->rank == 3));
}

stoker_tensor companion_with_layout(stoker_role role, const stoker_tensor *field)
{
    stoker_tensor named = *field;
    if (role == STOKER_ROLE_BOX_MASKS && field->rank == 3)
        strcpy(named.layout, "OHW");
    else if (role_has_pixels(role) && field->rank == 2 && !field->layout[0])
        strcpy(named.layout, "HW");
    return named;
}

bool boxes_have_corners(const stoker_tensor *field)
{
    const int64_t *shape = field->shape;
    return field->rank == 3 && (shape[1] == 4 || shape[1] == STOKER_VARIES) &&
           (shape[2] == 2 || shape[2] == STOKER_VARIES);
}

/* NULL if the field suits its role, and otherwise what it should have been. */
static const char *expected_of(stoker_role role, const stoker_tensor *field)
{
    int64_t last = field->rank ? field->shape[field->rank - 1] : 0;
    bool numbers = field->dtype != STOKER_TEXT, open = last == STOKER_VARIES;
    if (role == STOKER_ROLE_BOXES) {
        bool fits = (field->rank == 2 && (last == 4 || open)) || boxes_have_corners(field);
        return numbers && fits ? NULL : "boxes [N, 4] or oriented boxes [N, 4, 2]";
    }
    if (role == STOKER_ROLE_KEYPOINTS) {
        bool fits = (field->rank == 2 || field->rank == 3) && (last == 2 || last == 3 || open);
        return numbers && fits ? NULL : "keypoints [K, 2 or 3] or [N, K, 2 or 3]";
    }
    if (role == STOKER_ROLE_MATRIX) {
        bool fits = field->rank == 2 && field->shape[0] == 3 && last == 3;
        return fits && dtype_is_float(field->dtype) ? NULL : "a matrix [3, 3] of floats";
    }
    if (role == STOKER_ROLE_BOX_DATA)
        return numbers && field->rank > 0 ? NULL : "an array with a row for each box";
    if (role == STOKER_ROLE_BOX_MASKS)
        return field->rank == 3 ? NULL : "masks [N, H, W]";
    return tensor_is_picture(field) ? NULL : "a decoded picture (HWC, CHW or HW)";
}

stoker_status companion_check_role(const stoker_binding *binding, const stoker_tensor *field,
                                   stoker_status code, stoker_error **error)
{
    const char *expected = expected_of(binding->role, field);
    if (!expected)
        return STOKER_OK;
    buffer found = {0};
    tensor_print(field, &found);
    stoker_fail(error, code,
                "\"%s\" moves with \"%s\", so it must be %s, not %s; set_role with the role "
                "\"none\" leaves it alone",
                binding->field, binding->picture, expected, found.failed ? "this" : found.data);
    free(found.data);
    return code;
}

static stoker_status list_companions(companion_list *list, const stoker_setup *setup,
                                     stoker_error **error)
{
    const stoker_binding *binding;
    bool has_boxes = false;
    for (size_t i = 0; (binding = stoker_setup_companion(setup, i)); i++)
        has_boxes |= binding->role == STOKER_ROLE_BOXES;
    const char *output = stoker_setup_string(setup, "output", 0);
    for (size_t i = 0; (binding = stoker_setup_companion(setup, i)); i++) {
        if ((output && strcmp(output, binding->picture) != 0) ||
            (binding->role == STOKER_ROLE_BOX_DATA && !has_boxes))
            continue;
        if (list->count == MOST_COMPANIONS)
            return FAIL_INVALID(error, "a picture can have at most %d companions", MOST_COMPANIONS);
        if (binding->role == STOKER_ROLE_BOXES && list->boxes < 0)
            list->boxes = (int)list->count;
        list->unpaired[list->count] = setup_is_unpaired(setup, binding->field);
        list->bindings[list->count++] = binding;
    }
    return STOKER_OK;
}

stoker_status companions_declare(companion_list *list, stoker_setup *setup, size_t inputs,
                                 const stoker_tensor *result, stoker_error **error)
{
    *list = (companion_list){.first_input = inputs, .boxes = -1};
    TRY(setup_check_left_behind(setup, error));
    TRY(list_companions(list, setup, error));
    for (size_t i = 0; i < list->count; i++) {
        const stoker_binding *binding = list->bindings[i];
        const stoker_tensor *input;
        TRY(stoker_setup_input(setup, binding->field, &input, error));
        stoker_tensor named = companion_with_layout(binding->role, input), output = *input;
        TRY(companion_check_role(binding, &named, STOKER_INVALID, error));
        for (int side = 0; role_has_pixels(binding->role) && side < 2; side++) {
            int64_t extent = result->shape[tensor_axis(result, 'H') + side];
            output.shape[tensor_axis(&named, 'H') + side] =
                extent == STOKER_VARIES ? extent : extent * companion_scale(binding);
        }
        if (binding->role == STOKER_ROLE_BOXES || companion_follows_boxes(list, i, input))
            output.shape[0] = STOKER_VARIES;
        TRY(setup_moved_output(setup, binding->field, &output, inputs + i, error));
    }
    return STOKER_OK;
}
