/* Says what is really wrong with a file that FFmpeg would only call invalid, or not notice. */
#include "diagnosis.h"

#include <libavutil/avstring.h>
#include <libavutil/intreadwrite.h>
#include <string.h>

#include "base/checked.h"
#include "base/error.h"

enum { START_BYTES = 512, LONGEST_SIGNATURE = 12, SYNC_BYTE = 0x47 };

static bool is_box_type(const uint8_t *type)
{
    bool printable = true;
    for (int i = 0; i < 4; i++)
        printable &= type[i] >= ' ';
    return printable;
}

/* FFmpeg passes in silence over what is no box, and so over any fragment in it or after it. */
static bool has_fragment_after(media *file, int64_t at)
{
    static const char track_fragment[] = "traf\0\0";
    uint8_t piece[1 << 14];
    for (int64_t count; (count = media_read_at(file, at, piece, sizeof piece)) > 0;
         at += (int64_t)(sizeof piece - sizeof track_fragment)) {
        if (memmem(piece, count, track_fragment, sizeof track_fragment))
            return true;
    }
    return false;
}

/* The end of the first MP4 box of media or tables that reaches past the file's, or 0. Other boxes
 * do not count, as cameras append trailers that are no boxes at all. */
static uint64_t mp4_length(media *file)
{
    uint64_t size = file->bytes.size;
    uint8_t head[16] = {0};
    bool has_looked = false;
    for (uint64_t at = 0; media_read_at(file, (int64_t)at, head, sizeof head) >= 8;) {
        uint64_t length = AV_RB32(head) == 1 ? AV_RB64(head + 8) : AV_RB32(head);
        if (file->fragmented && !has_looked && (length < 8 || !is_box_type(head + 4))) {
            file->lacks_fragments = has_fragment_after(file, (int64_t)at);
            has_looked = true;
        }
        if (length < 8 || length > INT64_MAX)
            return 0;
        at += length;
        file->fragmented |= memcmp(head + 4, "moof", 4) == 0;
        if (at > size) {
            bool needed = memcmp(head + 4, "mdat", 4) == 0 || memcmp(head + 4, "moov", 4) == 0 ||
                          memcmp(head + 4, "moof", 4) == 0;
            return needed ? at : 0;
        }
    }
    return 0;
}

/* Reads the length of an EBML element and steps over it. 0 if it is left open. */
static uint64_t ebml_length(const uint8_t *start, size_t *at)
{
    if (!start[*at])
        return 0;
    int bytes = __builtin_clz(start[*at]) - 23;
    uint64_t length = 0, open = (UINT64_C(1) << 7 * bytes) - 1;
    for (int i = 0; i < bytes; i++)
        length = length << 8 | start[(*at)++];
    return (length & open) == open ? 0 : length & open;
}

static uint64_t matroska_length(const uint8_t *start)
{
    enum { ID_BYTES = 4, SEGMENT = 0x18538067 };
    size_t at = ID_BYTES;
    uint64_t header = ebml_length(start, &at);
    if (header > START_BYTES / 2 || AV_RB32(start + at + header) != SEGMENT)
        return 0;
    at += header + ID_BYTES;
    uint64_t segment = ebml_length(start, &at);
    return segment ? at + segment : 0;
}

/* A transport stream does not give its length, but it is made of whole packets. */
static uint64_t transport_length(const media *file, const uint8_t *start, int64_t prefix)
{
    enum { PACKET_BYTES = 188 };
    int64_t packet = prefix + PACKET_BYTES;
    for (int64_t at = prefix; at < START_BYTES; at += packet) {
        if (start[at] != SYNC_BYTE)
            return 0;
    }
    return divide_up(file->bytes.size, packet) * packet;
}

/* How long the file says that it is, or 0. */
static uint64_t declared_length(media *file, const char *format, const uint8_t *start)
{
    enum { BLU_RAY_PREFIX = 4 };
    if (av_match_name("mov", format))
        return mp4_length(file);
    if (av_match_name("matroska", format))
        return matroska_length(start);
    if (av_match_name("avi", format) && AV_RL32(start + 4) != UINT32_MAX)
        return AV_RL32(start + 4) + UINT64_C(8);
    if (av_match_name("mpegts", format))
        return transport_length(file, start, start[0] == SYNC_BYTE ? 0 : BLU_RAY_PREFIX);
    return 0;
}

static stoker_status refuse_list(stoker_error **error)
{
    return FAIL_SAMPLE(error, "the file is a playlist or a list of other files, which Stoker "
                              "never follows");
}

static stoker_status diagnose_text(const char *text, stoker_error **error)
{
    av_strstart(text, "\xef\xbb\xbf", &text);
    text += strspn(text, " \t\r\n");
    if (av_strstart(text, "version https://git-lfs", NULL))
        return FAIL_SAMPLE(error, "the file is a git-lfs pointer, not audio or video; "
                                  "fetch it with \"git lfs pull\"");
    if (av_strstart(text, "#EXTM3U", NULL) || av_strstart(text, "ffconcat", NULL) ||
        (text[0] == '<' && strstr(text, "<MPD")))
        return refuse_list(error);
    if (text[0] == '<' &&
        (av_stristr(text, "html") || av_stristr(text, "<head") || av_stristr(text, "<body")))
        return FAIL_SAMPLE(error,
                           "the file is an HTML page, not audio or video (a failed download?)");
    return STOKER_OK;
}

stoker_status diagnose_start(media *file, stoker_error **error)
{
    long long size = file->bytes.size;
    uint8_t start[START_BYTES + 1] = {0};
    if (size == 0)
        return FAIL_SAMPLE(error, "the file is empty");
    if (media_read_at(file, 0, start, START_BYTES) < 0)
        return media_fail(file, AVERROR(EIO), "cannot read the file", error);
    TRY(diagnose_text((const char *)start, error));
    if (size < LONGEST_SIGNATURE)
        return FAIL_SAMPLE(
            error, "%lld bytes are too few for audio or video (the file is truncated)", size);
    return STOKER_OK;
}

stoker_status diagnose_length(media *file, const AVInputFormat *format, stoker_error **error)
{
    long long size = file->bytes.size;
    uint8_t start[START_BYTES] = {0};
    media_read_at(file, 0, start, START_BYTES);
    unsigned long long declared = declared_length(file, format->name, start);
    if (file->lacks_fragments)
        return FAIL_SAMPLE(error, "the data is damaged: fragments of the MP4 are lost");
    if (declared > (unsigned long long)size)
        return FAIL_SAMPLE(error, "the data ends after %lld of %llu bytes (the file is truncated)",
                           size, declared);
    return STOKER_OK;
}

stoker_status diagnose_format(media *file, const AVInputFormat *format, stoker_error **error)
{
    uint8_t start[4] = {0};
    if (format && av_match_list(format->name, "hls,dash,concat,imf,sdp,vobsub", ',') > 0)
        return refuse_list(error);
    if (format)
        return FAIL_SAMPLE(error, "the format is %s, which is not read as audio or video",
                           format->long_name ? format->long_name : format->name);
    media_read_at(file, 0, start, sizeof start);
    return FAIL_SAMPLE(error,
                       "not audio or video in a known format (it starts with %02x %02x %02x %02x)",
                       start[0], start[1], start[2], start[3]);
}
