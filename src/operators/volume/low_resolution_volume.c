/* low_resolution_volume: as if it had been scanned with larger voxels. */
#include "operators/volume/channel_edit.h"
#include "operators/volume/resampling.h"

static stoker_tensor view_of(const float *data, const int64_t size[SPACE])
{
    stoker_tensor view = {sizeof view, .dtype = STOKER_FLOAT32, .rank = VOLUME_RANK,
                          .shape = {1, size[0], size[1], size[2], 1}};
    tensor_set_contiguous(&view, (void *)data);
    return view;
}

static bool edit(const channel_edit *self, stoker_sample *sample, const channel *values)
{
    const double scale = channel_edit_draw(self, sample);
    volume_resampling down = {0}, up = {0};
    for (int axis = 0; axis < SPACE; axis++) {
        down.source_size[axis] = up.target_size[axis] = values->size[axis];
        down.target_size[axis] = up.source_size[axis] =
            maximum(llrint((double)values->size[axis] * scale), 1);
    }
    stoker_tensor from = view_of(values->source, values->size),
                  to = view_of(values->target, values->size);
    stoker_tensor coarse = view_of(NULL, down.target_size);
    coarse.data = stoker_sample_scratch(sample, tensor_bytes(&coarse));
    return coarse.data && resample_view(sample, &down, true, &from, &coarse) &&
           resample_view(sample, &up, false, &coarse, &to);
}

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    ((channel_edit *)state)->edit = edit;
    return channel_edit_setup(state, setup, "scale", error);
}

static const stoker_parameter parameters[] = {
    {AMOUNT_PARAMETER("scale", "Of the coarse volume's sides: a number, or the range to draw from.",
                      1e-3, 1),
     .default_json = "[0.5, 1.0]"},
    {CHANNEL_CHANCE_PARAMETER},
    {0},
};

const stoker_operator low_resolution_volume_operator = {
    .size = sizeof(stoker_operator),
    .name = "low_resolution_volume",
    .doc = "Shrinks each channel of a volume and enlarges it again, as nnU-Net does.\n\n"
           "It equals PyTorch's nearest-exact and then trilinear, to 1e-5 of the values' "
           "range. " TAKES_VOLUMES,
    .input = "image",
    .parameters = parameters,
    .optional = true,
    .random = true,
    .state_size = sizeof(channel_edit),
    .setup = setup,
    .run = channel_edit_run,
};
