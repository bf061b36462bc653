/* Opens a sample's bytes with FFmpeg, in such a way that they can reach nothing else. */
#include "media.h"

#include <errno.h>
#include <libavutil/avstring.h>
#include <libavutil/opt.h>
#include <string.h>

#include "base/checked.h"
#include "base/error.h"
#include "diagnosis.h"
#include "log.h"
#include "mp4_view.h"

enum { INPUT_BUFFER_BYTES = 32768 };

/* Demuxers that hold their own data. Playlists, manifests and lists of files are not among them. */
static const char formats[] = "mov,matroska,avi,mpegts,mpeg,flv,ivf,asf,mxf,nut,ogg,gif,"
                              "h264,hevc,obu,av1,m4v,mpegvideo,yuv4mpegpipe,dv,apng,mjpeg,"
                              "wav,w64,flac,mp3,aac,aiff,au,caf,nistsphere,wv,amr,ac3,eac3";

int64_t media_read_at(media *file, int64_t offset, void *target, int64_t count)
{
    const media_bytes *bytes = &file->bytes;
    count = offset < 0 ? 0 : minimum(count, bytes->size - offset);
    if (count <= 0)
        return 0;
    if (!file->read_failure)
        file->read_status =
            bytes->read(&bytes->file, bytes->offset + offset, target, count, &file->read_failure);
    return file->read_failure ? -1 : count;
}

static int read_bytes(void *opened, uint8_t *target, int capacity)
{
    media *file = opened;
    int64_t count = media_read_at(file, file->position, target, capacity);
    if (count <= 0)
        return count ? AVERROR(EIO) : AVERROR_EOF;
    mp4_apply_view(file, file->position, target, count);
    file->position += count;
    return (int)count;
}

static int64_t seek_bytes(void *opened, int64_t offset, int whence)
{
    media *file = opened;
    whence &= ~AVSEEK_FORCE;
    if (whence == AVSEEK_SIZE)
        return file->bytes.size;
    int64_t origin = whence == SEEK_END ? file->bytes.size : 0;
    if (whence == SEEK_CUR)
        origin = file->position;
    if (offset < -origin || offset > INT64_MAX - origin)
        return AVERROR(EINVAL);
    file->position = origin + offset;
    return file->position;
}

static int refuse_to_open(AVFormatContext *format, AVIOContext **input, const char *url, int flags,
                          AVDictionary **options)
{
    (void)format, (void)input, (void)url, (void)flags, (void)options;
    return AVERROR(EPERM);
}

stoker_status media_fail(const media *file, int result, const char *action, stoker_error **error)
{
    char text[AV_ERROR_MAX_STRING_SIZE];
    if (file && file->read_failure)
        return FAIL(error, file->read_status, "%s", stoker_error_message(file->read_failure));
    if (result == AVERROR_EOF)
        return FAIL_SAMPLE(error, "%s: the data ends early (the file is truncated)", action);
    /* ENOMEM is also FFmpeg's answer to an absurd size in a file, so it must not stop a loader. */
    av_strerror(result, text, sizeof text);
    const char *complaint = ffmpeg_log_complaint();
    return FAIL_SAMPLE(error, "%s: %s", action, *complaint ? complaint : text);
}

/* Asking every demuxer takes as long as decoding a second of audio, and these need no asking. */
static const AVInputFormat *format_of_signature(media *file)
{
    char start[12] = {0};
    media_read_at(file, 0, start, sizeof start);
    if (memcmp(start, "fLaC", 4) == 0)
        return av_find_input_format("flac");
    if (memcmp(start, "RIFF", 4) == 0 && memcmp(start + 8, "WAVE", 4) == 0)
        return av_find_input_format("wav");
    return memcmp(start, "OggS", 5) == 0 ? av_find_input_format("ogg") : NULL;
}

/* The format is told by content alone: FFmpeg never learns the file's name. */
static stoker_status find_format(media *file, const AVInputFormat **format, stoker_error **error)
{
    TRY(diagnose_start(file, error));
    *format = format_of_signature(file);
    int result = *format ? 0 : av_probe_input_buffer2(file->input, format, "", NULL, 0, 0);
    if (file->read_failure)
        return media_fail(file, result, "cannot read the file", error);
    /* Motion JPEG is one picture after another, and the probe looks only at the first. */
    if (result >= 0 && strcmp((*format)->name, "jpeg_pipe") == 0 && av_find_input_format("mjpeg"))
        *format = av_find_input_format("mjpeg");
    if (result < 0 || av_match_list((*format)->name, formats, ',') <= 0)
        return diagnose_format(file, result < 0 ? NULL : *format, error);
    return diagnose_length(file, *format, error);
}

stoker_status media_open(media *file, media_bytes bytes, enum AVMediaType type,
                         stoker_error **error)
{
    *file = (media){.bytes = bytes};
    uint8_t *buffer = av_malloc(INPUT_BUFFER_BYTES);
    if (buffer)
        file->input =
            avio_alloc_context(buffer, INPUT_BUFFER_BYTES, 0, file, read_bytes, NULL, seek_bytes);
    if (!file->input) {
        av_free(buffer);
        return FAIL_MEMORY(error);
    }
    TRY(mp4_plan_view(file, type, error));
    const AVInputFormat *format = NULL;
    TRY(find_format(file, &format, error));

    file->format = avformat_alloc_context();
    if (!file->format || av_opt_set(file->format, "format_whitelist", formats, 0) < 0 ||
        av_opt_set(file->format, "protocol_whitelist", "none", 0) < 0)
        return FAIL_MEMORY(error);
    file->format->pb = file->input;
    file->format->flags |= AVFMT_FLAG_CUSTOM_IO;
    file->format->io_open = refuse_to_open;
    int result = avformat_open_input(&file->format, "", format, NULL);
    if (result < 0 || file->read_failure)
        return media_fail(file, result, "the header is damaged", error);
    ffmpeg_log_forget();
    return STOKER_OK;
}

void media_close(media *file)
{
    avformat_close_input(&file->format);
    if (file->input)
        av_freep(&file->input->buffer);
    avio_context_free(&file->input);
    stoker_error_free(file->read_failure);
    file->read_failure = NULL;
}

bool media_is_in(const media *file, const char *names)
{
    return av_match_list(file->format->iformat->name, names, ',') > 0;
}

stoker_status media_open_decoder(const AVStream *stream, int64_t max_pixels,
                                 AVCodecContext **decoder, stoker_error **error)
{
    *decoder = NULL;
    enum AVCodecID id = stream->codecpar->codec_id;
    const AVCodec *codec = avcodec_find_decoder(id);
    if (id == AV_CODEC_ID_NONE)
        return FAIL_SAMPLE(error, "the stream's codec is unknown");
    if (!codec)
        return FAIL_SAMPLE(error, "this FFmpeg has no decoder for %s", avcodec_get_name(id));
    *decoder = avcodec_alloc_context3(codec);
    if (!*decoder || avcodec_parameters_to_context(*decoder, stream->codecpar) < 0)
        return FAIL_MEMORY(error);
    (*decoder)->thread_count = 1;
    (*decoder)->max_pixels = minimum(max_pixels, INT_MAX);
    (*decoder)->pkt_timebase = stream->time_base;
    int result = avcodec_open2(*decoder, codec, NULL);
    return result < 0 ? media_fail(NULL, result, "the stream's header is damaged", error)
                      : STOKER_OK;
}
