/* The short-time Fourier transform of librosa, as powers by bin or by band. */
#include "operators/audio/stft.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/host.h"
#include "base/memory.h"

enum { HANN, HAMMING, BLACKMAN, BARTLETT, BOXCAR };
const char *const window_names[] = {"hann", "hamming", "blackman", "bartlett", "boxcar", NULL};

/* `phase` runs from 0 towards 1. */
static double window_at(int64_t shape, double phase)
{
    double wave = cos(2 * M_PI * phase);
    switch (shape) {
    case HANN:
        return 0.5 - 0.5 * wave;
    case HAMMING:
        return 0.54 - 0.46 * wave;
    case BLACKMAN:
        return 0.42 - 0.5 * wave + 0.08 * cos(4 * M_PI * phase);
    case BARTLETT:
        return 1 - fabs(2 * phase - 1);
    default:
        return 1;
    }
}

stoker_status stft_setup(stft *self, const stoker_setup *setup, stoker_error **error)
{
    int64_t frame_length = stoker_setup_int(setup, "n_fft", 0);
    int64_t window_length = stoker_setup_int(setup, "win_length", 0);
    int64_t hop_length = stoker_setup_int(setup, "hop_length", 0);
    window_length = window_length ? window_length : frame_length;
    if (window_length > frame_length)
        return FAIL_INVALID(error, "win_length must not exceed n_fft, which is %" PRId64,
                            frame_length);
    const void *driver;
    TRY(host_find(HOST_FFT, &driver, error));
    *self = (stft){
        .kernels = &chosen_kernels()->audio,
        .driver = driver,
        .window = calloc(frame_length, sizeof(float)),
        .frame_length = frame_length,
        .hop_length = hop_length ? hop_length : maximum(window_length / 4, 1),
        .bins = frame_length / 2 + 1,
        .margin = stoker_setup_int(setup, "center", 0) ? frame_length / 2 : 0,
        .padding = (padding)stoker_setup_int(setup, "pad_mode", 0),
        .power = (float)stoker_setup_float(setup, "power", 0),
    };
    self->plan = self->driver->plan(frame_length);
    if (!self->window || !self->plan)
        return FAIL_MEMORY(error);
    float *window = self->window + (frame_length - window_length) / 2;
    int64_t shape = window_length == 1 ? BOXCAR : stoker_setup_int(setup, "window", 0);
    for (int64_t i = 0; i < window_length; i++)
        window[i] = (float)window_at(shape, (double)i / (double)window_length);
    return STOKER_OK;
}

void stft_release(void *state)
{
    stft *self = state;
    if (self->plan)
        self->driver->release(self->plan);
    free(self->window);
}

static int64_t count_frames(const stft *self, int64_t length)
{
    int64_t spare = length + 2 * self->margin - self->frame_length;
    return spare < 0 ? 0 : 1 + spare / self->hop_length;
}

stoker_tensor stft_describe(const stft *self, const stoker_tensor *input, int64_t rows)
{
    stoker_tensor output = *input;
    if (!audio_is_spectrogram(input)) {
        int64_t length = audio_length(input);
        output.shape[output.rank++] = length == STOKER_VARIES ? length : count_frames(self, length);
        memcpy(output.layout, output.rank == 2 ? "FT" : "CFT", output.rank + 1);
    }
    output.shape[output.rank - 2] = rows;
    return output;
}

stoker_status stft_check(const stft *self, const stoker_tensor *waveform, stoker_error **error)
{
    int64_t length = audio_length(waveform);
    if (count_frames(self, length) == 0)
        return FAIL_SAMPLE(error, "%" PRId64 " samples are too few for a frame of %" PRId64, length,
                           self->frame_length);
    return STOKER_OK;
}

typedef struct workspace {
    float *frame, *spectra, *group, *weighed;
    int64_t stride; /* Of the spectra. */
} workspace;

static bool is_silent(const float *samples, int64_t count)
{
    return count <= 0 ||
           (samples[0] == 0 && memcmp(samples, samples + 1, (count - 1) * sizeof *samples) == 0);
}

