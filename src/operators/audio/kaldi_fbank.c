/* kaldi_fbank: the log-mel filter bank features of Kaldi, with torchaudio's parameters. */
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/host.h"
#include "base/memory.h"
#include "operators/audio/kaldi_mel.h"
#include "operators/audio/mel.h"
#include "pipeline/lineage.h"
#include "pipeline/setup_facts.h"

enum { POVEY, HANNING, HAMMING, BLACKMAN, RECTANGULAR };
static const char *const window_types[] = {"povey",    "hanning",     "hamming",
                                           "blackman", "rectangular", NULL};

typedef struct kaldi_fbank {
    stft transform; /* Its frame is the window, without the zeros that follow it. */
    int64_t size;   /* With them. */
    band *bands;
    int64_t band_count, channel;
    double rate, least_seconds;
    float scale, dither, preemphasis, least_energy;
    bool checks_rate, snips_edges, removes_offset, subtracts_mean, takes_log;
    bool gives_energy, raw_energy, energy_is_last;
} kaldi_fbank;

typedef struct workspace {
    float *samples, *frame, *spectra, *group, *weighed;
    int64_t stride; /* Of the spectra. */
    random_stream noise;
} workspace;

/* `phase` runs from 0 to 1. */
static double window_at(int64_t type, double phase, double blackman)
{
    double wave = cos(2 * M_PI * phase);
    switch (type) {
    case POVEY:
        return pow(0.5 - 0.5 * wave, 0.85);
    case HANNING:
        return 0.5 - 0.5 * wave;
    case HAMMING:
        return 0.54 - 0.46 * wave;
    case BLACKMAN:
        return blackman - 0.5 * wave + (0.5 - blackman) * cos(4 * M_PI * phase);
    default:
        return 1;
    }
}

static stoker_status setup_frames(kaldi_fbank *self, const stoker_setup *setup,
                                  stoker_error **error)
{
    int64_t length = (int64_t)(self->rate * stoker_setup_float(setup, "frame_length", 0) * 0.001);
    int64_t shift = (int64_t)(self->rate * stoker_setup_float(setup, "frame_shift", 0) * 0.001);
    if (length < 2 || length > LONGEST_FFT || shift < 1)
        return FAIL_INVALID(error,
                            "frame_length must come to 2 to %d samples and frame_shift to at least "
                            "1, not %" PRId64 " and %" PRId64 "; both are in milliseconds",
                            LONGEST_FFT, length, shift);
    self->size = stoker_setup_int(setup, "round_to_power_of_two", 0) ? 2 : length;
    while (self->size < length)
        self->size *= 2;
    if (self->size % 2)
        return FAIL_INVALID(error,
                            "without round_to_power_of_two a frame's samples must be even, "
                            "not %" PRId64,
                            length);
    const void *driver;
    TRY(host_find(HOST_FFT, &driver, error));
    stft *transform = &self->transform;
    *transform = (stft){&chosen_kernels()->audio,
                        driver,
                        .window = malloc(length * sizeof(float)),
                        .frame_length = length,
                        .hop_length = shift,
                        .bins = self->size / 2 + 1,
                        .margin = self->snips_edges ? 0 : length / 2 - shift / 2,
                        .power = stoker_setup_int(setup, "use_power", 0) ? 2 : 1};
    transform->plan = transform->driver->plan(self->size);
    if (!transform->window || !transform->plan)
        return FAIL_MEMORY(error);
    int64_t type = stoker_setup_int(setup, "window_type", 0);
    double blackman = stoker_setup_float(setup, "blackman_coeff", 0);
    for (int64_t i = 0; i < length; i++)
        transform->window[i] = (float)window_at(type, (double)i / (double)(length - 1), blackman);
    return STOKER_OK;
}

