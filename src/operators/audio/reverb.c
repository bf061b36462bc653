/* reverb: a waveform as it would sound in a room, by convolution with an impulse response. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/host.h"
#include "kernels/audio/fft_driver.h"
#include "operators/audio/recording.h"

#define EARLY_SECONDS 0.05
/* Transforms have 2 ** order samples. */
enum { LOWEST_ORDER = 10, HIGHEST_ORDER = 23, LONGEST_RESPONSE = 1 << (HIGHEST_ORDER - 1) };

typedef struct reverb {
    recording_source responses;
    const fft_driver *driver;
    bool normalizes, early_only;
} reverb;

/* Their sizes follow the responses, so each thread makes those that it meets. */
typedef struct plans {
    fft_plan *forward[HIGHEST_ORDER + 1], *inverse[HIGHEST_ORDER + 1];
} plans;

typedef struct convolution {
    const fft_driver *driver;
    const fft_plan *forward, *inverse;
    int64_t size, taps;
    float *block, *spectrum, *filter;
} convolution;

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    reverb *self = state;
    self->normalizes = stoker_setup_int(setup, "normalize_output", 0);
    self->early_only = stoker_setup_int(setup, "early_only", 0);
    const stoker_tensor *input;
    TRY(audio_input(setup, NULL, AUDIO_WAVEFORM, &input, error));
    TRY(recording_setup(&self->responses, setup, "rir", error));
    if (!recording_is_given(&self->responses))
        return FAIL_INVALID(error, "give the impulse responses, as pipelines or as the field rir");
    if (self->early_only && !self->responses.has_rate)
        return FAIL_INVALID(error, "early_only needs the input's sample rate in a field");
    const void *driver;
    TRY(host_find(HOST_FFT, &driver, error));
    self->driver = driver;
    return stoker_setup_output(setup, NULL, input, error);
}

static void release_plans(const void *state, void *local)
{
    const reverb *self = state;
    plans *made = local;
    for (int order = LOWEST_ORDER; order <= HIGHEST_ORDER; order++) {
        if (made->forward[order])
            self->driver->release(made->forward[order]);
        if (made->inverse[order])
            self->driver->release(made->inverse[order]);
    }
}

/* The order that takes the least work. Each block gives size - taps + 1 samples for two
 * transforms, and the response takes one more. */
static int choose_order(int64_t length, int64_t taps)
{
    int best = HIGHEST_ORDER;
    double least = INFINITY;
    for (int order = LOWEST_ORDER; order <= HIGHEST_ORDER; order++) {
        int64_t size = INT64_C(1) << order;
        if (size < 2 * taps)
            continue;
        double work = (double)(2 * divide_up(length, size - taps + 1) + 1) * (double)(size * order);
        best = work < least ? order : best;
        least = fmin(least, work);
    }
    return best;
}

static stoker_status prepare(const reverb *self, stoker_sample *sample, int64_t length,
                             int64_t taps, convolution *with, stoker_error **error)
{
    int order = choose_order(length, taps);
    int64_t size = INT64_C(1) << order;
    plans *made = stoker_sample_local(sample);
    if (!made)
        return FAIL_MEMORY(error);
    if (!made->forward[order])
        made->forward[order] = self->driver->plan(size);
    if (!made->inverse[order])
        made->inverse[order] = self->driver->plan_inverse(size);
    size_t bytes = (size + 2) * sizeof(float);
    *with = (convolution){self->driver,
                          made->forward[order],
                          made->inverse[order],
                          size,
                          taps,
                          stoker_sample_scratch(sample, bytes),
                          stoker_sample_scratch(sample, bytes),
                          stoker_sample_scratch(sample, bytes)};
    return with->forward && with->inverse && with->block && with->spectrum && with->filter
               ? STOKER_OK
               : FAIL_MEMORY(error);
}

static void multiply_spectra(float *restrict spectrum, const float *restrict filter, int64_t size)
{
    float scale = 1 / (float)size;
    for (int64_t i = 0; i <= size; i += 2) {
        float real = spectrum[i] * scale, imaginary = spectrum[i + 1] * scale;
        spectrum[i] = real * filter[i] - imaginary * filter[i + 1];
        spectrum[i + 1] = real * filter[i + 1] + imaginary * filter[i];
    }
}

