/* gaussian_noise: normal noise added to each value. */
#include "kernels/colour/noise.h"
#include "operators/colour/frames.h"
#include "pipeline/setup_facts.h"

typedef struct gaussian_noise {
    bool clip;
    double mean, sigma;
    noise_source random;
} gaussian_noise;

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    gaussian_noise *self = state;
    self->clip =
        stoker_setup_int(setup, "clip", 0) && setup_input_scale(setup) != SCALE_STANDARDIZED;
    if (self->clip)
        return frames_setup(state, setup, error);
    const stoker_tensor *input;
    TRY(frames_input(setup, &input, error));
    TRY(stoker_setup_output(setup, NULL, input, error));
    setup_set_scale(setup, setup_input_scale(setup));
    return STOKER_OK;
}

static bool edit_frame(const canvas_context *context, void *job, const canvas *source,
                       const canvas *target)
{
    gaussian_noise *self = job;
    noise_gaussian(context, &self->random, self->mean, self->sigma, self->clip, source, target);
    return true;
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    gaussian_noise own = {((const gaussian_noise *)state)->clip,
                          stoker_sample_number(sample, "mean"),
                          stoker_sample_number(sample, "sigma"), frames_noise(sample)};
    if (own.clip)
        TRY(frames_check_range(sample, error));
    return frames_run(sample, &(frame_work){.edit = edit_frame, .job = &own}, error);
}

static const stoker_parameter parameters[] = {
    {PER_SAMPLE("mean", FLOAT, "Of the noise, as a part of white.", -1e6, 1e6),
     .default_json = "0"},
    {PER_SAMPLE("sigma", FLOAT, "Its standard deviation, likewise.", 0, 1e6),
     .default_json = "0.1"},
    {STOKER_PARAMETER("clip", BOOL, "Keep floats in 0..1, unless they come from standardize."),
     .default_json = "true"},
    {0},
};

const stoker_operator gaussian_noise_operator = {
    .size = sizeof(stoker_operator),
    .name = "gaussian_noise",
    .doc = "Adds normal noise to each value, like torchvision's GaussianNoise.\n\n"
           "Integers are rounded and saturate. " TAKES_COLOURS,
    .input = "image",
    .parameters = parameters,
    .optional = true,
    .random = true,
    .state_size = sizeof(gaussian_noise),
    .setup = setup,
    .run = run,
};
