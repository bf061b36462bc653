/* Opens a sample's bytes with FFmpeg, in such a way that they can reach nothing else.
 *
 * All of these are called between ffmpeg_log_begin() and ffmpeg_log_end(). Errors are
 * STOKER_BAD_SAMPLE, or STOKER_NO_MEMORY. */
#ifndef STOKER_MODULES_FFMPEG_MEDIA_H
#define STOKER_MODULES_FFMPEG_MEDIA_H

#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <stoker/operator.h>

#include "codecs/media_bytes.h"

enum { MEDIA_MOST_HIDDEN = 16 };

/* Must not move while it is open. */
typedef struct media {
    AVFormatContext *format;
    AVIOContext *input;
    media_bytes bytes;
    int64_t position;
    bool fragmented;  /* An MP4 whose header does not list all of its packets. */
    int read_failure; /* An errno value, MEDIA_SHRANK, or 0. */
    int hidden_count;
    int64_t
        hidden[MEDIA_MOST_HIDDEN]; /* Where MP4 boxes that FFmpeg is not shown have their type. */
} media;

enum { MEDIA_SHRANK = -1 };

/* Reads the header for streams of one type; others may then be missing. Refuses an MP4, Matroska,
 * AVI or MPEG-TS file that is cut short. Call media_close() after a failure too. */
stoker_status media_open(media *file, media_bytes bytes, enum AVMediaType type,
                         stoker_error **error);
/* Takes a zeroed or closed one too. */
void media_close(media *file);

/* Decodes a little to learn what the header did not say. It is slow, and needed only where a
 * stream or its parameters are missing. */
stoker_status media_inspect(media *file, int64_t max_pixels, stoker_error **error);

/* Gives the stream that is number `number` among those of its type, not counting cover art, and
 * has the demuxer pass over the others. Inspects the file if the header has too few. */
stoker_status media_choose_stream(media *file, enum AVMediaType type, int64_t number,
                                  int64_t max_pixels, AVStream **stream, stoker_error **error);

/* Opens a decoder that works on the calling thread alone. `*decoder` is for
 * avcodec_free_context(), after a failure too. */
stoker_status media_open_decoder(const AVStream *stream, int64_t max_pixels,
                                 AVCodecContext **decoder, stoker_error **error);

/* The error for an FFmpeg result below 0: "ACTION: CAUSE". `file` may be NULL. */
stoker_status media_fail(const media *file, int result, const char *action, stoker_error **error);

/* Copies up to `count` bytes from `offset`, and returns how many, or -1 with `read_failure` set. */
int64_t media_read_at(media *file, int64_t offset, void *target, int64_t count);

#endif
