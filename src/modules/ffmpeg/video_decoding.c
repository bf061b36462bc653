/* Decodes the requested frames, and of the others only those that they may refer to. */
#include <assert.h>

#include "base/checked.h"
#include "base/error.h"
#include "log.h"
#include "video.h"

enum { MOST_GROUPS_BACK = 2 };

stoker_status video_reset_decoder(video *self, stoker_error **error)
{
    if (self->decoder) {
        avcodec_flush_buffers(self->decoder);
        self->decoder->skip_frame = AVDISCARD_DEFAULT;
        return STOKER_OK;
    }
    TRY(media_open_decoder(self->stream, self->options.max_pixels, &self->decoder, error));
    enum AVCodecID codec = self->decoder->codec_id;
    /* Where a stream does not say how far it reorders, H.264's decoder would learn that by
     * dropping frames. It marks damaged frames; H.265's passes over damage unless told not to. */
    if (codec == AV_CODEC_ID_H264)
        self->decoder->strict_std_compliance = FF_COMPLIANCE_STRICT;
    if (codec == AV_CODEC_ID_HEVC)
        self->decoder->err_recognition = AV_EF_EXPLODE;
    return STOKER_OK;
}

/* In H.265 a frame that is marked as no reference may still be one for a higher temporal layer. */
static bool can_skip(const video *self)
{
    enum { LAYERS_BYTE = 21, LAYERS_SHIFT = 3, LAYERS_MASK = 7 };
    const AVCodecParameters *header = self->stream->codecpar;
    if (header->codec_id != AV_CODEC_ID_HEVC)
        return header->codec_id == AV_CODEC_ID_H264;
    return header->extradata_size > LAYERS_BYTE && header->extradata[0] == 1 &&
           (header->extradata[LAYERS_BYTE] >> LAYERS_SHIFT & LAYERS_MASK) == 1;
}

static stoker_status fail_to_decode(const video *self, int result, stoker_error **error)
{
    return media_fail(&self->file, result, "the data is damaged", error);
}

static bool is_damaged(const AVFrame *frame)
{
    return frame->decode_error_flags || (frame->flags & AV_FRAME_FLAG_CORRUPT);
}

/* Before its first key frame a stream may have packets that cannot be decoded. */
static stoker_status send_straight(video *self, bool *keyed, stoker_error **error)
{
    stoker_status status = video_read_packet(self, error);
    if (status != STOKER_OK && status != STOKER_END)
        return status;
    *keyed |= status == STOKER_END || (self->packet->flags & AV_PKT_FLAG_KEY);
    int result = avcodec_send_packet(self->decoder, status == STOKER_OK ? self->packet : NULL);
    return result < 0 && *keyed ? fail_to_decode(self, result, error) : STOKER_OK;
}

stoker_status video_decode_straight(video *self, stoker_error **error)
{
    for (bool keyed = !self->at_start;;) {
        int result = avcodec_receive_frame(self->decoder, self->frame);
        if (result == AVERROR_EOF)
            return STOKER_END;
        if (result == 0 && is_damaged(self->frame))
            result = AVERROR_INVALIDDATA;
        if (result != AVERROR(EAGAIN))
            return result < 0 ? fail_to_decode(self, result, error) : STOKER_OK;
        TRY(send_straight(self, &keyed, error));
    }
}

static stoker_status fail_missing(const video *self, stoker_error **error)
{
    const char *complaint = ffmpeg_log_complaint();
    return FAIL_SAMPLE(error, "the data is damaged: frame %lld cannot be decoded%s%s",
                       (long long)self->wanted[self->next], *complaint ? ": " : "", complaint);
}

static stoker_status count_up_to_next(video *self, stoker_error **error)
{
    if (self->next == 0) {
        TRY(video_go_to(self, 0, error));
        /* Older decoders keep something across a flush, and the count must come out the same. */
        avcodec_free_context(&self->decoder);
        TRY(video_reset_decoder(self, error));
    }
    stoker_status status = STOKER_OK;
    for (; status == STOKER_OK && self->run.received <= self->wanted[self->next];
         self->run.received++)
        status = video_decode_straight(self, error);
    return status == STOKER_END ? fail_missing(self, error) : status;
}

static int64_t wanted_time(const video *self, int64_t place)
{
    return table_times(self->table)[self->wanted[place]];
}

/* The last group from which a requested frame can be decoded. */
static int64_t entry_for(const video *self, int64_t place)
{
    int64_t number = video_group_of(self, self->wanted[place]);
    return number - (number > 0 && wanted_time(self, place) < self->table->groups[number].key_time);
}

