/* The Fourier transform that the FFTW module offers as HOST_FFT. */
#ifndef STOKER_KERNELS_AUDIO_FFT_DRIVER_H
#define STOKER_KERNELS_AUDIO_FFT_DRIVER_H

#include <stdint.h>

typedef struct fft_plan fft_plan;

/* Any thread may call these, and many may use one plan at once. */
typedef struct fft_driver {
    /* For `length` real values. NULL without memory. */
    fft_plan *(*plan)(int64_t length);
    /* Gives length / 2 + 1 pairs of a real and an imaginary part, and may overwrite the signal.
     * Both arrays are aligned to 64 bytes. */
    void (*transform)(const fft_plan *plan, float *signal, float *spectrum);
    /* The way back, which multiplies the signal by `length`, and may overwrite the spectrum. */
    fft_plan *(*plan_inverse)(int64_t length);
    void (*invert)(const fft_plan *plan, float *spectrum, float *signal);
    void (*release)(fft_plan *plan);
} fft_driver;

#endif
