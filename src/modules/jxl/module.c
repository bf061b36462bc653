/* The JPEG XL module, which decodes through libjxl on the calling thread. */
#include <jxl/decode.h>
#include <jxl/version.h>

#include "base/host.h"
#include "codecs/codec.h"

typedef struct jxl_file {
    JxlDecoder *decoder;
    JxlBasicInfo facts;
    hdr_format hdr;
} jxl_file;

static stoker_status advance(const jxl_file *file, JxlDecoderStatus wanted, stoker_error **error)
{
    JxlDecoderStatus status = JxlDecoderProcessInput(file->decoder);
    if (status == JXL_DEC_NEED_MORE_INPUT)
        return FAIL_SAMPLE(error,
                           "JPEG XL data ends before its last pixel (the file is truncated)");
    return status == wanted ? STOKER_OK
                            : FAIL_SAMPLE(error, "damaged JPEG XL: libjxl cannot decode it");
}

/* False if the colours are described by an ICC profile. */
static bool find_colours(const jxl_file *file, JxlColorEncoding *colours)
{
    const JxlColorProfileTarget target = JXL_COLOR_PROFILE_TARGET_ORIGINAL;
#if JPEGXL_NUMERIC_VERSION < JPEGXL_COMPUTE_NUMERIC_VERSION(0, 9, 0)
    return JxlDecoderGetColorAsEncodedProfile(file->decoder, NULL, target, colours) ==
           JXL_DEC_SUCCESS;
#else
    return JxlDecoderGetColorAsEncodedProfile(file->decoder, target, colours) == JXL_DEC_SUCCESS;
#endif
}

/* A lossy file holds absolute colours. libjxl gives them in the space of the original, unless that
 * had an ICC profile: then it would give linear light. */
static stoker_status choose_colours(jxl_file *file, stoker_error **error)
{
    JxlColorEncoding colours;
    if (find_colours(file, &colours)) {
        file->hdr.transfer = colours.transfer_function == JXL_TRANSFER_FUNCTION_PQ ? TRANSFER_PQ
                             : colours.transfer_function == JXL_TRANSFER_FUNCTION_HLG
                                 ? TRANSFER_HLG
                                 : TRANSFER_SDR;
        file->hdr.primaries = colours.primaries == JXL_PRIMARIES_2100 ? PRIMARIES_BT2020
                              : colours.primaries == JXL_PRIMARIES_P3 ? PRIMARIES_P3
                                                                      : PRIMARIES_BT709;
        return STOKER_OK;
    }
    const JxlColorEncoding srgb = {.color_space = file->facts.num_color_channels == 1
                                                      ? JXL_COLOR_SPACE_GRAY
                                                      : JXL_COLOR_SPACE_RGB,
                                   .white_point = JXL_WHITE_POINT_D65,
                                   .primaries = JXL_PRIMARIES_SRGB,
                                   .transfer_function = JXL_TRANSFER_FUNCTION_SRGB,
                                   .rendering_intent = JXL_RENDERING_INTENT_RELATIVE};
    if (file->facts.uses_original_profile ||
        JxlDecoderSetPreferredColorProfile(file->decoder, &srgb) == JXL_DEC_SUCCESS)
        return STOKER_OK;
    return FAIL_SAMPLE(error, "libjxl cannot give the colours of this JPEG XL as sRGB");
}

/* Destroy the decoder after a failure too. */
static stoker_status open_file(const image_job *job, jxl_file *file, stoker_error **error)
{
    *file = (jxl_file){.decoder = JxlDecoderCreate(NULL)};
    if (!file->decoder)
        return FAIL_MEMORY(error);
    JxlDecoderSubscribeEvents(file->decoder,
                              JXL_DEC_BASIC_INFO | JXL_DEC_COLOR_ENCODING | JXL_DEC_FULL_IMAGE);
    JxlDecoderSetKeepOrientation(file->decoder, JXL_TRUE);
    JxlDecoderSetUnpremultiplyAlpha(file->decoder, JXL_TRUE);
    JxlDecoderSetInput(file->decoder, job->data, job->size);
    TRY(advance(file, JXL_DEC_BASIC_INFO, error));
    JxlDecoderGetBasicInfo(file->decoder, &file->facts);
    for (uint32_t i = 0; i < file->facts.num_extra_channels; i++) {
        JxlExtraChannelInfo extra;
        if (JxlDecoderGetExtraChannelInfo(file->decoder, i, &extra) == JXL_DEC_SUCCESS &&
            extra.type == JXL_CHANNEL_BLACK)
            return FAIL_SAMPLE(error, "JPEG XL in CMYK is not supported; convert it to RGB");
    }
    TRY(advance(file, JXL_DEC_COLOR_ENCODING, error));
    return choose_colours(file, error);
}

