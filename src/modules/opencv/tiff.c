/* Decodes the first picture of a TIFF or BigTIFF file. */
#include "tiff_file.h"

enum { MOST_BITS = 16, MOST_CHANNELS = 4, MOST_BANDS = 8, SMALL_TILE_PIXELS = 1 << 20 };
/* Tiles that are no larger than their picture cover less than twice its width and height. */
enum { MOST_OVERHANG = 4 };

/* How a picture is stored. */
typedef struct storage {
    uint32_t width, height;
    uint16_t bands, bits, photometric, orientation;
    bool planar, premultiplied;
    bool converted; /* Its colours are of a kind that libtiff turns into RGB. */
    int channels;   /* The first bands, which are kept. */
} storage;

static uint16_t short_tag(TIFF *handle, uint32_t tag, uint16_t otherwise)
{
    uint16_t value;
    return TIFFGetField(handle, tag, &value) ? value : otherwise;
}

static bool is_grey(const storage *stored)
{
    return stored->photometric == PHOTOMETRIC_MINISBLACK ||
           stored->photometric == PHOTOMETRIC_MINISWHITE;
}

/* Bands past the colours count only if the first is alpha, or in mode "unchanged". */
static stoker_status choose_channels(const tiff_file *file, storage *stored, stoker_error **error)
{
    uint16_t extras = 0, *kinds = NULL;
    TIFFGetField(file->handle, TIFFTAG_EXTRASAMPLES, &extras, &kinds);
    bool has_palette = stored->photometric == PHOTOMETRIC_PALETTE;
    bool has_ink = stored->photometric == PHOTOMETRIC_SEPARATED;
    bool unchanged = file->job->options.mode == IMAGE_UNCHANGED && !has_palette;
    int colours = is_grey(stored) || has_palette ? 1 : has_ink ? 4 : 3;
    bool has_alpha = stored->bands > colours && !has_ink && !has_palette &&
                     (!extras || kinds[0] != EXTRASAMPLE_UNSPECIFIED);
    stored->premultiplied = has_alpha && extras && kinds[0] == EXTRASAMPLE_ASSOCALPHA;
    stored->channels = unchanged ? stored->bands : colours + has_alpha;
    if (stored->bands < colours || (has_palette && stored->bits > 8))
        return FAIL_SAMPLE(error, "the TIFF's %d bands of %d bits do not fit its kind of colour",
                           stored->bands, stored->bits);
    if (stored->channels > MOST_CHANNELS || stored->bands > MOST_BANDS)
        return FAIL_SAMPLE(error, "the TIFF has %d bands, and a picture at most %d; use read_numpy",
                           stored->bands, MOST_CHANNELS);
    if (is_grey(stored) && stored->bands > 2 && !unchanged)
        return FAIL_SAMPLE(error, "the TIFF's %d bands are not colours; use mode \"unchanged\"",
                           stored->bands);
    return STOKER_OK;
}

static stoker_status read_storage(const tiff_file *file, storage *stored, stoker_error **error)
{
    TIFF *handle = file->handle;
    *stored =
        (storage){.bands = short_tag(handle, TIFFTAG_SAMPLESPERPIXEL, 1),
                  .bits = short_tag(handle, TIFFTAG_BITSPERSAMPLE, 1),
                  .photometric = short_tag(handle, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISWHITE),
                  .orientation = short_tag(handle, TIFFTAG_ORIENTATION, ORIENTATION_TOPLEFT),
                  .planar = short_tag(handle, TIFFTAG_PLANARCONFIG, 0) == PLANARCONFIG_SEPARATE};
    TIFFGetField(handle, TIFFTAG_IMAGEWIDTH, &stored->width);
    TIFFGetField(handle, TIFFTAG_IMAGELENGTH, &stored->height);
    int format = short_tag(handle, TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT);
    if ((format != SAMPLEFORMAT_UINT && format != SAMPLEFORMAT_VOID) || stored->bits < 1 ||
        stored->bits > MOST_BITS)
        return FAIL_SAMPLE(error,
                           "the TIFF has %d-bit %s values, and only unsigned ones of up to 16 bits "
                           "are supported; use read_numpy",
                           stored->bits,
                           format == SAMPLEFORMAT_INT    ? "signed"
                           : format == SAMPLEFORMAT_UINT ? "unsigned"
                                                         : "floating-point");
    if (stored->photometric == PHOTOMETRIC_YCBCR && !stored->planar &&
        short_tag(handle, TIFFTAG_COMPRESSION, 0) == COMPRESSION_JPEG &&
        TIFFSetField(handle, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB))
        stored->photometric = PHOTOMETRIC_RGB;
    stored->converted = !is_grey(stored) && stored->photometric != PHOTOMETRIC_RGB &&
                        stored->photometric != PHOTOMETRIC_PALETTE &&
                        stored->photometric != PHOTOMETRIC_SEPARATED;
    stored->channels = 3;
    return stored->converted ? STOKER_OK : choose_channels(file, stored, error);
}

