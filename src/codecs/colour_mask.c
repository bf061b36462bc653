/* Reads classes from a mask that was saved in colours. */
#include "codecs/colour_mask.h"

#include <stdlib.h>

int mask_colour_compare(const void *one, const void *other)
{
    uint32_t a = ((const mask_colour *)one)->rgb, b = ((const mask_colour *)other)->rgb;
    return (a > b) - (a < b);
}

static stoker_status look_up(const image_job *job, raster *picture, stoker_error **error)
{
    const image_options *options = &job->options;
    image_job as_rgb = *job;
    as_rgb.options.mode = IMAGE_RGB;
    as_rgb.options.dtype = STOKER_UINT8;
    raster source = *picture;
    TRY(raster_convert(&as_rgb, &source, 3, error));
    TRY(raster_new_result(job, picture, source.height, source.width, 1, error));
    const mask_colour *found = options->colours;
    for (int64_t y = 0; y < source.height; y++) {
        const uint8_t *pixel = raster_row(&source, y);
        uint8_t *row = raster_row(picture, y);
        for (int64_t x = 0; x < source.width; x++, pixel += 3) {
            mask_colour key = {.rgb = pixel[0] << 16 | pixel[1] << 8 | pixel[2]};
            if (found->rgb != key.rgb)
                found = bsearch(&key, options->colours, options->colour_count, sizeof key,
                                mask_colour_compare);
            if (!found)
                return FAIL_SAMPLE(error,
                                   "the mask has the colour [%d, %d, %d] in row %lld and column "
                                   "%lld, and colors does not list it",
                                   pixel[0], pixel[1], pixel[2], (long long)y, (long long)x);
            raster_store_number(picture, row, x, found->value);
        }
    }
    return STOKER_OK;
}

static stoker_status check_grey(const raster *picture, stoker_error **error)
{
    const int64_t channels = picture->channels;
    const uint32_t first_grey = raster_load(picture, picture->data, 0);
    const uint32_t first_alpha = raster_load(picture, picture->data, channels - 1);
    bool grey_varies = false, alpha_varies = false;
    for (int64_t y = 0; y < picture->height; y++) {
        const uint8_t *row = raster_row(picture, y);
        for (int64_t i = 0; i < picture->width * channels; i += channels) {
            uint32_t red = raster_load(picture, row, i), green = raster_load(picture, row, i + 1),
                     blue = raster_load(picture, row, i + 2);
            if (red != green || red != blue)
                return FAIL_SAMPLE(error,
                                   "the mask has the colour [%u, %u, %u], which is no index; list "
                                   "the classes' colours in colors",
                                   red, green, blue);
            grey_varies |= red != first_grey;
            alpha_varies |= raster_load(picture, row, i + channels - 1) != first_alpha;
        }
    }
    if (alpha_varies && !grey_varies)
        return FAIL_SAMPLE(error, "the mask is drawn in its alpha channel alone; decode it in mode "
                                  "\"rgba\" and keep the last channel");
    return STOKER_OK;
}

stoker_status colour_mask_classes(const image_job *job, raster *picture, stoker_error **error)
{
    if (job->options.colours)
        return look_up(job, picture, error);
    TRY(check_grey(picture, error));
    return raster_convert(job, picture, 1, error);
}