static int64_t count_frames(const kaldi_fbank *self, int64_t samples)
{
    int64_t length = self->transform.frame_length, shift = self->transform.hop_length;
    if (!self->snips_edges)
        return (samples + shift / 2) / shift;
    return samples < length ? 0 : 1 + (samples - length) / shift;
}

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    kaldi_fbank *self = state;
    *self = (kaldi_fbank){
        .band_count = stoker_setup_int(setup, "num_mel_bins", 0),
        .channel = stoker_setup_int(setup, "channel", 0),
        .rate = stoker_setup_float(setup, "sample_frequency", 0),
        .least_seconds = stoker_setup_float(setup, "min_duration", 0),
        .scale = (float)stoker_setup_float(setup, "scale", 0),
        .dither = (float)stoker_setup_float(setup, "dither", 0),
        .preemphasis = (float)stoker_setup_float(setup, "preemphasis_coefficient", 0),
        .least_energy = fmaxf((float)stoker_setup_float(setup, "energy_floor", 0), FLT_EPSILON),
        .snips_edges = stoker_setup_int(setup, "snip_edges", 0),
        .removes_offset = stoker_setup_int(setup, "remove_dc_offset", 0),
        .subtracts_mean = stoker_setup_int(setup, "subtract_mean", 0),
        .takes_log = stoker_setup_int(setup, "use_log_fbank", 0),
        .gives_energy = stoker_setup_int(setup, "use_energy", 0),
        .raw_energy = stoker_setup_int(setup, "raw_energy", 0),
        .energy_is_last = stoker_setup_int(setup, "htk_compat", 0),
    };
    const stoker_tensor *input;
    TRY(audio_input(setup, NULL, AUDIO_WAVEFORM, &input, error));
    self->checks_rate = setup_rate_knowledge(setup, 0) != RATE_UNKNOWN;
    if (self->checks_rate)
        TRY(setup_take_rate(setup, 0, error));
    TRY(setup_frames(self, setup, error));
    TRY(kaldi_mel_bands(setup, self->band_count, self->size, &self->bands, error));
    int64_t samples = audio_length(input);
    const stoker_tensor output = {
        sizeof output, .dtype = STOKER_FLOAT32, .rank = 2,
        .shape = {samples == STOKER_VARIES ? samples : count_frames(self, samples),
                  self->band_count + self->gives_energy},
        .layout = "TF"};
    return stoker_setup_output(setup, NULL, &output, error);
}

static void release(void *state)
{
    stft_release(state);
    free(((kaldi_fbank *)state)->bands);
}

/* A frame's samples as Kaldi would read them: mirrored at the ends, scaled and dithered. */
static const float *take_samples(const kaldi_fbank *self, workspace *room, const float *signal,
                                 int64_t samples, int64_t first)
{
    int64_t length = self->transform.frame_length;
    bool is_inside = first >= 0 && first + length <= samples;
    if (!is_inside)
        audio_copy_padded(signal, samples, first, length, PADDING_SYMMETRIC, 0, room->samples);
    const float *taken = is_inside ? signal + first : room->samples;
    if (self->scale == 1 && self->dither == 0)
        return taken;
    for (int64_t i = 0; i < length; i++)
        room->samples[i] = taken[i] * self->scale;
    if (self->dither != 0) {
        audio_draw_normal(&room->noise, length, room->frame);
        for (int64_t i = 0; i < length; i++)
            room->samples[i] += room->frame[i] * self->dither;
    }
    return room->samples;
}

/* Gives the frame's spectrum, and returns its log energy if that is asked for. */
static float transform_frame(const kaldi_fbank *self, const float *samples, float *frame,
                             float *spectrum)
{
    const stft *transform = &self->transform;
    int64_t length = transform->frame_length;
    float mean =
        self->removes_offset ? transform->kernels->sum(samples, length) / (float)length : 0;
    transform->kernels->emphasize(samples, mean, self->preemphasis, transform->window, length,
                                  frame);
    memset(frame + length, 0, (self->size - length) * sizeof *frame);
    double energy = 0;
    for (int64_t i = 0; self->gives_energy && i < length; i++) {
        double value = self->raw_energy ? samples[i] - mean : frame[i];
        energy += value * value;
    }
    transform->driver->transform(transform->plan, frame, spectrum);
    return self->gives_energy ? logf(fmaxf((float)energy, self->least_energy)) : 0;
}

