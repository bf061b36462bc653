/* Takes an audio stream from packets to frames, and lets no damage pass that it can see. */
#include "audio_track.h"

#include <inttypes.h>
#include <libavutil/intreadwrite.h>
#include <string.h>

#include "base/checked.h"
#include "base/error.h"
#include "log.h"

/* Ogg's timestamps wander by up to a Vorbis block, which is far less than a page holds. */
enum { OGG_TIMESTAMP_SLACK = 4096 };

bool track_is_in(const audio_track *track, const char *formats)
{
    return media_is_in(&track->file, formats);
}

int64_t track_samples(const audio_track *track, int64_t ticks)
{
    return av_rescale_q(ticks, track->stream->time_base, (AVRational){1, (int)track->rate});
}

int64_t track_declared(const audio_track *track)
{
    int64_t ticks = track->stream->duration;
    return ticks > 0 && track->rate ? maximum(track_samples(track, ticks), 0) : 0;
}

int64_t track_sample_bytes(const audio_track *track)
{
    const AVCodecParameters *codec = track->stream->codecpar;
    bool is_pcm =
        codec->codec_id >= AV_CODEC_ID_PCM_S16LE && codec->codec_id < AV_CODEC_ID_ADPCM_IMA_QT;
    int64_t bytes = is_pcm ? av_get_exact_bits_per_sample(codec->codec_id) / 8 : 0;
    return bytes * maximum(codec->ch_layout.nb_channels, 0);
}

static double seconds_decoded(const audio_track *track)
{
    return (double)maximum(track->decoded, 0) / (double)maximum(track->rate, 1);
}

static stoker_status fail_damaged(const audio_track *track, int result, stoker_error **error)
{
    char action[64];
    snprintf(action, sizeof action, "the audio is damaged after %.2f s", seconds_decoded(track));
    return media_fail(&track->file, result, action, error);
}

/* These demuxers pass over what they cannot read, which would shift all later samples. */
static bool follows_a_gap(const audio_track *track, bool has_complained)
{
    int64_t expected = track->next_timestamp, found = track->packet->pts;
    /* At the end, parsers complain of sound files too. */
    if (!track->holds_packet && track_is_in(track, "matroska,nut"))
        return has_complained && expected != AV_NOPTS_VALUE &&
               continuity_ends_early(&track->file, track->stream, expected);
    if (!track->holds_packet)
        return strstr(ffmpeg_log_complaint(), "CRC") && track_is_in(track, "ogg");
    if (*ffmpeg_log_complaint() && track_is_in(track, "ogg,matroska,nut"))
        return true;
    if (expected == AV_NOPTS_VALUE || found == AV_NOPTS_VALUE || found <= expected)
        return false;
    return track_is_in(track, "flac") ||
           (av_sat_sub64(found, expected) > OGG_TIMESTAMP_SLACK && track_is_in(track, "ogg"));
}

/* FFmpeg's own reading first searches 16-bit WAV files for compressed streams in disguise, which
 * takes many times as long as decoding a short file. */
static int cut_wav_packet(audio_track *track)
{
    enum { PACKET_BYTES = 1 << 15 };
    int64_t each = track_sample_bytes(track), at = avio_tell(track->file.input);
    int64_t left = minimum(track->wav.end, track->file.bytes.size) - at;
    int64_t count = each ? minimum(left / each, divide_up(PACKET_BYTES, each)) : 0;
    if (count <= 0)
        return AVERROR_EOF;
    int result =
        av_get_packet(track->file.input, track->packet, (int)minimum(count * each, INT_MAX));
    track->packet->stream_index = track->stream->index;
    track->packet->pts = (at - track->wav.start) / each;
    return result;
}

