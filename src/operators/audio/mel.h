/* The mel filters of librosa, over a waveform's frames or a spectrogram's. */
#ifndef STOKER_OPERATORS_AUDIO_MEL_H
#define STOKER_OPERATORS_AUDIO_MEL_H

#include "operators/audio/stft.h"

enum { MOST_BANDS = 4096 };
extern const char *const mel_norm_names[];

#define MEL_PARAMETERS(norm)                                                                       \
    STFT_PARAMETERS,                                                                               \
        {HOP_PARAMETER("The samples from one frame to the next."), .default_json = "512"},         \
        {STOKER_PARAMETER("n_mels", INT, "The number of mel bands."), .minimum = 1,                \
         .maximum = MOST_BANDS, .default_json = "128"},                                            \
        {STOKER_PARAMETER("fmin", FLOAT, "Where the lowest band starts, in Hz."),                  \
         .maximum = HIGHEST_RATE, .default_json = "0.0"},                                          \
        {STOKER_PARAMETER("fmax", FLOAT,                                                           \
                          "Where the highest band ends; by default at half the sample rate."),     \
         .minimum = 1, .maximum = HIGHEST_RATE},                                                   \
        {STOKER_PARAMETER("htk", BOOL, "Use HTK's mel scale in place of Slaney's."),               \
         .default_json = "false"},                                                                 \
        {STOKER_PARAMETER(norm, CHOICE, "Give each filter the same area, or a peak of 1."),        \
         .choices = mel_norm_names, .default_json = "\"slaney\""},                                 \
    {                                                                                              \
        SR_PARAMETER                                                                               \
    }

typedef struct mel {
    stft transform; /* Zeroed where the input is a spectrogram. */
    rate_source rate;
    int64_t frame_length, bands;
    double lowest, highest; /* The highest is 0 if it follows the rate. */
    bool htk, equal_areas;
} mel;

/* `norm` names that argument. The state is for stft_release(). */
stoker_status mel_setup(mel *self, stoker_setup *setup, const stoker_tensor *input,
                        const char *norm, stoker_error **error);
/* Fills in the mel spectrogram of input 0, whose shape stft_describe() gives. */
stoker_status mel_run(const mel *self, stoker_sample *sample, float *target, stoker_error **error);

#endif
