/* Chooses which of a video's frames make a clip. */
#ifndef STOKER_OPERATORS_VIDEO_FRAME_CHOICE_H
#define STOKER_OPERATORS_VIDEO_FRAME_CHOICE_H

#include "operators/video/frame_source.h"
#include "operators/video/segment.h"

enum { MOST_CLIP_FRAMES = 1 << 20 };

typedef enum clip_sampling {
    SAMPLING_FIRST,
    SAMPLING_CENTER,
    SAMPLING_RANDOM,
    SAMPLING_EVEN, /* From here on, frames are spread over the whole. */
    SAMPLING_UNIFORM,
    SAMPLING_SEGMENTS
} clip_sampling;

typedef enum short_policy { SHORT_REPEAT, SHORT_LOOP, SHORT_ERROR } short_policy;

/* For a clip with no count of its own. Each is 0 if it was not given. */
typedef struct count_limits {
    int64_t fewest, most, multiple;
} count_limits;

static inline bool count_is_limited(count_limits limits)
{
    return limits.fewest || limits.most || limits.multiple;
}

/* The arguments of decode_video, for one sample. */
typedef struct frame_choice {
    int64_t count;         /* 0: as many as there are. */
    const int64_t *listed; /* NULL, or `count` numbers. */
    count_limits limits;
    int64_t clips; /* At least 1. Each has `count` frames. */
    clip_sampling sampling;
    short_policy policy;
    clip_range clip; /* The frames that stand for the whole video. */
    int64_t start, stride;
    double fps; /* 0: the video's own frames. */
    time_window window;
} frame_choice;

/* Gives the numbers of the frames, clip after clip, in the sample's scratch memory. */
stoker_status choose_frames(frame_source *from, frame_choice choice, int64_t **frames,
                            int64_t *count, stoker_error **error);

/* When a clip is shown, in seconds after the video's first frame. */
stoker_status clip_window(frame_source *from, clip_range clip, time_window *shown,
                          stoker_error **error);

#endif
