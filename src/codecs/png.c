/* Decodes PNG through libpng, to the values that the file stores. */
#include <png.h>
#include <stdio.h>
#include <stdlib.h>

#include "codecs/png_chunks.h"

typedef struct png_reader {
    png_structp state;
    png_infop info;
    const image_job *job;
    size_t place;
    int64_t rows_done; /* Of all passes together. */
    int passes;
    bool out_of_data, out_of_memory;
    char failure[128], warning[128];
} png_reader;

static bool recognise(const uint8_t *data, size_t size)
{
    return HAS_TEXT(data, size, 0, "\x89PNG\r\n\x1a\n");
}

static void on_error(png_structp state, const char *message)
{
    png_reader *reader = png_get_error_ptr(state);
    (void)snprintf(reader->failure, sizeof reader->failure, "%s", message);
    png_longjmp(state, 1);
}

static void on_warning(png_structp state, const char *message)
{
    png_reader *reader = png_get_error_ptr(state);
    if (!reader->warning[0])
        (void)snprintf(reader->warning, sizeof reader->warning, "damaged PNG: %s", message);
}

/* libpng has no error codes, and a lack of memory must not pass for a bad file. */
static void *allocate(png_structp state, png_alloc_size_t bytes)
{
    png_reader *reader = png_get_mem_ptr(state);
    void *memory = malloc(bytes);
    reader->out_of_memory |= !memory;
    return memory;
}

static void read_input(png_structp state, uint8_t *target, size_t bytes)
{
    png_reader *reader = png_get_io_ptr(state);
    reader->out_of_data = bytes > reader->job->size - reader->place;
    if (reader->out_of_data)
        png_error(state, "out of data");
    memcpy(target, reader->job->data + reader->place, bytes);
    reader->place += bytes;
}

static void start_reading(png_reader *reader)
{
    png_structp state = reader->state;
    png_set_read_fn(state, reader, read_input);
    png_set_user_limits(state, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_crc_action(state, PNG_CRC_WARN_USE, PNG_CRC_WARN_USE);
    png_set_benign_errors(state, 1);
    /* Of the optional chunks only tRNS bears on the pixels, and -1 means all the others. */
    png_set_keep_unknown_chunks(state, PNG_HANDLE_CHUNK_NEVER, NULL, -1);
    png_read_info(state, reader->info);

    png_set_packing(state);
    if (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__)
        png_set_swap(state);
    reader->passes = png_set_interlace_handling(state);
    png_read_update_info(state, reader->info);
}

static stoker_status read_colours(const png_reader *reader, const image_header *header,
                                  raster *result, stoker_error **error)
{
    png_bytep alphas = NULL;
    png_color_16p key = NULL;
    int alpha_count = 0;
    png_get_tRNS(reader->state, reader->info, &alphas, &alpha_count, &key);
    if (!header->has_palette) {
        result->has_key = key != NULL;
        if (key) {
            result->key[0] = result->channels == 1 ? key->gray : key->red;
            result->key[1] = result->channels == 1 ? key->gray : key->green;
            result->key[2] = result->channels == 1 ? key->gray : key->blue;
        }
        return STOKER_OK;
    }
    png_colorp entries = NULL;
    int count = 0;
    png_get_PLTE(reader->state, reader->info, &entries, &count);
    TRY(raster_add_palette(reader->job, result, error));
    for (int i = 0; i < count; i++)
        result->palette[i] = (colour){entries[i].red, entries[i].green, entries[i].blue,
                                      i < alpha_count ? alphas[i] : UINT8_MAX};
    return STOKER_OK;
}

static stoker_status read_picture(png_reader *reader, const image_header *header, raster *result,
                                  stoker_error **error)
{
    start_reading(reader);
    TRY(raster_new(reader->job, result, header->height, header->width,
                   png_get_channels(reader->state, reader->info), header->max_value, error));
    TRY(read_colours(reader, header, result, error));
    for (; reader->rows_done < reader->passes * header->height; reader->rows_done++)
        png_read_row(reader->state, raster_row(result, reader->rows_done % header->height), NULL);
    return STOKER_OK;
}

static stoker_status explain_failure(const png_reader *reader, const image_header *header,
                                     stoker_error **error)
{
    if (reader->out_of_memory)
        return FAIL_MEMORY(error);
    if (!reader->out_of_data)
        return FAIL_SAMPLE(error, "damaged PNG: %s", reader->failure);
    if (reader->passes > 1)
        return FAIL_SAMPLE(error, "PNG data ends in pass %d of %d (the file is truncated)",
                           (int)(reader->rows_done / header->height) + 1, reader->passes);
    return FAIL_CUT_ROWS(error, "PNG", reader->rows_done, header->height);
}

/* Apart from its caller, because a function's own variables are undefined after a jump to it. */
static stoker_status read_picture_guarded(png_reader *reader, const image_header *header,
                                          raster *result, stoker_error **error)
{
    if (setjmp(png_jmpbuf(reader->state)))
        return explain_failure(reader, header, error);
    return read_picture(reader, header, result, error);
}

static stoker_status decode(const image_job *job, const image_header *header, image_rectangle area,
                            raster *result, stoker_error **error)
{
    png_reader reader = {.job = job};
    reader.state = png_create_read_struct_2(PNG_LIBPNG_VER_STRING, &reader, on_error, on_warning,
                                            &reader, allocate, NULL);
    reader.info = png_create_info_struct(reader.state);
    stoker_status status =
        reader.info ? read_picture_guarded(&reader, header, result, error) : FAIL_MEMORY(error);
    png_destroy_read_struct(&reader.state, &reader.info, NULL);
    TRY(status);

    if (reader.warning[0])
        job->warn(job->user, reader.warning);
    raster_crop(result, area);
    return STOKER_OK;
}

const image_codec png_codec = {"PNG", recognise, png_chunks_read, decode};
