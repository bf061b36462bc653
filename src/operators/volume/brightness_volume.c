/* brightness_volume: multiplies each channel by a factor. */
#include "operators/volume/channel_edit.h"

static bool edit(const channel_edit *self, stoker_sample *sample, const channel *values)
{
    intensity_line line = {.factor = (float)channel_edit_draw_factor(self, sample),
                           .lowest = -INFINITY,
                           .highest = INFINITY};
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

const stoker_operator brightness_volume_operator = {
    .size = sizeof(stoker_operator),
    .name = "brightness_volume",
    .doc = "Multiplies each channel of a volume by a factor of its own, as nnU-Net "
           "does.\n\n" TAKES_VOLUMES,
    .input = "image",
    .parameters = parameters,
    .optional = true,
    .random = true,
    .state_size = sizeof(channel_edit),
    .setup = setup,
    .run = channel_edit_run,
};
