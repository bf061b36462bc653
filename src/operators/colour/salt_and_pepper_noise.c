/* salt_and_pepper_noise: scattered white and black pixels. */
#include "kernels/colour/noise.h"
#include "operators/colour/frames.h"

typedef struct salt_and_pepper {
    bool per_channel;
    double amount, salt;
    noise_source random;
} salt_and_pepper;

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    ((salt_and_pepper *)state)->per_channel = stoker_setup_int(setup, "per_channel", 0);
    return frames_setup(state, setup, error);
}

static bool edit_frame(const canvas_context *context, void *job, const canvas *source,
                       const canvas *target)
{
    salt_and_pepper *self = job;
    noise_salt_and_pepper(context, &self->random, self->amount, self->salt, self->per_channel,
                          source, target);
    return true;
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    salt_and_pepper own = {((const salt_and_pepper *)state)->per_channel,
                           stoker_sample_number(sample, "amount"),
                           stoker_sample_number(sample, "salt_vs_pepper"), frames_noise(sample)};
    return frames_run(sample, &(frame_work){.edit = edit_frame, .job = &own}, error);
}

static const stoker_parameter parameters[] = {
    {PER_SAMPLE("amount", FLOAT, "The chance that a pixel is replaced.", 0, 1),
     .default_json = "0.05"},
    {PER_SAMPLE("salt_vs_pepper", FLOAT, "The chance that it then is white.", 0, 1),
     .default_json = "0.5"},
    {STOKER_PARAMETER("per_channel", BOOL, "Choose single values, not pixels."),
     .default_json = "false"},
    {0},
};

const stoker_operator salt_and_pepper_noise_operator = {
    .size = sizeof(stoker_operator),
    .name = "salt_and_pepper_noise",
    .doc = "Turns random pixels white or black.\n\n"
           "Each is chosen independently. " TAKES_COLOURS,
    .input = "image",
    .parameters = parameters,
    .optional = true,
    .random = true,
    .state_size = sizeof(salt_and_pepper),
    .setup = setup,
    .run = run,
};
