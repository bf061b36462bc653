/* Chooses one of a file's streams. */
#include <libavutil/opt.h>
#include <libavutil/parseutils.h>

#include "base/checked.h"
#include "base/error.h"
#include "log.h"
#include "media.h"

/* Decodes a little to find the streams that the header did not list. It is slow. */
static stoker_status inspect(media *file, int64_t max_pixels, stoker_error **error)
{
    unsigned count = file->format->nb_streams;
    AVDictionary **options = av_calloc(count + 1, sizeof(AVDictionary *));
    if (!options)
        return FAIL_MEMORY(error);
    int result = 0;
    for (unsigned i = 0; i < count && result >= 0; i++)
        result = av_dict_set_int(&options[i], "max_pixels", minimum(max_pixels, INT_MAX), 0);
    /* Streams that turn up on the way get no options, so no picture of theirs may be decoded. */
    if (result >= 0 && (file->format->ctx_flags & AVFMTCTX_NOHEADER))
        result = av_opt_set(file->format, "codec_whitelist",
                            "aac,aac_latm,ac3,eac3,mp2,mp2float,mp3,mp3float,opus", 0);
    if (result >= 0)
        result = avformat_find_stream_info(file->format, options);
    for (unsigned i = 0; i < count; i++)
        av_dict_free(&options[i]);
    av_free(options);
    if (result < 0 || file->read_failure)
        return media_fail(file, result, "the streams cannot be read", error);
    ffmpeg_log_forget();
    return STOKER_OK;
}

double media_stated_seconds(const AVStream *stream)
{
    if (stream->duration > 0)
        return (double)stream->duration * av_q2d(stream->time_base);
    /* Matroska has it in a tag, whose name may end in a language. */
    const AVDictionaryEntry *tag =
        av_dict_get(stream->metadata, "DURATION", NULL, AV_DICT_IGNORE_SUFFIX);
    int64_t microseconds;
    return tag && av_parse_time(&microseconds, tag->value, 1) == 0
               ? (double)microseconds / AV_TIME_BASE
               : 0;
}

static bool is_still(const AVStream *stream)
{
    double frames = media_stated_seconds(stream) * av_q2d(stream->avg_frame_rate);
    return stream->nb_frames == 1 || (frames > 0 && frames < 2) ||
           (stream->disposition & AV_DISPOSITION_STILL_IMAGE);
}

/* A thumbnail comes last even if it is marked as a default, as a first stream often is. */
static int rank_of(const AVStream *stream)
{
    enum { NO_PICTURE_CODEC = 1, DEFAULT = 2, MOVING = 4 };
    enum AVCodecID codec = stream->codecpar->codec_id;
    bool is_video = stream->codecpar->codec_type == AVMEDIA_TYPE_VIDEO;
    return (is_video && !is_still(stream) ? MOVING : 0) +
           (stream->disposition & AV_DISPOSITION_DEFAULT ? DEFAULT : 0) +
           (codec != AV_CODEC_ID_MJPEG && codec != AV_CODEC_ID_PNG ? NO_PICTURE_CODEC : 0);
}

int64_t media_find_stream(const media *file, enum AVMediaType type, stream_choice choice,
                          AVStream **stream)
{
    int64_t count = 0;
    *stream = NULL;
    for (unsigned i = 0; i < file->format->nb_streams; i++) {
        AVStream *each = file->format->streams[i];
        if (each->codecpar->codec_type != type || (each->disposition & AV_DISPOSITION_ATTACHED_PIC))
            continue;
        if (choice.by_number ? count == choice.number
                             : !*stream || rank_of(each) > rank_of(*stream))
            *stream = each;
        count++;
    }
    return count;
}

stoker_status media_choose_stream(media *file, enum AVMediaType type, stream_choice choice,
                                  int64_t max_pixels, AVStream **stream, stoker_error **error)
{
    int64_t count = media_find_stream(file, type, choice, stream);
    if (!*stream && (file->format->ctx_flags & AVFMTCTX_NOHEADER)) {
        TRY(inspect(file, max_pixels, error));
        count = media_find_stream(file, type, choice, stream);
    }
    const char *kind = av_get_media_type_string(type);
    if (!count)
        return FAIL_SAMPLE(error, "the file has no %s stream", kind);
    if (!*stream)
        return FAIL_SAMPLE(error, "there is no %s stream %lld: the file has %lld", kind,
                           (long long)choice.number, (long long)count);
    for (unsigned i = 0; i < file->format->nb_streams; i++) {
        if (file->format->streams[i] != *stream)
            file->format->streams[i]->discard = AVDISCARD_ALL;
    }
    return STOKER_OK;
}