static void make_features(const kaldi_fbank *self, workspace *room, const float *signal,
                          int64_t samples, float *target)
{
    const stft *transform = &self->transform;
    const audio_kernels *kernels = transform->kernels;
    int64_t bands = self->band_count, width = bands + self->gives_energy;
    int64_t frames = count_frames(self, samples);
    int64_t first_band = self->gives_energy && !self->energy_is_last;
    for (int64_t first = 0; first < frames; first += GROUP_FRAMES, target += GROUP_FRAMES * width) {
        int64_t count = minimum(GROUP_FRAMES, frames - first);
        for (int64_t i = 0; i < count; i++) {
            int64_t start = (first + i) * transform->hop_length - transform->margin;
            float energy = transform_frame(self, take_samples(self, room, signal, samples, start),
                                           room->frame, room->spectra + i * room->stride);
            if (self->gives_energy)
                target[i * width + (first_band ? 0 : bands)] = energy;
        }
        kernels->square(room->spectra, room->stride, transform->bins, room->group);
        stft_raise_squares(room->group, transform->bins * GROUP_FRAMES, transform->power);
        kernels->weigh(room->group, self->bands, bands, room->weighed, GROUP_FRAMES);
        if (self->takes_log)
            kernels->logarithm(room->weighed, bands * GROUP_FRAMES, FLT_EPSILON, (float)M_LN2, 0,
                               room->weighed);
        kernels->ungroup(room->weighed, bands, count, target + first_band, width);
    }
}

static stoker_status subtract_means(stoker_sample *sample, float *features, int64_t frames,
                                    int64_t width, stoker_error **error)
{
    double *sums = stoker_sample_scratch(sample, width * sizeof *sums);
    if (!sums)
        return FAIL_MEMORY(error);
    memset(sums, 0, width * sizeof *sums);
    for (int64_t frame = 0; frame < frames; frame++) {
        for (int64_t i = 0; i < width; i++)
            sums[i] += features[frame * width + i];
    }
    for (int64_t i = 0; i < width; i++)
        sums[i] /= (double)frames;
    for (int64_t frame = 0; frame < frames; frame++) {
        for (int64_t i = 0; i < width; i++)
            features[frame * width + i] -= (float)sums[i];
    }
    return STOKER_OK;
}

static stoker_status check_input(const kaldi_fbank *self, const stoker_sample *sample,
                                 stoker_error **error)
{
    const stoker_tensor *input = stoker_sample_input(sample, 0);
    int64_t samples = audio_length(input), channels = audio_rows(input), rate = 0;
    if (self->checks_rate)
        TRY(rate_in_input(sample, 1, &rate, error));
    if (rate && (double)rate != self->rate)
        return FAIL_SAMPLE(error,
                           "sample_frequency is %.10g, but the sample rate is %" PRId64
                           "; set it to that, or first change the rate with decode_audio's rate",
                           self->rate, rate);
    if (self->channel < 0 ? channels != 1 : self->channel >= channels)
        return FAIL_SAMPLE(error, "the input has %" PRId64 " channels; set channel to one, from 0",
                           channels);
    if (count_frames(self, samples) == 0)
        return FAIL_SAMPLE(error, "%" PRId64 " samples are too few for a frame of %" PRId64,
                           samples, self->transform.frame_length);
    if ((double)samples < self->least_seconds * self->rate)
        return FAIL_SAMPLE(error, "the audio lasts %g s, which is under min_duration",
                           (double)samples / self->rate);
    return STOKER_OK;
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    const kaldi_fbank *self = state;
    const stoker_tensor *input = stoker_sample_input(sample, 0);
    TRY(check_input(self, sample, error));
    int64_t samples = audio_length(input);
    int64_t shape[] = {count_frames(self, samples), self->band_count + self->gives_energy};
    float *target;
    TRY(audio_output(sample, 2, shape, &target, error));
    size_t spectrum_bytes = size_round_up((self->size + 2) * sizeof(float), MEMORY_ALIGNMENT);
    workspace room = {
        .samples = stoker_sample_scratch(sample, spectrum_bytes),
        .frame = stoker_sample_scratch(sample, spectrum_bytes),
        .spectra = stoker_sample_scratch(sample, GROUP_FRAMES * spectrum_bytes),
        .group = stoker_sample_scratch(sample, GROUP_FRAMES * spectrum_bytes / 2),
        .weighed = stoker_sample_scratch(sample, GROUP_FRAMES * shape[1] * sizeof(float)),
        .stride = (int64_t)(spectrum_bytes / sizeof(float)),
    };
    if (!room.samples || !room.frame || !room.spectra || !room.group || !room.weighed)
        return FAIL_MEMORY(error);
    /* The kernels also work on a group's unused places, where stray subnormals would be slow. */
    memset(room.spectra, 0, GROUP_FRAMES * spectrum_bytes);
    if (self->dither != 0)
        room.noise = audio_noise_stream(sample);
    make_features(self, &room, (const float *)input->data + maximum(self->channel, 0) * samples,
                  samples, target);
    return self->subtracts_mean ? subtract_means(sample, target, shape[0], shape[1], error)
                                : STOKER_OK;
}

