/* One audio stream that is being decoded. A sample's number is its time on the file's clock, which
 * starts with the first frame of video, or else with the first sample.
 *
 * All of these are called between ffmpeg_log_begin() and ffmpeg_log_end(). */
#ifndef STOKER_MODULES_FFMPEG_AUDIO_TRACK_H
#define STOKER_MODULES_FFMPEG_AUDIO_TRACK_H

#include "codecs/audio_driver.h"
#include "continuity.h"
#include "video.h"

/* Where a WAV file says that its samples lie. The end is INT64_MAX if it leaves that open. */
typedef struct wav_data {
    int64_t start, end;
} wav_data;

/* Zeroed if they cannot be found. */
wav_data wav_find_data(media *file);

/* What an MP3 file's first frame says of the others. Zeroed if it does not. */
typedef struct xing_header {
    int64_t frames, bytes;
} xing_header;

enum { MOST_QUEUED_PACKETS = 32 };

/* The first two packets of a file's video, which most often come before its first sound. */
typedef struct video_probe {
    AVStream *stream; /* NULL if there is none. */
    int packets;
    int64_t first_timestamp;              /* AV_NOPTS_VALUE unless that packet is frame 0. */
    AVPacket *queue[MOST_QUEUED_PACKETS]; /* Sound that was read on the way. */
    int queued, taken;
} video_probe;

struct audio_track {
    audio_request request;
    struct flac_stream *direct; /* While it is there, it gives the samples, and the rest is zero. */
    media file;
    AVStream *stream;
    AVCodecContext *decoder;
    AVPacket *packet;
    AVFrame *frame;
    bool reads_flac;
    int64_t rate, channels; /* Of the first frame. */
    int64_t origin;         /* The first frame's timestamp. */
    int64_t next_timestamp; /* Where the last packet ended, or AV_NOPTS_VALUE. */
    int64_t origin_sample;  /* The number of the first frame's first sample. */
    bool has_video;
    video_probe probe;
    bool follows_timestamps; /* They are the container's own, and not counted by the demuxer. */
    int64_t frame_start;     /* The number of the frame's first sample. */
    int64_t decoded;         /* The number of the sample after the frame. */
    int64_t next;            /* The number of the next sample to be given. */
    /* Where the file says that the samples end and padding begins; each is INT64_MAX if not. */
    int64_t end_sample, end_timestamp;
    continuity seen;
    xing_header xing;
    int64_t mp3_frames, mp3_bytes; /* Read so far. */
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

/* ---- audio_repairs.c ---- */

/* Before the first packet: corrects the stream's codec. */
void track_repair_codec(audio_track *track);
/* Corrects the packet that has just been read. */
void track_repair_packet(audio_track *track);
/* Whether this may be a FLAC stream whose timestamps the demuxer gets wrong. */
bool track_has_uneven_blocks(const audio_track *track);

/* ---- audio_video_start.c ---- */

/* Before the first packet: has the demuxer give the video's too, until it has given enough. */
void track_watch_video(audio_track *track);
/* As av_read_frame() into `packet`, which may then be of another stream. */
int track_demux(audio_track *track);
/* After the first frame. The timestamp is AV_NOPTS_VALUE if there is no video that tells. */
stoker_status track_find_video_start(audio_track *track, video_start *start, stoker_error **error);

/* ---- audio_clock.c ---- */

/* Once the first frame has given the rate and the origin: sets the clock. */
stoker_status track_set_clock(audio_track *track, stoker_error **error);
/* The number of the first of the next `samples`, which have this timestamp. */
int64_t track_place_frame(const audio_track *track, int64_t timestamp, int64_t samples);

/* ---- audio_length.c ---- */

/* While the first packet is held: sets `end_sample` and `end_timestamp`. */
void track_find_end(audio_track *track);
/* How many of the frame's samples are no padding. */
int64_t track_frame_samples(const audio_track *track);

/* ---- mp3_frames.c ---- */

/* Whether the held packet is an MP3 frame that lacks its end, which FFmpeg would make up. */
bool mp3_frame_is_short(const audio_track *track);
/* While the first packet is held. */
xing_header mp3_read_header(audio_track *track);
/* At the end of the stream. */
bool mp3_lacks_frames(const audio_track *track);

/* ---- audio_extent.c ---- */

enum { OGG_HEAD_BYTES = 27, OGG_MOST_SEGMENTS = 255, OGG_GRANULE = 6 };

int64_t ogg_page_bytes(const uint8_t *head);
/* While the first packet is held: fails if the demuxer has passed over earlier ones. */
stoker_status track_check_start(audio_track *track, int64_t header_end, stoker_error **error);
/* At the end of the stream: fails if the file was meant to be longer. */
stoker_status track_check_end(audio_track *track, stoker_error **error);

#endif
