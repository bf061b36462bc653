/* The part of a file that a sample stands for, which decode_audio and decode_video agree on.
 *
 * The fields `clip_start` and `clip_length` name frames, and then `offset` and `duration` seconds.
 * A decoder's own arguments choose within that part. */
#ifndef STOKER_OPERATORS_VIDEO_SEGMENT_H
#define STOKER_OPERATORS_VIDEO_SEGMENT_H

#include "codecs/stream_choice.h"
#include <stoker/operator.h>

/* In seconds. The duration is infinite if it reaches to the end. */
typedef struct time_window {
    double offset, duration;
} time_window;

typedef struct clip_range {
    int64_t start, length;
    stream_choice stream; /* Whose frames those are. */
} clip_range;

/* One of the sample's fields, if the step takes it. */
typedef struct segment_field {
    bool is_taken;
    size_t input;
} segment_field;

typedef struct segment {
    segment_field clip_start, clip_length, clip_stream, offset, duration;
    size_t input_count;
    bool offset_is_field, has_duration_argument;
    bool is_utterance; /* It has `audio_channel` too, and follows the rules of Kaldi and Lhotse. */
} segment;

/* For a step with the parameters "offset" and "duration", which has only input 0 so far. Unless
 * `follows_fields`, the segment is the whole file. */
stoker_status segment_setup(segment *self, stoker_setup *setup, bool follows_fields,
                            stoker_error **error);
/* All frames of the main stream, unless the sample names a clip. */
stoker_status segment_clip(const segment *self, const stoker_sample *sample, clip_range *clip,
                           stoker_error **error);
/* From the start of the clip, with the step's arguments applied. */
stoker_status segment_window(const segment *self, const stoker_sample *sample, time_window *window,
                             stoker_error **error);
/* How many seconds of that window the file may lack; infinite if any number will do. */
double segment_slack(const segment *self, const stoker_sample *sample);

#endif
