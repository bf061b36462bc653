/* Goes to a sample of an audio stream by the cheapest way that changes no later sample.
 *
 * PCM and FLAC frames stand alone and know their place, so the demuxer can jump. MP3 and Vorbis
 * frames depend on a few before them, so packets are counted and only those few are decoded. AAC
 * draws noise from a generator that runs through the whole stream, and Opus has filters that never
 * quite forget, so they are decoded from the start unless the user has waived exactness. */
#include <libavcodec/vorbis_parser.h>

#include "audio_track.h"
#include "base/checked.h"
#include "base/error.h"

/* Anything nearer is reached sooner by decoding. */
enum { SHORTEST_JUMP = 1 << 15 };

static bool can_jump(const audio_track *track)
{
    enum AVCodecID codec = track->decoder->codec_id;
    AVRational tick = track->stream->time_base;
    if (tick.num != 1 || tick.den != track->rate || track->origin < 0 || track->origin > INT32_MAX)
        return false;
    if (codec == AV_CODEC_ID_FLAC)
        return track_is_in(track, "flac") && !track_has_uneven_blocks(track);
    return track_sample_bytes(track) && track_is_in(track, "wav,w64,aiff,au,nistsphere");
}

static bool move_demuxer(audio_track *track, int64_t first)
{
    if (!track->wav.end)
        return av_seek_frame(track->file.format, track->stream->index, track->origin + first,
                             AVSEEK_FLAG_BACKWARD) >= 0;
    int64_t each = track_sample_bytes(track), start = track->wav.start;
    int64_t last = (minimum(track->wav.end, track->file.bytes.size) - start) / each - 1;
    return avio_seek(track->file.input, start + minimum(first, last) * each, SEEK_SET) >= 0;
}

/* False if the track is left at no known place. */
static bool jump(audio_track *track, int64_t first)
{
    if (!move_demuxer(track, first))
        return false;
    avcodec_flush_buffers(track->decoder);
    track->next_timestamp = AV_NOPTS_VALUE;
    if (track_next_packet(track, NULL) != STOKER_OK || !track->holds_packet ||
        track->packet->pts < track->origin || track->packet->pts - track->origin > first)
        return false;
    track->decoded = track->packet->pts - track->origin;
    return true;
}

/* How many samples must be decoded before the wanted ones, or -1 if all must. */
static int64_t lead_in(const audio_track *track)
{
    enum { LONGEST_VORBIS_BLOCK = 8192, MPEG_1_RATE = 32000 };
    switch (track->decoder->codec_id) {
    case AV_CODEC_ID_MP3:
        /* Enough of the smallest frames to hold the whole bit reservoir, and then to fill the
         * filter banks. */
        if (!track_is_in(track, "mp3"))
            return -1;
        return track->rate >= MPEG_1_RATE ? 13 * 1152 : (track->channels == 1 ? 33 : 259) * 576;
    case AV_CODEC_ID_VORBIS:
        return track_is_in(track, "ogg") ? 2 * LONGEST_VORBIS_BLOCK : -1;
    case AV_CODEC_ID_AAC:
    case AV_CODEC_ID_OPUS:
        return track->request.exact ? -1 : track->rate / 2;
    default:
        return -1;
    }
}

/* From the first bytes, as RFC 6716 lays them out. */
static int64_t opus_samples(const AVPacket *packet)
{
    static const int speech[] = {480, 960, 1920, 2880};
    int mode = packet->data[0] >> 3, code = packet->data[0] & 3;
    int64_t each = mode < 12 ? speech[mode % 4] : mode < 16 ? speech[mode % 2] : 120 << mode % 4;
    return each * (code == 0 ? 1 : code < 3 ? 2 : packet->size > 1 ? packet->data[1] & 63 : 0);
}

