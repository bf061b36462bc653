/* Decodes Windows and OS/2 bitmaps. */
#include "codecs/codec.h"

enum { FILE_HEADER_BYTES = 14, OS2_HEADER_BYTES = 12, INFO_HEADER_BYTES = 40 };
enum { PLAIN = 0, RUNS_OF_8_BITS = 1, RUNS_OF_4_BITS = 2, BIT_FIELDS = 3, ALPHA_BIT_FIELDS = 6 };

typedef struct bitmap {
    int64_t width, height;
    bool top_down;
    int bits;
    uint32_t compression;
    uint32_t masks[4]; /* Red, green, blue and alpha. */
    const uint8_t *palette;
    size_t palette_count, entry_bytes;
    const uint8_t *pixels;
    size_t pixels_size;
} bitmap;

static bool recognise(const uint8_t *data, size_t size)
{
    /* Two letters could start any text, but not with the zeros of a header's length later on. */
    return HAS_TEXT(data, size, 0, "BM") &&
           (size < FILE_HEADER_BYTES + 4 || HAS_TEXT(data, size, FILE_HEADER_BYTES + 1, "\0\0\0"));
}

static bool is_supported(const bitmap *file)
{
    switch (file->compression) {
    case PLAIN:
        return file->bits == 1 || file->bits == 2 || file->bits == 4 || file->bits == 8 ||
               file->bits == 16 || file->bits == 24 || file->bits == 32;
    case RUNS_OF_8_BITS:
        return file->bits == 8;
    case RUNS_OF_4_BITS:
        return file->bits == 4;
    case BIT_FIELDS:
    case ALPHA_BIT_FIELDS:
        return file->bits == 16 || file->bits == 24 || file->bits == 32;
    default:
        return false;
    }
}

/* The masks have the same place whether or not the header's length counts them. */
static stoker_status read_masks(const image_job *job, size_t header_bytes, bitmap *file,
                                stoker_error **error)
{
    enum { MASKS_OFFSET = FILE_HEADER_BYTES + INFO_HEADER_BYTES };
    static const uint32_t five_bits[4] = {0x7c00, 0x3e0, 0x1f};
    static const uint32_t eight_bits[4] = {0xff0000, 0xff00, 0xff};
    if (file->compression == BIT_FIELDS || file->compression == ALPHA_BIT_FIELDS) {
        bool has_alpha =
            file->compression == ALPHA_BIT_FIELDS ||
            (header_bytes >= INFO_HEADER_BYTES + sizeof file->masks && file->bits != 24);
        size_t count = has_alpha ? 4 : 3;
        if (job->size < MASKS_OFFSET + 4 * count)
            return FAIL_CUT_HEADER(error, "BMP");
        for (size_t i = 0; i < count; i++)
            file->masks[i] = little_32(job->data + MASKS_OFFSET + 4 * i);
        if (file->masks[0] || file->masks[1] || file->masks[2])
            return STOKER_OK;
    }
    memcpy(file->masks, file->bits == 16 ? five_bits : eight_bits, sizeof file->masks);
    return STOKER_OK;
}

static void read_fields(const uint8_t *info, size_t header_bytes, bitmap *file)
{
    if (header_bytes == OS2_HEADER_BYTES) {
        *file = (bitmap){.width = little_16(info + 4),
                         .height = little_16(info + 6),
                         .bits = little_16(info + 10),
                         .entry_bytes = 3};
        return;
    }
    int64_t height = (int32_t)little_32(info + 8);
    *file = (bitmap){.width = (int32_t)little_32(info + 4),
                     .height = height < 0 ? -height : height,
                     .top_down = height < 0,
                     .bits = little_16(info + 14),
                     .compression = little_32(info + 16),
                     .palette_count = little_32(info + 32),
                     .entry_bytes = 4};
}

