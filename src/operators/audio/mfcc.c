/* mfcc: the cosine transform of a log-mel spectrogram. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "kernels/matrix.h"
#include "operators/audio/decibels.h"
#include "operators/audio/mel.h"
#include "pipeline/setup_facts.h"

typedef struct mfcc {
    mel filters;
    matrix_multiply *multiply;
    float *basis; /* NULL if the number of bands varies. */
    int64_t coefficients, type;
    bool orthonormal;
    double lifter;
} mfcc;

/* What band `n` of `bands` adds to coefficient `k`, as scipy.fft.dct defines it. */
static double cosine_term(const mfcc *self, int64_t k, int64_t n, int64_t bands)
{
    int64_t type = self->type, period = type == 1 ? bands - 1 : bands;
    bool whole_band = type == 1 || type == 3, whole_coefficient = type == 1 || type == 2;
    double term = 2 * cos(M_PI * ((double)k + (whole_coefficient ? 0 : 0.5)) *
                          ((double)n + (whole_band ? 0 : 0.5)) / (double)period);
    if (whole_band && n % period == 0)
        term *= self->orthonormal ? M_SQRT1_2 : 0.5;
    if (self->orthonormal && whole_coefficient && k % period == 0)
        term *= M_SQRT1_2;
    return self->orthonormal ? term / sqrt(2 * (double)period) : term;
}

static void fill_basis(const mfcc *self, int64_t bands, float *basis)
{
    for (int64_t k = 0; k < self->coefficients; k++) {
        double lift = self->lifter > 0
                          ? 1 + self->lifter / 2 * sin(M_PI * (double)(k + 1) / self->lifter)
                          : 1;
        for (int64_t n = 0; n < bands; n++)
            *basis++ = (float)(lift * cosine_term(self, k, n, bands));
    }
}

static stoker_status check_bands(const mfcc *self, int64_t bands, stoker_status code,
                                 stoker_error **error)
{
    int64_t fewest = maximum(self->coefficients, self->type == 1 ? 2 : 1);
    if (bands < fewest || bands > MOST_BANDS)
        return FAIL(error, code, "n_mfcc needs from %" PRId64 " to %d mel bands, not %" PRId64,
                    fewest, MOST_BANDS, bands);
    return STOKER_OK;
}

static int64_t count_bands(const mfcc *self, const stoker_tensor *input)
{
    return audio_is_spectrogram(input) ? input->shape[input->rank - 2] : self->filters.bands;
}

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    mfcc *self = state;
    self->coefficients = stoker_setup_int(setup, "n_mfcc", 0);
    self->type = stoker_setup_int(setup, "dct_type", 0);
    self->orthonormal = stoker_setup_int(setup, "norm", 0) == 0;
    self->lifter = stoker_setup_float(setup, "lifter", 0);
    const stoker_tensor *input;
    TRY(audio_input(setup, NULL, AUDIO_EITHER, &input, error));
    if (setup_input_scale(setup) == SCALE_POWER)
        return FAIL_INVALID(error, "a spectrogram must be in decibels; put to_decibels before it");
    if (!audio_is_spectrogram(input))
        TRY(mel_setup(&self->filters, setup, input, "mel_norm", error));
    int64_t bands = count_bands(self, input);
    self->multiply = matrix_choose(self->coefficients, bands, STOKER_VARIES);
    if (bands != STOKER_VARIES) {
        TRY(check_bands(self, bands, STOKER_INVALID, error));
        self->basis = malloc(self->coefficients * bands * sizeof *self->basis);
        if (!self->basis)
            return FAIL_MEMORY(error);
        fill_basis(self, bands, self->basis);
    }
    stoker_tensor output = stft_describe(&self->filters.transform, input, self->coefficients);
    return stoker_setup_output(setup, NULL, &output, error);
}

static void release(void *state)
{
    mfcc *self = state;
    stft_release(&self->filters.transform);
    free(self->basis);
}

/* With the defaults of librosa.power_to_db. */
static stoker_status make_log_mel(const mfcc *self, stoker_sample *sample, size_t count,
                                  const float **result, stoker_error **error)
{
    if (count > MOST_AUDIO_VALUES)
        return FAIL_SAMPLE(error, "the mel bands would have %zu values, over the limit of %d",
                           count, MOST_AUDIO_VALUES);
    float *values = stoker_sample_scratch(sample, count * sizeof *values);
    if (!values)
        return FAIL_MEMORY(error);
    TRY(mel_run(&self->filters, sample, values, error));
    decibels scale = {self->filters.transform.kernels, .multiplier = 10, .least = 1e-10,
                      .range = 80, .reference = 1};
    decibels_convert(&scale, values, (int64_t)count, values);
    *result = values;
    return STOKER_OK;
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    const mfcc *self = state;
    const stoker_tensor *input = stoker_sample_input(sample, 0);
    stoker_tensor output = stft_describe(&self->filters.transform, input, self->coefficients);
    int64_t bands = count_bands(self, input), frames = audio_length(&output);
    int64_t channels = output.rank == 3 ? output.shape[0] : 1;
    float *basis = self->basis, *target;
    if (!basis) {
        TRY(check_bands(self, bands, STOKER_BAD_SAMPLE, error));
        basis = stoker_sample_scratch(sample, self->coefficients * bands * sizeof *basis);
        if (!basis)
            return FAIL_MEMORY(error);
        fill_basis(self, bands, basis);
    }
    TRY(audio_output(sample, output.rank, output.shape, &target, error));
    const float *log_mel = input->data;
    if (!audio_is_spectrogram(input))
        TRY(make_log_mel(self, sample, size_multiply(channels * frames, bands), &log_mel, error));
    for (int64_t channel = 0; channel < channels; channel++) {
        self->multiply(&(matrix_product){
            self->coefficients, bands, frames, basis, log_mel + channel * bands * frames,
            target + channel * self->coefficients * frames, bands, frames, frames});
    }
    return STOKER_OK;
}

static const char *const norm_names[] = {"ortho", "none", NULL};

static const stoker_parameter parameters[] = {
    {STOKER_PARAMETER("n_mfcc", INT, "The number of coefficients."), .minimum = 1,
     .maximum = MOST_BANDS, .default_json = "20"},
    {STOKER_PARAMETER("dct_type", INT, "The cosine transform, as in scipy.fft.dct."), .minimum = 1,
     .maximum = 4, .default_json = "2"},
    {STOKER_PARAMETER("norm", CHOICE, "Whether that transform is orthonormal."),
     .choices = norm_names, .default_json = "\"ortho\""},
    {STOKER_PARAMETER("lifter", FLOAT,
                      "Above 0, scales row k by 1 + lifter / 2 * sin(pi * (k + 1) / lifter)."),
     .maximum = 1e6, .default_json = "0.0"},
    MEL_PARAMETERS("mel_norm"),
    {0},
};

const stoker_operator mfcc_operator = {
    .size = sizeof(stoker_operator),
    .name = "mfcc",
    .doc = "Gives mel-frequency cepstral coefficients.\n\n"
           "Turns a float32 waveform, T or CT, into FT or CFT; that needs the fftw module. An "
           "input that is FT or CFT already is taken as a log-mel spectrogram, and only the first "
           "four parameters apply. It equals librosa.feature.mfcc within 1e-5 of the largest "
           "value.",
    .input = "audio",
    .parameters = parameters,
    .state_size = sizeof(mfcc),
    .setup = setup,
    .release = release,
    .run = run,
};
