/* shot_noise: the noise of counting photons. */
#include "kernels/colour/noise.h"
#include "operators/colour/frames.h"

typedef struct shot_noise {
    double photons;
    noise_source random;
} shot_noise;

static bool edit_frame(const canvas_context *context, void *job, const canvas *source,
                       const canvas *target)
{
    shot_noise *self = job;
    return noise_shot(context, &self->random, self->photons, source, target);
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    (void)state;
    TRY(frames_check_range(sample, error));
    shot_noise own = {stoker_sample_number(sample, "photons"), frames_noise(sample)};
    return frames_run(sample, &(frame_work){.edit = edit_frame, .job = &own}, error);
}

static const stoker_parameter parameters[] = {
    {PER_SAMPLE("photons", FLOAT, "How many make white. Fewer give more noise.", 0.001, 1e9),
     .default_json = "60"},
    {0},
};

const stoker_operator shot_noise_operator = {
    .size = sizeof(stoker_operator),
    .name = "shot_noise",
    .doc = "Replaces each value by a Poisson count of photons, scaled back.\n\n"
           "For values in 0..1 it is poisson(value * photons) / photons, clipped. " TAKES_COLOURS,
    .input = "image",
    .parameters = parameters,
    .optional = true,
    .random = true,
    .setup = frames_setup,
    .run = run,
};
