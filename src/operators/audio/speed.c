/* speed: a waveform played faster or slower. */
#include <math.h>

#include "operators/audio/resampling.h"

typedef struct speed {
    const audio_driver *driver;
} speed;

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    const stoker_tensor *input;
    TRY(audio_input(setup, NULL, AUDIO_WAVEFORM, &input, error));
    TRY(audio_driver_find(&((speed *)state)->driver, error));
    return audio_declare(setup, input, STOKER_VARIES, error);
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    const speed *self = state;
    const stoker_tensor *input = stoker_sample_input(sample, 0);
    double factor = stoker_sample_number(sample, "factor");
    int64_t length = audio_length(input), new_length = (int64_t)ceil((double)length / factor);
    if (factor == 1)
        return audio_output_part(sample, 0, length, PADDING_CONSTANT, 0, error);
    float *target;
    TRY(audio_output_of_length(sample, new_length, &target, error));
    for (int64_t row = 0; length && row < audio_rows(input); row++)
        TRY(self->driver->resample(factor, (const float *)input->data + row * length, length, 1,
                                   target + row * new_length, new_length, error));
    return STOKER_OK;
}

static const stoker_parameter parameters[] = {
    {STOKER_PARAMETER("factor", FLOAT, "Above 1 is faster and higher."), .required = true,
     .per_sample = true, .minimum = 0.01, .maximum = 100},
    {0},
};

const stoker_operator speed_operator = {
    .size = sizeof(stoker_operator),
    .name = "speed",
    .doc = "Plays a waveform faster or slower, which changes its pitch too.\n\n"
           "Takes float32 T or CT, keeps the sample rate, and turns n samples into "
           "ceil(n / factor). It equals librosa.resample from a rate of factor to one of 1, within "
           "1e-5. Needs the ffmpeg module.",
    .input = "audio",
    .parameters = parameters,
    .optional = true,
    .state_size = sizeof(speed),
    .setup = setup,
    .run = run,
};
