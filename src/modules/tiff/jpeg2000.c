/* Decodes JPEG 2000, as a JP2 file or a bare codestream, through OpenJPEG. */
#include <math.h>
#include <openjpeg.h>
#include <stdio.h>

#include "codecs/box.h"
#include "formats.h"

enum { MOST_BITS = 16, MOST_CHANNELS = 4 };

static bool is_bare(const image_job *job)
{
    return job->data[0] == 0xff;
}

/* A palette makes several channels of one component. */
static void read_palette_size(box palette, int *channels, int *bits)
{
    if (palette.size < 4)
        return;
    *channels = palette.data[2];
    *bits = (palette.data[3] & 0x7f) + 1;
}

/* OpenJPEG leaves these as they are, so that they would be taken for RGB. */
static stoker_status check_colour_space(box specification, stoker_error **error)
{
    enum { ENUMERATED = 1, NUMBER = 3 };
    static const char *const others[] = {
        [1] = "YCbCr",   [3] = "YCbCr",  [4] = "YCbCr",  [9] = "PhotoYCC",
        [11] = "CMY",    [12] = "CMYK",  [13] = "YCCK",  [14] = "CIELab",
        [19] = "CIEJab", [22] = "YPbPr", [23] = "YPbPr", [24] = "e-YCC"};
    if (specification.size < NUMBER + 4 || specification.data[0] != ENUMERATED)
        return STOKER_OK;
    uint32_t space = big_32(specification.data + NUMBER);
    if (space >= COUNT_OF(others) || !others[space])
        return STOKER_OK;
    return FAIL_SAMPLE(error, "JPEG 2000 in %s is not supported; convert it to RGB", others[space]);
}

/* OpenJPEG allocates for every tile as it reads a header, so the size is found without it. */
static stoker_status read_header(const image_job *job, image_header *header, stoker_error **error)
{
    enum { RIGHT = 8, BOTTOM = 12, LEFT = 16, TOP = 20, COMPONENTS = 40, FIRST_DEPTH = 42 };
    box file = {job->data, job->size, false};
    box stream = is_bare(job) ? file : box_find(file, "jp2c");
    if (stream.size <= FIRST_DEPTH)
        return FAIL_CUT_HEADER(error, "JPEG 2000");
    if (!HAS_TEXT(stream.data, stream.size, 0, "\xff\x4f\xff\x51"))
        return FAIL_SAMPLE(error, "damaged JPEG 2000: its codestream does not start with a size");
    header->width = (int64_t)big_32(stream.data + RIGHT) - big_32(stream.data + LEFT);
    header->height = (int64_t)big_32(stream.data + BOTTOM) - big_32(stream.data + TOP);
    header->channels = big_16(stream.data + COMPONENTS);
    int bits = (stream.data[FIRST_DEPTH] & 0x7f) + 1;
    if (!is_bare(job) && header->channels == 1)
        read_palette_size(box_find(box_find(file, "jp2h"), "pclr"), &header->channels, &bits);
    if (header->channels < 1 || header->channels > MOST_CHANNELS || bits > MOST_BITS)
        return FAIL_SAMPLE(error,
                           "the JPEG 2000 has %d channels of %d bits, and only up to 4 of 16 bits "
                           "are supported",
                           header->channels, bits);
    header->max_value = (1 << bits) - 1;
    return is_bare(job) ? STOKER_OK
                        : check_colour_space(box_find(box_find(file, "jp2h"), "colr"), error);
}

typedef struct reading {
    const image_job *job;
    size_t place;
    char first_error[160];
} reading;

static OPJ_SIZE_T read_bytes(void *target, OPJ_SIZE_T wanted, void *user)
{
    reading *file = user;
    size_t left = file->job->size - file->place, count = wanted < left ? wanted : left;
    memcpy(target, file->job->data + file->place, count);
    file->place += count;
    return count ? count : (OPJ_SIZE_T)-1;
}

static OPJ_BOOL seek(OPJ_OFF_T place, void *user)
{
    reading *file = user;
    if (place < 0 || (uint64_t)place > file->job->size)
        return OPJ_FALSE;
    file->place = (size_t)place;
    return OPJ_TRUE;
}

static OPJ_OFF_T skip(OPJ_OFF_T count, void *user)
{
    return seek((OPJ_OFF_T)((reading *)user)->place + count, user) ? count : -1;
}

static void keep_error(const char *message, void *user)
{
    reading *file = user;
    if (!file->first_error[0])
        snprintf(file->first_error, sizeof file->first_error, "%.*s", (int)strcspn(message, "\n"),
                 message);
}

static stoker_status explain(const reading *file, stoker_error **error)
{
    const image_job *job = file->job;
    box whole = {job->data, job->size, false};
    box stream = is_bare(job) ? whole : box_find(whole, "jp2c");
    if (stream.cut || stream.size < 2 ||
        !HAS_TEXT(stream.data, stream.size, stream.size - 2, "\xff\xd9"))
        return FAIL_SAMPLE(error,
                           "JPEG 2000 data ends before its end marker (the file is truncated)");
    return FAIL_SAMPLE(error, "damaged JPEG 2000: %s",
                       file->first_error[0] ? file->first_error : "OpenJPEG cannot decode it");
}