static stoker_status parse(const image_job *job, bitmap *file, stoker_error **error)
{
    if (job->size < FILE_HEADER_BYTES + OS2_HEADER_BYTES)
        return FAIL_CUT_HEADER(error, "BMP");
    size_t header_bytes = job->data[FILE_HEADER_BYTES];
    if (header_bytes != OS2_HEADER_BYTES && header_bytes < INFO_HEADER_BYTES)
        return FAIL_SAMPLE(error, "BMP with a header of %zu bytes is not supported", header_bytes);
    size_t header_end = FILE_HEADER_BYTES + header_bytes;
    if (job->size < header_end)
        return FAIL_CUT_HEADER(error, "BMP");
    read_fields(job->data + FILE_HEADER_BYTES, header_bytes, file);
    if (!is_supported(file))
        return FAIL_SAMPLE(error, "BMP with %d bits a pixel and compression %u is not supported",
                           file->bits, file->compression);
    TRY(read_masks(job, header_bytes, file, error));

    if (file->bits > 8)
        file->palette_count = 0;
    else if (file->palette_count == 0)
        file->palette_count = (size_t)1 << file->bits;
    size_t palette_end =
        size_add(header_end, size_multiply(file->palette_count, file->entry_bytes));
    /* Some writers leave the palette out of the offset, or give no offset. */
    size_t offset = little_32(job->data + 10);
    if (offset <= header_end)
        offset = palette_end;
    if (job->size < offset)
        return FAIL_CUT_HEADER(error, "BMP");
    file->palette = job->data + header_end;
    file->palette_count = minimum(minimum((int64_t)file->palette_count, PALETTE_ENTRIES),
                                  (int64_t)((offset - header_end) / file->entry_bytes));
    file->pixels = job->data + offset;
    file->pixels_size = job->size - offset;
    return STOKER_OK;
}

static colour palette_entry(const bitmap *file, size_t index)
{
    const uint8_t *entry = file->palette + index * file->entry_bytes;
    return (colour){entry[2], entry[1], entry[0], UINT8_MAX};
}

/* A palette of greys is the only way that the format has to store one channel. */
static int count_channels(const bitmap *file)
{
    if (file->bits > 8)
        return file->masks[3] ? 4 : 3;
    for (size_t i = 0; i < file->palette_count; i++) {
        colour entry = palette_entry(file, i);
        if (entry.red != entry.green || entry.red != entry.blue)
            return 3;
    }
    return 1;
}

static stoker_status read_header(const image_job *job, image_header *header, stoker_error **error)
{
    bitmap file;
    TRY(parse(job, &file, error));
    bool has_runs = file.compression == RUNS_OF_8_BITS || file.compression == RUNS_OF_4_BITS;
    *header = (image_header){.width = file.width,
                             .height = file.height,
                             .channels = count_channels(&file),
                             .max_value = UINT8_MAX,
                             .most_pixels_a_byte = has_runs ? 0 : (int)divide_up(8, file.bits),
                             .has_palette = file.bits <= 8};
    return STOKER_OK;
}

static uint8_t packed_index(const uint8_t *bytes, int64_t place, int bits)
{
    int64_t bit = place * bits;
    return bytes[bit / 8] >> (8 - bits - bit % 8) & ((1 << bits) - 1);
}

/* Rounds down, as Pillow does. */
static void unpack_field(const bitmap *file, const uint8_t *row, image_rectangle area, int channel,
                         int64_t channels, uint8_t *target)
{
    uint32_t mask = file->masks[channel];
    int shift = mask ? __builtin_ctz(mask) : 0;
    uint64_t full = mask ? mask >> shift : 1;
    int64_t pixel_bytes = file->bits / 8;
    for (int64_t i = 0; i < area.width; i++) {
        const uint8_t *bytes = row + (area.left + i) * pixel_bytes;
        uint32_t pixel = pixel_bytes == 4 ? little_32(bytes) : little_16(bytes);
        if (pixel_bytes == 3)
            pixel |= (uint32_t)bytes[2] << 16;
        uint64_t value = (pixel & mask) >> shift;
        target[i * channels + channel] = full == UINT8_MAX ? value : value * UINT8_MAX / full;
    }
}