static stoker_status begin_run(video *self, int64_t entry, stoker_error **error)
{
    int64_t end = self->next + 1;
    while (end < self->wanted_count &&
           entry_for(self, end) <= video_group_of(self, self->wanted[end - 1]))
        end++;
    self->run = (run){.end = end, .entry = entry, .unsent = end - self->next};
    TRY(video_go_to(self, entry, error));
    TRY(video_reset_decoder(self, error));
    /* What comes before the first key frame is no frame of the table. */
    do {
        stoker_status status = video_read_packet(self, error);
        if (status != STOKER_OK)
            return status == STOKER_END ? fail_missing(self, error) : status;
    } while (entry == 0 && packet_order(self) != self->table->groups[0].key_order);
    self->packet_waits = true;
    self->run.key_time = self->packet->pts;
    return STOKER_OK;
}

static bool packet_is_wanted(const video *self)
{
    int64_t low = self->next, high = self->run.end;
    while (high - low > 1) {
        int64_t middle = low + (high - low) / 2;
        *(wanted_time(self, middle) <= self->packet->pts ? &low : &high) = middle;
    }
    return wanted_time(self, low) == self->packet->pts &&
           !(self->packet->flags & AV_PKT_FLAG_DISCARD);
}

/* Frames that are shown before the run's key frame lack their references, and nothing needs them.
 */
static bool is_leading_frame(const video *self, int64_t time)
{
    return time < self->run.key_time && time < wanted_time(self, self->next);
}

/* Sends the next packet, or the end once the decoder has all that the run needs. */
static stoker_status feed(video *self, stoker_error **error)
{
    bool more = self->run.unsent > 0 || self->run.patient;
    stoker_status status = more ? video_read_packet(self, error) : STOKER_END;
    if (status != STOKER_OK && status != STOKER_END)
        return status;
    const AVPacket *packet = status == STOKER_OK ? self->packet : NULL;
    bool wanted = packet && packet_is_wanted(self);
    self->run.unsent -= wanted;
    self->decoder->skip_frame = !wanted && can_skip(self) ? AVDISCARD_NONREF : AVDISCARD_DEFAULT;
    int result = avcodec_send_packet(self->decoder, packet);
    if (result >= 0 || (packet && is_leading_frame(self, packet->pts)))
        return STOKER_OK;
    return fail_to_decode(self, result, error);
}

/* Gives the run's next frame, wanted or not, or returns STOKER_END. */
static stoker_status receive(video *self, AVFrame *frame, stoker_error **error)
{
    for (;;) {
        int result = avcodec_receive_frame(self->decoder, frame);
        if (result == AVERROR_EOF)
            return STOKER_END;
        if (result == 0 && is_damaged(frame) && !is_leading_frame(self, frame->pts))
            result = AVERROR_INVALIDDATA;
        if (result != AVERROR(EAGAIN))
            return result < 0 ? fail_to_decode(self, result, error) : STOKER_OK;
        TRY(feed(self, error));
    }
}

static stoker_status receive_next(video *self, stoker_error **error)
{
    stoker_status status;
    do
        status = receive(self, self->frame, error);
    while (status == STOKER_OK && self->frame->pts < wanted_time(self, self->next));
    if (status == STOKER_END ||
        (status == STOKER_OK && self->frame->pts != wanted_time(self, self->next)))
        return fail_missing(self, error);
    self->run.patient &= self->next + 1 < self->run.end;
    /* A frame may refer to one that is shown later, and only that one would be marked as damaged.
     */
    while (status == STOKER_OK && self->next + 1 == self->run.end)
        status = receive(self, self->spare, error);
    return status == STOKER_END ? STOKER_OK : status;
}

/* After a key frame that is no IDR, H.264's decoder withholds what it has when the packets end too
 * soon; and with intra refresh, whole frames come only later. So a run that fails is tried again,
 * first patiently and then from earlier groups. */
static stoker_status seek_to_next(video *self, stoker_error **error)
{
    if (self->next == self->run.end)
        TRY(begin_run(self, entry_for(self, self->next), error));
    int64_t earliest = maximum(0, entry_for(self, self->next) - MOST_GROUPS_BACK);
    for (;;) {
        bool patient = self->run.patient, last_chance = patient && self->run.entry <= earliest;
        stoker_status status = receive_next(self, last_chance ? error : NULL);
        if (status != STOKER_BAD_SAMPLE || last_chance)
            return status;
        TRY(begin_run(self, patient ? self->run.entry - 1 : entry_for(self, self->next), error));
        self->run.patient = true;
    }
}

stoker_status video_decode_next(video *self, stoker_error **error)
{
    assert(self->next < self->wanted_count);
    TRY(self->table->kind == TABLE_DECODED ? count_up_to_next(self, error)
                                           : seek_to_next(self, error));
    self->next++;
    return STOKER_OK;
}
