/* Decodes the pixels of an AVIF through libavif, on the calling thread. */
#include <avif/avif.h>

#include "heif.h"

static stoker_status check(const avifDecoder *decoder, avifResult result, stoker_error **error)
{
    if (result == AVIF_RESULT_OK)
        return STOKER_OK;
    if (result == AVIF_RESULT_TRUNCATED_DATA)
        return FAIL_SAMPLE(error, "AVIF data ends before its last pixel (the file is truncated)");
    return FAIL_SAMPLE(error, "damaged or unsupported AVIF: %s",
                       decoder->diag.error[0] ? decoder->diag.error : avifResultToString(result));
}

/* Destroy the decoder, unless it is NULL, after a failure too. */
static stoker_status parse(const image_job *job, avifDecoder **opened, stoker_error **error)
{
    avifDecoder *decoder = *opened = avifDecoderCreate();
    if (!decoder)
        return FAIL_MEMORY(error);
    decoder->maxThreads = 1;
    /* Early encoders left out properties that the standard asks for. */
    decoder->strictFlags = AVIF_STRICT_DISABLED;
    decoder->ignoreExif = decoder->ignoreXMP = AVIF_TRUE;
    decoder->requestedSource = AVIF_DECODER_SOURCE_PRIMARY_ITEM;
    TRY(check(decoder, avifDecoderSetIOMemory(decoder, job->data, job->size), error));
    return check(decoder, avifDecoderParse(decoder), error);
}

static stoker_status inspect(const image_job *job, heif_properties *found, stoker_error **error)
{
    avifDecoder *decoder;
    stoker_status status = parse(job, &decoder, error);
    if (status == STOKER_OK) {
        found->has_alpha = decoder->alphaPresent;
        found->is_grey = decoder->image->yuvFormat == AVIF_PIXEL_FORMAT_YUV400;
        found->bits = (int)decoder->image->depth;
    }
    if (decoder)
        avifDecoderDestroy(decoder);
    return status;
}

static stoker_status read_pixels(const image_job *job, avifDecoder *decoder,
                                 const heif_properties *stated, raster *result,
                                 stoker_error **error)
{
    TRY(check(decoder, avifDecoderNextImage(decoder), error));
    const avifImage *image = decoder->image;
    if (image->width != stated->width || image->height != stated->height ||
        (int)image->depth != stated->bits)
        return FAIL_SAMPLE(error,
                           "damaged AVIF: its coded picture is not the one that its header gives");
    TRY(raster_new(job, result, stated->height, stated->width, 3 + stated->has_alpha,
                   (1 << stated->bits) - 1, error));
    avifRGBImage rgb;
    avifRGBImageSetDefaults(&rgb, image);
    rgb.format = stated->has_alpha ? AVIF_RGB_FORMAT_RGBA : AVIF_RGB_FORMAT_RGB;
    rgb.pixels = result->data;
    rgb.rowBytes = (uint32_t)result->stride;
    return check(decoder, avifImageYUVToRGB(image, &rgb), error);
}

static stoker_status decode(const image_job *job, const heif_properties *stated,
                            image_rectangle area, raster *result, stoker_error **error)
{
    avifDecoder *decoder;
    stoker_status status = parse(job, &decoder, error);
    if (status == STOKER_OK)
        status = read_pixels(job, decoder, stated, result, error);
    if (decoder)
        avifDecoderDestroy(decoder);
    if (status == STOKER_OK)
        raster_crop(result, area);
    return status;
}

const heif_coding avif_coding = {"AVIF", inspect, decode};