/* Padding to a fixed length, as for Whisper, can make most frames silent. */
static void transform_frame(const stft *self, const float *signal, int64_t length, int64_t first,
                            float *frame, float *spectrum)
{
    const float *samples = frame;
    if (first >= 0 && first + self->frame_length <= length)
        samples = signal + first;
    else
        audio_copy_padded(signal, length, first, self->frame_length, self->padding, 0, frame);
    if (is_silent(samples, self->frame_length)) {
        memset(spectrum, 0, 2 * self->bins * sizeof *spectrum);
    } else {
        self->kernels->multiply(samples, self->window, self->frame_length, frame);
        self->driver->transform(self->plan, frame, spectrum);
    }
}

void stft_raise_squares(float *squares, int64_t count, float power)
{
    if (power == 1) {
        for (int64_t i = 0; i < count; i++)
            squares[i] = sqrtf(squares[i]);
    } else if (power != 2) {
        for (int64_t i = 0; i < count; i++)
            squares[i] = powf(squares[i], power / 2);
    }
}

static void copy_columns(const float *group, int64_t rows, int64_t columns, float *target,
                         int64_t stride)
{
    for (int64_t row = 0; row < rows; row++, group += GROUP_FRAMES, target += stride) {
        /* A constant size is copied without a call. */
        if (columns == GROUP_FRAMES)
            memcpy(target, group, GROUP_FRAMES * sizeof *target);
        else
            memcpy(target, group, columns * sizeof *target);
    }
}

static void run_channel(const stft *self, const workspace *room, const float *signal,
                        int64_t length, const band *bands, int64_t rows, float *target)
{
    int64_t frames = count_frames(self, length);
    for (int64_t first = 0; first < frames; first += GROUP_FRAMES) {
        int64_t count = minimum(GROUP_FRAMES, frames - first);
        for (int64_t i = 0; i < count; i++)
            transform_frame(self, signal, length, (first + i) * self->hop_length - self->margin,
                            room->frame, room->spectra + i * room->stride);
        self->kernels->square(room->spectra, room->stride, self->bins, room->group);
        stft_raise_squares(room->group, self->bins * GROUP_FRAMES, self->power);
        if (!bands) {
            copy_columns(room->group, rows, count, target + first, frames);
        } else if (count == GROUP_FRAMES) {
            self->kernels->weigh(room->group, bands, rows, target + first, frames);
        } else {
            self->kernels->weigh(room->group, bands, rows, room->weighed, GROUP_FRAMES);
            copy_columns(room->weighed, rows, count, target + first, frames);
        }
    }
}

stoker_status stft_run(const stft *self, stoker_sample *sample, const stoker_tensor *waveform,
                       const band *bands, int64_t rows, float *target, stoker_error **error)
{
    size_t spectrum_bytes = size_round_up(2 * self->bins * sizeof(float), MEMORY_ALIGNMENT);
    workspace room = {
        .frame = stoker_sample_scratch(sample, self->frame_length * sizeof(float)),
        .spectra = stoker_sample_scratch(sample, GROUP_FRAMES * spectrum_bytes),
        .group = stoker_sample_scratch(sample, GROUP_FRAMES * spectrum_bytes / 2),
        .weighed = stoker_sample_scratch(sample, GROUP_FRAMES * rows * sizeof(float)),
        .stride = (int64_t)(spectrum_bytes / sizeof(float)),
    };
    if (!room.frame || !room.spectra || !room.group || !room.weighed)
        return FAIL_MEMORY(error);
    /* The kernels also work on a group's unused places, where stray subnormals would be slow. */
    memset(room.spectra, 0, GROUP_FRAMES * spectrum_bytes);
    int64_t length = audio_length(waveform), frames = count_frames(self, length);
    for (int64_t channel = 0; channel < audio_rows(waveform); channel++)
        run_channel(self, &room, (const float *)waveform->data + channel * length, length, bands,
                    rows, target + channel * rows * frames);
    return STOKER_OK;
}