static stoker_status read_packet(audio_track *track, stoker_error **error)
{
    AVPacket *packet = track->packet;
    int result;
    ffmpeg_log_forget();
    do {
        av_packet_unref(packet);
        result = track->wav.end ? cut_wav_packet(track) : track_demux(track);
        if (result >= 0 && packet->stream_index == track->stream->index)
            track_repair_packet(track);
    } while (result >= 0 && (packet->stream_index != track->stream->index || !packet->size));
    track->holds_packet = result >= 0;
    if (track->file.read_failure || (result < 0 && result != AVERROR_EOF)) {
        if (!track->file.read_failure && avio_feof(track->file.input))
            result = AVERROR_EOF;
        return fail_damaged(track, result, error);
    }
    return STOKER_OK;
}

/* In a bare MP3 stream, whatever is no frame becomes the start of a packet. */
static bool starts_with_junk(const audio_track *track)
{
    enum { SYNC = 0xffe0 };
    return track->stream->codecpar->codec_id == AV_CODEC_ID_MP3 &&
           (track->packet->size < 2 || (AV_RB16(track->packet->data) & SYNC) != SYNC);
}

static stoker_status fail_cut(const audio_track *track, stoker_error **error)
{
    return FAIL_SAMPLE(error, "the audio ends inside a frame, after %.2f s (the file is truncated)",
                       seconds_decoded(track));
}

static stoker_status fail_unreadable(const audio_track *track, stoker_error **error)
{
    return FAIL_SAMPLE(error, "the audio is damaged after %.2f s: a part cannot be read",
                       seconds_decoded(track));
}

/* Tags of many kinds follow the last frame. Only APE's hold data that can pass for more frames. */
static stoker_status pass_over_tag(audio_track *track, stoker_error **error)
{
    static const char ape[] = "APETAGEX";
    bool is_ape = memcmp(track->packet->data, ape, sizeof ape - 1) == 0;
    do
        TRY(read_packet(track, error));
    while (is_ape && track->holds_packet);
    return track->holds_packet ? fail_unreadable(track, error) : STOKER_OK;
}

stoker_status track_next_packet(audio_track *track, stoker_error **error)
{
    if (track->holds_packet)
        return STOKER_OK;
    unsigned errors = ffmpeg_log_demuxer_errors();
    TRY(read_packet(track, error));
    if (follows_a_gap(track, ffmpeg_log_demuxer_errors() != errors) ||
        continuity_lacks_chunks(&track->seen, &track->file, track->stream,
                                track->holds_packet ? track->packet : NULL))
        return fail_unreadable(track, error);
    if (!track->holds_packet)
        return STOKER_OK;
    if (starts_with_junk(track) && track_is_in(track, "mp3"))
        return pass_over_tag(track, error);
    if (mp3_frame_is_short(track))
        return fail_cut(track, error);
    const AVPacket *packet = track->packet;
    track->mp3_frames++;
    track->mp3_bytes += packet->size;
    track->next_timestamp = packet->pts == AV_NOPTS_VALUE || packet->duration <= 0
                                ? AV_NOPTS_VALUE
                                : av_sat_add64(packet->pts, packet->duration);
    return STOKER_OK;
}

/* A last packet that cannot be decoded has most likely been cut. But if it follows all the samples
 * that a FLAC file has promised, it is a tag. */
static stoker_status explain_failure(audio_track *track, int result, stoker_error **error)
{
    stoker_error *damage = NULL;
    fail_damaged(track, result, &damage);
    bool last = read_packet(track, NULL) == STOKER_OK && !track->holds_packet;
    if (track->file.read_failure) {
        stoker_error_free(damage);
        return fail_damaged(track, result, error);
    }
    if (!last && error) {
        *error = damage;
        return STOKER_BAD_SAMPLE;
    }
    stoker_error_free(damage);
    track->ended = last && track->decoded && track->decoded == track_declared(track) &&
                   track_is_in(track, "flac");
    return track->ended ? STOKER_OK : fail_cut(track, error);
}

