/* Takes a file through its codec, the conversion to the wanted mode, and the turn upright. */
#include <assert.h>

#include "codecs/codec.h"
#include "codecs/coded_image.h"
#include "codecs/colour_mask.h"
#include "codecs/jpeg/decoder.h"

/* A smaller picture is cheap to try, and its decoder can say where the data ends. */
enum { MOST_UNQUESTIONED_PIXELS = 1 << 24 };

typedef struct opened_image {
    const image_codec *codec;
    image_header header;
    orientation turn;
    int channels; /* Of the result. */
} opened_image;

int image_mode_channels(image_mode mode)
{
    static const int channels[] = {
        [IMAGE_RGB] = 3, [IMAGE_GRAY] = 1, [IMAGE_RGBA] = 4, [IMAGE_INDEX] = 1};
    return channels[mode];
}

static stoker_status check_size(const image_job *job, const opened_image *image,
                                stoker_error **error)
{
    long long width = image->header.width, height = image->header.height;
    if (width < 1 || height < 1)
        return FAIL_SAMPLE(error, "the %s header gives a size of %lldx%lld pixels",
                           image->codec->name, width, height);
    if (width > job->options.max_pixels / height)
        return FAIL_SAMPLE(error,
                           "too many pixels: the %s header gives %lldx%lld, and max_pixels is %lld",
                           image->codec->name, width, height, (long long)job->options.max_pixels);
    /* Four bands take the memory of a pixel. */
    if (width * height > job->options.max_pixels / maximum(divide_up(image->header.channels, 4), 1))
        return FAIL_SAMPLE(
            error,
            "too many pixels: the %s header gives %lldx%lld in %d channels, of which "
            "every four count as a pixel, and max_pixels is %lld",
            image->codec->name, width, height, image->header.channels,
            (long long)job->options.max_pixels);
    int density = image->header.most_pixels_a_byte;
    if (density && width * height > MOST_UNQUESTIONED_PIXELS &&
        (uint64_t)(width * height / density) > job->size)
        return FAIL_SAMPLE(error,
                           "the %s header gives %lldx%lld, which %zu bytes cannot hold (the file "
                           "is truncated or damaged)",
                           image->codec->name, width, height, job->size);
    return STOKER_OK;
}

static bool is_colour_mask(const image_job *job, const image_header *header)
{
    return job->options.mode == IMAGE_INDEX &&
           (job->options.colours || (!header->has_palette && header->channels > 2));
}

static stoker_status check_index_mode(const image_job *job, const opened_image *image,
                                      stoker_error **error)
{
    if (is_colour_mask(job, &image->header) && !image->header.max_value)
        return FAIL_SAMPLE(error,
                           "the values of this %s are not the colours of a mask; use mode "
                           "\"unchanged\"",
                           image->codec->name);
    if (image->header.max_value > UINT8_MAX && job->options.dtype == STOKER_UINT8 &&
        !job->options.colours)
        return FAIL_SAMPLE(error, "mode \"index\" needs dtype \"uint16\" for a 16-bit %s",
                           image->codec->name);
    return STOKER_OK;
}

static stoker_status open_image(const image_job *job, opened_image *image, stoker_error **error)
{
    image_mode mode = job->options.mode;
    *image = (opened_image){0};
    stoker_status status = codec_find(job->data, job->size, &image->codec, error);
    if (status == STOKER_OK)
        status = image->codec->read_header(job, &image->header, error);
    if (status != STOKER_OK)
        return codec_explain(job->data, job->size, status, error);
    TRY(check_size(job, image, error));
    if (job->options.page > 0 && !image->header.has_pages)
        return FAIL_SAMPLE(error, "there is no page %lld, since a %s file has no pages",
                           (long long)job->options.page, image->codec->name);
    if (mode == IMAGE_INDEX)
        TRY(check_index_mode(job, image, error));
    if (job->orientation)
        image->turn = orientation_choose((orientation_tags){.exif = job->orientation});
    else if (job->options.orient)
        image->turn = orientation_choose(image->header.orientation);
    image->channels = mode == IMAGE_UNCHANGED ? image->header.channels : image_mode_channels(mode);
    return STOKER_OK;
}

stoker_status image_measure(const image_job *job, int64_t shape[3], stoker_error **error)
{
    opened_image image;
    TRY(open_image(job, &image, error));
    shape[0] = image.turn.transpose ? image.header.width : image.header.height;
    shape[1] = image.turn.transpose ? image.header.height : image.header.width;
    shape[2] = image.channels;
    return STOKER_OK;
}

static void ignore(void *user, const char *message)
{
    (void)user, (void)message;
}

stored_image image_as_stored(const image_job *job)
{
    image_job quiet = *job;
    quiet.warn = ignore;
    const image_codec *codec;
    image_header header = {0};
    if (codec_find(job->data, job->size, &codec, NULL) != STOKER_OK ||
        codec->read_header(&quiet, &header, NULL) != STOKER_OK)
        return (stored_image){.orientation = ORIENTATION_UPRIGHT};
    const orientation_tags tags = header.orientation;
    const orientation turn = orientation_choose(tags);
    const int number = tags.exif ? tags.exif : tags.xmp;
    return (stored_image){header.height, header.width,
                          orientation_turns(turn) ? number : ORIENTATION_UPRIGHT, turn.transpose};
}

