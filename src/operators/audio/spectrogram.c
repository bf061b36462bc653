/* spectrogram: the power at each frequency and time. */
#include "operators/audio/stft.h"
#include "pipeline/setup_facts.h"

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    stft *self = state;
    const stoker_tensor *input;
    TRY(audio_input(setup, NULL, AUDIO_WAVEFORM, &input, error));
    TRY(stft_setup(self, setup, error));
    stoker_tensor output = stft_describe(self, input, self->bins);
    TRY(stoker_setup_output(setup, NULL, &output, error));
    setup_set_scale(setup, SCALE_POWER);
    return STOKER_OK;
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    const stft *self = state;
    const stoker_tensor *input = stoker_sample_input(sample, 0);
    TRY(stft_check(self, input, error));
    stoker_tensor output = stft_describe(self, input, self->bins);
    float *target;
    TRY(audio_output(sample, output.rank, output.shape, &target, error));
    return stft_run(self, sample, input, NULL, self->bins, target, error);
}

static const stoker_parameter parameters[] = {
    STFT_PARAMETERS,
    {HOP_PARAMETER("The samples from one frame to the next; by default win_length // 4.")},
    {0},
};

const stoker_operator spectrogram_operator = {
    .size = sizeof(stoker_operator),
    .name = "spectrogram",
    .doc = "Gives the power of a waveform at each frequency and time.\n\n"
           "Turns float32 T or CT into FT or CFT, with n_fft // 2 + 1 rows. It equals "
           "abs(librosa.stft(y)) ** power within 1e-5 of the largest value. Needs the fftw module.",
    .input = "audio",
    .parameters = parameters,
    .state_size = sizeof(stft),
    .setup = setup,
    .release = stft_release,
    .run = run,
};
