/* The frames that make a clip, decoded once each in the video's order and fed to the next step. */
#ifndef STOKER_OPERATORS_VIDEO_CHOSEN_FRAMES_H
#define STOKER_OPERATORS_VIDEO_CHOSEN_FRAMES_H

#include "codecs/frame_feed.h"
#include "operators/video/frame_source.h"

enum { RGB = 3 };

typedef struct chosen_frames {
    frame_source source; /* Closed after the last frame has been fed, or has failed. */
    struct slot *slots;  /* In the order of their frames. */
    int64_t count, distinct, fed;
    image_rectangle area;
    clip_frame latest;
} chosen_frames;

/* Needs an open source, and loads the earliest frame. It takes over `frames`. */
stoker_status chosen_frames_begin(chosen_frames *self, int64_t *frames, int64_t count,
                                  stoker_error **error);
/* Of this rectangle of each frame. */
frame_feed chosen_frames_feed(chosen_frames *self, image_rectangle area);

#endif
