/* noise_volume: normal noise added to each voxel. */
#include "operators/colour/frames.h"
#include "operators/volume/channel_edit.h"

enum { RUN = 512 };

static bool edit(const channel_edit *self, stoker_sample *sample, const channel *values)
{
    (void)self;
    const colour_kernels *with = &sample_kernels(sample)->colour;
    const float sigma = (float)stoker_sample_number(sample, "sigma");
    noise_source random = frames_noise(sample);
    _Alignas(32) float noise[RUN];
    for (int64_t first = 0; first < values->count; first += RUN) {
        int64_t count = minimum(RUN, values->count - first);
        with->random_normals(&random, RUN, noise);
        with->add_noise(values->source + first, sigma, 0, count, noise);
        memcpy(values->target + first, noise, count * sizeof *noise);
    }
    return true;
}

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    ((channel_edit *)state)->edit = edit;
    return channel_edit_setup(state, setup, NULL, error);
}

static const stoker_parameter parameters[] = {
    {PER_SAMPLE("sigma", FLOAT, "The standard deviation, in the volume's own values.", 0, 1e9),
     .default_json = "{\"uniform\": [0.0, 0.1]}"},
    {CHANNEL_CHANCE_PARAMETER},
    {0},
};

const stoker_operator noise_volume_operator = {
    .size = sizeof(stoker_operator),
    .name = "noise_volume",
    .doc = "Adds normal noise to each voxel of a volume, without clipping.\n\n" TAKES_VOLUMES,
    .input = "image",
    .parameters = parameters,
    .optional = true,
    .random = true,
    .state_size = sizeof(channel_edit),
    .setup = setup,
    .run = channel_edit_run,
};
