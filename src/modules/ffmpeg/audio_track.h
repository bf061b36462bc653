/* One audio stream that is being decoded. A sample's number is its place in a straight decode.
 *
 * All of these are called between ffmpeg_log_begin() and ffmpeg_log_end(). */
#ifndef STOKER_MODULES_FFMPEG_AUDIO_TRACK_H
#define STOKER_MODULES_FFMPEG_AUDIO_TRACK_H

#include "codecs/audio_driver.h"
#include "flac_frame.h"
#include "media.h"

/* Where a WAV file says that its samples lie. The end is INT64_MAX if it leaves that open. */
typedef struct wav_data {
    int64_t start, end;
} wav_data;

/* Zeroed if they cannot be found. */
wav_data wav_find_data(media *file);

struct audio_track {
    audio_request request;
    media file;
    AVStream *stream;
    AVCodecContext *decoder;
    AVPacket *packet;
    AVFrame *frame;
    flac_room flac;
    bool reads_flac;        /* Packets go first to flac_decode_frame(). */
    int flac_bits;          /* What that returned for the frame, or 0. */
    int64_t rate, channels; /* Of the first frame. */
    int64_t origin;         /* The first frame's timestamp. */
    int64_t next_timestamp; /* Where the last packet ended, or AV_NOPTS_VALUE. */
    int64_t decoded;        /* The number of the sample after the frame. */
    int64_t unread;         /* How many of the frame's samples are still to be given. */
    wav_data wav; /* If its end is above 0, packets are cut from these bytes without the demuxer. */
    bool holds_packet; /* The packet has been read, and not yet been sent to the decoder. */
    bool ended;
};

/* Opens the request of a zeroed or stopped track, and decodes the first frame. */
stoker_status track_start(audio_track *track, stoker_error **error);
void track_stop(audio_track *track);

/* Whether the container is among these, which are separated by commas. */
bool track_is_in(const audio_track *track, const char *formats);
/* The samples that a span of the stream's timestamps stands for. */
int64_t track_samples(const audio_track *track, int64_t ticks);
/* The length that the header gives, or 0. */
int64_t track_declared(const audio_track *track);

/* The bytes of one sample of all channels, or 0 unless the codec is plain PCM. */
int64_t track_sample_bytes(const audio_track *track);

/* Makes the track hold its next packet, unless the file has ended. */
stoker_status track_next_packet(audio_track *track, stoker_error **error);
/* Decodes the next frame, or sets `ended`. */
stoker_status track_next_frame(audio_track *track, stoker_error **error);
stoker_status track_seek(audio_track *track, int64_t first, stoker_error **error);

/* Whether the held packet is an MP3 frame that lacks its end, which FFmpeg would make up. */
bool track_packet_is_short(const audio_track *track);
/* While the first packet is held: fails if the demuxer has passed over earlier ones. */
stoker_status track_check_start(audio_track *track, int64_t header_end, stoker_error **error);
/* At the end of the stream: fails if the file was meant to be longer. */
stoker_status track_check_end(audio_track *track, stoker_error **error);

#endif