static stoker_status accept_frame(audio_track *track, stoker_error **error)
{
    const AVFrame *frame = track->frame;
    int channels = frame->ch_layout.nb_channels;
    if (frame->sample_rate <= 0 || channels <= 0)
        return FAIL_SAMPLE(error, "the header gives no sample rate or no channels");
    if (!track->rate) {
        track->rate = frame->sample_rate;
        track->channels = channels;
        track->origin = frame->pts;
        TRY(track_set_clock(track, error));
    }
    if (frame->sample_rate != track->rate)
        return FAIL_SAMPLE(error, "the sample rate changes from %" PRId64 " to %d after %.2f s",
                           track->rate, frame->sample_rate, seconds_decoded(track));
    if (channels != track->channels && (!track->request.mono || track->request.one_channel))
        return FAIL_SAMPLE(error, "the channels change from %" PRId64 " to %d after %.2f s",
                           track->channels, channels, seconds_decoded(track));
    /* FLAC's packets lack a duration where a frame leaves its rate to the stream's header. */
    if (track->reads_flac && track->next_timestamp == AV_NOPTS_VALUE &&
        frame->pts != AV_NOPTS_VALUE)
        track->next_timestamp = av_sat_add64(frame->pts, frame->nb_samples);
    track->frame_start = track_place_frame(track, frame->pts, frame->nb_samples);
    int64_t samples = track_frame_samples(track);
    track->decoded = samples ? track->frame_start + samples : track->decoded;
    return STOKER_OK;
}

stoker_status track_next_frame(audio_track *track, stoker_error **error)
{
    int result;
    while ((result = avcodec_receive_frame(track->decoder, track->frame)) == AVERROR(EAGAIN)) {
        TRY(track_next_packet(track, error));
        ffmpeg_log_forget();
        result = avcodec_send_packet(track->decoder, track->holds_packet ? track->packet : NULL);
        track->holds_packet = false;
        if (result < 0)
            break;
    }
    if (result == AVERROR_EOF) {
        track->ended = true;
        return track_check_end(track, error);
    }
    return result < 0 ? explain_failure(track, result, error) : accept_frame(track, error);
}

stoker_status track_start(audio_track *track, stoker_error **error)
{
    audio_request request = track->request;
    *track = (audio_track){request, .packet = av_packet_alloc(), .frame = av_frame_alloc(),
                           .next_timestamp = AV_NOPTS_VALUE, .end_sample = INT64_MAX};
    if (!track->packet || !track->frame)
        return FAIL_MEMORY(error);
    TRY(media_open(&track->file, request.bytes, AVMEDIA_TYPE_AUDIO, error));
    TRY(media_choose_stream(&track->file, AVMEDIA_TYPE_AUDIO, request.stream, MEDIA_MOST_PIXELS,
                            &track->stream, error));
    track_repair_codec(track);
    track_watch_video(track);
    track->reads_flac = track_is_in(track, "flac");
    int64_t header_end = avio_tell(track->file.input);
    if (track_is_in(track, "wav") && track_sample_bytes(track)) {
        wav_data found = wav_find_data(&track->file);
        if (found.start == header_end)
            track->wav = found;
    }
    /* Some demuxers know the codec only once they have seen a packet. */
    TRY(track_next_packet(track, error));
    TRY(track_check_start(track, header_end, error));
    track_find_end(track);
    if (track_is_in(track, "mp3"))
        track->xing = mp3_read_header(track);
    TRY(media_open_decoder(track->stream, MEDIA_MOST_PIXELS, &track->decoder, error));
    /* Not for MP3, some of whose encoders write wrong checksums. */
    if (track->decoder->codec_id == AV_CODEC_ID_FLAC ||
        track->decoder->codec_id == AV_CODEC_ID_WAVPACK)
        track->decoder->err_recognition = AV_EF_CRCCHECK | AV_EF_EXPLODE;
    TRY(track_next_frame(track, error));
    return track->ended ? FAIL_SAMPLE(error, "the audio stream has no samples") : STOKER_OK;
}

void track_stop(audio_track *track)
{
    while (track->probe.queued)
        av_packet_free(&track->probe.queue[--track->probe.queued]);
    av_frame_free(&track->frame);
    av_packet_free(&track->packet);
    avcodec_free_context(&track->decoder);
    media_close(&track->file);
}
