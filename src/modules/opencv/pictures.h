/* What the module's operators share: taking a picture or a clip apart for OpenCV. */
#ifndef STOKER_MODULES_OPENCV_PICTURES_H
#define STOKER_MODULES_OPENCV_PICTURES_H

#include "base/error.h"
#include "shim.h"

extern const stoker_operator clahe_operator, debayer_operator, median_blur_operator,
    morphology_operator;

#define DTYPE_BIT(name) (1U << STOKER_##name)
#define KERNEL_SIZE_PARAMETER                                                                      \
    STOKER_PARAMETER("kernel_size", INT,                                                           \
                     "The side of the window, which is odd. An even one that is drawn or read "    \
                     "from a field grows by 1."),                                                  \
        .default_json = "3", .minimum = 1, .maximum = 255, .per_sample = true

/* A contiguous picture or clip. Channels that come before the rows are planes. */
typedef struct frames {
    int64_t count, channels;
    bool planar;
    packed_picture plane; /* The size and dtype of one channel. Its data is the whole tensor's. */
    size_t value_bytes, plane_bytes;
} frames;

/* The place of an axis in a layout, or -1. */
int axis_named(const stoker_tensor *tensor, char name);
/* Gives input 0 if it is a picture or clip with one of `dtypes`, which `names` puts in words. */
stoker_status frames_input(stoker_setup *setup, unsigned dtypes, const char *names,
                           const stoker_tensor **field, stoker_error **error);
stoker_status kernel_size_check(const stoker_setup *setup, stoker_error **error);
int kernel_size_of(const stoker_sample *sample);

/* Fails if a frame is too large for OpenCV. Without pixels, `count` is 0. */
stoker_status frames_of(const stoker_tensor *tensor, frames *result, stoker_error **error);
/* Where a channel of a frame starts. Its values are `channels` apart unless it is planar. */
uint8_t *frames_channel(const frames *all, int64_t frame, int64_t channel);
/* Steps are in values. */
void copy_values(void *target, int64_t target_step, const void *source, int64_t source_step,
                 const frames *all);

typedef stoker_status picture_filter(const void *state, const stoker_sample *sample,
                                     const packed_picture *source, const packed_picture *target,
                                     stoker_error **error);

/* Makes output 0 from input 0, channel by channel. If `takes_colour`, the filter may get three or
 * four at once. */
stoker_status filter_channels(const void *state, stoker_sample *sample, picture_filter *filter,
                              bool takes_colour, stoker_error **error);

#endif