/* For a pixel of one bit. */
static int most_pixels_a_byte(uint16_t compression)
{
    enum { PACKBITS_RATIO = 64, LZW_RATIO = 4096 };
    switch (compression) {
    case COMPRESSION_NONE:
        return 8;
    case COMPRESSION_PACKBITS:
        return 8 * PACKBITS_RATIO;
    case COMPRESSION_LZW:
        return 8 * LZW_RATIO;
    case COMPRESSION_DEFLATE:
    case COMPRESSION_ADOBE_DEFLATE:
        return 8 * MOST_DEFLATED_RATIO;
    default:
        return 0;
    }
}

static stoker_status read_header(const image_job *job, image_header *header, stoker_error **error)
{
    tiff_file file;
    storage stored;
    TRY(tiff_open(job, &file, error));
    stoker_status status = read_storage(&file, &stored, error);
    int density = most_pixels_a_byte(short_tag(file.handle, TIFFTAG_COMPRESSION, COMPRESSION_NONE));
    TIFFClose(file.handle);
    bool has_palette = stored.photometric == PHOTOMETRIC_PALETTE;
    *header = (image_header){
        .width = stored.width,
        .height = stored.height,
        .channels = has_palette ? 3 : stored.channels,
        .max_value = status != STOKER_OK || stored.converted ? UINT8_MAX : (1 << stored.bits) - 1,
        .most_pixels_a_byte = density,
        .has_palette = has_palette,
        .orientation.exif = stored.orientation};
    return status;
}

/* A strip or a tile, of all bands or of one. */
typedef struct piece {
    uint32_t top, left, height, width;
    int band;
    uint8_t *data;
    tmsize_t stride;
} piece;

/* libtiff has put 16-bit values in this machine's order. Others are packed from the high bit. */
static inline uint32_t stored_value(const uint8_t *row, int64_t place, int bits)
{
    if (bits == 8)
        return row[place];
    if (bits == MOST_BITS)
        return ((const uint16_t *)row)[place];
    uint32_t value = 0;
    for (int64_t bit = place * bits; bit < (place + 1) * bits; bit++)
        value = value << 1 | (row[bit / 8] >> (7 - bit % 8) & 1);
    return value;
}

static void place_piece(const storage *stored, const piece *part, const raster *picture)
{
    const int64_t rows = minimum(part->height, picture->height - part->top);
    const int64_t columns = minimum(part->width, picture->width - part->left);
    const int bands = stored->planar ? 1 : stored->bands,
              kept = (int)minimum(bands, stored->channels);
    for (int64_t y = 0; y < rows; y++) {
        const uint8_t *source = part->data + y * part->stride;
        uint8_t *row =
            raster_row(picture, part->top + y) + part->left * raster_pixel_bytes(picture);
        if (bands == picture->channels && stored->bits % 8 == 0) {
            memcpy(row, source, columns * raster_pixel_bytes(picture));
            continue;
        }
        for (int64_t x = 0; x < columns; x++) {
            for (int band = 0; band < kept; band++)
                raster_store(picture, row, x * picture->channels + part->band + band,
                             stored_value(source, x * bands + band, stored->bits));
        }
    }
}

static stoker_status measure_piece(const tiff_file *file, const storage *stored, piece *part,
                                   stoker_error **error)
{
    *part = (piece){.height = stored->height, .width = stored->width};
    if (TIFFIsTiled(file->handle)) {
        TIFFGetField(file->handle, TIFFTAG_TILELENGTH, &part->height);
        TIFFGetField(file->handle, TIFFTAG_TILEWIDTH, &part->width);
        part->stride = TIFFTileRowSize(file->handle);
    } else {
        TIFFGetField(file->handle, TIFFTAG_ROWSPERSTRIP, &part->height);
        part->height = (uint32_t)minimum(part->height, stored->height);
        part->stride = TIFFScanlineSize(file->handle);
    }
    /* A tile may be larger than its picture, and so has not passed the pixel limit. */
    int64_t most = maximum(file->job->options.max_pixels, SMALL_TILE_PIXELS);
    if (!part->height || !part->width || part->stride < 1 || part->width > most / part->height)
        return FAIL_SAMPLE(error, "damaged TIFF: its strips or tiles have %ux%u pixels",
                           part->width, part->height);
    /* Nor have all the tiles together, which may share their bytes. */
    size_t covered = size_multiply(divide_up(stored->width, part->width) * part->width,
                                   divide_up(stored->height, part->height) * part->height);
    if (covered / MOST_OVERHANG > (size_t)most)
        return FAIL_SAMPLE(error, "damaged TIFF: its tiles of %ux%u pixels lie mostly outside it",
                           part->width, part->height);
    return STOKER_OK;
}