static stoker_status read_header(const image_job *job, image_header *header, stoker_error **error)
{
    jxl_file file;
    stoker_status status = open_file(job, &file, error);
    JxlDecoderDestroy(file.decoder);
    const JxlBasicInfo *facts = &file.facts;
    const int bits = (int)minimum(facts->bits_per_sample, 16);
    *header = (image_header){.width = facts->xsize,
                             .height = facts->ysize,
                             .channels = (int)facts->num_color_channels + (facts->alpha_bits > 0),
                             .max_value = facts->exponent_bits_per_sample ? 0 : (1 << bits) - 1,
                             .orientation.exif = (int)facts->orientation,
                             .hdr = file.hdr};
    return status;
}

/* libjxl scales levels to the whole range of their type. */
static void restore_levels(raster *picture, int max_value)
{
    const uint32_t full = picture->max_value;
    for (int64_t y = 0; y < picture->height && max_value != picture->max_value; y++) {
        uint8_t *row = raster_row(picture, y);
        for (int64_t i = 0; i < picture->width * picture->channels; i++)
            raster_store(picture, row, i,
                         (raster_load(picture, row, i) * max_value + full / 2) / full);
    }
    picture->max_value = max_value;
}

static stoker_status read_pixels(const image_job *job, const jxl_file *file,
                                 const image_header *header, raster *result, stoker_error **error)
{
    const bool deep = header->max_value > UINT8_MAX;
    if (!header->max_value && job->options.dtype != STOKER_FLOAT32)
        return FAIL_SAMPLE(error, "the JPEG XL has floating-point values, which have no range to "
                                  "be scaled from; use dtype \"float32\"");
    TRY(header->max_value ? raster_new(job, result, header->height, header->width, header->channels,
                                       deep ? UINT16_MAX : UINT8_MAX, error)
                          : raster_new_result(job, result, header->height, header->width,
                                              header->channels, error));
    const JxlPixelFormat format = {.num_channels = header->channels,
                                   .data_type = !header->max_value ? JXL_TYPE_FLOAT
                                                : deep             ? JXL_TYPE_UINT16
                                                                   : JXL_TYPE_UINT8,
                                   .endianness = JXL_NATIVE_ENDIAN};
    TRY(advance(file, JXL_DEC_NEED_IMAGE_OUT_BUFFER, error));
    if (JxlDecoderSetImageOutBuffer(file->decoder, &format, result->data,
                                    result->height * result->stride) != JXL_DEC_SUCCESS)
        return FAIL_SAMPLE(error,
                           "damaged JPEG XL: its frame is not the one that its header gives");
    return advance(file, JXL_DEC_FULL_IMAGE, error);
}

static stoker_status decode(const image_job *job, const image_header *header, image_rectangle area,
                            raster *result, stoker_error **error)
{
    jxl_file file;
    stoker_status status = open_file(job, &file, error);
    if (status == STOKER_OK)
        status = read_pixels(job, &file, header, result, error);
    JxlDecoderDestroy(file.decoder);
    TRY(status);
    raster_crop(result, area);
    restore_levels(result, header->max_value);
    return STOKER_OK;
}

static stoker_status start(stoker_error **error)
{
    static const image_codec codec = {
        .name = "JPEG XL", .read_header = read_header, .decode = decode};
    static const image_driver driver = {{[FORMAT_JPEGXL] = &codec}};
    return stoker_private_offer(HOST_VERSION, HOST_JXL, &driver, error);
}

const stoker_module *stoker_module_entry(void)
{
    static const stoker_module module = {
        .size = sizeof module, .abi = STOKER_MODULE_ABI, .start = start};
    return &module;
}
