/* Decodes a TIFF or BigTIFF file: one page, or all of them as the channels of one picture. */
#include "tiff.h"

#include <stdlib.h>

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

static int channels_of(const tiff_storage *stored)
{
    return stored->photometric == PHOTOMETRIC_PALETTE ? 3 : stored->channels;
}

static stoker_status describe(tiff_file *file, tiff_pages *pages, image_header *header,
                              stoker_error **error)
{
    tiff_storage stored;
    TRY(tiff_choose_pages(file, pages, error));
    TRY(tiff_turn_to(file, pages->items, error));
    TRY(tiff_read_storage(file, &stored, error));
    size_t channels = size_multiply(pages->count, channels_of(&stored));
    if (channels > INT32_MAX)
        return FAIL_SAMPLE(error, "damaged TIFF: its pages have %zu bands in all", channels);
    *header = (image_header){
        .width = stored.width,
        .height = stored.height,
        .channels = (int)channels,
        .max_value = stored.max_value,
        .most_pixels_a_byte =
            most_pixels_a_byte(tiff_short(file, TIFFTAG_COMPRESSION, COMPRESSION_NONE)),
        .has_palette = stored.photometric == PHOTOMETRIC_PALETTE && pages->count == 1,
        .has_pages = true,
        .orientation.exif = stored.orientation};
    return STOKER_OK;
}

static stoker_status read_header(const image_job *job, image_header *header, stoker_error **error)
{
    tiff_file file;
    tiff_pages pages;
    TRY(tiff_open(job, &file, error));
    stoker_status status = describe(&file, &pages, header, error);
    free(pages.items);
    TIFFClose(file.handle);
    return status;
}

/* Copies a page into its channels of the stack, with a palette expanded. */
static void stack_page(const raster *page, size_t number, const raster *stack)
{
    const int64_t bytes = page->palette ? 3 : raster_pixel_bytes(page),
                  step = raster_pixel_bytes(stack);
    for (int64_t y = 0; y < page->height; y++) {
        const uint8_t *from = raster_row(page, y);
        uint8_t *to = raster_row(stack, y) + number * bytes;
        for (int64_t x = 0; x < page->width; x++)
            memcpy(to + x * step,
                   page->palette ? (const uint8_t *)&page->palette[from[x]] : from + x * bytes,
                   bytes);
    }
}

static bool are_alike(const tiff_storage *one, const tiff_storage *other)
{
    return one->width == other->width && one->height == other->height &&
           channels_of(one) == channels_of(other) && one->max_value == other->max_value &&
           (one->photometric == PHOTOMETRIC_PALETTE) ==
               (other->photometric == PHOTOMETRIC_PALETTE) &&
           one->orientation == other->orientation;
}

static stoker_status read_pages(tiff_file *file, const tiff_pages *pages, int channels,
                                image_rectangle area, raster *result, stoker_error **error)
{
    tiff_storage first = {0}, stored;
    for (size_t i = 0; i < pages->count; i++) {
        raster page;
        TRY(tiff_turn_to(file, &pages->items[i], error));
        TRY(tiff_read_storage(file, &stored, error));
        if (i == 0)
            first = stored;
        if (!are_alike(&first, &stored))
            return FAIL_SAMPLE(error,
                               "the TIFF's %zu pages differ in size or kind; choose one with page",
                               pages->count);
        TRY(tiff_read_pixels(file, &stored, &page, error));
        raster_crop(&page, area);
        TRY(tiff_interpret(file, &stored, &page, error));
        if (pages->count == 1) {
            *result = page;
            break;
        }
        if (i == 0) {
            *result = (raster){.height = area.height,
                               .width = area.width,
                               .channels = channels,
                               .max_value = page.palette ? UINT8_MAX : page.max_value,
                               .values = page.values};
            TRY(raster_allocate(file->job, result, error));
        }
        stack_page(&page, i, result);
    }
    return STOKER_OK;
}

static stoker_status decode(const image_job *job, const image_header *header, image_rectangle area,
                            raster *result, stoker_error **error)
{
    tiff_file file;
    tiff_pages pages;
    TRY(tiff_open(job, &file, error));
    stoker_status status = tiff_choose_pages(&file, &pages, error);
    if (status == STOKER_OK)
        status = read_pages(&file, &pages, header->channels, area, result, error);
    free(pages.items);
    TIFFClose(file.handle);
    return status;
}

const image_codec tiff_codec = {.name = "TIFF", .read_header = read_header, .decode = decode};
