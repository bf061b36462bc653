/* blur_volume: a Gaussian along all three axes. */
#include "operators/volume/channel_edit.h"

static bool edit(const channel_edit *self, stoker_sample *sample, const channel *values)
{
    double sigmas[SPACE];
    for (int axis = 0; axis < SPACE; axis++)
        sigmas[axis] = channel_edit_draw(self, sample);
    void *scratch = stoker_sample_scratch(sample, intensity_blur_scratch(values->size));
    if (scratch)
        intensity_blur(values->source, values->size, sigmas, values->target, scratch);
    return scratch;
}

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    ((channel_edit *)state)->edit = edit;
    return channel_edit_setup(state, setup, "sigma", error);
}

static const stoker_parameter parameters[] = {
    {AMOUNT_PARAMETER("sigma",
                      "In voxels: a number, or the range to draw from for each channel and axis.",
                      0, MOST_BLUR_SIGMA),
     .default_json = "[0.5, 1.0]"},
    {CHANNEL_CHANCE_PARAMETER},
    {0},
};

const stoker_operator blur_volume_operator = {
    .size = sizeof(stoker_operator),
    .name = "blur_volume",
    .doc = "Blurs a volume along all three axes.\n\n"
           "It equals SciPy's gaussian_filter with mode mirror and truncate 3, to 1e-5 of the "
           "values' range. " TAKES_VOLUMES,
    .input = "image",
    .parameters = parameters,
    .optional = true,
    .random = true,
    .state_size = sizeof(channel_edit),
    .setup = setup,
    .run = channel_edit_run,
};
