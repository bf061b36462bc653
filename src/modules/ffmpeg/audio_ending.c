/* Notices audio files that have been cut short, which FFmpeg would read to their end in silence. */
#include <inttypes.h>
#include <libavutil/intreadwrite.h>
#include <string.h>

#include "audio_track.h"
#include "base/checked.h"
#include "base/error.h"

/* An MP3 file's stated length may count the encoder's delay and padding, and the header's frame. */
enum { MP3_LENGTH_SLACK = 4 * 1152 };

/* Programs that write to a pipe put a size near 2 or 4 GiB in place of the true one. */
static bool is_placeholder(uint32_t size)
{
    enum { NEAR = 1 << 16 };
    return (size + NEAR) % (UINT32_C(1) << 31) < 2 * NEAR && size > NEAR;
}

wav_data wav_find_data(media *file)
{
    enum { FIRST_CHUNK = 12, HEAD_BYTES = 8, WIDE_DATA_SIZE = 16 };
    uint8_t head[WIDE_DATA_SIZE + 8] = {0};
    if (media_read_at(file, 0, head, 4) < 4 || memcmp(head, "RIFX", 4) == 0)
        return (wav_data){0};
    uint64_t wide_size = 0;
    for (int64_t at = FIRST_CHUNK; media_read_at(file, at, head, sizeof head) >= HEAD_BYTES;) {
        uint32_t size = AV_RL32(head + 4);
        at += HEAD_BYTES;
        if (memcmp(head, "ds64", 4) == 0)
            wide_size = AV_RL64(head + WIDE_DATA_SIZE);
        if (memcmp(head, "data", 4) == 0) {
            uint64_t bytes = is_placeholder(size) ? wide_size : size;
            return (wav_data){at, bytes && bytes < INT64_MAX / 2 ? at + (int64_t)bytes : INT64_MAX};
        }
        at += (int64_t)size + size % 2;
    }
    return (wav_data){0};
}

bool track_packet_is_short(const audio_track *track)
{
    enum { HEAD_BYTES = 4, LAYER_3 = 1, MPEG_1 = 3, BYTES_PER_KILOBIT = 125 };
    static const int kilobits[2][16] = {
        {0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160},
        {0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320}};
    const uint8_t *head = track->packet->data;
    if (track->stream->codecpar->codec_id != AV_CODEC_ID_MP3 || !track->rate ||
        track->packet->size < HEAD_BYTES || (head[1] >> 1 & 3) != LAYER_3)
        return false;
    bool long_frames = (head[1] >> 3 & 3) == MPEG_1;
    int64_t bytes_per_second = BYTES_PER_KILOBIT * kilobits[long_frames][head[2] >> 4];
    return track->packet->size < bytes_per_second * (long_frames ? 1152 : 576) / track->rate;
}

/* Where the last page of an Ogg file ends, as far as what is left of its header tells; or 0. A
 * missing end-of-stream mark says nothing, as many recorders never write one. */
static int64_t ogg_end(media *file)
{
    enum { HEAD_BYTES = 27, MOST_SEGMENTS = 255, LONGEST_PAGE = 65307 };
    int64_t start = maximum(file->bytes.size - LONGEST_PAGE, 0), end = 0;
    uint8_t *tail = av_mallocz(LONGEST_PAGE + HEAD_BYTES + MOST_SEGMENTS);
    int64_t at = tail ? media_read_at(file, start, tail, LONGEST_PAGE) : 0;
    while (!end && at-- > 0) {
        if (tail[at] != 'O' || memcmp(tail + at, "OggS", 5) != 0)
            continue;
        int segments = tail[at + HEAD_BYTES - 1];
        end = start + at + HEAD_BYTES + segments;
        for (int i = 0; i < segments; i++)
            end += tail[at + HEAD_BYTES + i];
    }
    av_free(tail);
    return end;
}

stoker_status track_check_end(audio_track *track, stoker_error **error)
{
    media *file = &track->file;
    int64_t end = track_is_in(track, "wav")   ? wav_find_data(file).end
                  : track_is_in(track, "ogg") ? ogg_end(file)
                                              : 0;
    if (end > file->bytes.size && end < INT64_MAX)
        return FAIL_SAMPLE(
            error, "the data ends after %" PRId64 " of %" PRId64 " bytes (the file is truncated)",
            file->bytes.size, end);
    int64_t declared = track_declared(track);
    int64_t slack = track_is_in(track, "mp3") ? MP3_LENGTH_SLACK : 0;
    if (track->decoded + slack < declared &&
        track_is_in(track, track_sample_bytes(track) ? "aiff,au,nistsphere" : "flac,mp3,wv"))
        return FAIL_SAMPLE(error,
                           "the audio ends after %" PRId64 " of %" PRId64
                           " samples (the file is truncated)",
                           track->decoded, declared);
    return STOKER_OK;
}
