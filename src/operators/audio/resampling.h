/* Changes a sample rate in blocks, so that any part of the result can be made alone.
 *
 * The resampler rounds differently if it starts elsewhere. So it starts anew for each block of a
 * few seconds, with a margin that is longer than its filter. */
#ifndef STOKER_OPERATORS_AUDIO_RESAMPLING_H
#define STOKER_OPERATORS_AUDIO_RESAMPLING_H

#include "codecs/audio_driver.h"
#include "operators/audio/audio_field.h"

/* In samples at one of the two rates. */
typedef struct block_grid {
    int64_t rate, block, margin;
} block_grid;

typedef struct resampling {
    const audio_driver *driver;
    block_grid source, target;
} resampling;

/* Rows of samples, `stride` floats apart, which are a waveform's from `first` on. */
typedef struct excerpt {
    float *values;
    int64_t channels, stride, first, count;
} excerpt;

stoker_status audio_driver_find(const audio_driver **driver, stoker_error **error);

/* Equal rates are allowed, and copy. */
stoker_status resampling_plan(resampling *self, const audio_driver *driver, int64_t source_rate,
                              int64_t target_rate, stoker_error **error);
/* ceil(count * target rate / source rate). */
int64_t resampling_length(const resampling *self, int64_t count);
/* The source's samples that the result's from `first` up to `end` depend on. */
void resampling_needs(const resampling *self, int64_t first, int64_t end, int64_t *source_first,
                      int64_t *source_end);
/* Fills in the target. The source has all that this needs, or else ends with the waveform. */
stoker_status resampling_run(const resampling *self, stoker_sample *sample, const excerpt *source,
                             const excerpt *target, stoker_error **error);

#endif