stoker_status image_reduction(const image_job *job, int64_t most, int *halvings,
                              int64_t overhang[2], stoker_error **error)
{
    *halvings = 0;
    overhang[0] = overhang[1] = 0;
    if (!job->options.reduce || job->options.mode == IMAGE_INDEX)
        return STOKER_OK;
    opened_image image;
    TRY(open_image(job, &image, error));
    while (*halvings < image.header.most_halvings && 2 << *halvings <= most)
        ++*halvings;
    /* The partial pixels are the last as stored, and a reversal makes them the first. */
    int64_t mask = (1 << *halvings) - 1;
    overhang[image.turn.transpose] = image.turn.reverse_rows ? -image.header.height & mask : 0;
    overhang[!image.turn.transpose] = image.turn.reverse_columns ? -image.header.width & mask : 0;
    return STOKER_OK;
}

/* All of it is decoded, since a stray colour makes the file bad whatever the rectangle. */
static stoker_status decode_colour_mask(const image_job *job, const opened_image *image,
                                        image_rectangle area, raster *picture, stoker_error **error)
{
    image_job in_colour = *job;
    in_colour.options.mode = IMAGE_RGBA;
    in_colour.options.dtype = image->header.max_value > UINT8_MAX ? STOKER_UINT16 : STOKER_UINT8;
    image_rectangle whole = {0, 0, image->header.height, image->header.width};
    TRY(image->codec->decode(&in_colour, &image->header, whole, picture, error));
    TRY(colour_mask_classes(job, picture, error));
    raster_crop(picture, area);
    return STOKER_OK;
}

/* HDR would look grey and flat if its values were taken as they are. */
static stoker_status map_tones(const image_job *job, hdr_format format, raster *picture,
                               stoker_error **error)
{
    const image_mode mode = job->options.mode;
    if (format.transfer == TRANSFER_SDR || mode == IMAGE_UNCHANGED || mode == IMAGE_INDEX ||
        picture->values != RASTER_LEVELS)
        return STOKER_OK;
    image_job deep = *job;
    deep.options.dtype = STOKER_UINT16;
    const int channels = mode == IMAGE_RGBA ? 4 : 3;
    TRY(raster_convert(&deep, picture, channels, error));
    const int64_t run = channels == 3 ? picture->width : 1;
    for (int64_t y = 0; y < picture->height; y++) {
        uint16_t *row = (uint16_t *)raster_row(picture, y);
        for (int64_t x = 0; x < picture->width; x += run)
            tone_map(format, row + x * channels, run, true, row + x * channels);
    }
    return STOKER_OK;
}

stoker_status image_decode(const image_job *job, image_rectangle area, image_pixels *pixels,
                           stoker_error **error)
{
    opened_image image;
    TRY(open_image(job, &image, error));
    int64_t height = divide_up(image.header.height, 1 << job->halvings);
    int64_t width = divide_up(image.header.width, 1 << job->halvings);
    area = orientation_stored_area(image.turn, area, height, width);
    if (area.top < 0 || area.height < 1 || area.height > height - area.top || area.left < 0 ||
        area.width < 1 || area.width > width - area.left)
        return FAIL_INVALID(error, "the rectangle to decode does not lie inside the picture");

    raster picture = {0};
    TRY(is_colour_mask(job, &image.header)
            ? decode_colour_mask(job, &image, area, &picture, error)
            : image.codec->decode(job, &image.header, area, &picture, error));
    TRY(map_tones(job, image.header.hdr, &picture, error));
    TRY(raster_convert(job, &picture, image.channels, error));
    TRY(orientation_apply(job, image.turn, &picture, error));
    *pixels = (image_pixels){picture.data, picture.stride, raster_pixel_bytes(&picture)};
    return STOKER_OK;
}

const coded_image *image_open_coded(const image_job *job)
{
    opened_image image;
    if (job->halvings || job->options.mode == IMAGE_INDEX || job->options.dtype != STOKER_UINT8 ||
        !jpeg_codec.recognise(job->data, job->size) || open_image(job, &image, NULL) != STOKER_OK ||
        image.header.channels > image.channels || (image.channels != 1 && image.channels != 3))
        return NULL;
    coded_image *coded = job->allocate(job->user, sizeof *coded);
    if (!coded)
        return NULL;
    *coded = (coded_image){*job, .turn = image.turn, .channels = image.channels};
    jpeg_decoder *decoder;
    if (jpeg_decoder_open(&coded->job, &decoder) != JPEG_OK || decoder->frame.progressive ||
        jpeg_find_points(decoder) != JPEG_OK)
        return NULL;
    assert(decoder->frame.height == image.header.height &&
           decoder->frame.width == image.header.width);
    coded->decoder = decoder;
    /* Both belong to the step that is running. */
    coded->job.warn = ignore;
    coded->job.lasting = NULL;
    return coded;
}
