/* contrast_volume: moves values away from their channel's mean. */
#include "operators/volume/channel_edit.h"

static bool edit(const channel_edit *self, stoker_sample *sample, const channel *values)
{
    intensities before = intensities_of(values->source, values->count);
    intensity_line line = {(float)before.mean, (float)channel_edit_draw_factor(self, sample),
                           (float)before.mean, before.lowest, before.highest};
    intensity_map(values->source, values->count, line, values->target);
    return true;
}

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    ((channel_edit *)state)->edit = edit;
    return channel_edit_setup(state, setup, "factor", error);
}

static const stoker_parameter parameters[] = {
    {AMOUNT_PARAMETER("factor", "A number, or the range to draw from. " FACTOR_DRAW, 0, 1e6),
     .default_json = "[0.75, 1.25]"},
    {CHANNEL_CHANCE_PARAMETER},
    {0},
};

const stoker_operator contrast_volume_operator = {
    .size = sizeof(stoker_operator),
    .name = "contrast_volume",
    .doc = "Moves each channel of a volume away from its mean, as nnU-Net does.\n\n"
           "Values stay between the channel's least and greatest. " TAKES_VOLUMES,
    .input = "image",
    .parameters = parameters,
    .optional = true,
    .random = true,
    .state_size = sizeof(channel_edit),
    .setup = setup,
    .run = channel_edit_run,
};
