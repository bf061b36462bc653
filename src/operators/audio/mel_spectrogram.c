/* mel_spectrogram: the power in each mel band at each time. */
#include "operators/audio/mel.h"
#include "pipeline/setup_facts.h"

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    mel *self = state;
    const stoker_tensor *input;
    TRY(audio_input(setup, NULL, AUDIO_EITHER, &input, error));
    if (setup_input_scale(setup) == SCALE_DECIBELS)
        return FAIL_INVALID(error, "it adds up power, so it must come before to_decibels");
    TRY(mel_setup(self, setup, input, "norm", error));
    stoker_tensor output = stft_describe(&self->transform, input, self->bands);
    TRY(stoker_setup_output(setup, NULL, &output, error));
    setup_set_scale(setup, SCALE_POWER);
    return STOKER_OK;
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    const mel *self = state;
    stoker_tensor output =
        stft_describe(&self->transform, stoker_sample_input(sample, 0), self->bands);
    float *target;
    TRY(audio_output(sample, output.rank, output.shape, &target, error));
    return mel_run(self, sample, target, error);
}

static const stoker_parameter parameters[] = {MEL_PARAMETERS("norm"), {0}};

const stoker_operator mel_spectrogram_operator = {
    .size = sizeof(stoker_operator),
    .name = "mel_spectrogram",
    .doc = "Gives the power in each mel band at each time.\n\n"
           "Turns a float32 waveform, T or CT, into FT or CFT; that needs the fftw module. An "
           "input that is FT or CFT already is taken as a spectrogram, and only filtered. It "
           "equals librosa.feature.melspectrogram within 0.01 dB, down to 80 dB below the peak.",
    .input = "audio",
    .parameters = parameters,
    .state_size = sizeof(mel),
    .setup = setup,
    .release = stft_release,
    .run = run,
};
