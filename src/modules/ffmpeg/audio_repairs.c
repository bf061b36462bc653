/* Corrects what FFmpeg takes wrongly from a few kinds of sound files. */
#include <libavutil/intreadwrite.h>
#include <string.h>

#include "audio_track.h"

static enum AVCodecID big_endian_form(enum AVCodecID codec)
{
    static const enum AVCodecID pairs[][2] = {{AV_CODEC_ID_PCM_S16LE, AV_CODEC_ID_PCM_S16BE},
                                              {AV_CODEC_ID_PCM_S24LE, AV_CODEC_ID_PCM_S24BE},
                                              {AV_CODEC_ID_PCM_S32LE, AV_CODEC_ID_PCM_S32BE},
                                              {AV_CODEC_ID_PCM_S64LE, AV_CODEC_ID_PCM_S64BE},
                                              {AV_CODEC_ID_PCM_F32LE, AV_CODEC_ID_PCM_F32BE},
                                              {AV_CODEC_ID_PCM_F64LE, AV_CODEC_ID_PCM_F64BE}};
    for (size_t i = 0; i < FF_ARRAY_ELEMS(pairs); i++) {
        if (pairs[i][0] == codec)
            return pairs[i][1];
    }
    return codec;
}

void track_repair_codec(audio_track *track)
{
    enum { WAVE_FORMAT_G721 = 0x40 };
    if (!track_is_in(track, "wav"))
        return;
    AVCodecParameters *header = track->stream->codecpar;
    char magic[4] = {0};
    media_read_at(&track->file, 0, magic, sizeof magic);
    /* FFmpeg reads the header of a RIFX file in its byte order, but not the samples. */
    if (memcmp(magic, "RIFX", sizeof magic) == 0)
        header->codec_id = big_endian_form(header->codec_id);
    /* libsndfile, which writes these files, has the first code of a byte in its low bits. */
    if (header->codec_tag == WAVE_FORMAT_G721 && header->codec_id == AV_CODEC_ID_ADPCM_G726)
        header->codec_id = AV_CODEC_ID_ADPCM_G726LE;
}

bool track_has_uneven_blocks(const audio_track *track)
{
    const AVCodecParameters *header = track->stream->codecpar;
    return track->reads_flac && header->extradata_size >= 4 &&
           AV_RB16(header->extradata) != AV_RB16(header->extradata + 2);
}

/* Before FLAC had a flag for it, frames of uneven size were numbered by their first sample. FFmpeg
 * takes that number for the frame's, and multiplies it by a size. */
static void repair_flac_timestamp(const audio_track *track, AVPacket *packet)
{
    enum { NUMBER_PLACE = 4, LONGEST_NUMBER = 7 };
    if (packet->size < NUMBER_PLACE + LONGEST_NUMBER)
        return;
    /* The number is written as UTF-8 is. */
    const uint8_t *code = packet->data + NUMBER_PLACE;
    int bytes = __builtin_clz(~((unsigned)code[0] << 24));
    int64_t number = code[0] & (0x7f >> bytes);
    for (int i = 1; i < bytes && i < LONGEST_NUMBER; i++)
        number = number << 6 | (code[i] & 0x3f);
    if (number == track->next_timestamp)
        packet->pts = number;
}

void track_repair_packet(audio_track *track)
{
    enum { TRIM_BYTES = 8, END_TRIM_PLACE = 4 };
    AVPacket *packet = track->packet;
    if (track_has_uneven_blocks(track))
        repair_flac_timestamp(track, packet);
    /* A chunk's padding may be counted in its size, and the decoder refuses a part of a sample. */
    int64_t each = track_sample_bytes(track);
    if (each && packet->size % each && track_is_in(track, "aiff,w64,caf"))
        av_shrink_packet(packet, (int)(packet->size - packet->size % each));
    size_t size = 0;
    uint8_t *trim = av_packet_get_side_data(packet, AV_PKT_DATA_SKIP_SAMPLES, &size);
    if (trim && size >= TRIM_BYTES && track->end_sample < INT64_MAX)
        AV_WL32(trim + END_TRIM_PLACE, 0);
}
