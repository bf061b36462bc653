/* Decodes a rectangle of a PNG to the values that the file stores.
 *
 * Every row is inflated and checked, so that whether a file is bad does not depend on the
 * rectangle. Rows below it and columns to its right are not unfiltered. */
#include "codecs/png_inflate.h"
#include "kernels/kernels.h"

enum { BAND_ROWS = 16, MOST_BAND_BYTES = 4 << 20, ADAM7_PASSES = 7 };

/* The pixels of a picture that are stored together: all of them, unless it is interlaced. */
typedef struct pass {
    int top, left, down, across;
} pass;

static const pass all_pixels = {0, 0, 1, 1};
static const pass adam7[ADAM7_PASSES] = {{0, 0, 8, 8}, {0, 4, 8, 8}, {4, 0, 8, 4}, {0, 2, 4, 4},
                                         {2, 0, 4, 2}, {0, 1, 2, 2}, {1, 0, 2, 1}};

typedef struct png_reader {
    const image_header *header;
    image_rectangle area;
    raster *result;
    png_contents contents;
    png_inflater inflater;
    png_band band; /* With as many rows as it has room for. */
} png_reader;

static bool recognise(const uint8_t *data, size_t size)
{
    return HAS_TEXT(data, size, 0, "\x89PNG\r\n\x1a\n");
}

/* How many of a pass's rows or columns come before `end`. */
static int64_t count_before(int64_t end, int first, int step)
{
    return (end - first + step - 1) / step;
}

static int64_t bytes_of(const png_reader *self, int64_t pixels)
{
    return divide_up(pixels * self->contents.channels * self->contents.depth, 8);
}

/* The part of a pass that lies in `area`, in its own rows and columns. */
static image_rectangle part_in(const pass *each, image_rectangle area)
{
    int64_t top = count_before(area.top, each->top, each->down);
    int64_t left = count_before(area.left, each->left, each->across);
    return (image_rectangle){top, left,
                             count_before(area.top + area.height, each->top, each->down) - top,
                             count_before(area.left + area.width, each->left, each->across) - left};
}

static image_rectangle whole_of(const png_reader *self, const pass *each)
{
    image_rectangle size =
        part_in(each, (image_rectangle){0, 0, self->header->height, self->header->width});
    return size.width ? size : (image_rectangle){0};
}

/* Puts `count` pixels of an unfiltered row, from `first` on, `step` pixels apart. */
static void store_row(const png_reader *self, const uint8_t *row, int64_t first, int64_t count,
                      int64_t step, uint8_t *target)
{
    const int64_t depth = self->contents.depth, bytes = raster_pixel_bytes(self->result);
    if (depth < 8) {
        for (int64_t x = 0, bit = first * depth; x < count; x++, bit += depth)
            target[x * step] = (uint8_t)(row[bit >> 3] << (bit & 7)) >> (8 - depth);
        return;
    }
    const int64_t run = step == 1 ? count * bytes : bytes, end = (first + count) * bytes;
    for (int64_t at = first * bytes; at < end; at += run, target += step * bytes) {
        if (depth == 8)
            memcpy(target, row + at, run);
        for (int64_t i = 0; depth == 16 && i < run; i += 2)
            *(uint16_t *)(target + i) = big_16(row + at + i);
    }
}

static stoker_status take_band(png_reader *self, const pass *each, int64_t y, png_band *band,
                               stoker_error **error)
{
    span piece;
    TRY(png_inflater_take(&self->inflater, band->rows * band->filtered_stride, &piece, error));
    int64_t rows = (int64_t)piece.size / band->filtered_stride;
    if (rows < band->rows && self->contents.interlaced)
        return FAIL_SAMPLE(error, "PNG data ends in pass %d of %d (the file is truncated)",
                           (int)(each - adam7) + 1, ADAM7_PASSES);
    if (rows < band->rows)
        return FAIL_CUT_ROWS(error, "PNG", y + rows, self->header->height);
    band->filtered = piece.data;
    for (int64_t row = 0; row < rows; row++) {
        if (band->filtered[row * band->filtered_stride] >= PNG_FILTERS)
            return FAIL_SAMPLE(error, "damaged PNG: a row has an unknown filter");
    }
    return STOKER_OK;
}

