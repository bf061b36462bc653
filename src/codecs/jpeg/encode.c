/* Writes JPEG files, through libjpeg. */
#include "codecs/jpeg/encode.h"

#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>

#include <jerror.h>
#include <jpeglib.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/text.h"

typedef struct jpeg_writer {
    struct jpeg_compress_struct state;
    struct jpeg_error_mgr errors;
    struct jpeg_destination_mgr destination;
    jmp_buf failure;
    buffer file;
    size_t room;
    bool optimises; /* Makes the file smaller and slower to write, with the same pixels. */
} jpeg_writer;

static void on_error(j_common_ptr state)
{
    longjmp(((jpeg_writer *)state->client_data)->failure, 1);
}

static void on_message(j_common_ptr state, int level)
{
    (void)state;
    (void)level;
}

static boolean make_room(j_compress_ptr state)
{
    jpeg_writer *writer = state->client_data;
    writer->file.length += writer->room;
    writer->room = 64 * KIB;
    writer->destination.next_output_byte = (JOCTET *)buffer_reserve(&writer->file, writer->room);
    writer->destination.free_in_buffer = writer->room;
    if (writer->file.failed)
        ERREXIT1(state, JERR_OUT_OF_MEMORY, 0);
    return TRUE;
}

static void start_file(j_compress_ptr state)
{
    make_room(state);
}

static void end_file(j_compress_ptr state)
{
    jpeg_writer *writer = state->client_data;
    writer->file.length += writer->room - writer->destination.free_in_buffer;
}

static bool compress(jpeg_writer *writer, const uint8_t *pixels, JDIMENSION width,
                     JDIMENSION height, int channels, int quality)
{
    struct jpeg_compress_struct *state = &writer->state;
    if (setjmp(writer->failure))
        return false;
    jpeg_create_compress(state);
    state->dest = &writer->destination;
    state->image_width = width;
    state->image_height = height;
    state->input_components = channels;
    state->in_color_space = channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(state);
    jpeg_set_quality(state, quality, TRUE);
    state->optimize_coding = writer->optimises;
    jpeg_start_compress(state, TRUE);
    while (state->next_scanline < height) {
        JSAMPROW row = (JSAMPROW)pixels + (size_t)state->next_scanline * width * channels;
        jpeg_write_scanlines(state, &row, 1);
    }
    jpeg_finish_compress(state);
    return true;
}

/* With the arguments checked, only memory can fail. */
static bool write_file(jpeg_writer *writer, const uint8_t *pixels, int64_t width, int64_t height,
                       int channels, int quality)
{
    writer->destination = (struct jpeg_destination_mgr){.init_destination = start_file,
                                                        .empty_output_buffer = make_room,
                                                        .term_destination = end_file};
    writer->state.err = jpeg_std_error(&writer->errors);
    writer->state.client_data = writer;
    writer->errors.error_exit = on_error;
    writer->errors.emit_message = on_message;
    bool written = compress(writer, pixels, width, height, channels, quality);
    jpeg_destroy_compress(&writer->state);
    if (!written)
        free(writer->file.data);
    return written;
}

stoker_status jpeg_encode(const uint8_t *pixels, int64_t width, int64_t height, int channels,
                          int quality, void **jpeg, size_t *jpeg_size, stoker_error **error)
{
    if (width < 1 || height < 1 || width > JPEG_MAX_DIMENSION || height > JPEG_MAX_DIMENSION)
        return FAIL_SAMPLE(error, "cannot write a JPEG of %lldx%lld pixels", (long long)width,
                           (long long)height);
    jpeg_writer writer = {.optimises = true};
    if (!write_file(&writer, pixels, width, height, channels, quality))
        return FAIL_MEMORY(error);
    *jpeg = writer.file.data;
    *jpeg_size = writer.file.length;
    return STOKER_OK;
}

static bool read_back(jpeg_writer *writer, struct jpeg_decompress_struct *state, uint8_t *pixels)
{
    if (setjmp(writer->failure))
        return false;
    jpeg_create_decompress(state);
    jpeg_mem_src(state, (unsigned char *)writer->file.data, writer->file.length);
    jpeg_read_header(state, TRUE);
    jpeg_start_decompress(state);
    while (state->output_scanline < state->output_height) {
        JSAMPROW row = pixels + (size_t)state->output_scanline * state->output_width *
                                    state->output_components;
        jpeg_read_scanlines(state, &row, 1);
    }
    return true;
}

bool jpeg_round_trip(const uint8_t *pixels, int64_t width, int64_t height, int channels,
                     int quality, uint8_t *result)
{
    jpeg_writer writer = {0};
    if (!write_file(&writer, pixels, width, height, channels, quality))
        return false;
    struct jpeg_decompress_struct state = {.err = &writer.errors, .client_data = &writer};
    bool read = read_back(&writer, &state, result);
    jpeg_destroy_decompress(&state);
    free(writer.file.data);
    return read;
}
