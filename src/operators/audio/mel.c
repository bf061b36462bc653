/* The mel filters of librosa, over a waveform's frames or a spectrogram's.
 *
 * A bin lies in two filters at most. So they are kept as short runs of weights, not as a matrix,
 * and cost so little that they are made for each sample's own rate. */
#include "operators/audio/mel.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

const char *const mel_norm_names[] = {"slaney", "none", NULL};

/* Slaney's scale is linear up to a knee, and then rises by 27 mels for each factor of 6.4. */
#define KNEE_HZ 1000.0
#define KNEE_MELS 15.0
#define LOG_STEP (log(6.4) / 27)

static double to_mels(double hertz, bool htk)
{
    if (htk)
        return 2595 * log10(1 + hertz / 700);
    return hertz < KNEE_HZ ? hertz * KNEE_MELS / KNEE_HZ
                           : KNEE_MELS + log(hertz / KNEE_HZ) / LOG_STEP;
}

static double to_hertz(double mels, bool htk)
{
    if (htk)
        return 700 * (pow(10, mels / 2595) - 1);
    return mels < KNEE_MELS ? mels * KNEE_HZ / KNEE_MELS
                            : KNEE_HZ * exp((mels - KNEE_MELS) * LOG_STEP);
}

stoker_status mel_setup(mel *self, stoker_setup *setup, const stoker_tensor *input,
                        const char *norm, stoker_error **error)
{
    self->frame_length = stoker_setup_int(setup, "n_fft", 0);
    self->bands = stoker_setup_int(setup, "n_mels", 0);
    self->lowest = stoker_setup_float(setup, "fmin", 0);
    self->highest = stoker_setup_float(setup, "fmax", 0);
    self->htk = stoker_setup_int(setup, "htk", 0);
    self->equal_areas = stoker_setup_int(setup, norm, 0) == 0;
    if (self->highest > 0 && self->lowest >= self->highest)
        return FAIL_INVALID(error, "fmin must be below fmax");
    TRY(rate_setup(&self->rate, setup, error));
    return audio_is_spectrogram(input) ? STOKER_OK : stft_setup(&self->transform, setup, error);
}

/* `weights` has room for two for each bin. */
static void make_bands(const mel *self, double highest, double bin_hertz, int64_t bins, band *bands,
                       float *weights)
{
    double start = to_mels(self->lowest, self->htk);
    double step = (to_mels(highest, self->htk) - start) / (double)(self->bands + 1);
    double low = self->lowest, peak = fmax(to_hertz(start + step, self->htk), low);
    for (int64_t number = 0; number < self->bands; number++) {
        double high = fmax(to_hertz(start + step * (double)(number + 2), self->htk), peak);
        double height = self->equal_areas ? 2 / (high - low) : 1;
        int64_t first = minimum((int64_t)(low / bin_hertz) + 1, bins);
        int64_t end = minimum((int64_t)(high / bin_hertz) + 1, bins);
        bands[number] = (band){first, end - first, weights};
        for (int64_t bin = first; bin < end; bin++) {
            double hertz = (double)bin * bin_hertz;
            double part = fmin((hertz - low) / (peak - low), (high - hertz) / (high - peak));
            *weights++ = (float)(height * fmax(part, 0));
        }
        low = peak;
        peak = high;
    }
}

static stoker_status bands_of_sample(const mel *self, stoker_sample *sample, int64_t bins,
                                     const band **result, stoker_error **error)
{
    int64_t rate;
    TRY(rate_of_sample(self->rate, sample, &rate, error));
    double highest = self->highest > 0 ? self->highest : (double)rate / 2;
    if (self->lowest >= highest)
        return FAIL_SAMPLE(error, "fmin must be below half the sample rate, which is %" PRId64,
                           rate);
    /* Only n_fft can tell that a spectrogram's frames were of odd length. */
    int64_t frame_length = self->frame_length / 2 + 1 == bins ? self->frame_length : 2 * (bins - 1);
    band *bands = stoker_sample_scratch(sample, self->bands * sizeof *bands);
    float *weights = stoker_sample_scratch(sample, size_of_array(bins, 2 * sizeof *weights));
    if (!bands || !weights)
        return FAIL_MEMORY(error);
    make_bands(self, highest, (double)rate / (double)frame_length, bins, bands, weights);
    *result = bands;
    return STOKER_OK;
}

static void weigh_rows(const float *rows, int64_t frames, const band *filter, float *target)
{
    memset(target, 0, frames * sizeof *target);
    for (int64_t bin = 0; bin < filter->count; bin++) {
        const float *row = rows + (filter->first + bin) * frames, weight = filter->weights[bin];
        for (int64_t frame = 0; frame < frames; frame++)
            target[frame] += row[frame] * weight;
    }
}

stoker_status mel_run(const mel *self, stoker_sample *sample, float *target, stoker_error **error)
{
    const stoker_tensor *input = stoker_sample_input(sample, 0);
    const band *bands;
    if (!audio_is_spectrogram(input)) {
        TRY(stft_check(&self->transform, input, error));
        TRY(bands_of_sample(self, sample, self->transform.bins, &bands, error));
        return stft_run(&self->transform, sample, input, bands, self->bands, target, error);
    }
    int64_t bins = input->shape[input->rank - 2], frames = audio_length(input);
    if (bins < 2)
        return FAIL_SAMPLE(error, "a spectrogram needs 2 rows or more, not %" PRId64, bins);
    TRY(bands_of_sample(self, sample, bins, &bands, error));
    for (int64_t channel = 0; channel < audio_rows(input) / bins; channel++) {
        const float *rows = (const float *)input->data + channel * bins * frames;
        for (int64_t number = 0; number < self->bands; number++, target += frames)
            weigh_rows(rows, frames, &bands[number], target);
    }
    return STOKER_OK;
}
