/* Decodes the pixels of a HEIC through libheif. */
#include <libheif/heif.h>
#include <pthread.h>

#include "heif.h"

typedef struct heic_file {
    struct heif_context *context;
    struct heif_image_handle *handle;
    struct heif_image *image;
} heic_file;

static stoker_status check(struct heif_error result, stoker_error **error)
{
    if (result.code == heif_error_Ok)
        return STOKER_OK;
    const int length = (int)strcspn(result.message, "\n");
    if (result.code == heif_error_Unsupported_feature ||
        result.code == heif_error_Plugin_loading_error)
        return FAIL_SAMPLE(error,
                           "this libheif cannot decode the HEIC, and may lack a plugin: %.*s",
                           length, result.message);
    return FAIL_SAMPLE(error, "damaged HEIC: %.*s", length, result.message);
}

/* libheif counts its users. If it cannot load a plugin, the files that need that one say so. */
static void start_library(void)
{
    heif_init(NULL);
}

/* Close the file after a failure too. */
static stoker_status open_file(const image_job *job, heic_file *file, stoker_error **error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_library);
    *file = (heic_file){.context = heif_context_alloc()};
    if (!file->context)
        return FAIL_MEMORY(error);
    heif_context_set_max_decoding_threads(file->context, 0);
    TRY(check(heif_context_read_from_memory_without_copy(file->context, job->data, job->size, NULL),
              error));
    return check(heif_context_get_primary_image_handle(file->context, &file->handle), error);
}

static void close_file(const heic_file *file)
{
    if (file->image)
        heif_image_release(file->image);
    if (file->handle)
        heif_image_handle_release(file->handle);
    if (file->context)
        heif_context_free(file->context);
}

static stoker_status inspect(const image_job *job, heif_properties *found, stoker_error **error)
{
    heic_file file;
    stoker_status status = open_file(job, &file, error);
    if (status == STOKER_OK) {
        found->has_alpha = heif_image_handle_has_alpha_channel(file.handle);
        found->bits =
            found->bits ? found->bits : heif_image_handle_get_luma_bits_per_pixel(file.handle);
    }
    close_file(&file);
    return status;
}

/* Grey stays as it is, since libheif does not widen its range on the way to RGB. */
static stoker_status unpack(heic_file *file, bool is_grey, stoker_error **error)
{
    struct heif_decoding_options *options = heif_decoding_options_alloc();
    if (!options)
        return FAIL_MEMORY(error);
    options->ignore_transformations = true;
#if LIBHEIF_NUMERIC_VERSION >= 0x01100000
    /* As earlier versions do, and pillow-heif. */
    options->color_conversion_options.preferred_chroma_upsampling_algorithm =
        heif_chroma_upsampling_nearest_neighbor;
#endif
    struct heif_error result = heif_decode_image(
        file->handle, &file->image, is_grey ? heif_colorspace_undefined : heif_colorspace_RGB,
        is_grey ? heif_chroma_undefined : heif_chroma_444, options);
    heif_decoding_options_free(options);
    return check(result, error);
}

static bool has_limited_range(const struct heif_image *image)
{
    struct heif_color_profile_nclx *profile = NULL;
    if (heif_image_get_nclx_color_profile(image, &profile).code != heif_error_Ok || !profile)
        return false;
    bool limited = !profile->full_range_flag;
    heif_nclx_color_profile_free(profile);
    return limited;
}

/* Copies `area` of a plane to a channel. False unless the plane covers the whole picture. */
static bool copy_plane(const struct heif_image *image, enum heif_channel plane,
                       const heif_properties *stated, image_rectangle area, int channel,
                       raster target)
{
    int stride = 0;
    uint8_t *data = (uint8_t *)heif_image_get_plane_readonly(image, plane, &stride);
    const int bits = data ? heif_image_get_bits_per_pixel_range(image, plane) : 0;
    if (bits < 8 || bits > 16 || heif_image_get_width(image, plane) < stated->width ||
        heif_image_get_height(image, plane) < stated->height)
        return false;
    const raster source = {
        .data = data, .stride = stride, .channels = 1, .max_value = (1 << bits) - 1};
    const bool limited = plane == heif_channel_Y && has_limited_range(image);
    const int64_t black = limited ? 16 << (bits - 8) : 0,
                  range = limited ? 219 << (bits - 8) : source.max_value;
    for (int64_t y = 0; y < area.height; y++) {
        const uint8_t *from = raster_row(&source, area.top + y);
        uint8_t *to = raster_row(&target, y);
        for (int64_t x = 0; x < area.width; x++) {
            int64_t value =
                minimum(maximum(raster_load(&source, from, area.left + x) - black, 0), range);
            raster_store(
                &target, to, x * target.channels + channel,
                range == target.max_value ? value : (value * target.max_value + range / 2) / range);
        }
    }
    return true;
}

static stoker_status read_pixels(const image_job *job, heic_file *file,
                                 const heif_properties *stated, image_rectangle area,
                                 raster *result, stoker_error **error)
{
    static const enum heif_channel rgb[] = {heif_channel_R, heif_channel_G, heif_channel_B};
    TRY(open_file(job, file, error));
    TRY(unpack(file, stated->is_grey, error));
    const int colours = heif_image_get_colorspace(file->image) == heif_colorspace_RGB ? 3 : 1;
    TRY(raster_new(job, result, area.height, area.width, colours + stated->has_alpha,
                   (1 << stated->bits) - 1, error));
    for (int i = 0; i < result->channels; i++) {
        enum heif_channel plane = i == colours   ? heif_channel_Alpha
                                  : colours == 1 ? heif_channel_Y
                                                 : rgb[i];
        if (!copy_plane(file->image, plane, stated, area, i, *result))
            return FAIL_SAMPLE(
                error, "damaged HEIC: its coded picture is not the one that its header gives");
    }
    if (stated->has_alpha && heif_image_handle_is_premultiplied_alpha(file->handle)) {
        for (int64_t y = 0; y < result->height; y++)
            raster_divide_by_alpha(result, raster_row(result, y), colours);
    }
    return STOKER_OK;
}

static stoker_status decode(const image_job *job, const heif_properties *stated,
                            image_rectangle area, raster *result, stoker_error **error)
{
    heic_file file;
    stoker_status status = read_pixels(job, &file, stated, area, result, error);
    close_file(&file);
    return status;
}

const heif_coding heic_coding = {"HEIC", inspect, decode};
