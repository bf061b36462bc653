/* gamma_volume: bends each channel between its least and greatest value. */
#include "operators/volume/channel_edit.h"

typedef struct gamma_volume {
    channel_edit base;
    bool invert, retain_stats;
} gamma_volume;

static bool edit(const channel_edit *base, stoker_sample *sample, const channel *values)
{
    const gamma_volume *self = (const gamma_volume *)base;
    intensities before = intensities_of(values->source, values->count);
    intensity_gamma(values->source, values->count, self->invert ? before.highest : before.lowest,
                    self->invert ? before.lowest : before.highest,
                    (float)channel_edit_draw_factor(base, sample), values->target);
    if (!self->retain_stats)
        return true;
    intensities after = intensities_of(values->target, values->count);
    intensity_line line = {(float)after.mean,
                           after.deviation > 0 ? (float)(before.deviation / after.deviation) : 0,
                           (float)before.mean, -INFINITY, INFINITY};
    intensity_map(values->target, values->count, line, values->target);
    return true;
}

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    gamma_volume *self = state;
    *self = (gamma_volume){{.edit = edit},
                           stoker_setup_int(setup, "invert", 0),
                           stoker_setup_int(setup, "retain_stats", 0)};
    return channel_edit_setup(&self->base, setup, "gamma", error);
}

static const stoker_parameter parameters[] = {
    {AMOUNT_PARAMETER("gamma", "A number, or the range to draw from. " FACTOR_DRAW, 1e-3, 1e3),
     .default_json = "[0.7, 1.5]"},
    {STOKER_PARAMETER("invert", BOOL, "Count the greatest value as 0 and the least as 1."),
     .default_json = "false"},
    {STOKER_PARAMETER("retain_stats", BOOL, "Give the channel back its mean and deviation."),
     .default_json = "true"},
    {CHANNEL_CHANCE_PARAMETER},
    {0},
};

const stoker_operator gamma_volume_operator = {
    .size = sizeof(stoker_operator),
    .name = "gamma_volume",
    .doc =
        "Raises each channel of a volume to a power, with its range as 0..1, as nnU-Net does.\n\n"
        "It equals MONAI's AdjustContrast to 1e-5 of the values' range. " TAKES_VOLUMES,
    .input = "image",
    .parameters = parameters,
    .optional = true,
    .random = true,
    .state_size = sizeof(gamma_volume),
    .setup = setup,
    .run = channel_edit_run,
};
