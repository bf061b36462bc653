/* Lets decode_audio make only the stretch that a random_crop_audio straight after it will keep.
 *
 * The decoder makes that step's draw. The step then finds its input as long as its result. */
#ifndef STOKER_OPERATORS_AUDIO_CROP_AHEAD_H
#define STOKER_OPERATORS_AUDIO_CROP_AHEAD_H

#include <stoker/operator.h>

/* For `setup`: whether steps may be joined at all. */
bool setup_may_crop_ahead(const stoker_setup *setup);
/* The samples that the crop keeps at this rate; or 0 unless it alone reads the step's output 0. */
int64_t crop_ahead_length(const stoker_sample *sample, int64_t rate);
/* Where the crop would start in `whole` samples. */
int64_t crop_ahead_start(const stoker_sample *sample, int64_t whole, int64_t length);

#endif
