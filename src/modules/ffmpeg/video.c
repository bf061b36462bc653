/* The video driver's entry points. */
#include "video.h"

#include <stdlib.h>

#include "base/error.h"
#include "log.h"

static stoker_status prepare(video *self, media_bytes bytes, video_facts *facts,
                             stoker_error **error)
{
    self->packet = av_packet_alloc();
    self->frame = av_frame_alloc();
    self->spare = av_frame_alloc();
    if (!self->packet || !self->frame || !self->spare)
        return FAIL_MEMORY(error);
    TRY(video_open_stream(self, bytes, error));
    AVRational rate = self->stream->avg_frame_rate;
    *facts = (video_facts){.period = rate.num > 0 && rate.den > 0 ? 1 / av_q2d(rate) : 0,
                           .turn = video_orientation(self->stream)};
    TRY(video_make_table(self, &facts->learnt, error));
    facts->frames = self->table->frames;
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

const video_driver ffmpeg_video_driver = {open_video, time_of, request, next_frame, close_video};
