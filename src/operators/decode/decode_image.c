/* decode_image: the bytes of an image file to an upright picture. */
#include "base/error.h"
#include "datasets/indexes/seek_index.h"
#include "pipeline/setup_facts.h"

typedef struct decoding {
    image_options options;
    seek_index *index; /* The loader's, or NULL. */
} decoding;

static const char *const modes[] = {
    [IMAGE_RGB] = "rgb",     [IMAGE_GRAY] = "gray",
    [IMAGE_RGBA] = "rgba",   [IMAGE_UNCHANGED] = "unchanged",
    [IMAGE_INDEX] = "index", NULL,
};
static const char *const dtypes[] = {"uint8", "uint16", NULL};

static const stoker_parameter parameters[] = {
    {STOKER_PARAMETER("mode", CHOICE,
                      "The channels to give. \"unchanged\" keeps those of the file and expands a "
                      "palette; \"index\" gives palette indices or grey values exactly as stored, "
                      "for masks and depth maps."),
     .default_json = "\"rgb\"", .choices = modes},
    {STOKER_PARAMETER("dtype", CHOICE,
                      "The type of a value. Values are scaled to its range, except in mode "
                      "\"index\"."),
     .default_json = "\"uint8\"", .choices = dtypes},
    {STOKER_PARAMETER("orient", BOOL, "Turn the picture upright, as its EXIF or XMP data says."),
     .default_json = "true"},
    {STOKER_PARAMETER(
         "max_pixels", INT,
         "A file whose header gives more pixels is a bad sample, and takes no memory."),
     .default_json = "1073741824", .minimum = 1, .maximum = 0x1p40},
    {STOKER_PARAMETER("reduce", BOOL,
                      "Decode a JPEG at 1/2, 1/4 or 1/8 of its size where the steps joined to this "
                      "one shrink it that much. Faster for large photos, but the pixels are no "
                      "longer Pillow's."),
     .default_json = "false"},
    {0},
};

static stoker_status setup(void *state, stoker_setup *step, stoker_error **error)
{
    image_options *options = &((decoding *)state)->options;
    *options = (image_options){.mode = (image_mode)stoker_setup_int(step, "mode", 0),
                               .dtype = stoker_setup_int(step, "dtype", 0) == 0 ? STOKER_UINT8
                                                                                : STOKER_UINT16,
                               .orient = stoker_setup_int(step, "orient", 0),
                               .reduce = stoker_setup_int(step, "reduce", 0),
                               .max_pixels = stoker_setup_int(step, "max_pixels", 0)};

    TRY(file_bytes_input(step, error));
    int channels = image_mode_channels(options->mode);
    stoker_tensor image = {
        .size = sizeof image,
        .dtype = options->dtype,
        .rank = 3,
        .shape = {STOKER_VARIES, STOKER_VARIES, channels ? channels : STOKER_VARIES},
        .layout = "HWC"};
    ((decoding *)state)->index = setup_seek_index(step);
    TRY(stoker_setup_output(step, NULL, &image, error));
    return stoker_setup_remove(step, NULL, error);
}

static void *allocate(void *sample, size_t bytes)
{
    return stoker_sample_scratch(sample, bytes);
}

static void warn(void *sample, const char *message)
{
    stoker_sample_warn(sample, message);
}

static image_job job_for(const decoding *state, stoker_sample *sample)
{
    const stoker_tensor *data = stoker_sample_input(sample, 0);
    return (image_job){.data = data->data,
                       .size = data->shape[0],
                       .options = state->options,
                       .user = sample,
                       .allocate = allocate,
                       .warn = warn,
                       .seek_index = seek_index_keeper(state->index)};
}

static stoker_status measure(const void *state, stoker_sample *sample, int64_t shape[3],
                             stoker_error **error)
{
    image_job job = job_for(state, sample);
    return image_measure(&job, shape, error);
}

static stoker_status reduce(const void *state, stoker_sample *sample, stoker_reduction *reduction,
                            stoker_error **error)
{
    image_job job = job_for(state, sample);
    int halvings;
    int64_t overhang[2];
    TRY(image_reduction(&job, reduction->most, &halvings, overhang, error));
    reduction->factor = 1 << halvings;
    reduction->top = overhang[0];
    reduction->left = overhang[1];
    return STOKER_OK;
}

static stoker_status decode_reduced(const void *state, stoker_sample *sample, int64_t factor,
                                    const stoker_region *region, stoker_tensor *pixels,
                                    stoker_error **error)
{
    image_job job = job_for(state, sample);
    while (1 << job.halvings < factor)
        job.halvings++;
    image_rectangle area = {region->top, region->left, region->height, region->width};
    image_pixels result;
    TRY(image_decode(&job, area, &result, error));
    pixels->data = result.data;
    pixels->strides[0] = result.row_stride;
    pixels->strides[1] = result.pixel_stride;
    pixels->strides[2] = (int64_t)stoker_dtype_size(job.options.dtype);
    return STOKER_OK;
}

static stoker_status decode(const void *state, stoker_sample *sample, const stoker_region *region,
                            stoker_tensor *pixels, stoker_error **error)
{
    return decode_reduced(state, sample, 1, region, pixels, error);
}

static const stoker_decoder decoder = {.size = sizeof decoder,
                                       .measure = measure,
                                       .decode = decode,
                                       .reduce = reduce,
                                       .decode_reduced = decode_reduced};

const stoker_operator decode_image_operator = {
    .size = sizeof(stoker_operator),
    .name = "decode_image",
    .doc = "Decodes an image file to an HWC picture.\n\n"
           "It takes JPEG, PNG, WebP, BMP, GIF and PNM, and with the opencv module also TIFF, JPEG "
           "2000, PAM and AVIF. "
           "The format is told by content, and the pixels equal Pillow's. Of an animation it gives "
           "the first frame. When a crop follows, only that part of a JPEG is decoded.",
    .input = "data",
    .output = "image",
    .parameters = parameters,
    .extensions = image_extensions,
    .state_size = sizeof(decoding),
    .setup = setup,
    .decoder = &decoder,
};
