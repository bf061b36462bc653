/* The audio driver: frames as float32, and libsoxr's resampling. */
#include "audio.h"

#include <assert.h>
#include <inttypes.h>
#include <math.h>
#include <soxr.h>
#include <stdlib.h>
#include <string.h>

#include "audio_track.h"
#include "base/checked.h"
#include "base/error.h"
#include "flac_stream.h"
#include "log.h"

static int64_t channels_given(const audio_track *track)
{
    return track->request.mono || track->request.one_channel ? 1 : track->channels;
}

static stoker_status start_ffmpeg(audio_track *track, stoker_error **error)
{
    ffmpeg_log_begin();
    stoker_status status = track_start(track, error);
    ffmpeg_log_end();
    return status;
}

static stoker_status open_track(const audio_request *request, audio_track **opened,
                                audio_facts *facts, stoker_error **error)
{
    audio_track *track = *opened = calloc(1, sizeof *track);
    if (!track)
        return FAIL_MEMORY(error);
    track->request = *request;
    if (request->stream.number == 0)
        TRY(flac_stream_open(&request->bytes, &track->direct, error));
    if (track->direct) {
        track->rate = track->direct->format.rate;
        track->channels = track->direct->format.channels;
    } else {
        TRY(start_ffmpeg(track, error));
    }
    if (request->one_channel && request->channel >= track->channels)
        return FAIL_SAMPLE(
            error, "there is no channel %" PRId64 ": the audio has %" PRId64 ", counted from 0",
            request->channel, track->channels);
    *facts = (audio_facts){track->rate, channels_given(track),
                           track->direct ? track->direct->declared : track_declared(track)};
    return STOKER_OK;
}

static stoker_status measure(audio_track *track, int64_t *count, stoker_error **error)
{
    if (track->direct)
        return flac_stream_measure(track->direct, count, error);
    const wav_data *wav = &track->wav;
    bool is_whole = wav->end && wav->end <= track->file.bytes.size;
    *count = is_whole ? (wav->end - wav->start) / track_sample_bytes(track) : 0;
    return STOKER_OK;
}

/* Also takes over from the direct reader, where that has declined. */
static stoker_status seek_with_ffmpeg(audio_track *track, int64_t first, stoker_error **error)
{
    int64_t rate = track->rate, channels = track->channels;
    if (track->direct) {
        flac_stream_close(track->direct);
        TRY(start_ffmpeg(track, error));
    }
    ffmpeg_log_begin();
    stoker_status status = track_seek(track, first, error);
    ffmpeg_log_end();
    /* Seeking may open the file again, and the caller's memory is for what it was before. */
    if (status == STOKER_OK && (track->rate != rate || track->channels != channels))
        return FAIL_SAMPLE(error, "the file changed while it was being read");
    return status;
}

static stoker_status seek(audio_track *track, int64_t first, stoker_error **error)
{
    if (!track->direct || first < 0)
        return seek_with_ffmpeg(track, first, error);
    track->next = first;
    return flac_stream_approach(track->direct, first, error);
}

/* Compilers vectorise a run of constant length without being asked. */
enum { RUN = 8 };

static void add_integers(const int32_t *source, int64_t step, int64_t count, float scale,
                         float *restrict target)
{
    int64_t done = 0;
    for (; step == 1 && done + RUN <= count; done += RUN) {
        for (int i = 0; i < RUN; i++)
            target[done + i] += (float)source[done + i] * scale;
    }
    for (; done < count; done++)
        target[done] += (float)source[done * step] * scale;
}

static void add_floats(const float *source, int64_t step, int64_t count, float *restrict target)
{
    int64_t done = 0;
    for (; step == 1 && done + RUN <= count; done += RUN) {
        for (int i = 0; i < RUN; i++)
            target[done + i] += source[done + i];
    }
    for (; done < count; done++)
        target[done] += source[done * step];
}

