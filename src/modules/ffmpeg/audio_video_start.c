/* Finds when the video starts in a file that is opened for its sound, if possible without opening
 * it a second time. */
#include "audio_track.h"
#include "video.h"

static void note_packet(audio_track *track, const AVPacket *packet)
{
    video_probe *seen = &track->probe;
    if (!seen->stream || seen->stream->index != packet->stream_index ||
        seen->stream->discard == AVDISCARD_ALL)
        return;
    if (++seen->packets == 1) {
        seen->first_timestamp = video_packet_can_start(packet) ? packet->pts : AV_NOPTS_VALUE;
        return;
    }
    seen->stream->discard = AVDISCARD_ALL;
    if (packet->pts <= seen->first_timestamp)
        seen->first_timestamp = AV_NOPTS_VALUE;
}

/* A transport stream's packets come late out of their parser, after sound that follows them. */
static void read_ahead(audio_track *track)
{
    video_probe *seen = &track->probe;
    while (seen->packets < 2 && seen->queued < MOST_QUEUED_PACKETS) {
        AVPacket *next = av_packet_alloc();
        bool has_read = next && av_read_frame(track->file.format, next) >= 0;
        if (has_read)
            note_packet(track, next);
        if (has_read && next->stream_index == track->stream->index)
            seen->queue[seen->queued++] = next;
        else
            av_packet_free(&next);
        if (!has_read)
            break;
    }
}

int track_demux(audio_track *track)
{
    video_probe *seen = &track->probe;
    if (seen->taken < seen->queued) {
        av_packet_move_ref(track->packet, seen->queue[seen->taken++]);
        return 0;
    }
    int result = av_read_frame(track->file.format, track->packet);
    if (result >= 0)
        note_packet(track, track->packet);
    return result;
}

/* AVI's timestamps are not those of showing, and an MP4's header tells more than its packets. */
void track_watch_video(audio_track *track)
{
    AVStream *video;
    media_find_stream(&track->file, AVMEDIA_TYPE_VIDEO, track->request.video_stream, &video);
    track->probe = (video_probe){video, .first_timestamp = AV_NOPTS_VALUE};
    if (video && track_is_in(track, "matroska,mpegts"))
        video->discard = AVDISCARD_DEFAULT;
    if (video && track_is_in(track, "mpegts"))
        read_ahead(track);
}

stoker_status track_find_video_start(audio_track *track, video_start *start, stoker_error **error)
{
    const media *file = &track->file;
    const video_probe *seen = &track->probe;
    *start = (video_start){AV_NOPTS_VALUE, {1, 1}};
    if (seen->stream)
        seen->stream->discard = AVDISCARD_ALL;
    if (file->hidden_video == HIDDEN_VIDEO_STARTS_AT_ZERO)
        start->timestamp = 0;
    else if (seen->stream && seen->packets == 2 && seen->first_timestamp != AV_NOPTS_VALUE)
        *start = (video_start){seen->first_timestamp, seen->stream->time_base};
    else if (seen->stream || file->hidden_video != HIDDEN_VIDEO_NONE ||
             track_is_in(track, "flv,mpeg"))
        return video_find_start(file->bytes, track->request.video_stream, start, error);
    return STOKER_OK;
}