/* By overlap-save. The result starts at the response's peak, which is the direct sound. */
static void convolve(const convolution *with, const float *signal, int64_t length,
                     const float *response, float *target)
{
    int64_t size = with->size, overlap = with->taps - 1, peak = 0;
    for (int64_t i = 1; i < with->taps; i++)
        peak = response[i] > response[peak] ? i : peak;
    audio_copy_padded(response, with->taps, 0, size, PADDING_CONSTANT, 0, with->block);
    with->driver->transform(with->forward, with->block, with->filter);
    for (int64_t done = 0; done < length; done += size - overlap) {
        audio_copy_padded(signal, length, done + peak - overlap, size, PADDING_CONSTANT, 0,
                          with->block);
        with->driver->transform(with->forward, with->block, with->spectrum);
        multiply_spectra(with->spectrum, with->filter, size);
        with->driver->invert(with->inverse, with->spectrum, with->block);
        memcpy(target + done, with->block + overlap,
               minimum(size - overlap, length - done) * sizeof *target);
    }
}

static void restore_power(const float *signal, int64_t length, float *target)
{
    double found = audio_energy(target, length);
    float scale = found > 0 ? (float)sqrt(audio_energy(signal, length) / found) : 1;
    for (int64_t i = 0; i < length; i++)
        target[i] *= scale;
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    const reverb *self = state;
    const stoker_tensor *input = stoker_sample_input(sample, 0);
    recording found;
    TRY(recording_find(&self->responses, sample, "impulse response", false, &found, error));
    int64_t length = audio_length(input), taps = found.length;
    if (self->early_only)
        taps = minimum(taps, maximum(llround(EARLY_SECONDS * (double)found.rate), 1));
    if (taps > LONGEST_RESPONSE)
        return FAIL_SAMPLE(error,
                           "the impulse response has %" PRId64 " samples, over the limit of %d",
                           taps, LONGEST_RESPONSE);
    excerpt response;
    convolution with;
    float *target;
    TRY(recording_excerpt(&found, sample, 0, taps, &response, error));
    TRY(prepare(self, sample, length, taps, &with, error));
    TRY(audio_output_of_length(sample, length, &target, error));
    for (int64_t channel = 0; channel < audio_rows(input); channel++, target += length) {
        const float *signal = (const float *)input->data + channel * length;
        const float *row = response.values + channel % response.channels * response.stride;
        if (audio_energy(row, taps) == 0)
            return FAIL_SAMPLE(error, "the impulse response is silent%s",
                               self->early_only ? " in its first 50 ms" : "");
        convolve(&with, signal, length, row, target);
        if (self->normalizes)
            restore_power(signal, length, target);
    }
    return STOKER_OK;
}

static const stoker_parameter parameters[] = {
    {STOKER_PARAMETER("pipelines", PIPELINES,
                      "Data sets of impulse responses, each from a reader to decoded audio. One is "
                      "drawn for each sample, and then one of its responses.")},
    {STOKER_PARAMETER("rir", STRING, "In place of pipelines: a field with the impulse response.")},
    {STOKER_PARAMETER("normalize_output", BOOL, "Give each channel the power that it had."),
     .default_json = "true"},
    {STOKER_PARAMETER("early_only", BOOL, "Use only the response's first 50 ms."),
     .default_json = "false"},
    {0},
};

const stoker_operator reverb_operator = {
    .size = sizeof(stoker_operator),
    .name = "reverb",
    .doc = "Convolves a waveform with a room's impulse response.\n\n"
           "Takes float32 T or CT, and a response of one channel or as many, which is resampled if "
           "it has another rate. The result starts at the response's highest sample and is as long "
           "as the input, so times stay as they are. It equals Lhotse's reverb_rir within 1e-5 of "
           "the peak. Needs the fftw module.",
    .input = "audio",
    .parameters = parameters,
    .optional = true,
    .state_size = sizeof(reverb),
    .local_size = sizeof(plans),
    .setup = setup,
    .release = recording_release,
    .release_local = release_plans,
    .run = run,
};
