/* Powers as decibels, as in librosa. */
#ifndef STOKER_OPERATORS_AUDIO_DECIBELS_H
#define STOKER_OPERATORS_AUDIO_DECIBELS_H

#include "kernels/kernels.h"

typedef struct decibels {
    const audio_kernels *kernels;
    double multiplier, least, range;
    double reference; /* 0: the largest value. */
} decibels;

/* The target may be the values. */
void decibels_convert(const decibels *self, const float *values, int64_t count, float *target);

#endif
