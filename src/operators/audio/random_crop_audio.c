/* random_crop_audio: a random stretch of time. */
#include "operators/audio/audio_field.h"

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    return length_setup(state, setup, error);
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    int64_t whole = audio_length(stoker_sample_input(sample, 0)), length;
    TRY(length_of_sample(state, sample, &length, error));
    return audio_output_part(sample, stoker_random_integer(sample, 0, whole - length + 1), length,
                             PADDING_CONSTANT, 0, error);
}

static const stoker_parameter parameters[] = {LENGTH_PARAMETERS, {0}};

const stoker_operator random_crop_audio_operator = {
    .size = sizeof(stoker_operator),
    .name = "random_crop_audio",
    .doc = "Takes a random stretch of a waveform or a spectrogram.\n\n"
           "Takes float32 T, CT, FT, CFT or TF. Every start is equally likely. A shorter input is "
           "kept whole, and zeros follow it. Straight after decode_audio, only the stretch of a "
           "WAV or FLAC file is decoded.",
    .input = "audio",
    .parameters = parameters,
    .optional = true,
    .random = true,
    .state_size = sizeof(wanted_length),
    .setup = setup,
    .run = run,
};
