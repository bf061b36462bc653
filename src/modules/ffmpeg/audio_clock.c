/* Puts sound on the clock of its file, so that it stays in step with the picture.
 *
 * Frames follow one another for as long as their timestamps roughly agree. A frame that is stamped
 * later comes after silence, and one that is stamped earlier loses its start. */
#include <math.h>

#include "audio_track.h"
#include "base/checked.h"
#include "base/error.h"

/* In seconds. Timestamps are often rounded to milliseconds, and a recorder's jitter by more. */
#define ROUNDING 0.0015
#define SHORTEST_GAP 0.015
#define LONGEST_JITTER 0.05
#define SHORTEST_OVERLAP 0.1
/* Streams that were joined start their timestamps anew, which is neither a gap nor an overlap. */
#define SHORTEST_RESTART 0.25
#define LONGEST_BROADCAST_GAP 10.0
#define MOST_SAMPLES 0x1p52

static int64_t to_samples(const audio_track *track, double seconds)
{
    return llrint(fmin(fmax(seconds * (double)track->rate, -MOST_SAMPLES), MOST_SAMPLES));
}

stoker_status track_set_clock(audio_track *track, stoker_error **error)
{
    if (track->origin == AV_NOPTS_VALUE)
        return STOKER_OK;
    track->follows_timestamps = track_is_in(track, "mov,matroska,mpegts,mpeg,flv,asf,mxf,nut");
    video_start start;
    TRY(track_find_video_start(track, &start, error));
    track->has_video = start.timestamp != AV_NOPTS_VALUE;
    if (!track->has_video)
        return STOKER_OK;
    double tick = av_q2d(track->stream->time_base);
    double late = (double)track->origin * tick - (double)start.timestamp * av_q2d(start.time_base);
    /* MPEG's timestamps wrap around, and may do so between the two starts. */
    if (track_is_in(track, "mpegts,mpeg"))
        late = remainder(late, ldexp(tick, track->stream->pts_wrap_bits));
    track->origin_sample = track->decoded = fabs(late) < ROUNDING ? 0 : to_samples(track, late);
    return STOKER_OK;
}

/* A lost frame must count as a gap. But the timestamps of codecs with blocks of several sizes
 * wander by the largest. */
static double shortest_gap(const audio_track *track, int64_t samples)
{
    enum { LONG_BLOCK = 2048 };
    double rate = (double)track->rate;
    if (track->decoder->codec_id == AV_CODEC_ID_VORBIS)
        return SHORTEST_GAP + LONG_BLOCK / rate;
    if (track_is_in(track, "asf"))
        return SHORTEST_OVERLAP + (double)minimum(samples, LONG_BLOCK) / rate;
    return fmax(SHORTEST_GAP, fmin(0.75 * (double)samples / rate, LONGEST_JITTER));
}

int64_t track_place_frame(const audio_track *track, int64_t timestamp, int64_t samples)
{
    if (!track->follows_timestamps || timestamp == AV_NOPTS_VALUE)
        return track->decoded;
    double seconds = ((double)timestamp - (double)track->origin) * av_q2d(track->stream->time_base);
    int64_t stamped = track->origin_sample + to_samples(track, seconds);
    double late = (double)(stamped - track->decoded) / (double)track->rate;
    double slack = shortest_gap(track, samples);
    bool may_restart = !track->has_video && (track->file.format->iformat->flags & AVFMT_TS_DISCONT);
    bool is_gap = late > slack && !(may_restart && late > LONGEST_BROADCAST_GAP);
    bool is_overlap =
        track->has_video && -late > SHORTEST_OVERLAP + slack && -late < SHORTEST_RESTART + slack;
    return is_gap || is_overlap ? stamped : track->decoded;
}
