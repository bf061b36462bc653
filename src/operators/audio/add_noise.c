/* add_noise: white noise or a recording, mixed into a waveform. */
#include <inttypes.h>
#include <math.h>

#include "base/random.h"
#include "operators/audio/resampling.h"
#include "pipeline/lineage.h"

enum { NOISE_INPUT = 1, RATE_INPUT, NOISE_RATE_INPUT };

typedef struct add_noise {
    bool by_ratio, recorded, has_rates;
} add_noise;

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    add_noise *self = state;
    const char *noise = stoker_setup_string(setup, "noise", 0);
    *self = (add_noise){stoker_setup_count(setup, "snr") > 0, .recorded = noise != NULL};
    if (self->by_ratio == (bool)stoker_setup_count(setup, "level"))
        return FAIL_INVALID(error, "give either snr or level");
    const stoker_tensor *input, *recording;
    TRY(audio_input(setup, NULL, AUDIO_WAVEFORM, &input, error));
    if (noise)
        TRY(audio_input(setup, noise, AUDIO_WAVEFORM, &recording, error));
    self->has_rates = noise && setup_rate_knowledge(setup, 0) != RATE_UNKNOWN &&
                      setup_rate_knowledge(setup, NOISE_INPUT) >= RATE_OWN;
    if (self->has_rates) {
        TRY(setup_take_rate(setup, 0, error));
        TRY(setup_take_rate(setup, NOISE_INPUT, error));
    }
    return stoker_setup_output(setup, NULL, input, error);
}

/* One draw of the step keys all the values, so that a preview need not list them. Marsaglia's polar
 * method turns a point of the unit disc into two of them. */
static void draw_white(stoker_sample *sample, int64_t count, float *target)
{
    random_stream stream = random_open(stoker_random_integer(sample, 0, INT64_C(1) << 53), 0, 0, 0);
    for (int64_t done = 0; done < count;) {
        uint64_t bits = random_bits(&stream);
        float x = (float)(int32_t)bits * 0x1p-31F, y = (float)(int32_t)(bits >> 32) * 0x1p-31F;
        float squared = x * x + y * y;
        if (squared >= 1 || squared == 0)
            continue;
        float scale = sqrtf(-2 * logf(squared) / squared);
        target[done++] = x * scale;
        if (done < count)
            target[done++] = y * scale;
    }
}

static stoker_status plan_resampling(const add_noise *self, const stoker_sample *sample,
                                     resampling *change, stoker_error **error)
{
    int64_t rate = 1, noise_rate = 1;
    const audio_driver *driver = NULL;
    if (self->has_rates) {
        TRY(rate_in_input(sample, RATE_INPUT, &rate, error));
        TRY(rate_in_input(sample, NOISE_RATE_INPUT, &noise_rate, error));
    }
    if (rate != noise_rate)
        TRY(audio_driver_find(&driver, error));
    return resampling_plan(change, driver, noise_rate, rate, error);
}

static stoker_status draw_recorded(const add_noise *self, stoker_sample *sample, float *target,
                                   stoker_error **error)
{
    const stoker_tensor *input = stoker_sample_input(sample, 0);
    const stoker_tensor *noise = stoker_sample_input(sample, NOISE_INPUT);
    int64_t length = audio_length(input), channels = audio_rows(input);
    excerpt stored = {noise->data, audio_rows(noise), audio_length(noise), 0, audio_length(noise)};
    if (stored.count == 0)
        return FAIL_SAMPLE(error, "the noise is empty");
    if (stored.channels != 1 && stored.channels != channels)
        return FAIL_SAMPLE(error, "the noise has %" PRId64 " channels, but the input has %" PRId64,
                           stored.channels, channels);
    resampling change;
    TRY(plan_resampling(self, sample, &change, error));
    int64_t whole = resampling_length(&change, stored.count);
    int64_t first = stoker_random_integer(sample, 0, whole < length ? whole : whole - length + 1);
    excerpt used = stored;
    if (change.source.rate != change.target.rate && length > 0) {
        int64_t count = minimum(whole, length);
        used = (excerpt){
            stoker_sample_scratch(sample, size_of_array(stored.channels * count, sizeof(float))),
            stored.channels, count, whole < length ? 0 : first, count};
        TRY(used.values ? resampling_run(&change, sample, &stored, &used, error)
                        : FAIL_MEMORY(error));
    }
    for (int64_t channel = 0; channel < channels; channel++)
        audio_copy_padded(used.values + channel % used.channels * used.stride, used.count,
                          first - used.first, length, PADDING_WRAP, 0, target + channel * length);
    return STOKER_OK;
}

static double root_mean_square(const float *values, int64_t count)
{
    double sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += (double)values[i] * values[i];
    return sqrt(sum / (double)maximum(count, 1));
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    const add_noise *self = state;
    const stoker_tensor *input = stoker_sample_input(sample, 0);
    const float *signal = input->data;
    int64_t count = stoker_tensor_count(input);
    float *target;
    TRY(audio_output_of_length(sample, audio_length(input), &target, error));
    if (self->recorded)
        TRY(draw_recorded(self, sample, target, error));
    else
        draw_white(sample, count, target);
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
    .run = run,
};
