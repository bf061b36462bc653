/* Says what a frame's values mean, and converts rare formats and sizes. */
#include <libavutil/dovi_meta.h>
#include <libavutil/pixdesc.h>
#include <string.h>

#include "base/checked.h"
#include "base/error.h"
#include "video.h"

/* A stream that does not say is taken as BT.601, as FFmpeg takes it. */
static void set_weights(yuv_format *format, enum AVColorSpace space)
{
    static const double weights[][2] = {
        [AVCOL_SPC_BT709] = {0.2126, 0.0722},      [AVCOL_SPC_FCC] = {0.30, 0.11},
        [AVCOL_SPC_SMPTE170M] = {0.299, 0.114},    [AVCOL_SPC_SMPTE240M] = {0.212, 0.087},
        [AVCOL_SPC_BT2020_NCL] = {0.2627, 0.0593}, [AVCOL_SPC_BT2020_CL] = {0.2627, 0.0593},
    };
    bool known = (size_t)space < FF_ARRAY_ELEMS(weights) && weights[space][0] > 0;
    format->red_weight = weights[known ? space : AVCOL_SPC_SMPTE170M][0];
    format->blue_weight = weights[known ? space : AVCOL_SPC_SMPTE170M][1];
}

static bool is_plain_yuv(const AVPixFmtDescriptor *pixels)
{
    uint64_t allowed = AV_PIX_FMT_FLAG_PLANAR | AV_PIX_FMT_FLAG_ALPHA;
    bool plain = (pixels->flags & ~(uint64_t)AV_PIX_FMT_FLAG_BE & ~allowed) == 0 &&
                 pixels->nb_components >= 3 && pixels->log2_chroma_w <= 1 &&
                 pixels->log2_chroma_h <= 1;
    int depth = pixels->comp[0].depth;
    if (depth > 8 && !(pixels->flags & AV_PIX_FMT_FLAG_BE) != !AV_HAVE_BIGENDIAN)
        return false;
    for (int i = 0; plain && i < 3; i++) {
        const AVComponentDescriptor *part = &pixels->comp[i];
        plain = part->plane == i && part->depth == depth && part->shift == 0 &&
                part->step == (depth > 8 ? 2 : 1);
    }
    return plain && depth >= 8 && depth <= YUV_MOST_DEPTH;
}

static bool is_full_range(const AVFrame *frame, const AVPixFmtDescriptor *pixels)
{
    bool grey = pixels->nb_components < 3;
    return frame->color_range == AVCOL_RANGE_JPEG || strncmp(pixels->name, "yuvj", 4) == 0 ||
           (grey && frame->color_range != AVCOL_RANGE_MPEG);
}

/* Some decoders forget what the container said if the stream does not repeat it. */
static hdr_format hdr_of(const video *self)
{
    const AVFrame *frame = self->frame;
    const AVCodecParameters *header = self->stream->codecpar;
    bool tagged = frame->color_trc != AVCOL_TRC_UNSPECIFIED;
    enum AVColorTransferCharacteristic transfer = tagged ? frame->color_trc : header->color_trc;
    enum AVColorPrimaries primaries = tagged ? frame->color_primaries : header->color_primaries;
    if (transfer != AVCOL_TRC_SMPTE2084 && transfer != AVCOL_TRC_ARIB_STD_B67)
        return (hdr_format){0};
    return (hdr_format){transfer == AVCOL_TRC_SMPTE2084 ? TRANSFER_PQ : TRANSFER_HLG,
                        primaries == AVCOL_PRI_BT709      ? PRIMARIES_BT709
                        : primaries == AVCOL_PRI_SMPTE432 ? PRIMARIES_P3
                                                          : PRIMARIES_BT2020};
}

/* These are not Y'CbCr, and any of its matrices would give false colours. */
static stoker_status check_colour_space(const video *self, enum AVColorSpace space,
                                        stoker_error **error)
{
    enum { PROFILE_WITHOUT_BASE = 5 };
    const AVDOVIDecoderConfigurationRecord *dolby = (const void *)video_side_data(
        self->stream, AV_PKT_DATA_DOVI_CONF, offsetof(AVDOVIDecoderConfigurationRecord, dv_level));
    const char *name = dolby && dolby->dv_profile == PROFILE_WITHOUT_BASE ? "Dolby Vision profile 5"
                       : space == AVCOL_SPC_YCGCO                         ? "YCgCo"
                       : space == AVCOL_SPC_ICTCP                         ? "ICtCp"
                                                                          : NULL;
    return name ? FAIL_SAMPLE(error, "the colours are %s, which cannot be converted to RGB", name)
                : STOKER_OK;
}

