/* add_noise: white noise or a recording, mixed into a waveform. */
#include <math.h>

#include "operators/audio/recording.h"

typedef struct add_noise {
    recording_source noises;
    bool by_ratio;
} add_noise;

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    add_noise *self = state;
    self->by_ratio = stoker_setup_count(setup, "snr");
    if (self->by_ratio == (bool)stoker_setup_count(setup, "level"))
        return FAIL_INVALID(error, "give either snr or level");
    const stoker_tensor *input;
    TRY(audio_input(setup, NULL, AUDIO_WAVEFORM, &input, error));
    TRY(recording_setup(&self->noises, setup, "noise", error));
    return stoker_setup_output(setup, NULL, input, error);
}

static stoker_status draw_recorded(const add_noise *self, stoker_sample *sample, float *target,
                                   stoker_error **error)
{
    const stoker_tensor *input = stoker_sample_input(sample, 0);
    recording noise;
    TRY(recording_find(&self->noises, sample, "noise", true, &noise, error));
    int64_t length = audio_length(input), whole = noise.length;
    int64_t first = stoker_random_integer(sample, 0, whole < length ? whole : whole - length + 1);
    excerpt used;
    TRY(recording_excerpt(&noise, sample, whole < length ? 0 : first, minimum(whole, length), &used,
                          error));
    for (int64_t channel = 0; channel < audio_rows(input); channel++)
        audio_copy_padded(used.values + channel % used.channels * used.stride, used.count,
                          first - used.first, length, PADDING_WRAP, 0, target + channel * length);
    return STOKER_OK;
}

static double root_mean_square(const float *values, int64_t count)
{
    return sqrt(audio_energy(values, count) / (double)maximum(count, 1));
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    const add_noise *self = state;
    const stoker_tensor *input = stoker_sample_input(sample, 0);
    const float *signal = input->data;
    int64_t count = stoker_tensor_count(input);
    float *target;
    TRY(audio_output_of_length(sample, audio_length(input), &target, error));
    if (recording_is_given(&self->noises)) {
        TRY(draw_recorded(self, sample, target, error));
    } else {
        random_stream stream = audio_noise_stream(sample);
        audio_draw_normal(&stream, count, target);
    }
    double level = self->by_ratio ? root_mean_square(signal, count) *
                                        pow(10, -stoker_sample_number(sample, "snr") / 20)
                                  : stoker_sample_number(sample, "level");
    double drawn = root_mean_square(target, count), scale = drawn > 0 ? level / drawn : 0;
    for (int64_t i = 0; i < count; i++)
        target[i] = (float)(signal[i] + target[i] * scale);
    return STOKER_OK;
}

static const stoker_parameter parameters[] = {
    {STOKER_PARAMETER("snr", FLOAT, "The input's power over the noise's, in decibels."),
     .per_sample = true, .minimum = -200, .maximum = 200},
    {STOKER_PARAMETER("level", FLOAT, "In place of snr: the noise's root mean square."),
     .per_sample = true, .maximum = 1e10},
    {STOKER_PARAMETER("noise", STRING,
                      "A field with a waveform, which is resampled if it has a rate of its own. A "
                      "random stretch of it is "
                      "used, repeated if it is short. By default the noise is white Gaussian.")},
    {STOKER_PARAMETER(
        "pipelines", PIPELINES,
        "In place of noise: data sets of noises, each from a reader to decoded audio. "
        "One is drawn for each sample, and then one of its noises. If it ends with "
        "decode_audio, only the stretch that is used is decoded.")},
    {0},
};

const stoker_operator add_noise_operator = {
    .size = sizeof(stoker_operator),
    .name = "add_noise",
    .doc = "Mixes noise into a waveform, at a signal-to-noise ratio or a level.\n\n"
           "Takes float32 T or CT. Both are met exactly, over all channels together. Nothing is "
           "clipped, and silent noise adds nothing.",
    .input = "audio",
    .parameters = parameters,
    .optional = true,
    .random = true,
    .state_size = sizeof(add_noise),
    .setup = setup,
    .release = recording_release,
    .run = run,
};
