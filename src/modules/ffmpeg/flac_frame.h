/* A quicker decoder for ordinary FLAC frames, as RFC 9639 defines them.
 *
 * It reports no errors: a frame that it declines, damaged or only unusual, is left to FFmpeg. */
#ifndef STOKER_MODULES_FFMPEG_FLAC_FRAME_H
#define STOKER_MODULES_FFMPEG_FLAC_FRAME_H

#include <libavcodec/avcodec.h>

/* Starts zeroed, and its samples are for av_free(). */
typedef struct flac_buffer {
    int32_t *samples;
    unsigned bytes;
} flac_buffer;

/* Makes `frame` refer to planar 32-bit samples in `buffer`, and returns how many of their low bits
 * the full scale takes; or 0 if it declines. */
int flac_decode_frame(const AVCodecParameters *stream, const AVPacket *packet, flac_buffer *buffer,
                      AVFrame *frame);

#endif
