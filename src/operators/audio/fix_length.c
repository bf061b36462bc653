/* fix_length: audio cut or padded at its end. */
#include "operators/audio/audio_field.h"

typedef struct fix_length {
    wanted_length length;
    padding mode;
    float fill;
} fix_length;

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    fix_length *self = state;
    self->mode = (padding)stoker_setup_int(setup, "mode", 0);
    self->fill = (float)stoker_setup_float(setup, "fill", 0);
    return length_setup(&self->length, setup, error);
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    const fix_length *self = state;
    int64_t length;
    TRY(length_of_sample(&self->length, sample, &length, error));
    return audio_output_part(sample, 0, length, self->mode, self->fill, error);
}

static const stoker_parameter parameters[] = {
    LENGTH_PARAMETERS,
    {STOKER_PARAMETER("mode", CHOICE, "What is added, as in numpy.pad; \"wrap\" repeats."),
     .choices = padding_names, .default_json = "\"constant\""},
    {STOKER_PARAMETER("fill", FLOAT, "The constant."), .minimum = -1e38, .maximum = 1e38,
     .default_json = "0.0"},
    {0},
};

const stoker_operator fix_length_operator = {
    .size = sizeof(stoker_operator),
    .name = "fix_length",
    .doc = "Cuts or pads the end of a waveform or a spectrogram, to give it one length.\n\n"
           "Takes float32 T, CT, FT, CFT or TF. It equals librosa.util.fix_length.",
    .input = "audio",
    .parameters = parameters,
    .optional = true,
    .state_size = sizeof(fix_length),
    .setup = setup,
    .run = run,
};
