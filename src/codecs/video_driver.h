/* What the FFmpeg module gives the core for HOST_VIDEO: frames by their number. */
#ifndef STOKER_CODECS_VIDEO_DRIVER_H
#define STOKER_CODECS_VIDEO_DRIVER_H

#include "codecs/media_bytes.h"
#include "codecs/orientation.h"
#include "codecs/stream_choice.h"
#include "kernels/video/tone_map.h"
#include "kernels/video/yuv.h"

/* Where a stream's frames are, in a form that only the driver reads. It has no pointers. */
typedef struct video_contents {
    const void *data;
    size_t size;
} video_contents;

typedef struct video_options {
    stream_choice stream;
    int64_t max_pixels; /* Of one frame. */
    bool deep;          /* Frames that come as RGB are to have 16 bits a value. */
    bool square_pixels; /* Frames are stretched to the width at which they are shown. */
    bool tone_map;      /* HDR frames are to be described as such. */
    /* Empty, or what an earlier opening of the same stream learnt. It outlasts the video. */
    video_contents known;
} video_options;

typedef struct video_facts {
    int64_t frames; /* At least 1. */
    double period;  /* The seconds of a frame, as the header has it; or 0. */
    /* If the whole file had to be read: what is worth keeping. Valid while the video is open. */
    video_contents learnt;
} video_facts;

/* As stored, not yet upright. */
typedef struct video_frame {
    int64_t height, width;
    orientation turn; /* The same for all frames that one video gives. */
    hdr_format hdr;
    /* It has one plane of packed RGB, and `format` does not apply. HDR has 16 bits a value. */
    bool is_rgb;
    yuv_format format;
    const uint8_t *planes[3];
    int64_t strides[3];
} video_frame;

/* Frame i is the i-th that decoding the stream from its start would give. Errors are
 * STOKER_BAD_SAMPLE, STOKER_NO_MEMORY or those of storage, and after one a video can only be
 * closed. */
typedef struct video_driver {
    /* Close `*video` after a failure too. */
    stoker_status (*open)(media_bytes bytes, const video_options *options, void **video,
                          video_facts *facts, stoker_error **error);
    /* When a frame is shown, in seconds after frame 0. Only before `request`. */
    stoker_status (*time_of)(void *video, int64_t frame, double *seconds, stoker_error **error);
    /* Once: says which frames `next` is to give. They ascend strictly, and outlast the video. */
    stoker_status (*request)(void *video, const int64_t *frames, int64_t count,
                             stoker_error **error);
    /* The frame is valid until the next call, and has the size of the first that was given. */
    stoker_status (*next)(void *video, video_frame *frame, stoker_error **error);
    /* Takes NULL too. Any thread. */
    void (*close)(void *video);
} video_driver;

#endif
