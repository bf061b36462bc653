/* Notices audio files that lack their start or their end, which FFmpeg would read in silence. */
#include <inttypes.h>
#include <libavutil/intreadwrite.h>
#include <string.h>

#include "audio_track.h"
#include "base/checked.h"
#include "base/error.h"

/* A larger 64-bit size stands for one that was not known. */
#define LONGEST_CHUNK (UINT64_C(1) << 61)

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
    media_read_at(file, 0, head, 4);
    bool big_endian = memcmp(head, "RIFX", 4) == 0;
    uint64_t wide_size = 0;
    for (int64_t at = FIRST_CHUNK; media_read_at(file, at, head, sizeof head) >= HEAD_BYTES;) {
        uint32_t size = big_endian ? AV_RB32(head + 4) : AV_RL32(head + 4);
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

/* Where a W64 file says that its samples end, or 0. A chunk's size includes its head. */
static int64_t w64_end(media *file)
{
    enum { FIRST_CHUNK = 40, NAME_BYTES = 16, HEAD_BYTES = 24, ALIGNMENT = 8 };
    uint8_t head[HEAD_BYTES];
    for (int64_t at = FIRST_CHUNK; media_read_at(file, at, head, sizeof head) == HEAD_BYTES;) {
        uint64_t size = AV_RL64(head + NAME_BYTES);
        if (size < HEAD_BYTES || size > LONGEST_CHUNK)
            break;
        if (memcmp(head, "data", 4) == 0)
            return at + (int64_t)size;
        at += divide_up((int64_t)size, ALIGNMENT) * ALIGNMENT;
    }
    return 0;
}

/* The same for a CAF file. */
static int64_t caf_end(media *file)
{
    enum { FIRST_CHUNK = 8, NAME_BYTES = 4, HEAD_BYTES = 12 };
    uint8_t head[HEAD_BYTES];
    for (int64_t at = FIRST_CHUNK; media_read_at(file, at, head, sizeof head) == HEAD_BYTES;) {
        uint64_t size = AV_RB64(head + NAME_BYTES);
        if (size > LONGEST_CHUNK)
            break;
        at += HEAD_BYTES + (int64_t)size;
        if (memcmp(head, "data", NAME_BYTES) == 0)
            return at;
    }
    return 0;
}

int64_t ogg_page_bytes(const uint8_t *head)
{
    int segments = head[OGG_HEAD_BYTES - 1];
    int64_t bytes = OGG_HEAD_BYTES + segments;
    for (int i = 0; i < segments; i++)
        bytes += head[OGG_HEAD_BYTES + i];
    return bytes;
}

/* Whether unbroken pages lead to the one at `first`, with no samples of its stream among them. */
static bool ogg_starts_at(media *file, int64_t first)
{
    enum { SERIAL = 14 };
    uint8_t head[OGG_HEAD_BYTES + OGG_MOST_SEGMENTS] = {0};
    media_read_at(file, first, head, sizeof head);
    uint32_t serial = AV_RL32(head + SERIAL);
    for (int64_t at = 0; at < first; at += ogg_page_bytes(head)) {
        media_read_at(file, at, head, sizeof head);
        /* A file may start with a tag, whose length is not known here. */
        if (memcmp(head, "OggS", 5) != 0)
            return at == 0;
        if (AV_RL32(head + SERIAL) == serial && (int64_t)AV_RL64(head + OGG_GRANULE) > 0)
            return false;
    }
    return true;
}

stoker_status track_check_start(audio_track *track, int64_t header_end, stoker_error **error)
{
    const AVPacket *packet = track->packet;
    bool lost = track_is_in(track, "flac")
                    ? packet->pts > 0 && packet->pos > header_end
                    : track_is_in(track, "ogg") && !ogg_starts_at(&track->file, packet->pos);
    return lost ? FAIL_SAMPLE(error, "the audio is damaged at its start") : STOKER_OK;
}

/* Where the last page of an Ogg file ends, as far as what is left of its header tells; or 0. A
 * missing end-of-stream mark says nothing, as many recorders never write one. */
static int64_t ogg_end(media *file)
{
    enum { LONGEST_PAGE = 65307 };
    int64_t start = maximum(file->bytes.size - LONGEST_PAGE, 0), end = 0;
    uint8_t *tail = av_mallocz(LONGEST_PAGE + OGG_HEAD_BYTES + OGG_MOST_SEGMENTS);
    int64_t at = tail ? media_read_at(file, start, tail, LONGEST_PAGE) : 0;
    while (!end && at-- > 0) {
        if (tail[at] == 'O' && memcmp(tail + at, "OggS", 5) == 0)
            end = start + at + ogg_page_bytes(tail + at);
    }
    av_free(tail);
    return end;
}

static bool lacks_samples(const audio_track *track)
{
    /* Some encoders count the frame that holds an MP3 file's header. */
    enum { MP3_FRAME_SAMPLES = 1152 };
    int64_t declared = track_declared(track);
    /* Timestamps, unlike decoded samples, include the encoder's delay and padding. */
    if (track_is_in(track, "mp3"))
        return !track->xing.frames && track->next_timestamp != AV_NOPTS_VALUE &&
               track_samples(track, track->next_timestamp) < declared - MP3_FRAME_SAMPLES;
    /* Frames that were copied out of a longer FLAC file keep their numbers and its header. */
    if (track->origin > 0)
        return false;
    return track->decoded < declared &&
           track_is_in(track, track_sample_bytes(track) ? "aiff,au,nistsphere" : "flac,wv");
}

stoker_status track_check_end(audio_track *track, stoker_error **error)
{
    media *file = &track->file;
    int64_t end = track_is_in(track, "wav")   ? wav_find_data(file).end
                  : track_is_in(track, "w64") ? w64_end(file)
                  : track_is_in(track, "caf") ? caf_end(file)
                  : track_is_in(track, "ogg") ? ogg_end(file)
                                              : 0;
    if (file->read_failure)
        return media_fail(file, AVERROR(EIO), "cannot read the file", error);
    if (end > file->bytes.size && end < INT64_MAX)
        return FAIL_SAMPLE(
            error, "the data ends after %" PRId64 " of %" PRId64 " bytes (the file is truncated)",
            file->bytes.size, end);
    if (mp3_lacks_frames(track))
        return FAIL_SAMPLE(error,
                           "the audio has %" PRId64 " of %" PRId64
                           " frames (the file is truncated, or some are lost)",
                           track->mp3_frames, track->xing.frames);
    if (lacks_samples(track))
        return FAIL_SAMPLE(error,
                           "the audio ends after %" PRId64 " of %" PRId64
                           " samples (the file is truncated)",
                           track->decoded, track_declared(track));
    return STOKER_OK;
}