static stoker_status read_plain(const image_job *job, const bitmap *file, image_rectangle area,
                                raster *result, stoker_error **error)
{
    int64_t row_bytes = divide_up(file->width * file->bits, 8);
    int64_t stride = divide_up(row_bytes, 4) * 4;
    /* The last row does without its padding. */
    int64_t rows = ((int64_t)file->pixels_size + stride - row_bytes) / stride;
    if (rows < file->height)
        return FAIL_CUT_ROWS(error, "BMP", rows, file->height);

    int channels = file->bits <= 8 ? 1 : count_channels(file);
    TRY(raster_new(job, result, area.height, area.width, channels, UINT8_MAX, error));
    for (int64_t row = 0; row < area.height; row++) {
        int64_t stored_row = file->top_down ? area.top + row : file->height - 1 - area.top - row;
        const uint8_t *source = file->pixels + stored_row * stride;
        uint8_t *target = raster_row(result, row);
        for (int64_t i = 0; file->bits <= 8 && i < area.width; i++)
            target[i] = packed_index(source, area.left + i, file->bits);
        for (int channel = 0; file->bits > 8 && channel < channels; channel++)
            unpack_field(file, source, area, channel, channels, target);
    }
    return STOKER_OK;
}

/* Returns the number of rows done. Pixels that the runs pass over keep index 0. */
static int64_t expand_runs(const bitmap *file, const raster *picture)
{
    enum { END_OF_ROW = 0, END_OF_PICTURE = 1, MOVE = 2 };
    const uint8_t *data = file->pixels;
    int64_t size = (int64_t)file->pixels_size, row = 0, column = 0;
    int64_t pixels_per_byte = 8 / file->bits;
    for (int64_t place = 0; place + 2 <= size && row < file->height;) {
        int64_t count = data[place], code = data[place + 1];
        bool repeat = count > 0;
        const uint8_t *values = data + place + (repeat ? 1 : 2);
        place += 2;
        if (!repeat && code == END_OF_PICTURE)
            return file->height;
        if (!repeat && code == END_OF_ROW) {
            row++;
            column = 0;
            continue;
        }
        int64_t bytes = repeat ? 0 : code == MOVE ? 2 : divide_up(code, pixels_per_byte);
        if (bytes > size - place)
            break;
        place += bytes + bytes % 2;
        if (!repeat && code == MOVE) {
            column += values[0];
            row += values[1];
            continue;
        }
        count = repeat ? count : code;
        uint8_t *target = raster_row(picture, file->top_down ? row : file->height - 1 - row);
        for (int64_t i = 0; i < count && column < file->width; i++)
            target[column++] = packed_index(values, repeat ? i % pixels_per_byte : i, file->bits);
    }
    return row + (column >= file->width);
}

static stoker_status read_runs(const image_job *job, const bitmap *file, image_rectangle area,
                               raster *result, stoker_error **error)
{
    TRY(raster_new(job, result, file->height, file->width, 1, UINT8_MAX, error));
    memset(result->data, 0, result->height * result->stride);
    int64_t rows = expand_runs(file, result);
    if (rows < file->height)
        return FAIL_CUT_ROWS(error, "BMP", rows, file->height);
    raster_crop(result, area);
    return STOKER_OK;
}

static stoker_status decode(const image_job *job, const image_header *header, image_rectangle area,
                            raster *result, stoker_error **error)
{
    bitmap file;
    TRY(parse(job, &file, error));
    if (file.compression == RUNS_OF_8_BITS || file.compression == RUNS_OF_4_BITS)
        TRY(read_runs(job, &file, area, result, error));
    else
        TRY(read_plain(job, &file, area, result, error));
    if (!header->has_palette)
        return STOKER_OK;
    TRY(raster_add_palette(job, result, error));
    for (size_t i = 0; i < file.palette_count; i++)
        result->palette[i] = palette_entry(&file, i);
    return STOKER_OK;
}

const image_codec bmp_codec = {"BMP", recognise, read_header, decode};
