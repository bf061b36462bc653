/* Opens a sample's bytes with FFmpeg, in such a way that they can reach nothing else. */
#include "media.h"

#include <errno.h>
#include <libavutil/avstring.h>
#include <libavutil/opt.h>
#include <string.h>
#include <unistd.h>

#include "base/checked.h"
#include "base/error.h"
#include "diagnosis.h"
#include "log.h"
#include "mp4_view.h"

enum { INPUT_BUFFER_BYTES = 32768 };

/* Demuxers that hold their own data. Playlists, manifests and lists of files are not among them. */
static const char formats[] = "mov,matroska,avi,mpegts,mpeg,flv,ivf,asf,mxf,nut,ogg,gif,"
                              "h264,hevc,obu,av1,m4v,mpegvideo,yuv4mpegpipe,"
                              "wav,w64,flac,mp3,aac,aiff,au,caf,nistsphere,wv,amr,ac3,eac3";

int64_t media_read_at(media *file, int64_t offset, void *target, int64_t count)
{
    const media_bytes *bytes = &file->bytes;
    count = offset < 0 ? 0 : minimum(count, bytes->size - offset);
    if (count <= 0)
        return 0;
    if (!bytes->is_file) {
        memcpy(target, bytes->data + offset, count);
        return count;
    }
    for (int64_t done = 0; done < count;) {
        ssize_t got = pread(bytes->descriptor, (char *)target + done, count - done,
                            bytes->offset + offset + done);
        if (got > 0) {
            done += got;
        } else if (got == 0 || errno != EINTR) {
            file->read_failure = got == 0 ? MEDIA_SHRANK : errno;
            return -1;
        }
    }
    return count;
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
    if (file && file->read_failure == MEDIA_SHRANK)
        return FAIL_SAMPLE(error, "the file shrank while it was being read");
    if (file && file->read_failure) {
        av_strerror(AVERROR(file->read_failure), text, sizeof text);
        return FAIL_SAMPLE(error, "cannot read the file: %s", text);
    }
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
}

stoker_status media_inspect(media *file, int64_t max_pixels, stoker_error **error)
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

static int64_t count_streams(const media *file, enum AVMediaType type, int64_t number,
                             AVStream **stream)
{
    int64_t count = 0;
    for (unsigned i = 0; i < file->format->nb_streams; i++) {
        AVStream *candidate = file->format->streams[i];
        if (candidate->codecpar->codec_type == type &&
            !(candidate->disposition & AV_DISPOSITION_ATTACHED_PIC) && count++ == number)
            *stream = candidate;
    }
    return count;
}

stoker_status media_choose_stream(media *file, enum AVMediaType type, int64_t number,
                                  int64_t max_pixels, AVStream **stream, stoker_error **error)
{
    *stream = NULL;
    int64_t count = count_streams(file, type, number, stream);
    if (!*stream && (file->format->ctx_flags & AVFMTCTX_NOHEADER)) {
        TRY(media_inspect(file, max_pixels, error));
        count = count_streams(file, type, number, stream);
    }
    const char *kind = av_get_media_type_string(type);
    if (!count)
        return FAIL_SAMPLE(error, "the file has no %s stream", kind);
    if (!*stream)
        return FAIL_SAMPLE(error, "there is no %s stream %lld: the file has %lld", kind,
                           (long long)number, (long long)count);
    for (unsigned i = 0; i < file->format->nb_streams; i++) {
        if (file->format->streams[i] != *stream)
            file->format->streams[i]->discard = AVDISCARD_ALL;
    }
    return STOKER_OK;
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
