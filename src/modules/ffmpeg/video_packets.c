/* Reads a video stream's packets, and finds a key frame's however roughly a demuxer seeks. */
#include "base/error.h"
#include "log.h"
#include "video.h"

stoker_status video_open_stream(video *self, media_bytes bytes, stoker_error **error)
{
    media_close(&self->file);
    self->packet_waits = false;
    self->at_start = true;
    TRY(media_open(&self->file, bytes, AVMEDIA_TYPE_VIDEO, error));
    unsigned errors = ffmpeg_log_demuxer_errors();
    TRY(media_choose_stream(&self->file, AVMEDIA_TYPE_VIDEO, self->options.stream,
                            self->options.max_pixels, &self->stream, error));
    self->seen = (continuity){.has_complained = ffmpeg_log_demuxer_errors() != errors};
    const AVCodecParameters *header = self->stream->codecpar;
    if ((int64_t)header->width * header->height > self->options.max_pixels)
        return FAIL_SAMPLE(error, "too many pixels: the header gives %dx%d, and max_pixels is %lld",
                           header->width, header->height, (long long)self->options.max_pixels);
    return STOKER_OK;
}

stoker_status video_fail_lost(int64_t frames, stoker_error **error)
{
    return FAIL_SAMPLE(error, "the data is damaged: frames are lost after the first %lld",
                       (long long)frames);
}

/* The table is made from one pass over all packets, so that pass alone must notice lost ones. */
static stoker_status check_continuity(video *self, const AVPacket *packet, unsigned errors_before,
                                      stoker_error **error)
{
    int64_t frames = self->seen.packets;
    if (self->table || !continuity_lacks_frames(&self->seen, &self->file, self->stream, packet,
                                                ffmpeg_log_demuxer_errors() != errors_before))
        return packet ? STOKER_OK : STOKER_END;
    return video_fail_lost(frames, error);
}

static void note_key_frame(video *self)
{
    if (self->has_read_key_frame || !(self->packet->flags & AV_PKT_FLAG_KEY))
        return;
    self->has_read_key_frame = true;
    self->coded_turn = video_coded_orientation(self->stream->codecpar, self->packet);
}

stoker_status video_read_packet(video *self, stoker_error **error)
{
    self->at_start = false;
    if (self->packet_waits) {
        self->packet_waits = false;
        return STOKER_OK;
    }
    for (unsigned errors = ffmpeg_log_demuxer_errors();;) {
        av_packet_unref(self->packet);
        int result = av_read_frame(self->file.format, self->packet);
        if (result == AVERROR_EOF && !self->file.read_failure)
            return check_continuity(self, NULL, errors, error);
        if (result < 0 || self->file.read_failure)
            return media_fail(&self->file, result, "the data is damaged", error);
        /* To a decoder, an empty packet would mean the end. */
        if (self->packet->stream_index == self->stream->index && self->packet->size) {
            note_key_frame(self);
            return check_continuity(self, self->packet, errors, error);
        }
    }
}

/* Reads on to a group's first packet. STOKER_END if that lies behind. */
static stoker_status read_up_to(video *self, const group *target, stoker_error **error)
{
    for (;;) {
        TRY(video_read_packet(self, error));
        bool comparable =
            self->table->kind == TABLE_INDEXED || (self->packet->flags & AV_PKT_FLAG_KEY);
        if (comparable && packet_order(self) >= target->key_order) {
            self->packet_waits = packet_order(self) == target->key_order;
            return self->packet_waits ? STOKER_OK : STOKER_END;
        }
    }
}

static stoker_status seek_and_read_up_to(video *self, const group *near, const group *target,
                                         stoker_error **error)
{
    self->packet_waits = self->at_start = false;
    int result = av_seek_frame(self->file.format, self->stream->index, near->seek_time,
                               AVSEEK_FLAG_BACKWARD);
    return result < 0 ? STOKER_END : read_up_to(self, target, error);
}

stoker_status video_go_to(video *self, int64_t number, stoker_error **error)
{
    if (number == 0 && self->at_start)
        return STOKER_OK;
    /* Only an index tells that no packet comes before the first key frame. */
    if (number > 0 || self->table->kind == TABLE_INDEXED) {
        const group *target = &self->table->groups[number];
        if (self->packet_waits && packet_order(self) == target->key_order)
            return STOKER_OK;
        for (int64_t back = 0; back <= number; back = 2 * back + 1) {
            stoker_status status = seek_and_read_up_to(self, target - back, target, error);
            if (status != STOKER_END)
                return status;
        }
    }
    TRY(video_open_stream(self, self->file.bytes, error));
    stoker_status status =
        number > 0 ? read_up_to(self, &self->table->groups[number], error) : STOKER_OK;
    return status != STOKER_END
               ? status
               : FAIL_SAMPLE(error, "the data is damaged: the key frame for frame %lld is missing",
                             (long long)self->table->groups[number].first_frame);
}
