/* Decodes WebP through libwebp; of an animation, the first frame. */
#include <errno.h>
#include <webp/decode.h>
#include <webp/demux.h>

#include "codecs/codec.h"

static bool recognise(const uint8_t *data, size_t size)
{
    return HAS_TEXT(data, size, 0, "RIFF") && HAS_TEXT(data, size, 8, "WEBP");
}

static bool is_truncated(const image_job *job)
{
    enum { RIFF_START_BYTES = 8 };
    return little_32(job->data + 4) > job->size - RIFF_START_BYTES;
}

static stoker_status open_container(const image_job *job, WebPDemuxer **container,
                                    stoker_error **error)
{
    WebPDemuxState state = WEBP_DEMUX_PARSE_ERROR;
    *container = WebPDemuxPartial(&(WebPData){job->data, job->size}, &state);
    if (*container && state >= WEBP_DEMUX_PARSED_HEADER)
        return STOKER_OK;
    WebPDemuxDelete(*container);
    return is_truncated(job) ? FAIL_CUT_HEADER(error, "WebP")
                             : FAIL_SAMPLE(error, "damaged WebP: its chunks do not fit together");
}

static int read_tag(const WebPDemuxer *container, const char *name,
                    int (*parse)(const uint8_t *data, size_t size))
{
    WebPChunkIterator found;
    if (!WebPDemuxGetChunk(container, name, 1, &found))
        return 0;
    int tag = parse(found.chunk.bytes, found.chunk.size);
    WebPDemuxReleaseChunkIterator(&found);
    return tag;
}

static stoker_status read_header(const image_job *job, image_header *header, stoker_error **error)
{
    WebPDemuxer *container;
    TRY(open_container(job, &container, error));
    WebPBitstreamFeatures features;
    bool opaque =
        WebPGetFeatures(job->data, job->size, &features) == VP8_STATUS_OK && !features.has_alpha;
    header->width = WebPDemuxGetI(container, WEBP_FF_CANVAS_WIDTH);
    header->height = WebPDemuxGetI(container, WEBP_FF_CANVAS_HEIGHT);
    header->channels = opaque ? 3 : 4;
    header->max_value = UINT8_MAX;
    header->orientation.exif = read_tag(container, "EXIF", orientation_in_exif);
    header->orientation.xmp = read_tag(container, "XMP ", orientation_in_xmp);
    WebPDemuxDelete(container);
    return STOKER_OK;
}

static stoker_status fail_truncated(WebPData frame, WebPDecBuffer *output, int64_t height,
                                    stoker_error **error)
{
    int rows = 0;
    WebPIDecoder *decoder = WebPINewDecoder(output);
    if (decoder) {
        (void)WebPIUpdate(decoder, frame.bytes, frame.size);
        (void)!WebPIDecGetRGB(decoder, &rows, NULL, NULL, NULL);
        WebPIDelete(decoder);
    }
    if (rows == height)
        return FAIL_SAMPLE(error, "WebP data ends after its first frame (the file is truncated)");
    return FAIL_CUT_ROWS(error, "WebP", rows, height);
}

static stoker_status draw_frame(const image_job *job, const WebPIterator *frame, raster canvas,
                                stoker_error **error)
{
    if (frame->width < 1 || frame->height < 1)
        return FAIL_CUT_ROWS(error, "WebP", 0, canvas.height);
    if (frame->width > canvas.width - frame->x_offset ||
        frame->height > canvas.height - frame->y_offset)
        return FAIL_SAMPLE(error, "damaged WebP: its first frame lies outside the picture");
    if (frame->width < canvas.width || frame->height < canvas.height)
        memset(canvas.data, 0, canvas.height * canvas.stride);
    raster_crop(&canvas,
                (image_rectangle){frame->y_offset, frame->x_offset, frame->height, frame->width});

    WebPDecoderConfig config;
    if (!WebPInitDecoderConfig(&config))
        return FAIL(error, STOKER_UNAVAILABLE, "libwebp is of an incompatible version");
    config.output.colorspace = canvas.channels == 4 ? MODE_RGBA : MODE_RGB;
    config.output.is_external_memory = 1;
    config.output.u.RGBA = (WebPRGBABuffer){.rgba = canvas.data,
                                            .stride = (int)canvas.stride,
                                            .size = (canvas.height - 1) * canvas.stride +
                                                    canvas.width * canvas.channels};
    if (is_truncated(job))
        return fail_truncated(frame->fragment, &config.output, canvas.height, error);
    errno = 0;
    VP8StatusCode code = WebPDecode(frame->fragment.bytes, frame->fragment.size, &config);
    /* libwebp 1.5 gives this status for a damaged alpha chunk too. */
    if (code == VP8_STATUS_OUT_OF_MEMORY && errno == ENOMEM)
        return FAIL_MEMORY(error);
    return code == VP8_STATUS_OK ? STOKER_OK
                                 : FAIL_SAMPLE(error, "damaged WebP: its pixels do not decode");
}

static stoker_status decode(const image_job *job, const image_header *header, image_rectangle area,
                            raster *result, stoker_error **error)
{
    int channels = job->options.mode == IMAGE_RGB ? 3 : header->channels;
    TRY(raster_new(job, result, header->height, header->width, channels, UINT8_MAX, error));
    WebPDemuxer *container;
    TRY(open_container(job, &container, error));
    WebPIterator frame;
    stoker_status status;
    if (WebPDemuxGetFrame(container, 1, &frame)) {
        status = draw_frame(job, &frame, *result, error);
        WebPDemuxReleaseIterator(&frame);
    } else {
        status = is_truncated(job) ? FAIL_CUT_HEADER(error, "WebP")
                                   : FAIL_SAMPLE(error, "damaged WebP: it has no frame");
    }
    WebPDemuxDelete(container);
    raster_crop(result, area);
    return status;
}

const image_codec webp_codec = {"WebP", recognise, read_header, decode};