static stoker_status scale(video *self, enum AVPixelFormat target, enum AVColorSpace space,
                           bool full_range, stoker_error **error)
{
    const AVFrame *frame = self->frame;
    if (!self->scaled || self->scaled->format != target) {
        av_frame_free(&self->scaled);
        self->scaled = av_frame_alloc();
        if (!self->scaled)
            return FAIL_MEMORY(error);
        self->scaled->format = target;
        self->scaled->height = self->height;
        self->scaled->width = self->width;
        if (av_frame_get_buffer(self->scaled, 0) < 0)
            return FAIL_MEMORY(error);
    }
    self->scaler = sws_getCachedContext(
        self->scaler, frame->width, frame->height, frame->format, self->width, self->height, target,
        SWS_BICUBIC | SWS_BITEXACT | SWS_ACCURATE_RND | SWS_FULL_CHR_H_INT, NULL, NULL, NULL);
    if (!self->scaler)
        return FAIL_SAMPLE(error, "frames in the pixel format %s cannot be converted",
                           av_get_pix_fmt_name(frame->format));
    const int *weights = sws_getCoefficients(space);
    if (av_pix_fmt_desc_get(target)->flags & AV_PIX_FMT_FLAG_RGB)
        sws_setColorspaceDetails(self->scaler, weights, full_range, weights, 1, 0, 1 << 16,
                                 1 << 16);
    int result = sws_scale(self->scaler, (const uint8_t *const *)frame->data, frame->linesize, 0,
                           frame->height, self->scaled->data, self->scaled->linesize);
    return result < 0 ? media_fail(NULL, result, "a frame cannot be converted", error) : STOKER_OK;
}

static stoker_status settle_geometry(video *self, stoker_error **error)
{
    int64_t width = video_shown_width(self), height = self->frame->height;
    if (width * height > minimum(self->options.max_pixels, INT_MAX))
        return FAIL_SAMPLE(error, "too many pixels: a frame is %lldx%lld, and max_pixels is %lld",
                           (long long)width, (long long)height,
                           (long long)self->options.max_pixels);
    self->height = (int)height;
    self->width = (int)width;
    self->turn = video_orientation(self);
    return STOKER_OK;
}

stoker_status video_describe_frame(video *self, video_frame *frame, stoker_error **error)
{
    const AVFrame *source = self->frame;
    const AVPixFmtDescriptor *pixels = av_pix_fmt_desc_get(source->format);
    if (!pixels || source->height < 1 || source->width < 1)
        return FAIL_SAMPLE(error, "the data is damaged: a frame has no pixels");
    if (!self->height)
        TRY(settle_geometry(self, error));
    *frame = (video_frame){.height = self->height,
                           .width = self->width,
                           .turn = self->turn,
                           .hdr = hdr_of(self),
                           .is_rgb = !is_plain_yuv(pixels),
                           .format = {.depth = pixels->comp[0].depth,
                                      .column_shift = pixels->log2_chroma_w,
                                      .row_shift = pixels->log2_chroma_h,
                                      .full_range = is_full_range(source, pixels)}};
    enum AVColorSpace space = source->colorspace;
    if (space == AVCOL_SPC_UNSPECIFIED)
        space = self->stream->codecpar->color_space;
    if (space == AVCOL_SPC_UNSPECIFIED && frame->hdr.transfer != TRANSFER_SDR)
        space = AVCOL_SPC_BT2020_NCL;
    if (!self->options.tone_map)
        frame->hdr = (hdr_format){0};
    TRY(check_colour_space(self, space, error));
    set_weights(&frame->format, space);
    if (frame->is_rgb || source->height != self->height || source->width != self->width) {
        bool deep = self->options.deep || frame->hdr.transfer != TRANSFER_SDR;
        enum AVPixelFormat rgb = deep ? AV_PIX_FMT_RGB48 : AV_PIX_FMT_RGB24;
        TRY(scale(self, frame->is_rgb ? rgb : source->format, space, frame->format.full_range,
                  error));
        source = self->scaled;
    }
    for (int i = 0; i < 3; i++) {
        frame->planes[i] = source->data[i];
        frame->strides[i] = source->linesize[i];
    }
    return STOKER_OK;
}
