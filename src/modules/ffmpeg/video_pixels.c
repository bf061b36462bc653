/* Says which way up a stream is and what a frame's values mean, and converts rare formats. */
#include <libavutil/pixdesc.h>
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "video.h"

static bool find_display_matrix(const AVStream *stream, int32_t matrix[9])
{
    size_t size = 0;
#if LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(60, 31, 100)
    const AVCodecParameters *header = stream->codecpar;
    const AVPacketSideData *side = av_packet_side_data_get(
        header->coded_side_data, header->nb_coded_side_data, AV_PKT_DATA_DISPLAYMATRIX);
    const uint8_t *data = side ? side->data : NULL;
    size = side ? side->size : size;
#else
    const uint8_t *data = av_stream_get_side_data(stream, AV_PKT_DATA_DISPLAYMATRIX, &size);
#endif
    if (!data || size < 9 * sizeof *matrix)
        return false;
    memcpy(matrix, data, 9 * sizeof *matrix);
    return true;
}

/* The matrix takes the stored x, y to m[0] x + m[3] y, m[1] x + m[4] y. Other angles than right
 * ones go to the nearest. */
orientation video_orientation(const AVStream *stream)
{
    int32_t m[9];
    if (!find_display_matrix(stream, m))
        return (orientation){0};
    bool transpose =
        fabs((double)m[1]) + fabs((double)m[3]) > fabs((double)m[0]) + fabs((double)m[4]);
    return (orientation){.reverse_rows = (transpose ? m[3] : m[4]) < 0,
                         .reverse_columns = (transpose ? m[1] : m[0]) < 0,
                         .transpose = transpose};
}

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

static stoker_status scale_to_rgb(video *self, bool full_range, stoker_error **error)
{
    const AVFrame *frame = self->frame;
    enum AVPixelFormat target = self->options.deep ? AV_PIX_FMT_RGB48 : AV_PIX_FMT_RGB24;
    if (!self->scaled) {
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
    const int *weights = sws_getCoefficients(frame->colorspace);
    sws_setColorspaceDetails(self->scaler, weights, full_range, weights, 1, 0, 1 << 16, 1 << 16);
    int result = sws_scale(self->scaler, (const uint8_t *const *)frame->data, frame->linesize, 0,
                           frame->height, self->scaled->data, self->scaled->linesize);
    return result < 0 ? media_fail(NULL, result, "a frame cannot be converted", error) : STOKER_OK;
}

stoker_status video_describe_frame(video *self, video_frame *frame, stoker_error **error)
{
    const AVFrame *source = self->frame;
    const AVPixFmtDescriptor *pixels = av_pix_fmt_desc_get(source->format);
    if (!pixels || source->height < 1 || source->width < 1)
        return FAIL_SAMPLE(error, "the data is damaged: a frame has no pixels");
    if (!self->height) {
        self->height = source->height;
        self->width = source->width;
    }
    *frame = (video_frame){.height = self->height,
                           .width = self->width,
                           .is_rgb = !is_plain_yuv(pixels) || source->height != self->height ||
                                     source->width != self->width,
                           .format = {.depth = pixels->comp[0].depth,
                                      .column_shift = pixels->log2_chroma_w,
                                      .row_shift = pixels->log2_chroma_h,
                                      .full_range = is_full_range(source, pixels)}};
    set_weights(&frame->format, source->colorspace);
    if (frame->is_rgb) {
        TRY(scale_to_rgb(self, frame->format.full_range, error));
        source = self->scaled;
    }
    for (int i = 0; i < 3; i++) {
        frame->planes[i] = source->data[i];
        frame->strides[i] = source->linesize[i];
    }
    return STOKER_OK;
}