static bool read_piece(TIFF *handle, const storage *stored, const piece *part)
{
    uint16_t band = (uint16_t)part->band;
    bool tiled = TIFFIsTiled(handle);
    tmsize_t bytes =
        part->stride *
        (tmsize_t)(tiled ? part->height : minimum(part->height, stored->height - part->top));
    /* Some codecs leave what a damaged piece lacks unwritten, and report nothing. */
    memset(part->data, 0, bytes);
    return bytes == (tiled ? TIFFReadEncodedTile(
                                 handle, TIFFComputeTile(handle, part->left, part->top, 0, band),
                                 part->data, bytes)
                           : TIFFReadEncodedStrip(handle, TIFFComputeStrip(handle, part->top, band),
                                                  part->data, bytes));
}

static stoker_status read_pieces(const tiff_file *file, const storage *stored, piece *part,
                                 const raster *picture, stoker_error **error)
{
    part->data = file->job->allocate(file->job->user, size_of_array(part->height, part->stride));
    if (!part->data)
        return FAIL_MEMORY(error);
    for (part->band = 0; part->band < (stored->planar ? stored->channels : 1); part->band++) {
        for (int64_t top = 0; top < stored->height; top += part->height) {
            for (int64_t left = 0; left < stored->width; left += part->width) {
                part->top = (uint32_t)top;
                part->left = (uint32_t)left;
                if (!read_piece(file->handle, stored, part))
                    return tiff_failure(file, top, stored->height, error);
                place_piece(stored, part, picture);
            }
        }
    }
    return STOKER_OK;
}

static stoker_status read_converted(const tiff_file *file, const storage *stored,
                                    const raster *picture, stoker_error **error)
{
    int64_t count = picture->height * picture->width;
    uint32_t *pixels = file->job->allocate(file->job->user, size_of_array(count, sizeof *pixels));
    if (!pixels)
        return FAIL_MEMORY(error);
    /* Asking for the file's own orientation gives the rows as they are stored. */
    if (!TIFFReadRGBAImageOriented(file->handle, stored->width, stored->height, pixels,
                                   stored->orientation, 1))
        return tiff_failure(file, 0, stored->height, error);
    for (int64_t i = 0; i < count; i++) {
        picture->data[3 * i] = TIFFGetR(pixels[i]);
        picture->data[3 * i + 1] = TIFFGetG(pixels[i]);
        picture->data[3 * i + 2] = TIFFGetB(pixels[i]);
    }
    return STOKER_OK;
}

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

static void divide_by_alpha(const raster *picture, uint8_t *row, int colours)
{
    for (int64_t i = 0; i < picture->width * picture->channels; i += picture->channels) {
        uint32_t alpha = raster_load(picture, row, i + colours), full = picture->max_value;
        for (int64_t k = i; k < i + colours; k++)
            raster_store(picture, row, k,
                         alpha ? minimum(raster_load(picture, row, k) * full / alpha, full) : 0);
    }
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

static void interpret(const storage *stored, image_mode mode, raster *picture)
{
    bool has_ink = stored->photometric == PHOTOMETRIC_SEPARATED && mode != IMAGE_UNCHANGED;
    for (int64_t y = 0; y < picture->height && mode != IMAGE_INDEX; y++) {
        if (stored->premultiplied)
            divide_by_alpha(picture, raster_row(picture, y), is_grey(stored) ? 1 : 3);
        if (stored->photometric == PHOTOMETRIC_MINISWHITE)
            invert_grey(picture, raster_row(picture, y));
        if (has_ink)
            ink_to_light(picture, raster_row(picture, y));
    }
    picture->channels -= has_ink;
}

static stoker_status read_picture(tiff_file *file, const image_header *header, image_rectangle area,
                                  raster *result, stoker_error **error)
{
    storage stored;
    piece part;
    TRY(read_storage(file, &stored, error));
    TRY(measure_piece(file, &stored, &part, error));
    TRY(raster_new(file->job, result, stored.height, stored.width, stored.channels,
                   header->max_value, error));
    /* What went wrong in an optional tag is not why the pixels fail. */
    file->first_error[0] = '\0';
    TRY(stored.converted ? read_converted(file, &stored, result, error)
                         : read_pieces(file, &stored, &part, result, error));
    if (header->has_palette)
        TRY(read_palette(file, result, error));
    if (file->first_error[0])
        file->job->warn(file->job->user, file->first_error);
    raster_crop(result, area);
    interpret(&stored, file->job->options.mode, result);
    return STOKER_OK;
}

static stoker_status decode(const image_job *job, const image_header *header, image_rectangle area,
                            raster *result, stoker_error **error)
{
    tiff_file file;
    TRY(tiff_open(job, &file, error));
    stoker_status status = read_picture(&file, header, area, result, error);
    TIFFClose(file.handle);
    return status;
}

const image_codec tiff_codec = {.name = "TIFF", .read_header = read_header, .decode = decode};
