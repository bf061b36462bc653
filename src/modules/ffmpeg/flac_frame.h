/* A quicker decoder for ordinary FLAC frames, as RFC 9639 defines them.
 *
 * It reports no errors: a frame that it declines, damaged or only unusual, is left to FFmpeg. */
#ifndef STOKER_MODULES_FFMPEG_FLAC_FRAME_H
#define STOKER_MODULES_FFMPEG_FLAC_FRAME_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* This many bytes must be readable after those that are available. */
enum { FLAC_PADDING = 64 };
enum { FLAC_MOST_BITS = 24 };

/* What the stream's header says, and no frame may change. */
typedef struct flac_format {
    int rate, channels;
    int width; /* The bits of a sample, up to FLAC_MOST_BITS. */
    int block; /* The most samples in a frame. */
} flac_format;

typedef struct flac_header {
    int64_t first; /* The number of the frame's first sample. */
    int count, assignment;
    size_t bytes; /* Of the header itself. */
} flac_header;

/* False unless a header of this format starts here, with the right checksum. */
bool flac_read_header(const flac_format *format, const uint8_t *bytes, flac_header *header);
/* Gives one channel's samples after another's. Returns the frame's bytes, or 0 if it declines. */
size_t flac_decode_frame(const flac_format *format, const flac_header *header, const uint8_t *bytes,
                         size_t available, int32_t *samples);

#endif
