/* The short-time Fourier transform of librosa, as powers by bin or by band. */
#ifndef STOKER_OPERATORS_AUDIO_STFT_H
#define STOKER_OPERATORS_AUDIO_STFT_H

#include "kernels/audio/fft_driver.h"
#include "kernels/kernels.h"
#include "operators/audio/audio_field.h"

enum { LONGEST_FFT = 1 << 20 };
extern const char *const window_names[];

/* A step also needs "hop_length", whose default differs between them. */
#define STFT_PARAMETERS                                                                            \
    {STOKER_PARAMETER("n_fft", INT, "The samples in a frame."), .minimum = 2,                      \
     .maximum = LONGEST_FFT, .default_json = "2048"},                                              \
        {STOKER_PARAMETER("win_length", INT,                                                       \
                          "The window's samples, in the middle of the frame; by default n_fft."),  \
         .minimum = 1, .maximum = LONGEST_FFT},                                                    \
        {STOKER_PARAMETER("window", CHOICE, "As scipy.signal.get_window gives it: periodic."),     \
         .choices = window_names, .default_json = "\"hann\""},                                     \
        {STOKER_PARAMETER("center", BOOL,                                                          \
                          "Pad by n_fft // 2 at both ends, so that frame t is centred on sample "  \
                          "t * hop_length."),                                                      \
         .default_json = "true"},                                                                  \
        {STOKER_PARAMETER("pad_mode", CHOICE, "What that padding holds, as in numpy.pad."),        \
         .choices = padding_names, .default_json = "\"constant\""},                                \
    {                                                                                              \
        STOKER_PARAMETER("power", FLOAT, "The exponent of the magnitudes."),                       \
            .minimum = 0.01, .maximum = 100, .default_json = "2.0"                                 \
    }
#define HOP_PARAMETER(doc)                                                                         \
    STOKER_PARAMETER("hop_length", INT, doc), .minimum = 1, .maximum = MOST_AUDIO_VALUES

typedef struct stft {
    const audio_kernels *kernels;
    const fft_driver *driver;
    fft_plan *plan;
    float *window; /* Of a whole frame. */
    int64_t frame_length, hop_length, bins, margin;
    padding padding;
    float power;
} stft;

stoker_status stft_setup(stft *self, const stoker_setup *setup, stoker_error **error);
/* For a state that starts with an stft, which may be zeroed. */
void stft_release(void *state);

/* The description of a waveform's spectrogram with this many rows. An input that is a spectrogram
 * keeps its frames. */
stoker_tensor stft_describe(const stft *self, const stoker_tensor *input, int64_t rows);
/* Refuses a waveform that is too short for one frame. */
stoker_status stft_check(const stft *self, const stoker_tensor *waveform, stoker_error **error);
/* Fills in the spectrogram with a row for each band, or with NULL for each bin. */
stoker_status stft_run(const stft *self, stoker_sample *sample, const stoker_tensor *waveform,
                       const band *bands, int64_t rows, float *target, stoker_error **error);
/* Turns squared magnitudes into magnitudes to this power. */
void stft_raise_squares(float *squares, int64_t count, float power);

#endif
