/* What the operators on pictures share. */
#include "operators/picture_field.h"

#include <stdlib.h>

#include "base/tensor.h"
#include "kernels/taps.h"

const char *const filter_names[] = {FILTER_NAMES, NULL};
const char *const layout_names[] = {"CHW", "HWC", NULL};

stoker_status picture_input(stoker_setup *setup, const stoker_tensor **field, stoker_error **error)
{
    TRY(stoker_setup_input(setup, NULL, field, error));
    if (tensor_is_picture(*field))
        return STOKER_OK;
    buffer found = {0};
    tensor_print(*field, &found);
    if (tensor_axis(*field, 'T') >= 0)
        buffer_print(&found, "; sound has its own steps, such as standardize, random_crop_audio, "
                             "add_noise and spec_augment");
    stoker_fail(error, STOKER_INVALID, "the input must be a picture (HWC, CHW or HW), not %s",
                found.failed ? "this" : found.data);
    free(found.data);
    return STOKER_INVALID;
}

stoker_status picture_output_alike(stoker_setup *setup, stoker_error **error)
{
    const stoker_tensor *input;
    TRY(picture_input(setup, &input, error));
    return stoker_setup_output(setup, NULL, input, error);
}

stoker_status picture_output(stoker_setup *setup, int64_t height, int64_t width,
                             stoker_error **error)
{
    const stoker_tensor *input;
    TRY(picture_input(setup, &input, error));
    stoker_tensor output = *input;
    output.shape[tensor_axis(input, 'H')] = height;
    output.shape[tensor_axis(input, 'W')] = width;
    return stoker_setup_output(setup, NULL, &output, error);
}

stoker_status picture_output_of_size(stoker_setup *setup, int64_t size[2], stoker_error **error)
{
    size[0] = stoker_setup_int(setup, "size", 0);
    size[1] = stoker_setup_int(setup, "size", 1);
    return picture_output(setup, size[0], size[1], error);
}

void picture_set_layout(const stoker_setup *setup, stoker_tensor *field)
{
    const char *layout = stoker_setup_string(setup, "layout", 0);
    if (!layout || tensor_axis(field, 'C') < 0)
        return;
    const stoker_tensor before = *field;
    for (int i = 0; i < 3; i++) {
        field->layout[field->rank - 3 + i] = layout[i];
        field->shape[field->rank - 3 + i] = before.shape[tensor_axis(&before, layout[i])];
    }
}

stoker_status picture_apply_antialias(const stoker_setup *setup, stoker_filter *filter,
                                      stoker_error **error)
{
    if (stoker_setup_int(setup, "antialias", 0) || *filter == STOKER_FILTER_NEAREST)
        return STOKER_OK;
    *filter = filter_as_in_pillow(*filter);
    if (*filter != STOKER_FILTER_BILINEAR && *filter != STOKER_FILTER_BICUBIC)
        return FAIL_INVALID(error,
                            "only the filters bilinear and bicubic can do without antialias");
    *filter = *filter == STOKER_FILTER_BILINEAR ? STOKER_FILTER_BILINEAR_ALIASED
                                                : STOKER_FILTER_BICUBIC_ALIASED;
    return STOKER_OK;
}
