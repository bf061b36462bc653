/* Turns what a TIFF stores into grey or RGB: palettes, inks, Lab and premultiplied alpha. */
#include <math.h>

#include "codecs/srgb.h"
#include "tiff.h"

static stoker_status read_palette(const tiff_file *file, raster *picture, stoker_error **error)
{
    uint16_t *red, *green, *blue;
    if (!TIFFGetField(file->handle, TIFFTAG_COLORMAP, &red, &green, &blue))
        return FAIL_SAMPLE(error, "damaged TIFF: it has no palette");
    TRY(raster_add_palette(file->job, picture, error));
    for (int i = 0; i <= picture->max_value; i++)
        picture->palette[i] = (colour){red[i] >> 8, green[i] >> 8, blue[i] >> 8, UINT8_MAX};
    return STOKER_OK;
}

static void invert_grey(const raster *picture, uint8_t *row)
{
    for (int64_t i = 0; i < picture->width * picture->channels; i += picture->channels)
        raster_store(picture, row, i, picture->max_value - raster_load(picture, row, i));
}

/* Leaves three values for each pixel at the start of the row. */
static void ink_to_light(const raster *picture, uint8_t *row)
{
    const uint32_t full = picture->max_value;
    for (int64_t x = 0; x < picture->width; x++) {
        uint32_t light = full - raster_load(picture, row, 4 * x + 3);
        for (int k = 0; k < 3; k++)
            raster_store(picture, row, 3 * x + k,
                         ((full - raster_load(picture, row, 4 * x + k)) * light + full / 2) / full);
    }
}

static double from_lab_scale(double value)
{
    const double knee = 6.0 / 29;
    return value > knee ? value * value * value : 3 * knee * knee * (value - 4.0 / 29);
}

/* CIELAB has a and b signed, and ICCLAB offset by half of their range. */
static double lab_axis(const tiff_storage *stored, uint32_t value)
{
    const double range = stored->max_value + 1.0;
    double centred = stored->photometric == PHOTOMETRIC_ICCLAB ? value - range / 2
                     : value >= range / 2                      ? value - range
                                                               : value;
    return centred * 256 / range;
}

/* Lab is relative to its white, which therefore becomes sRGB's, by the Bradford transform from the
 * D50 that colour management and Photoshop use. */
static void lab_to_rgb(const tiff_storage *stored, const raster *picture, uint8_t *row, int colours)
{
    static const double from_xyz[3][3] = {{3.1338561, -1.6168667, -0.4906146},
                                          {-0.9787684, 1.9161415, 0.0334540},
                                          {0.0719453, -0.2289914, 1.4052427}};
    const bool old_scale = stored->photometric == PHOTOMETRIC_ICCLAB && stored->bits == 16;
    const double white = old_scale ? 0xff00 : picture->max_value;
    for (int64_t i = 0; i < picture->width * picture->channels; i += picture->channels) {
        double middle = (100 * raster_load(picture, row, i) / white + 16) / 116;
        double a = colours == 3 ? lab_axis(stored, raster_load(picture, row, i + 1)) : 0;
        double b = colours == 3 ? lab_axis(stored, raster_load(picture, row, i + 2)) : 0;
        double x = 0.96422 * from_lab_scale(middle + a / 500), y = from_lab_scale(middle),
               z = 0.82521 * from_lab_scale(middle - b / 200);
        for (int k = 0; k < colours; k++) {
            double light = from_xyz[k][0] * x + from_xyz[k][1] * y + from_xyz[k][2] * z;
            raster_store(picture, row, i + k, lrint(srgb_from_light(light) * picture->max_value));
        }
    }
}

static void divide_floats_by_alpha(const raster *picture, float *row, int colours)
{
    for (int64_t i = 0; i < picture->width * picture->channels; i += picture->channels) {
        for (int64_t k = i; k < i + colours && row[i + colours] > 0; k++)
            row[k] /= row[i + colours];
    }
}

stoker_status tiff_interpret(const tiff_file *file, const tiff_storage *stored, raster *picture,
                             stoker_error **error)
{
    const image_mode mode = file->job->options.mode;
    if (stored->photometric == PHOTOMETRIC_PALETTE)
        return read_palette(file, picture, error);
    if (mode == IMAGE_INDEX)
        return STOKER_OK;
    const int colours = tiff_is_grey(stored) || stored->channels < 3 ? 1 : 3;
    const bool has_ink = stored->photometric == PHOTOMETRIC_SEPARATED && mode != IMAGE_UNCHANGED;
    for (int64_t y = 0; y < picture->height; y++) {
        uint8_t *row = raster_row(picture, y);
        if (!stored->max_value) {
            if (stored->premultiplied && stored->format == SAMPLEFORMAT_IEEEFP)
                divide_floats_by_alpha(picture, (float *)row, colours);
            continue;
        }
        if (tiff_is_lab(stored))
            lab_to_rgb(stored, picture, row, colours);
        else if (stored->premultiplied)
            raster_divide_by_alpha(picture, row, colours);
        if (stored->photometric == PHOTOMETRIC_MINISWHITE)
            invert_grey(picture, row);
        if (has_ink)
            ink_to_light(picture, row);
    }
    picture->channels -= has_ink;
    return STOKER_OK;
}