/* Adds the next `count` samples of a channel to the target. */
static void add_channel(const audio_track *track, int channel, int64_t count,
                        float *restrict target)
{
    const flac_stream *direct = track->direct;
    if (direct) {
        add_integers(direct->samples + channel * direct->frame.count +
                         (track->next - direct->frame.first),
                     1, count, ldexpf(2, -direct->format.width), target);
        return;
    }
    const AVFrame *frame = track->frame;
    int64_t first = track->next - track->frame_start;
    assert(first >= 0 && first + count <= frame->nb_samples);
    bool planar = av_sample_fmt_is_planar(frame->format);
    int64_t step = planar ? 1 : frame->ch_layout.nb_channels;
    const void *source =
        frame->extended_data[planar ? channel : 0] +
        (first * step + (planar ? 0 : channel)) * av_get_bytes_per_sample(frame->format);
    switch (av_get_packed_sample_fmt(frame->format)) {
    case AV_SAMPLE_FMT_U8:
        for (int64_t i = 0; i < count; i++)
            target[i] += (float)(((const uint8_t *)source)[i * step] - 128) * 0x1p-7F;
        break;
    case AV_SAMPLE_FMT_S16:
        for (int64_t i = 0; i < count; i++)
            target[i] += (float)((const int16_t *)source)[i * step] * 0x1p-15F;
        break;
    case AV_SAMPLE_FMT_S32:
        add_integers(source, step, count, 0x1p-31F, target);
        break;
    case AV_SAMPLE_FMT_S64:
        for (int64_t i = 0; i < count; i++)
            target[i] += (float)((const int64_t *)source)[i * step] * 0x1p-63F;
        break;
    case AV_SAMPLE_FMT_DBL:
        for (int64_t i = 0; i < count; i++)
            target[i] += (float)((const double *)source)[i * step];
        break;
    default:
        add_floats(source, step, count, target);
    }
}

static void give_samples(const audio_track *track, int64_t count, float *target, int64_t stride)
{
    if (track->request.one_channel) {
        memset(target, 0, count * sizeof *target);
        add_channel(track, (int)track->request.channel, count, target);
        return;
    }
    int channels = track->direct ? (int)track->channels : track->frame->ch_layout.nb_channels;
    bool mono = track->request.mono;
    for (int channel = 0; channel < channels; channel++) {
        float *row = target + (mono ? 0 : channel * stride);
        if (!mono || channel == 0)
            memset(row, 0, count * sizeof *row);
        add_channel(track, channel, count, row);
    }
    for (int64_t i = 0; mono && channels > 1 && i < count; i++)
        target[i] /= (float)channels;
}

static void give_silence(const audio_track *track, int64_t count, float *target, int64_t stride)
{
    for (int64_t channel = 0; channel < channels_given(track); channel++)
        memset(target + channel * stride, 0, count * sizeof *target);
}

/* Gives fewer than are wanted at the end, and where it hands the track over to FFmpeg. */
static stoker_status read_directly(audio_track *track, int64_t wanted, float *target,
                                   int64_t stride, int64_t *count, stoker_error **error)
{
    flac_stream *direct = track->direct;
    while (*count < wanted && !track->ended) {
        int64_t ready =
            minimum(direct->frame.first + direct->frame.count - track->next, wanted - *count);
        if (ready > 0) {
            give_samples(track, ready, target + *count, stride);
            track->next += ready;
            *count += ready;
            continue;
        }
        flac_outcome outcome;
        TRY(flac_stream_next(direct, &outcome, error));
        if (outcome == FLAC_DECLINED)
            return seek_with_ffmpeg(track, track->next, error);
        track->ended = outcome == FLAC_ENDED;
    }
    return STOKER_OK;
}

static stoker_status read_samples(audio_track *track, int64_t wanted, float *target, int64_t stride,
                                  int64_t *count, stoker_error **error)
{
    *count = 0;
    stoker_status status =
        track->direct ? read_directly(track, wanted, target, stride, count, error) : STOKER_OK;
    ffmpeg_log_begin();
    while (status == STOKER_OK && *count < wanted && !track->ended) {
        if (track->next >= track->decoded) {
            status = track_next_frame(track, error);
            continue;
        }
        bool in_gap = track->next < track->frame_start;
        int64_t end = in_gap ? track->frame_start : track->decoded;
        int64_t ready = minimum(end - track->next, wanted - *count);
        (in_gap ? give_silence : give_samples)(track, ready, target + *count, stride);
        track->next += ready;
        *count += ready;
    }
    ffmpeg_log_end();
    return status;
}

static void close_track(audio_track *track)
{
    if (!track)
        return;
    flac_stream_close(track->direct);
    ffmpeg_log_begin();
    track_stop(track);
    ffmpeg_log_end();
    free(track);
}

/* Not through libswresample, which some distributions build without libsoxr. */
static stoker_status resample(double source_rate, const float *source, int64_t source_count,
                              double target_rate, float *target, int64_t target_count,
                              stoker_error **error)
{
    soxr_quality_spec_t quality = soxr_quality_spec(SOXR_HQ, 0);
    soxr_runtime_spec_t one_thread = soxr_runtime_spec(1);
    size_t done = 0;
    soxr_error_t failure = soxr_oneshot(source_rate, target_rate, 1, source, source_count, NULL,
                                        target, target_count, &done, NULL, &quality, &one_thread);
    if (failure)
        return FAIL_SAMPLE(error, "cannot resample: %s", failure);
    memset(target + done, 0, (target_count - done) * sizeof *target);
    return STOKER_OK;
}

const audio_driver ffmpeg_audio_driver = {open_track,   measure,     seek,
                                          read_samples, close_track, resample};