static stoker_status read_pass(png_reader *self, const pass *each, const kernels *with,
                               stoker_error **error)
{
    const image_rectangle whole = whole_of(self, each), part = part_in(each, self->area);
    const int64_t column = each->left + part.left * each->across - self->area.left;
    png_band band = self->band;
    band.filtered_stride = 1 + bytes_of(self, whole.width);
    band.bytes = bytes_of(self, part.left + part.width);
    uint8_t *above = memset(band.target - band.target_stride, 0, band.bytes);
    for (int64_t y = 0; y < whole.height; y += self->band.rows) {
        band.rows = minimum(self->band.rows, whole.height - y);
        TRY(take_band(self, each, y, &band, error));
        const int64_t wanted = minimum(band.rows, part.top + part.height - y);
        if (wanted <= 0 || !part.width)
            continue;
        /* A whole band, since the kernel is quicker at that than at a part. */
        with->unfilter_png(&band);
        for (int64_t i = maximum(part.top - y, 0); i < wanted; i++) {
            uint8_t *row =
                raster_row(self->result, each->top + (y + i) * each->down - self->area.top);
            store_row(self, band.target + i * band.target_stride, part.left, part.width,
                      each->across, row + column * raster_pixel_bytes(self->result));
        }
        memcpy(above, above + band.rows * band.target_stride, band.bytes);
    }
    return STOKER_OK;
}

/* Where it can, the result takes the place of inflated rows. Its own are no longer than those, so
 * it only overwrites rows that have been unfiltered. */
static stoker_status place_result(const png_reader *self, const image_job *job,
                                  stoker_error **error)
{
    if (self->inflater.in_pieces || self->contents.interlaced || self->contents.depth < 8)
        return raster_allocate(job, self->result, error);
    self->result->data = self->inflater.next;
    self->result->stride = bytes_of(self, self->area.width);
    return STOKER_OK;
}

static stoker_status read_pixels(png_reader *self, const image_job *job, stoker_error **error)
{
    const pass *passes = self->contents.interlaced ? adam7 : &all_pixels;
    const pass *end = passes + (self->contents.interlaced ? ADAM7_PASSES : 1);
    size_t bytes = 0;
    for (const pass *each = passes; each < end; each++) {
        image_rectangle whole = whole_of(self, each);
        bytes = size_add(bytes, size_of_array(whole.height, 1 + bytes_of(self, whole.width)));
    }
    const int64_t stride = 1 + bytes_of(self, self->header->width);
    png_band *band = &self->band;
    band->rows =
        minimum(minimum(BAND_ROWS, self->header->height), divide_up(MOST_BAND_BYTES, stride));
    band->pixel_bytes = (int)bytes_of(self, 1);
    band->target_stride =
        bytes_of(self, self->area.left + self->area.width) + 2 * (int64_t)PNG_MARGIN;
    uint8_t *rows = job->allocate(job->user, size_of_array(band->rows + 1, band->target_stride));
    if (!rows)
        return FAIL_MEMORY(error);
    band->target = rows + PNG_MARGIN + band->target_stride;
    TRY(png_inflater_open(&self->inflater, job, &self->contents, bytes,
                          size_of_array(band->rows, stride), error));
    TRY(place_result(self, job, error));
    const kernels *with = chosen_kernels();
    for (const pass *each = passes; each < end; each++)
        TRY(read_pass(self, each, with, error));
    return png_inflater_finish(&self->inflater, error);
}

static stoker_status read_colours(const png_reader *self, const image_job *job,
                                  stoker_error **error)
{
    const span palette = self->contents.palette, alphas = self->contents.transparency;
    raster *result = self->result;
    if (!self->header->has_palette) {
        result->has_key = alphas.size > 0;
        for (size_t i = 0; result->has_key && i < 3; i++)
            result->key[i] = big_16(alphas.data + 2 * i % alphas.size);
        return STOKER_OK;
    }
    TRY(raster_add_palette(job, result, error));
    for (size_t i = 0; i < palette.size / 3; i++) {
        const uint8_t *entry = palette.data + 3 * i;
        result->palette[i] =
            (colour){entry[0], entry[1], entry[2], i < alphas.size ? alphas.data[i] : UINT8_MAX};
    }
    return STOKER_OK;
}

static stoker_status decode(const image_job *job, const image_header *header, image_rectangle area,
                            raster *result, stoker_error **error)
{
    png_reader self = {header, area, .result = result};
    TRY(png_contents_read(job, &self.contents, error));
    *result = (raster){.height = area.height,
                       .width = area.width,
                       .channels = self.contents.channels,
                       .max_value = header->max_value};
    TRY(read_colours(&self, job, error));
    stoker_status status = read_pixels(&self, job, error);
    png_inflater_close(&self.inflater);
    if (status == STOKER_OK && self.contents.warning)
        job->warn(job->user, self.contents.warning);
    return status;
}

const image_codec png_codec = {"PNG", recognise, png_chunks_read, decode};