#define NUMBER(name, doc, low, high, usual)                                                        \
    STOKER_PARAMETER(name, FLOAT, doc), .minimum = (low), .maximum = (high), .default_json = #usual
#define FLAG(name, doc, usual) STOKER_PARAMETER(name, BOOL, doc), .default_json = #usual

static const stoker_parameter parameters[] = {
    {STOKER_PARAMETER("num_mel_bins", INT, "The number of mel bands."), .minimum = 4,
     .maximum = MOST_BANDS, .default_json = "23"},
    {NUMBER("sample_frequency", "The input's sample rate. Any other is a bad sample.", 1,
            HIGHEST_RATE, 16000.0)},
    {NUMBER("frame_length", "In milliseconds.", 0, 1e6, 25.0)},
    {NUMBER("frame_shift", "The milliseconds from one frame to the next.", 0, 1e6, 10.0)},
    {FLAG("snip_edges",
          "Give only frames that fit. Otherwise there is one for each frame_shift, and the ends "
          "are mirrored.",
          true)},
    {NUMBER("scale",
            "What samples are first multiplied by: 32768 for the 16-bit values that Kaldi reads.",
            1e-10, 1e10, 1.0)},
    {NUMBER("dither", "The deviation of Gaussian noise that each frame then gets.", 0, 1e10, 0.0)},
    {FLAG("remove_dc_offset", "Subtract each frame's mean.", true)},
    {NUMBER("preemphasis_coefficient", "The part of each sample that is taken from the next.", 0, 1,
            0.97)},
    {STOKER_PARAMETER("window_type", CHOICE, "Each is symmetric."), .choices = window_types,
     .default_json = "\"povey\""},
    {NUMBER("blackman_coeff", "The constant of the Blackman window.", -100, 100, 0.42)},
    {FLAG("round_to_power_of_two", "Pad each frame with zeros to a power of two.", true)},
    {NUMBER("low_freq", "Where the lowest band starts, in Hz.", 0, HIGHEST_RATE, 20.0)},
    {NUMBER("high_freq", "Where the highest band ends; if not above 0, from half the rate.",
            -HIGHEST_RATE, HIGHEST_RATE, 0.0)},
    {NUMBER("vtln_warp", "The factor of vocal tract length normalisation.", 0.01, 100, 1.0)},
    {NUMBER("vtln_low", "The lower knee of that warp, in Hz.", 0, HIGHEST_RATE, 100.0)},
    {NUMBER("vtln_high", "Its upper knee; if below 0, from half the rate.", -HIGHEST_RATE,
            HIGHEST_RATE, -500.0)},
    {FLAG("use_power", "Add up powers, and not magnitudes.", true)},
    {FLAG("use_log_fbank", "Give natural logarithms.", true)},
    {FLAG("use_energy", "Add a first column with each frame's log energy.", false)},
    {FLAG("raw_energy", "Take that before pre-emphasis and the window.", true)},
    {NUMBER("energy_floor", "The least that energy is taken to be.", 0, 1e30, 1.0)},
    {FLAG("htk_compat", "Make it the last column.", false)},
    {FLAG("subtract_mean", "Subtract each column's mean.", false)},
    {STOKER_PARAMETER("channel", INT,
                      "The channel to take, from 0. With -1 there must be just one."),
     .minimum = -1, .maximum = 1e6, .default_json = "-1"},
    {NUMBER("min_duration", "An input of fewer seconds is a bad sample.", 0, LONGEST_SECONDS, 0.0)},
    {0},
};

const stoker_operator kaldi_fbank_operator = {
    .size = sizeof(stoker_operator),
    .name = "kaldi_fbank",
    .doc = "Gives Kaldi's log-mel filter bank features, as frames by bands.\n\n"
           "Turns a float32 waveform, T or CT, into TF. It has the parameters and defaults of "
           "torchaudio.compliance.kaldi.fbank, and equals it within 0.002, down to 60 dB below a "
           "frame's highest band. Needs the fftw module.",
    .input = "audio",
    .parameters = parameters,
    .state_size = sizeof(kaldi_fbank),
    .setup = setup,
    .release = release,
    .run = run,
};
