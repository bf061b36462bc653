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
    SAMPLING_EVEN,
    SAMPLING_SEGMENTS
} clip_sampling;

typedef enum short_policy { SHORT_REPEAT, SHORT_LOOP, SHORT_ERROR } short_policy;

/* The arguments of decode_video, for one sample. */
typedef struct frame_choice {
    int64_t count;         /* 0: as many as there are. */
    const int64_t *listed; /* NULL, or `count` numbers. */
    clip_sampling sampling;
    short_policy policy;
    clip_range clip; /* The frames that stand for the whole video. */
    int64_t start, stride;
    double fps; /* 0: the video's own frames. */
    time_window window;
} frame_choice;

/* Gives the numbers of the clip's frames, in the sample's scratch memory. */
stoker_status choose_frames(frame_source *from, const frame_choice *choice, int64_t **frames,
                            int64_t *count, stoker_error **error);

/* When a clip is shown, in seconds after the video's first frame. */
stoker_status clip_window(frame_source *from, clip_range clip, time_window *shown,
                          stoker_error **error);

#endif
