/* gain: a louder or softer waveform. */
#include <math.h>

#include "operators/audio/audio_field.h"

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    (void)state;
    const stoker_tensor *input;
    TRY(audio_input(setup, NULL, AUDIO_WAVEFORM, &input, error));
    return stoker_setup_output(setup, NULL, input, error);
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    (void)state;
    const stoker_tensor *input = stoker_sample_input(sample, 0);
    const float *source = input->data;
    float factor = (float)pow(10, stoker_sample_number(sample, "db") / 20), *target;
    TRY(audio_output_of_length(sample, audio_length(input), &target, error));
    for (int64_t i = 0, count = stoker_tensor_count(input); i < count; i++)
        target[i] = source[i] * factor;
    return STOKER_OK;
}

static const stoker_parameter parameters[] = {
    {STOKER_PARAMETER("db", FLOAT, "The change of level, in decibels."), .required = true,
     .per_sample = true, .minimum = -200, .maximum = 200},
    {0},
};

const stoker_operator gain_operator = {
    .size = sizeof(stoker_operator),
    .name = "gain",
    .doc = "Makes a waveform louder or softer.\n\n"
           "Multiplies float32 T or CT by 10 ** (db / 20), and does not clip.",
    .input = "audio",
    .parameters = parameters,
    .optional = true,
    .setup = setup,
    .run = run,
};
