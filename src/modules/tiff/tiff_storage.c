/* Reads from a TIFF page's tags how it is stored, and which of its bands a job keeps. */
#include "tiff.h"

enum { LEVEL_BITS = 16, PHOTOMETRIC_LINEAR_RAW = 34892 };

/* Bands past the colours count only if the first is alpha, or in mode "unchanged". */
static stoker_status choose_channels(const tiff_file *file, tiff_storage *stored,
                                     stoker_error **error)
{
    uint16_t extras = 0, *kinds = NULL;
    TIFFGetField(file->handle, TIFFTAG_EXTRASAMPLES, &extras, &kinds);
    bool has_palette = stored->photometric == PHOTOMETRIC_PALETTE;
    bool has_ink = stored->photometric == PHOTOMETRIC_SEPARATED;
    bool unchanged = file->job->options.mode == IMAGE_UNCHANGED && !has_palette;
    bool lightness_only = tiff_is_lab(stored) && stored->bands < 3;
    int colours = tiff_is_grey(stored) || has_palette || lightness_only ? 1 : has_ink ? 4 : 3;
    bool has_alpha = stored->bands > colours && !has_ink && !has_palette &&
                     (!extras || kinds[0] != EXTRASAMPLE_UNSPECIFIED);
    stored->premultiplied = has_alpha && extras && kinds[0] == EXTRASAMPLE_ASSOCALPHA;
    stored->channels = unchanged ? stored->bands : colours + has_alpha;
    if (stored->bands < colours || (has_palette && stored->bits > 8))
        return FAIL_SAMPLE(error, "the TIFF's %d bands of %d bits do not fit its kind of colour",
                           stored->bands, stored->bits);
    bool other_inks = has_ink && tiff_short(file, TIFFTAG_INKSET, INKSET_CMYK) != INKSET_CMYK;
    if (((tiff_is_grey(stored) && stored->bands > 2) || other_inks) && !unchanged)
        return FAIL_SAMPLE(error, "the TIFF's %d bands are not colours; use mode \"unchanged\"",
                           stored->bands);
    return STOKER_OK;
}

static stoker_status check_values(tiff_storage *stored, stoker_error **error)
{
    const int bits = stored->bits;
    if (stored->format == SAMPLEFORMAT_UINT && bits >= 1 && bits <= LEVEL_BITS) {
        stored->max_value = (1 << bits) - 1;
        return STOKER_OK;
    }
    bool is_float = stored->format == SAMPLEFORMAT_IEEEFP;
    if (!is_float && stored->format != SAMPLEFORMAT_UINT && stored->format != SAMPLEFORMAT_INT)
        return FAIL_SAMPLE(error, "the TIFF has complex values, which are not supported");
    if (bits != 16 && bits != 32 && bits != 64 && (bits != 8 || is_float))
        return FAIL_SAMPLE(error, "the TIFF has %d-bit %s, which are not supported", bits,
                           is_float ? "floats" : "integers");
    if (!tiff_is_grey(stored) && stored->photometric != PHOTOMETRIC_RGB)
        return FAIL_SAMPLE(error,
                           "a TIFF of signed, floating-point or 32-bit values must be grey or RGB");
    return STOKER_OK;
}

stoker_status tiff_read_storage(const tiff_file *file, tiff_storage *stored, stoker_error **error)
{
    *stored = (tiff_storage){
        .width = tiff_long(file, TIFFTAG_IMAGEWIDTH, 0),
        .height = tiff_long(file, TIFFTAG_IMAGELENGTH, 0),
        .bands = tiff_short(file, TIFFTAG_SAMPLESPERPIXEL, 1),
        .bits = tiff_short(file, TIFFTAG_BITSPERSAMPLE, 1),
        .format = tiff_short(file, TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT),
        .photometric = tiff_short(file, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISWHITE),
        .orientation = tiff_short(file, TIFFTAG_ORIENTATION, ORIENTATION_TOPLEFT),
        .planar = tiff_short(file, TIFFTAG_PLANARCONFIG, 0) == PLANARCONFIG_SEPARATE};
    if (stored->format == SAMPLEFORMAT_VOID)
        stored->format = SAMPLEFORMAT_UINT;
    if (tiff_long(file, TIFFTAG_IMAGEDEPTH, 1) > 1)
        return FAIL_SAMPLE(
            error,
            "the TIFF is a volume in one page, which is not supported; save a page for each slice");
    if (stored->photometric == PHOTOMETRIC_CFA || stored->photometric == PHOTOMETRIC_LINEAR_RAW)
        return FAIL_SAMPLE(
            error, "the file has a camera's raw data, which is not supported; develop it first");
    TRY(check_values(stored, error));
    if (stored->photometric == PHOTOMETRIC_YCBCR && !stored->planar &&
        tiff_short(file, TIFFTAG_COMPRESSION, 0) == COMPRESSION_JPEG &&
        TIFFSetField(file->handle, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB))
        stored->photometric = PHOTOMETRIC_RGB;
    stored->converted =
        !tiff_is_grey(stored) && !tiff_is_lab(stored) && stored->photometric != PHOTOMETRIC_RGB &&
        stored->photometric != PHOTOMETRIC_PALETTE && stored->photometric != PHOTOMETRIC_SEPARATED;
    if (!stored->converted)
        return choose_channels(file, stored, error);
    stored->channels = 3;
    stored->max_value = UINT8_MAX;
    return STOKER_OK;
}
