/* Noise for each colour value of a picture. Users' results depend on every bit of the generator. */
#ifndef STOKER_KERNELS_COLOUR_NOISE_H
#define STOKER_KERNELS_COLOUR_NOISE_H

#include "kernels/colour/canvas.h"

noise_source noise_open(uint64_t key);

/* The canvases are of one size and type, and do not overlap. Alpha is kept. */

/* The mean and the deviation are parts of white. */
void noise_gaussian(const canvas_context *context, noise_source *random, double mean, double sigma,
                    bool clip, const canvas *source, const canvas *target);
/* Counts photons, of which white has this many on average. */
bool noise_shot(const canvas_context *context, noise_source *random, double photons,
                const canvas *source, const canvas *target);
/* Replaces the share `amount` of pixels or of values, the share `salt` of those by white. */
void noise_salt_and_pepper(const canvas_context *context, noise_source *random, double amount,
                           double salt, bool per_channel, const canvas *source,
                           const canvas *target);

#endif
