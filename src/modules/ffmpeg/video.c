/* The video driver's entry points. */
#include "video.h"

#include <assert.h>
#include <stdlib.h>

#include "base/error.h"
#include "log.h"

static stoker_status begin(video *self, media_bytes bytes, stoker_error **error)
{
    self->packet = av_packet_alloc();
    self->frame = av_frame_alloc();
    self->spare = av_frame_alloc();
    if (!self->packet || !self->frame || !self->spare)
        return FAIL_MEMORY(error);
    return video_open_stream(self, bytes, error);
}

static stoker_status prepare(video *self, media_bytes bytes, video_facts *facts,
                             stoker_error **error)
{
    TRY(begin(self, bytes, error));
    AVRational rate = self->stream->avg_frame_rate;
    *facts = (video_facts){.period = rate.num > 0 && rate.den > 0 ? 1 / av_q2d(rate) : 0};
    TRY(video_make_table(self, &facts->learnt, error));
    facts->frames = self->table->frames;
    if (facts->frames == 1 && media_is_in(&self->file, "mjpeg"))
        return FAIL_SAMPLE(error, "the file is one JPEG picture, which is not read as video");
    return STOKER_OK;
}

static stoker_status open_video(media_bytes bytes, const video_options *options, void **opened,
                                video_facts *facts, stoker_error **error)
{
    video *self = calloc(1, sizeof *self);
    *opened = self;
    if (!self)
        return FAIL_MEMORY(error);
    self->options = *options;
    ffmpeg_log_begin();
    stoker_status status = prepare(self, bytes, facts, error);
    ffmpeg_log_end();
    return status;
}

static stoker_status time_of(void *opened, int64_t frame, double *seconds, stoker_error **error)
{
    video *self = opened;
    assert(!self->wanted && frame >= 0 && frame < self->table->frames);
    ffmpeg_log_begin();
    stoker_status status = video_find_times(self, 0, error);
    if (status == STOKER_OK)
        status = video_find_times(self, frame, error);
    ffmpeg_log_end();
    TRY(status);
    const int64_t *times = table_times(self->table);
    AVRational tick = self->stream->time_base;
    *seconds = ((double)times[frame] - (double)times[0]) * tick.num / tick.den;
    return STOKER_OK;
}

static stoker_status request(void *opened, const int64_t *frames, int64_t count,
                             stoker_error **error)
{
    video *self = opened;
    assert(!self->wanted && count > 0 && frames[count - 1] < self->table->frames);
    self->wanted = frames;
    self->wanted_count = count;
    stoker_status status = STOKER_OK;
    ffmpeg_log_begin();
    for (int64_t i = 0; i < count && status == STOKER_OK; i++)
        status = video_find_times(self, frames[i], error);
    ffmpeg_log_end();
    return status;
}

static stoker_status next_frame(void *opened, video_frame *frame, stoker_error **error)
{
    ffmpeg_log_begin();
    stoker_status status = video_decode_next(opened, error);
    if (status == STOKER_OK)
        status = video_describe_frame(opened, frame, error);
    ffmpeg_log_end();
    return status;
}

static void close_video(void *opened)
{
    video *self = opened;
    if (!self)
        return;
    ffmpeg_log_begin();
    sws_freeContext(self->scaler);
    av_frame_free(&self->scaled);
    av_frame_free(&self->frame);
    av_frame_free(&self->spare);
    av_packet_free(&self->packet);
    avcodec_free_context(&self->decoder);
    media_close(&self->file);
    ffmpeg_log_end();
    free(self->own_table);
    free(self);
}

static stoker_status read_start(video *self, media_bytes bytes, video_start *start,
                                stoker_error **error)
{
    TRY(begin(self, bytes, error));
    TRY(video_read_packet(self, error));
    const AVPacket *packet = self->packet;
    /* AVI's times are those of its chunks. A decoder would add the delay of reordering to them. */
    bool is_avi = media_is_in(&self->file, "avi");
    *start = (video_start){is_avi ? packet->dts : packet->pts, self->stream->time_base};
    if (is_avi || (video_packet_can_start(packet) && video_read_packet(self, NULL) == STOKER_OK &&
                   (packet->pts > start->timestamp || packet->pts == AV_NOPTS_VALUE)))
        return STOKER_OK;
    /* Which of a cut stream's first frames can be shown, only the decoder knows. */
    TRY(video_open_stream(self, bytes, error));
    TRY(video_reset_decoder(self, error));
    TRY(video_decode_straight(self, error));
    start->timestamp = self->frame->best_effort_timestamp;
    return STOKER_OK;
}

stoker_status video_find_start(media_bytes bytes, stream_choice stream, video_start *start,
                               stoker_error **error)
{
    *start = (video_start){.timestamp = AV_NOPTS_VALUE};
    video *self = calloc(1, sizeof *self);
    if (!self)
        return FAIL_MEMORY(error);
    self->options = (video_options){.stream = stream, .max_pixels = MEDIA_MOST_PIXELS};
    stoker_error *failure = NULL;
    stoker_status status = read_start(self, bytes, start, &failure);
    /* Sound is no worse for a picture that is missing or damaged. */
    if (status == STOKER_END || (status == STOKER_BAD_SAMPLE && !self->file.read_failure))
        status = STOKER_OK;
    if (status != STOKER_OK && error)
        *error = failure;
    else
        stoker_error_free(failure);
    close_video(self);
    return status;
}

const video_driver ffmpeg_video_driver = {open_video, time_of, request, next_frame, close_video};
