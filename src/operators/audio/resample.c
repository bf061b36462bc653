/* resample: a waveform at another sample rate. */
#include "operators/audio/resampling.h"
#include "pipeline/lineage.h"

typedef struct resample {
    const audio_driver *driver;
    rate_source rate;
} resample;

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    resample *self = state;
    const stoker_tensor *input;
    TRY(audio_input(setup, NULL, AUDIO_WAVEFORM, &input, error));
    TRY(rate_setup(&self->rate, setup, error));
    TRY(audio_driver_find(&self->driver, error));
    TRY(audio_declare(setup, input, STOKER_VARIES, error));
    return setup_declare_rate(setup, error);
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    const resample *self = state;
    const stoker_tensor *input = stoker_sample_input(sample, 0);
    int64_t source_rate, target_rate = (int64_t)stoker_sample_number(sample, "rate");
    resampling change;
    TRY(rate_of_sample(self->rate, sample, &source_rate, error));
    TRY(resampling_plan(&change, self->driver, source_rate, target_rate, error));
    int64_t length = audio_length(input), new_length = resampling_length(&change, length);
    excerpt source = {input->data, audio_rows(input), length, 0, length};
    excerpt target = {NULL, source.channels, new_length, 0, new_length};
    TRY(audio_output_of_length(sample, new_length, &target.values, error));
    TRY(resampling_run(&change, sample, &source, &target, error));
    return rate_write(sample, target_rate, error);
}

static const stoker_parameter parameters[] = {
    {STOKER_PARAMETER("rate", INT, "The new sample rate."), .required = true, .per_sample = true,
     .minimum = 1, .maximum = HIGHEST_RATE},
    {SR_PARAMETER},
    {RATE_OUTPUT_PARAMETER},
    {0},
};

const stoker_operator resample_operator = {
    .size = sizeof(stoker_operator),
    .name = "resample",
    .doc = "Gives a waveform another sample rate.\n\n"
           "Takes float32 T or CT, and turns n samples into ceil(n * rate / sr). It equals "
           "librosa.resample, which is libsoxr's high quality, within 1e-5. Needs the ffmpeg "
           "module.",
    .input = "audio",
    .parameters = parameters,
    .state_size = sizeof(resample),
    .setup = setup,
    .run = run,
};
