/* Reads an ordinary FLAC file without FFmpeg, and declines wherever anything is amiss.
 *
 * Errors are those of memory and of storage alone. */
#ifndef STOKER_MODULES_FFMPEG_FLAC_STREAM_H
#define STOKER_MODULES_FFMPEG_FLAC_STREAM_H

#include "codecs/media_bytes.h"
#include "flac_frame.h"

typedef struct flac_stream {
    media_bytes bytes;
    flac_format format;
    int64_t declared;  /* The samples that the header promises, or 0. */
    flac_header frame; /* The last that was decoded; after a jump, one without samples. */
    int32_t *samples;  /* Of that frame. */
    int64_t position;  /* Of the next frame. */
    int64_t longest;   /* The most bytes that a frame is expected to have. */
    uint8_t *window;   /* Holds the file's bytes from `window_start` to `window_end`. */
    int64_t window_start, window_end;
} flac_stream;

typedef enum flac_outcome { FLAC_DECODED, FLAC_ENDED, FLAC_DECLINED } flac_outcome;

/* Gives NULL for a file that it declines, or that is no FLAC. */
stoker_status flac_stream_open(const media_bytes *bytes, flac_stream **stream,
                               stoker_error **error);
/* Before any decoding: goes to the frame that has a sample, or to one before it. */
stoker_status flac_stream_approach(flac_stream *self, int64_t sample, stoker_error **error);
/* Likewise before any: gives the declared samples if the last frame bears them out, or else 0. */
stoker_status flac_stream_measure(flac_stream *self, int64_t *count, stoker_error **error);
stoker_status flac_stream_next(flac_stream *self, flac_outcome *outcome, stoker_error **error);
/* Takes NULL too. */
void flac_stream_close(flac_stream *self);

#endif
