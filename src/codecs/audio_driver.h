/* The audio decoder and the resampler that the FFmpeg module offers as HOST_AUDIO. */
#ifndef STOKER_CODECS_AUDIO_DRIVER_H
#define STOKER_CODECS_AUDIO_DRIVER_H

#include <stoker/operator.h>

#include "codecs/media_bytes.h"
#include "codecs/stream_choice.h"

typedef struct audio_track audio_track;

typedef struct audio_request {
    media_bytes bytes;
    stream_choice stream;
    stream_choice video_stream; /* If the file has video, sample 0 sounds with its first frame. */
    bool mono;                  /* Give the mean of the channels. */
    bool one_channel;           /* Give only `channel`, in place of that mean. */
    int64_t channel;
    bool exact; /* Skip only what changes no later sample. */
} audio_request;

typedef struct audio_facts {
    int64_t rate, channels; /* Of what is given. Both are above 0. */
    int64_t expected;       /* The samples that the header promises, which may be wrong; or 0. */
} audio_facts;

/* A track belongs to one thread. Errors are STOKER_BAD_SAMPLE, STOKER_NO_MEMORY, or those of
 * storage. */
typedef struct audio_driver {
    /* The track is for `close`, after a failure too. */
    stoker_status (*open)(const audio_request *request, audio_track **track, audio_facts *facts,
                          stoker_error **error);
    /* Before seeking: gives the samples that reading all would give, if that is certain at little
     * cost and the file is not cut short; or else 0. */
    stoker_status (*measure)(audio_track *track, int64_t *count, stoker_error **error);
    /* Before any reading: goes to a sample, which may lie before sample 0, or to the end if there
     * are fewer. Where the stream has not begun or has a gap, samples are 0. */
    stoker_status (*seek)(audio_track *track, int64_t first, stoker_error **error);
    /* Gives the next samples of each channel, in rows that are `stride` floats apart. `*count` is
     * below `wanted` only at the end. */
    stoker_status (*read)(audio_track *track, int64_t wanted, float *target, int64_t stride,
                          int64_t *count, stoker_error **error);
    /* Takes NULL too. */
    void (*close)(audio_track *track);

    /* Resamples one channel, with silence before and after it, and fills the whole target. */
    stoker_status (*resample)(double source_rate, const float *source, int64_t source_count,
                              double target_rate, float *target, int64_t target_count,
                              stoker_error **error);
} audio_driver;

#endif