/* The samples that the held packet will give, or 0 if only decoding can tell. */
static int64_t packet_samples(const audio_track *track, AVVorbisParseContext *vorbis,
                              int64_t frame_samples)
{
    const AVPacket *packet = track->packet;
    /* Side data trims samples or starts another stream. */
    if (!track->holds_packet || packet->side_data_elems || (packet->flags & AV_PKT_FLAG_DISCARD))
        return 0;
    /* The durations that the Ogg demuxer gives are wrong where a short block follows a long one. */
    if (vorbis)
        return av_vorbis_parse_frame(vorbis, packet->data, packet->size);
    if (track->decoder->codec_id == AV_CODEC_ID_OPUS)
        return opus_samples(packet);
    if (track->decoder->codec_id == AV_CODEC_ID_AAC)
        return frame_samples;
    return packet->duration > 0 ? track_samples(track, packet->duration) : 0;
}

/* Whatever the decoder makes of a packet without those before it, errors too, is of no use. */
static void warm_up(audio_track *track)
{
    avcodec_send_packet(track->decoder, track->packet);
    while (avcodec_receive_frame(track->decoder, track->frame) >= 0)
        continue;
}

/* False if the track is left at no known place. */
static bool count_packets(audio_track *track, AVVorbisParseContext *vorbis, int64_t first,
                          int64_t lead)
{
    /* Unlike the first frame, the second has lost no samples to the encoder's delay. */
    if (track_next_frame(track, NULL) != STOKER_OK || track->ended)
        return false;
    int64_t frame_samples = track->frame->nb_samples;
    if (vorbis)
        av_vorbis_parse_frame(vorbis, track->packet->data, track->packet->size);
    while (track->decoded <= first && track_next_packet(track, NULL) == STOKER_OK) {
        int64_t samples = packet_samples(track, vorbis, frame_samples);
        if (samples <= 0)
            return false;
        int64_t end = track_place_frame(track, track->packet->pts, samples) + samples;
        /* The last packet may be trimmed, so it is never among those that are counted. */
        if (end > first - lead / 2)
            return true;
        if (end > first - lead / 2 - lead)
            warm_up(track);
        track->decoded = end;
        track->holds_packet = false;
    }
    return false;
}

static bool skip(audio_track *track, int64_t first)
{
    if (first < SHORTEST_JUMP)
        return true;
    if (can_jump(track))
        return jump(track, first);
    int64_t lead = lead_in(track);
    if (lead < 0 || first < 2 * lead)
        return true;
    const AVCodecContext *decoder = track->decoder;
    if (decoder->codec_id != AV_CODEC_ID_VORBIS)
        return count_packets(track, NULL, first, lead);
    AVVorbisParseContext *vorbis =
        av_vorbis_parse_init(decoder->extradata, decoder->extradata_size);
    bool placed = !vorbis || count_packets(track, vorbis, first, lead);
    av_vorbis_parse_free(&vorbis);
    return placed;
}

static stoker_status restart(audio_track *track, stoker_error **error)
{
    track_stop(track);
    return track_start(track, error);
}

/* MP3 frames have no numbers, so a window might lie after lost ones. All are counted if the file
 * has fewer bytes than its header says. */
static stoker_status check_mp3_frames(audio_track *track, stoker_error **error)
{
    if (!track->xing.frames ||
        track->packet->pos + track->packet->size - track->mp3_bytes + track->xing.bytes <=
            track->file.bytes.size)
        return STOKER_OK;
    do {
        track->holds_packet = false;
        TRY(track_next_packet(track, error));
    } while (track->holds_packet);
    TRY(track_check_end(track, error));
    return restart(track, error);
}

stoker_status track_seek(audio_track *track, int64_t first, stoker_error **error)
{
    if (first > 0)
        TRY(check_mp3_frames(track, error));
    if (!skip(track, first))
        TRY(restart(track, error));
    while (!track->ended && track->decoded <= first)
        TRY(track_next_frame(track, error));
    track->next = first;
    return STOKER_OK;
}
