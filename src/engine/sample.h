/* What built-in operators need of a sample in order to call the kernels. */
#ifndef STOKER_ENGINE_SAMPLE_H
#define STOKER_ENGINE_SAMPLE_H

#include <stoker/operator.h>

#include "codecs/frame_feed.h"
#include "kernels/kernels.h"
#include "pipeline/setup_facts.h"

/* The memory behind stoker_sample_scratch(). */
arena *sample_arena(stoker_sample *sample);
const kernels *sample_kernels(const stoker_sample *sample);
stoker_dtype sample_output_dtype(const stoker_sample *sample, size_t output);
/* Of input 0. */
value_scale sample_input_scale(const stoker_sample *sample);
/* For a decoder: whether a device is to decode the file, so that no pixels are to be given. */
bool sample_defer_image(stoker_sample *sample, const image_job *job);
/* For a decoder, in place of giving pixels. */
void sample_feed_frames(stoker_sample *sample, const frame_feed *feed);
/* After setup_allow_device(): whether a device is to make output 0. Input 0 may then have no data.
 * The step takes it as a lazy picture, and gives another. Both are NULL without memory. */
bool sample_defers_pixels(const stoker_sample *sample);
const struct lazy_picture *sample_lazy_input(stoker_sample *sample);
stoker_status sample_give_lazy(stoker_sample *sample, const struct lazy_picture *lazy,
                               stoker_error **error);

/* These three are for a step that has called setup_take_parts(). */

/* The part of its output 0, of this height and width, that any later step looks at. */
stoker_patch sample_part_shown(stoker_sample *sample, const int64_t size[2]);

/* Input 0 may have no data. `choose` is told its height and width, and gives a part of it, which
 * may be empty. That goes to `pixels`, and need not be contiguous. */
typedef struct part_taker {
    stoker_patch (*choose)(void *user, const int64_t size[2]);
    void *user;
    stoker_tensor *pixels;
} part_taker;

/* Once, and before any other sample is drawn. */
stoker_status sample_take_part(stoker_sample *sample, const part_taker *taker,
                               stoker_error **error);
/* As stoker_sample_other(). `taker` may be NULL. */
stoker_status sample_other_part(stoker_sample *sample, const part_taker *taker,
                                const stoker_tensor **inputs, size_t count, stoker_error **error);

/* The sample's name, to free(); NULL without memory or without a reader. */
char *sample_key(const stoker_sample *sample);

#endif
