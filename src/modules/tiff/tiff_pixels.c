/* Gathers a TIFF page's values from its strips or tiles. */
#include <math.h>

#include "tiff.h"

enum { SMALL_TILE_PIXELS = 1 << 20 };
/* Tiles that are no larger than their picture cover less than twice its width and height. */
enum { MOST_OVERHANG = 4 };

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
    if (bits == 16)
        return ((const uint16_t *)row)[place];
    uint32_t value = 0;
    for (int64_t bit = place * bits; bit < (place + 1) * bits; bit++)
        value = value << 1 | (row[bit / 8] >> (7 - bit % 8) & 1);
    return value;
}

static double half_to_double(uint16_t half)
{
    int exponent = half >> 10 & 0x1f, fraction = half & 0x3ff;
    double size = exponent == 0x1f ? (fraction ? NAN : INFINITY)
                  : exponent       ? ldexp(0x400 + fraction, exponent - 25)
                                   : ldexp(fraction, -24);
    return half >> 15 ? -size : size;
}

static inline double stored_number(const tiff_storage *stored, const uint8_t *row, int64_t place)
{
    const int bits = stored->bits;
    if (stored->format == SAMPLEFORMAT_IEEEFP)
        return bits == 16   ? half_to_double(((const uint16_t *)row)[place])
               : bits == 32 ? ((const float *)row)[place]
                            : ((const double *)row)[place];
    if (stored->format == SAMPLEFORMAT_UINT)
        return bits == 32 ? ((const uint32_t *)row)[place] : (double)((const uint64_t *)row)[place];
    return bits == 8    ? ((const int8_t *)row)[place]
           : bits == 16 ? ((const int16_t *)row)[place]
           : bits == 32 ? ((const int32_t *)row)[place]
                        : (double)((const int64_t *)row)[place];
}

/* A measurement may be rounded to a float, but an index must stay what it is. */
static bool can_hold(const image_job *job, const tiff_storage *stored, const raster *picture,
                     double number)
{
    if (picture->values == RASTER_FLOATS)
        return job->options.mode != IMAGE_INDEX || stored->format == SAMPLEFORMAT_IEEEFP ||
               fabs(number) <= 0x1p24;
    bool wide = picture->values == RASTER_INTEGERS;
    return number >= (wide ? INT32_MIN : 0) && number <= (wide ? INT32_MAX : picture->max_value) &&
           number == floor(number);
}

static stoker_status place_piece(const image_job *job, const tiff_storage *stored,
                                 const piece *part, const raster *picture, stoker_error **error)
{
    const int64_t rows = minimum(part->height, picture->height - part->top);
    const int64_t columns = minimum(part->width, picture->width - part->left);
    const int bands = stored->planar ? 1 : stored->bands,
              kept = (int)minimum(bands, stored->channels);
    const bool same_values = stored->max_value
                                 ? stored->bits % 8 == 0
                                 : stored->format == SAMPLEFORMAT_IEEEFP && stored->bits == 32 &&
                                       picture->values == RASTER_FLOATS;
    for (int64_t y = 0; y < rows; y++) {
        const uint8_t *source = part->data + y * part->stride;
        uint8_t *row =
            raster_row(picture, part->top + y) + part->left * raster_pixel_bytes(picture);
        if (bands == picture->channels && same_values) {
            memcpy(row, source, columns * raster_pixel_bytes(picture));
            continue;
        }
        for (int64_t x = 0; x < columns; x++) {
            const int64_t from = x * bands, to = x * picture->channels + part->band;
            for (int k = 0; k < kept && stored->max_value; k++)
                raster_store(picture, row, to + k, stored_value(source, from + k, stored->bits));
            for (int k = 0; k < kept && !stored->max_value; k++) {
                double number = stored_number(stored, source, from + k);
                if (!can_hold(job, stored, picture, number))
                    return FAIL_SAMPLE(
                        error, "the TIFF has the value %.17g, which dtype \"%s\" cannot hold",
                        number, stoker_dtype_name(job->options.dtype));
                raster_store_number(picture, row, to + k, number);
            }
        }
    }
    return STOKER_OK;
}

static stoker_status measure_piece(const tiff_file *file, const tiff_storage *stored, piece *part,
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
    int64_t most = maximum(file->job->options.max_pixels, SMALL_TILE_PIXELS) /
                   (stored->planar ? 1 : divide_up(stored->bands, 4));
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

static bool read_piece(TIFF *handle, const tiff_storage *stored, const piece *part)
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

static stoker_status read_pieces(const tiff_file *file, const tiff_storage *stored, piece *part,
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
                TRY(place_piece(file->job, stored, part, picture, error));
            }
        }
    }
    return STOKER_OK;
}

static stoker_status read_converted(const tiff_file *file, const tiff_storage *stored,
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

stoker_status tiff_read_pixels(tiff_file *file, const tiff_storage *stored, raster *picture,
                               stoker_error **error)
{
    const image_job *job = file->job;
    if (!stored->max_value && job->options.mode != IMAGE_INDEX &&
        job->options.dtype != STOKER_FLOAT32)
        return FAIL_SAMPLE(error,
                           "the TIFF has %d-bit %s values, which have no range to be scaled from; "
                           "use dtype \"float32\"",
                           stored->bits,
                           stored->format == SAMPLEFORMAT_INT    ? "signed"
                           : stored->format == SAMPLEFORMAT_UINT ? "unsigned"
                                                                 : "floating-point");
    piece part;
    TRY(measure_piece(file, stored, &part, error));
    TRY(stored->max_value ? raster_new(job, picture, stored->height, stored->width,
                                       stored->channels, stored->max_value, error)
                          : raster_new_result(job, picture, stored->height, stored->width,
                                              stored->channels, error));
    /* What went wrong in an optional tag is not why the pixels fail. */
    file->first_error[0] = '\0';
    TRY(stored->converted ? read_converted(file, stored, picture, error)
                          : read_pieces(file, stored, &part, picture, error));
    /* The fax and JPEG codecs make up what they cannot read, and carry on. */
    return file->first_error[0] ? tiff_failure(file, 0, stored->height, error) : STOKER_OK;
}