/* The caller destroys `image`, also after a failure. */
static stoker_status read_image(const image_job *job, const image_header *header,
                                opj_image_t **image, stoker_error **error)
{
    reading file = {.job = job};
    opj_codec_t *codec = opj_create_decompress(is_bare(job) ? OPJ_CODEC_J2K : OPJ_CODEC_JP2);
    opj_stream_t *stream = opj_stream_create(64 * KIB, OPJ_TRUE);
    bool decoded = false;
    if (codec && stream) {
        opj_dparameters_t parameters;
        opj_set_default_decoder_parameters(&parameters);
        opj_set_error_handler(codec, keep_error, &file);
        opj_stream_set_user_data(stream, &file, NULL);
        opj_stream_set_user_data_length(stream, job->size);
        opj_stream_set_read_function(stream, read_bytes);
        opj_stream_set_skip_function(stream, skip);
        opj_stream_set_seek_function(stream, seek);
        opj_codec_set_threads(codec, 0);
        decoded = opj_setup_decoder(codec, &parameters) && opj_read_header(stream, codec, image) &&
                  (*image)->x1 - (*image)->x0 == header->width &&
                  (*image)->y1 - (*image)->y0 == header->height &&
                  (*image)->numcomps <= MOST_CHANNELS && opj_decode(codec, stream, *image) &&
                  opj_end_decompress(codec, stream);
    }
    stoker_status status = decoded           ? STOKER_OK
                           : codec && stream ? explain(&file, error)
                                             : FAIL_MEMORY(error);
    opj_stream_destroy(stream);
    opj_destroy_codec(codec);
    return status;
}

static stoker_status check_components(const opj_image_t *image, const image_header *header,
                                      stoker_error **error)
{
    bool sound = (int)image->numcomps == header->channels;
    for (int i = 0; sound && i < header->channels; i++) {
        const opj_image_comp_t *part = &image->comps[i];
        sound = part->data && part->w && part->h && part->prec >= 1 && part->prec <= MOST_BITS;
    }
    if (!sound)
        return FAIL_SAMPLE(error, "damaged JPEG 2000: its channels are not those of its header");
    return STOKER_OK;
}

/* A component may have fewer pixels than the picture, fewer bits, or a sign. */
static void copy_component(const opj_image_comp_t *part, int channel, image_rectangle area,
                           const raster *picture)
{
    const int64_t largest = (1 << part->prec) - 1, offset = part->sgnd ? largest / 2 + 1 : 0;
    for (int64_t y = 0; y < area.height; y++) {
        const OPJ_INT32 *source =
            part->data + minimum((area.top + y) / part->dy, part->h - 1) * part->w;
        for (int64_t x = 0; x < area.width; x++) {
            int64_t column = part->dx == 1 ? area.left + x : (area.left + x) / part->dx;
            int64_t value = source[minimum(column, part->w - 1)] + offset;
            value = minimum(maximum(value, 0), largest);
            if (largest != picture->max_value)
                value = (value * picture->max_value + largest / 2) / largest;
            raster_store(picture, raster_row(picture, y), x * picture->channels + channel, value);
        }
    }
}

/* ITU-R BT.601 over the full range. */
static void ycc_to_rgb(const raster *picture)
{
    const double middle = (picture->max_value + 1) / 2.0;
    for (int64_t i = 0; i < picture->height * picture->width; i++) {
        int64_t place = i * picture->channels;
        double luma = raster_load(picture, picture->data, place);
        double blue = raster_load(picture, picture->data, place + 1) - middle;
        double red = raster_load(picture, picture->data, place + 2) - middle;
        const double rgb[] = {luma + 1.402 * red, luma - 0.344136 * blue - 0.714136 * red,
                              luma + 1.772 * blue};
        for (int k = 0; k < 3; k++)
            raster_store(picture, picture->data, place + k,
                         minimum(maximum(lrint(rgb[k]), 0), picture->max_value));
    }
}

/* A bare codestream does not name its colours, but only chroma is ever stored smaller. */
static bool is_ycc(const opj_image_t *image)
{
    return image->numcomps >= 3 &&
           (image->color_space == OPJ_CLRSPC_SYCC ||
            (image->color_space != OPJ_CLRSPC_SRGB && image->comps[1].dx > image->comps[0].dx));
}

static stoker_status decode(const image_job *job, const image_header *header, image_rectangle area,
                            raster *result, stoker_error **error)
{
    opj_image_t *image = NULL;
    stoker_status status = read_image(job, header, &image, error);
    if (status == STOKER_OK)
        status = check_components(image, header, error);
    if (status == STOKER_OK)
        status = raster_new(job, result, area.height, area.width, header->channels,
                            header->max_value, error);
    for (int i = 0; status == STOKER_OK && i < header->channels; i++)
        copy_component(&image->comps[i], i, area, result);
    if (status == STOKER_OK && is_ycc(image))
        ycc_to_rgb(result);
    opj_image_destroy(image);
    return status;
}

const image_codec jpeg2000_codec = {
    .name = "JPEG 2000", .read_header = read_header, .decode = decode};
