/* Opens a sample's bytes with FFmpeg, in such a way that they can reach nothing else.
 *
 * All of these are called between ffmpeg_log_begin() and ffmpeg_log_end(). Errors are
 * STOKER_BAD_SAMPLE, STOKER_NO_MEMORY, or those of storage. */
#ifndef STOKER_MODULES_FFMPEG_MEDIA_H
#define STOKER_MODULES_FFMPEG_MEDIA_H

#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <stoker/operator.h>

#include "codecs/media_bytes.h"
#include "codecs/stream_choice.h"

enum { MEDIA_MOST_HIDDEN = 16 };
/* Of a picture that is met while only sound is wanted. */
enum { MEDIA_MOST_PIXELS = 1 << 26 };

/* What is known of the video tracks of an MP4 that is opened for its sound. */
typedef enum hidden_video {
    HIDDEN_VIDEO_NONE,
    HIDDEN_VIDEO_STARTS_AT_ZERO,
    HIDDEN_VIDEO_MAY_START_LATER
} hidden_video;

/* Must not move while it is open. */
typedef struct media {
    AVFormatContext *format;
    AVIOContext *input;
    media_bytes bytes;
    int64_t position;
    bool fragmented; /* An MP4 whose header does not list all of its packets. */
    bool lacks_fragments;
    /* The first failure of storage, after which nothing is read. FFmpeg takes it for damage. */
    stoker_error *read_failure;
    stoker_status read_status;
    hidden_video hidden_video;
    int hidden_count;
    int64_t
        hidden[MEDIA_MOST_HIDDEN]; /* Where MP4 boxes that FFmpeg is not shown have their type. */
} media;

/* Reads the header for streams of one type; others may then be missing. Refuses an MP4, Matroska,
 * AVI or MPEG-TS file that is cut short. Call media_close() after a failure too. */
stoker_status media_open(media *file, media_bytes bytes, enum AVMediaType type,
                         stoker_error **error);
/* Takes a zeroed or closed one too. */
void media_close(media *file);

/* Whether the container is among these, which are separated by commas. */
bool media_is_in(const media *file, const char *names);

/* Gives the chosen stream or NULL, and returns how many of that type are known so far. */
int64_t media_find_stream(const media *file, enum AVMediaType type, stream_choice choice,
                          AVStream **stream);
/* Gives the chosen stream, and has the demuxer pass over the others. Reads on to find streams if
 * the header has too few. */
stoker_status media_choose_stream(media *file, enum AVMediaType type, stream_choice choice,
                                  int64_t max_pixels, AVStream **stream, stoker_error **error);
/* How long the header says that a stream is, or 0. */
double media_stated_seconds(const AVStream *stream);

/* Opens a decoder that works on the calling thread alone. `*decoder` is for
 * avcodec_free_context(), after a failure too. */
stoker_status media_open_decoder(const AVStream *stream, int64_t max_pixels,
                                 AVCodecContext **decoder, stoker_error **error);

/* The error for an FFmpeg result below 0: "ACTION: CAUSE", unless storage has failed. `file`
 * may be NULL. */
stoker_status media_fail(const media *file, int result, const char *action, stoker_error **error);

/* Copies up to `count` bytes from `offset`, and returns how many, or -1 with `read_failure` set. */
int64_t media_read_at(media *file, int64_t offset, void *target, int64_t count);

#endif
