/* An open video stream, as the files of the video driver share it. */
#ifndef STOKER_MODULES_FFMPEG_VIDEO_H
#define STOKER_MODULES_FFMPEG_VIDEO_H

#include <libswscale/swscale.h>

#include "codecs/video_driver.h"
#include "continuity.h"
#include "media.h"

extern const video_driver ffmpeg_video_driver;

/* The packets from one key frame up to the next. They hold consecutive frames, of which those
 * shown before the key frame may refer to the group before. */
typedef struct group {
    int64_t first_frame; /* Its number. */
    int64_t key_order;   /* Of its key frame: see packet_order(). */
    int64_t seek_time;   /* For av_seek_frame(), which may land elsewhere. */
    int64_t key_time;    /* AV_NOPTS_VALUE until the group's times are known. */
} group;

typedef enum table_kind {
    TABLE_INDEXED, /* From an MP4's index, which lacks the times: they are read group by group. */
    TABLE_SCANNED, /* From all packets. */
    TABLE_DECODED  /* From all frames, as packets do not tell. It has one group. */
} table_kind;

/* One block: this, then `groups` and one more that marks the end, then a time for each frame. */
typedef struct frame_table {
    table_kind kind;
    orientation coded_turn; /* As in `video`. */
    int64_t frames, group_count;
    group groups[];
} frame_table;

static inline int64_t *table_times(const frame_table *table)
{
    return (int64_t *)(table->groups + table->group_count + 1);
}

/* The requested frames `next` to `end`, which are decoded without a seek in between. */
typedef struct run {
    int64_t end;
    int64_t entry;    /* The group at which decoding began. */
    int64_t key_time; /* Of that group's key frame. */
    int64_t unsent;   /* How many of those frames have not reached the decoder. */
    int64_t received; /* With TABLE_DECODED: how many frames have come out of it. */
    bool patient;     /* Packets are sent until the frames come out, not only until they are in. */
} run;

typedef struct video {
    media file;
    video_options options;
    AVStream *stream;
    AVPacket *packet;
    bool packet_waits; /* It has been read, and is what video_read_packet() gives next. */
    bool at_start;     /* No packet has been read. */
    continuity seen;   /* Until there is a table. */
    bool has_read_key_frame;
    orientation coded_turn; /* What the first key frame's packet says. */

    frame_table *table;
    frame_table *own_table; /* The same, unless it came from `options`. */

    AVCodecContext *decoder;
    AVFrame *frame, *spare;
    const int64_t *wanted;
    int64_t wanted_count, next;
    run run;

    /* Of the first frame that was given. */
    int height, width;
    orientation turn;
    struct SwsContext *scaler;
    AVFrame *scaled;
} video;

/* ---- video.c ---- */

/* When a stream's frame 0 is shown. */
typedef struct video_start {
    int64_t timestamp;
    AVRational time_base;
} video_start;

/* A stream's first packet is frame 0 if this holds, and the second is not shown before it. */
static inline bool video_packet_can_start(const AVPacket *packet)
{
    return (packet->flags & (AV_PKT_FLAG_KEY | AV_PKT_FLAG_DISCARD)) == AV_PKT_FLAG_KEY &&
           packet->pts != AV_NOPTS_VALUE;
}

/* Reads as little as it can, and makes no table. The timestamp may be AV_NOPTS_VALUE. */
stoker_status video_find_start(media_bytes bytes, stream_choice stream, video_start *start,
                               stoker_error **error);

/* ---- video_packets.c ---- */

/* Opens the file and chooses the stream, in place of any that were. */
stoker_status video_open_stream(video *self, media_bytes bytes, stoker_error **error);
/* Reads the stream's next packet into `packet`, or returns STOKER_END. */
stoker_status video_read_packet(video *self, stoker_error **error);
stoker_status video_fail_lost(int64_t frames, stoker_error **error);
/* Makes the next packet the first of a group; for group 0, the first of the stream. */
stoker_status video_go_to(video *self, int64_t number, stoker_error **error);

/* What tells a key frame's packet from the others, and ascends from group to group. */
static inline int64_t packet_order(const video *self)
{
    return self->table->kind == TABLE_INDEXED ? self->packet->pos : self->packet->pts;
}

/* ---- video_table.c ---- */

/* Sets `table`. `learnt` gets it too if the whole file was read for it. */
stoker_status video_make_table(video *self, video_contents *learnt, stoker_error **error);
int64_t video_group_of(const video *self, int64_t frame);
/* Makes the times of a frame's group known. */
stoker_status video_find_times(video *self, int64_t frame, stoker_error **error);

/* ---- video_decoding.c ---- */

/* Makes the decoder ready for a key frame, with nothing left of earlier ones. */
stoker_status video_reset_decoder(video *self, stoker_error **error);
/* Decodes packet after packet until `frame` has the next, or returns STOKER_END. */
stoker_status video_decode_straight(video *self, stoker_error **error);
/* Puts the next requested frame in `frame`. */
stoker_status video_decode_next(video *self, stoker_error **error);

/* ---- video_geometry.c ---- */

/* The stream's side data of a type, if it has at least `size` bytes; or NULL. */
const uint8_t *video_side_data(const AVStream *stream, enum AVPacketSideDataType type, size_t size);
/* What an H.264 or H.265 packet's display orientation message says, if it has one. */
orientation video_coded_orientation(const AVCodecParameters *header, const AVPacket *packet);
/* These are of `frame`. */
orientation video_orientation(const video *self);
int64_t video_shown_width(const video *self);

/* ---- video_pixels.c ---- */

/* Describes `frame`, after converting it if the core cannot take it as it is. */
stoker_status video_describe_frame(video *self, video_frame *frame, stoker_error **error);

#endif
