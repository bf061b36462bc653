/* preemphasis: a first-order filter that raises high frequencies. */
#include "operators/audio/audio_field.h"

typedef enum border { BORDER_LIBROSA, BORDER_CONSTANT, BORDER_EDGE, BORDER_REFLECT } border;
static const char *const border_names[] = {"librosa", "constant", "edge", "reflect", NULL};

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    *(border *)state = (border)stoker_setup_int(setup, "pad_mode", 0);
    const stoker_tensor *input;
    TRY(audio_input(setup, NULL, AUDIO_WAVEFORM, &input, error));
    return stoker_setup_output(setup, NULL, input, error);
}

static float first_result(border mode, float first, float second, float coefficient)
{
    if (mode == BORDER_LIBROSA)
        return first + (2 * first - second);
    return mode == BORDER_CONSTANT ? first
                                   : first - coefficient * (mode == BORDER_EDGE ? first : second);
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    const stoker_tensor *input = stoker_sample_input(sample, 0);
    const float *source = input->data;
    int64_t length = audio_length(input);
    float coefficient = (float)stoker_sample_number(sample, "coef"), *target;
    TRY(audio_output_of_length(sample, length, &target, error));
    for (int64_t row = 0; length && row < audio_rows(input); row++) {
        target[0] =
            first_result(*(const border *)state, source[0], source[length > 1], coefficient);
        for (int64_t i = 1; i < length; i++)
            target[i] = source[i] - coefficient * source[i - 1];
        source += length;
        target += length;
    }
    return STOKER_OK;
}

static const stoker_parameter parameters[] = {
    {STOKER_PARAMETER("coef", FLOAT, "How much of the sample before is taken away."),
     .per_sample = true, .minimum = -1, .maximum = 1, .default_json = "0.97"},
    {STOKER_PARAMETER("pad_mode", CHOICE,
                      "What lies before the first sample, as in numpy.pad. \"librosa\" gives its "
                      "first result, which is 3 * y[0] - y[1]."),
     .choices = border_names, .default_json = "\"librosa\""},
    {0},
};

const stoker_operator preemphasis_operator = {
    .size = sizeof(stoker_operator),
    .name = "preemphasis",
    .doc = "Raises high frequencies: y[t] - coef * y[t - 1].\n\n"
           "Takes float32 T or CT. It equals librosa.effects.preemphasis within 1e-6.",
    .input = "audio",
    .parameters = parameters,
    .optional = true,
    .state_size = sizeof(border),
    .setup = setup,
    .run = run,
};
