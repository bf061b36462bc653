/* Notices that an MP3 stream lacks frames, or a part of one. */
#include <libavutil/intreadwrite.h>
#include <string.h>

#include "audio_track.h"
#include "base/checked.h"

bool mp3_frame_is_short(const audio_track *track)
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

/* FFmpeg reads this header too, but gives only a duration, whose meaning depends on its version. */
xing_header mp3_read_header(audio_track *track)
{
    /* The mark lies up to 36 bytes into its frame, which `bytes` includes. */
    enum { LONGEST_FRAME = 1441, MOST_BEFORE_MARK = 36, FIELDS_BYTES = 16, HAS_BOTH_COUNTS = 3 };
    uint8_t before[LONGEST_FRAME];
    int64_t end = track->packet->pos, start = maximum(end - LONGEST_FRAME, 0);
    int64_t count = end > 0 ? media_read_at(&track->file, start, before, end - start) : 0;
    for (int64_t at = count - FIELDS_BYTES; at >= 0; at--) {
        const uint8_t *mark = before + at;
        if ((memcmp(mark, "Xing\0\0\0", 7) == 0 || memcmp(mark, "Info\0\0\0", 7) == 0) &&
            (mark[7] & HAS_BOTH_COUNTS) == HAS_BOTH_COUNTS)
            return (xing_header){AV_RB32(mark + 8),
                                 AV_RB32(mark + 12) - (count - at) - MOST_BEFORE_MARK};
    }
    return (xing_header){0};
}

/* Some encoders count the header's own frame, and others a tag's bytes. */
bool mp3_lacks_frames(const audio_track *track)
{
    int64_t lacking = track->xing.frames - track->mp3_frames;
    return lacking > 1 || (lacking == 1 && track->mp3_bytes < track->xing.bytes);
}
