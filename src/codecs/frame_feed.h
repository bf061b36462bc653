/* A clip that its decoder gives frame by frame, so that it is never whole at its full size. */
#ifndef STOKER_CODECS_FRAME_FEED_H
#define STOKER_CODECS_FRAME_FEED_H

#include "codecs/frame_part.h"

/* It has one of these. */
typedef struct clip_frame {
    uint8_t *pixels; /* Packed. */
    const frame_part *yuv;
} clip_frame;

typedef struct fed_frame {
    clip_frame frame;
    int64_t place; /* In the clip, or in all clips end to end. */
    bool repeats;  /* It equals the one that was given before it. */
} fed_frame;

/* `next` is called once for each frame, and gives them in its own order. A frame for a device
 * lasts as long as the sample and may be YUV; any other is RGB, and lasts until the next call. */
typedef struct frame_feed {
    void *decoder;
    stoker_status (*next)(void *decoder, bool for_device, fed_frame *given, stoker_error **error);
} frame_feed;

#endif
