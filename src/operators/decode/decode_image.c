/* decode_image: the bytes of an image file to an upright picture. */
#include <stdlib.h>

#include <string.h>

#include "base/error.h"
#include "base/memory.h"
#include "codecs/colour_mask.h"
#include "datasets/indexes/seek_index.h"
#include "engine/sample.h"
#include "operators/decode/annotated_photo.h"
#include "pipeline/setup_facts.h"

typedef struct decoding {
    image_options options;
    mask_colour *colours;
    seek_index *index; /* The loader's, or NULL. */
    annotated_photo annotated;
} decoding;

static const char *const modes[] = {
    [IMAGE_RGB] = "rgb",     [IMAGE_GRAY] = "gray",
    [IMAGE_RGBA] = "rgba",   [IMAGE_UNCHANGED] = "unchanged",
    [IMAGE_INDEX] = "index", NULL,
};
static const char *const dtypes[] = {"uint8", "uint16", "int32", "float32", NULL};
static const stoker_dtype dtype_values[] = {STOKER_UINT8, STOKER_UINT16, STOKER_INT32,
                                            STOKER_FLOAT32};

enum { MOST_COLOURS = 1 << 16 };

static const stoker_parameter parameters[] = {
    {STOKER_PARAMETER("mode", CHOICE,
                      "The channels to give. \"unchanged\" keeps those of the file and expands a "
                      "palette; \"index\" gives palette indices or grey values exactly as stored, "
                      "for masks and depth maps."),
     .default_json = "\"rgb\"", .choices = modes},
    {STOKER_PARAMETER("dtype", CHOICE,
                      "The type of a value. Values are scaled to its range, which for float32 is 0 "
                      "to 1, except in mode \"index\". A TIFF's floating-point, signed or 32-bit "
                      "values are never scaled. int32 is for mode \"index\" only."),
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
    {STOKER_PARAMETER(
         "page", INT,
         "The page to take from a TIFF that has several, from 0. Without it, mode \"unchanged\" "
         "gives them all as channels, and in other modes such a file is a bad sample."),
     .minimum = 0, .maximum = INT32_MAX},
    {STOKER_PARAMETER("colors", INT,
                      "For masks that are saved in colours, in mode \"index\": the red, green and "
                      "blue of each class in turn. A mask with any other colour is a bad sample."),
     .minimum = 0, .maximum = UINT8_MAX, .max_count = 3 * MOST_COLOURS},
    {STOKER_PARAMETER("color_ids", INT,
                      "The value to give for each of colors, in place of 0, 1, 2 and so on."),
     .minimum = INT32_MIN, .maximum = INT32_MAX, .max_count = MOST_COLOURS},
    {STOKER_PARAMETER("upright_annotations", BOOL,
                      "Masks, boxes and keypoints are for the upright picture. Otherwise a mask's "
                      "size must tell, where EXIF data turns its photo."),
     .default_json = "false"},
    {0},
};

static stoker_status read_colours(decoding *self, const stoker_setup *step, stoker_error **error)
{
    const size_t numbers = stoker_setup_count(step, "colors"), count = numbers / 3;
    const size_t ids = stoker_setup_count(step, "color_ids");
    const stoker_dtype dtype = self->options.dtype;
    if (numbers % 3 || (ids && ids != count))
        return FAIL_INVALID(error, "colors needs three numbers for each class, and color_ids one");
    if (!count)
        return STOKER_OK;
    if (self->options.mode != IMAGE_INDEX)
        return FAIL_INVALID(error, "colors needs mode \"index\"");
    self->colours = calloc(count, sizeof *self->colours);
    if (!self->colours)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < count; i++) {
        mask_colour *entry = &self->colours[i];
        for (size_t k = 3 * i; k < 3 * i + 3; k++)
            entry->rgb = entry->rgb << 8 | (uint32_t)stoker_setup_int(step, "colors", k);
        int32_t id = entry->value =
            (int32_t)(ids ? stoker_setup_int(step, "color_ids", i) : (int64_t)i);
        if ((dtype == STOKER_UINT8 && id != (uint8_t)id) ||
            (dtype == STOKER_UINT16 && id != (uint16_t)id) ||
            (dtype == STOKER_FLOAT32 && id != (int64_t)(float)id))
            return FAIL_INVALID(error, "the class %d does not fit dtype \"%s\"; use \"int32\"", id,
                                stoker_dtype_name(dtype));
    }
    qsort(self->colours, count, sizeof *self->colours, mask_colour_compare);
    for (const mask_colour *entry = self->colours + 1; entry < self->colours + count; entry++) {
        if (entry->rgb == entry[-1].rgb && entry->value != entry[-1].value)
            return FAIL_INVALID(error, "colors gives [%u, %u, %u] to two classes", entry->rgb >> 16,
                                entry->rgb >> 8 & UINT8_MAX, entry->rgb & UINT8_MAX);
    }
    self->options.colours = self->colours;
    self->options.colour_count = count;
    return STOKER_OK;
}

