/* Powers as decibels, as in librosa. */
#include "operators/audio/decibels.h"

#include <math.h>

void decibels_convert(const decibels *self, const float *values, int64_t count, float *target)
{
    double peak = self->kernels->largest(values, count);
    double reference = fmax(self->reference > 0 ? self->reference : peak, self->least);
    double least = fmax(self->least, peak * pow(10, -self->range / self->multiplier));
    self->kernels->logarithm(values, count, (float)least, (float)(self->multiplier * log10(2)),
                             (float)(-self->multiplier * log10(reference)), target);
}
