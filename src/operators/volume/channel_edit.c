/* Steps that change each channel of a volume by itself, by an amount that is drawn for it. */
#include "operators/volume/channel_edit.h"

stoker_status channel_edit_setup(channel_edit *self, stoker_setup *setup, const char *amount,
                                 stoker_error **error)
{
    const stoker_tensor *input;
    TRY(stoker_setup_input(setup, NULL, &input, error));
    TRY(volume_find_axes(input, NULL, &self->first_axis, error));
    if (input->dtype == STOKER_BOOL || setup_input_is_mask(setup))
        return FAIL_INVALID(error, "the input is a mask, whose labels must stay as they are");
    if (amount)
        TRY(setup_range(setup, amount, self->range, error));
    TRY(stoker_setup_output(setup, NULL, input, error));
    setup_set_scale(setup, setup_input_scale(setup));
    return STOKER_OK;
}

double channel_edit_draw(const channel_edit *self, stoker_sample *sample)
{
    return self->range[0] + (self->range[1] - self->range[0]) * stoker_random_uniform(sample);
}

double channel_edit_draw_factor(const channel_edit *self, stoker_sample *sample)
{
    if (self->range[0] >= 1 || self->range[1] <= 1)
        return channel_edit_draw(self, sample);
    double end = self->range[stoker_random_integer(sample, 0, 2)];
    return 1 + (end - 1) * stoker_random_uniform(sample);
}

/* For a channel that is not contiguous float32. `spare` has room for two in float32 and one in its
 * own dtype. */
static bool edit_apart(const channel_edit *self, stoker_sample *sample, channel values,
                       const stoker_tensor *from, const stoker_tensor *to, float *spare)
{
    stoker_tensor packed = *from;
    tensor_set_contiguous(&packed, spare + 2 * values.count);
    tensor_copy(from, &packed);
    values.source = values_as(STOKER_FLOAT32, spare, packed.data, packed.dtype, values.count);
    values.target = spare + values.count;
    if (!self->edit(self, sample, &values))
        return false;
    values_convert(packed.data, packed.dtype, values.target, STOKER_FLOAT32, values.count);
    tensor_copy(&packed, to);
    return true;
}

static stoker_tensor channel_of(const stoker_tensor *view, int64_t number)
{
    int64_t inner = view->shape[VOLUME_RANK - 1];
    stoker_tensor volume = tensor_at(view, 0, number / inner);
    return tensor_at(&volume, SPACE, number % inner);
}

stoker_status channel_edit_run(const void *state, stoker_sample *sample, stoker_error **error)
{
    const channel_edit *self = state;
    const stoker_tensor *input = stoker_sample_input(sample, 0), *output;
    TRY(stoker_sample_output(sample, 0, input->shape, &output, error));
    if (stoker_tensor_count(input) <= 0)
        return STOKER_OK;
    stoker_tensor source = volume_view(input, self->first_axis);
    stoker_tensor target = volume_view(output, self->first_axis);
    const int64_t *size = source.shape + 1, inner = size[SPACE];
    channel values = {.size = {size[0], size[1], size[2]}, .count = size[0] * size[1] * size[2]};
    bool direct = input->dtype == STOKER_FLOAT32 && inner == 1;
    size_t spare_bytes =
        size_of_array(values.count, 2 * sizeof(float) + stoker_dtype_size(input->dtype));
    float *spare = direct ? NULL : stoker_sample_scratch(sample, spare_bytes);
    if (!direct && !spare)
        return FAIL_MEMORY(error);
    for (int64_t number = 0; number < source.shape[0] * inner; number++) {
        stoker_tensor from = channel_of(&source, number), to = channel_of(&target, number);
        values.source = from.data;
        values.target = to.data;
        if (stoker_random_uniform(sample) >= stoker_sample_number(sample, "channel_p"))
            tensor_copy(&from, &to);
        else if (!(direct ? self->edit(self, sample, &values)
                          : edit_apart(self, sample, values, &from, &to, spare)))
            return FAIL_MEMORY(error);
    }
    return STOKER_OK;
}