static void release(void *state)
{
    free(((decoding *)state)->colours);
}

static stoker_status setup(void *state, stoker_setup *step, stoker_error **error)
{
    image_options *options = &((decoding *)state)->options;
    *options = (image_options){.mode = (image_mode)stoker_setup_int(step, "mode", 0),
                               .dtype = dtype_values[stoker_setup_int(step, "dtype", 0)],
                               .orient = stoker_setup_int(step, "orient", 0),
                               .reduce = stoker_setup_int(step, "reduce", 0),
                               .max_pixels = stoker_setup_int(step, "max_pixels", 0),
                               .has_page = stoker_setup_count(step, "page") > 0,
                               .page = stoker_setup_int(step, "page", 0)};
    if (options->dtype == STOKER_INT32 && options->mode != IMAGE_INDEX)
        return FAIL_INVALID(error, "dtype \"int32\" needs mode \"index\"");
    TRY(read_colours(state, step, error));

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
    TRY(annotated_photo_declare(&((decoding *)state)->annotated, step, options->mode == IMAGE_INDEX,
                                error));
    return stoker_setup_remove(step, NULL, error);
}

static void *allocate(void *sample, size_t bytes)
{
    return stoker_sample_scratch(sample, bytes);
}

static void *lasting(void *sample, size_t bytes)
{
    block **memory = stoker_sample_local(sample);
    if (memory && !*memory && (*memory = block_new(bytes)))
        memset(block_data(*memory), 0, bytes);
    return memory && *memory ? block_data(*memory) : NULL;
}

static void release_local(const void *state, void *local)
{
    (void)state;
    if (*(block **)local)
        block_free(*(block **)local);
}

static void warn(void *sample, const char *message)
{
    stoker_sample_warn(sample, message);
}

static stoker_status make_job(const decoding *state, stoker_sample *sample, image_job *job,
                              stoker_error **error)
{
    const stoker_tensor *data = stoker_sample_input(sample, 0);
    *job = (image_job){.data = data->data,
                       .size = data->shape[0],
                       .options = state->options,
                       .user = sample,
                       .allocate = allocate,
                       .warn = warn,
                       .lasting = lasting,
                       .seek_index = seek_index_store(state->index)};
    return annotated_photo_align(&state->annotated, sample, job, error);
}

static stoker_status measure(const void *state, stoker_sample *sample, int64_t shape[3],
                             stoker_error **error)
{
    image_job job;
    TRY(make_job(state, sample, &job, error));
    return image_measure(&job, shape, error);
}

static stoker_status reduce(const void *state, stoker_sample *sample, stoker_reduction *reduction,
                            stoker_error **error)
{
    image_job job;
    TRY(make_job(state, sample, &job, error));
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
    image_job job;
    TRY(make_job(state, sample, &job, error));
    while (1 << job.halvings < factor)
        job.halvings++;
    if (sample_defer_image(sample, &job))
        return STOKER_OK;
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
           "It takes JPEG, PNG, WebP, BMP, GIF, PNM and PAM, and with their modules TIFF, JPEG "
           "2000, AVIF, HEIC and JPEG XL. "
           "The format is told by content, and the pixels equal Pillow's. Of an animation it gives "
           "the first frame. When a crop follows, only that part of a JPEG is decoded.",
    .input = "data",
    .output = "image",
    .parameters = parameters,
    .extensions = image_extensions,
    .state_size = sizeof(decoding),
    .local_size = sizeof(block *),
    .release_local = release_local,
    .setup = setup,
    .release = release,
    .decoder = &decoder,
};
