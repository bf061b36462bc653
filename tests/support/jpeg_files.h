/* Makes JPEGs of every kind, and checks a decoded one against libjpeg alone. */
#ifndef STOKER_TESTS_TEST_CODECS_JPEG_H
#define STOKER_TESTS_TEST_CODECS_JPEG_H

#include "picture_files.h"

#include <jpeglib.h>

#include "codecs/jpeg/libjpeg.h"

/* Damage gives coefficients out of range, for which libjpeg's pixels depend on the processor. */
#ifdef __x86_64__
enum { LIBJPEG_OVERFLOWS_ALIKE = true };
#else
enum { LIBJPEG_OVERFLOWS_ALIKE = false };
#endif

static int left_to_libjpeg;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl*): the linker's names. */
__typeof__(libjpeg_decode) __real_libjpeg_decode, __wrap_libjpeg_decode;

stoker_status __wrap_libjpeg_decode(const image_job *job, const image_header *header,
                                    image_rectangle area, raster *result, stoker_error **error)
{
    left_to_libjpeg++;
    return __real_libjpeg_decode(job, header, area, result, error);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl*) */

typedef enum scan_plan { ONE_SCAN, PROGRESSIVE, SCAN_PER_CHANNEL, COARSE_ONLY, PLANS } scan_plan;

typedef struct recipe {
    int width, height;
    J_COLOR_SPACE space;
    const char *sampling; /* Across and down, for each channel. */
    scan_plan scans;
    int restart_interval;
    bool arithmetic;
    int orientation;
    int quality; /* If given, the Huffman tables are fitted to the picture too. */
} recipe;

static const char *const samplings[] = {"111111", "211111", "121111", "221111", "411111",
                                        "141111", "421111", "241111", "311111", "321111",
                                        "222112", "112222", "221122", "412121", "141212"};

static inline bool is_rare(recipe how)
{
    int blocks = how.space == JCS_YCCK ? 4 : 0; /* Its black is sampled as 2x2. */
    for (const char *factors = how.sampling; *factors; factors += 2)
        blocks += (factors[0] - '0') * (factors[1] - '0');
    return how.arithmetic || how.scans == COARSE_ONLY ||
           (how.space != JCS_GRAYSCALE && (blocks > 8 || how.scans == SCAN_PER_CHANNEL));
}

static inline size_t first_scan_data(file_bytes file)
{
    const uint8_t *header = memmem(file.data, file.size, "\xff\xda", 2);
    return header + 2 + header[3] - file.data;
}

static inline void ignore_message(j_common_ptr state)
{
    (void)state;
}

static inline void plan_scans(j_compress_ptr state, scan_plan plan)
{
    static const jpeg_scan_info channels[] = {
        {1, {0}, 0, 63, 0, 0}, {1, {1}, 0, 63, 0, 0}, {1, {2}, 0, 63, 0, 0}};
    if (plan == PROGRESSIVE || plan == COARSE_ONLY)
        jpeg_simple_progression(state);
    if (plan == COARSE_ONLY)
        state->num_scans = 2;
    if (plan == SCAN_PER_CHANNEL) {
        state->scan_info = channels;
        state->num_scans = state->num_components;
    }
}

/* The picture is noise, so that every value depends on which neighbours were used. It fades from
 * left to right, which gives both full and nearly empty blocks. */
static inline file_bytes make_jpeg(recipe how)
{
    struct jpeg_error_mgr errors;
    struct jpeg_compress_struct state = {.err = jpeg_std_error(&errors)};
    uint8_t *data = NULL;
    unsigned long size = 0;
    errors.output_message = ignore_message;
    jpeg_create_compress(&state);
    jpeg_mem_dest(&state, &data, &size);
    state.image_width = how.width;
    state.image_height = how.height;
    state.in_color_space = how.space == JCS_YCCK || how.space == JCS_CMYK ? JCS_CMYK : JCS_RGB;
    state.input_components = state.in_color_space == JCS_CMYK ? 4 : 3;
    jpeg_set_defaults(&state);
    jpeg_set_colorspace(&state, how.space);
    for (int i = 0; i < state.num_components && how.sampling[2 * i]; i++) {
        state.comp_info[i].h_samp_factor = how.sampling[2 * i] - '0';
        state.comp_info[i].v_samp_factor = how.sampling[2 * i + 1] - '0';
    }
    if (how.quality)
        jpeg_set_quality(&state, how.quality, FALSE);
    state.optimize_coding = how.quality > 0;
    plan_scans(&state, how.scans);
    state.restart_interval = how.restart_interval;
    state.arith_code = how.arithmetic;

    jpeg_start_compress(&state, TRUE);
    uint8_t exif[] = "Exif\0\0II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0?\0\0\0\0\0\0";
    *(uint8_t *)memchr(exif, '?', sizeof exif) = how.orientation;
    jpeg_write_marker(&state, JPEG_APP0 + 1, exif, sizeof exif);
    random_stream stream = random_open(0, 0, how.width, how.height);
    uint8_t *row = malloc(4 * how.width);
    while (state.next_scanline < state.image_height) {
        for (int i = 0; i < 4 * how.width; i++)
            row[i] = random_bits(&stream) >> (56 + 2 * i / how.width);
        jpeg_write_scanlines(&state, &row, 1);
    }
    jpeg_finish_compress(&state);
    jpeg_destroy_compress(&state);
    free(row);
    return (file_bytes){data, size};
}

/* Decodes with libjpeg's defaults, and places each pixel by EXIF's table of orientations. Gives the
 * number of libjpeg's warnings. */
static inline long check_whole(file_bytes file, recipe how, const decoded *whole)
{
    struct jpeg_error_mgr errors;
    struct jpeg_decompress_struct state = {.err = jpeg_std_error(&errors)};
    errors.output_message = ignore_message;
    jpeg_create_decompress(&state);
    jpeg_mem_src(&state, file.data, file.size);
    jpeg_read_header(&state, TRUE);
    state.out_color_space = state.num_components == 4 ? JCS_CMYK : JCS_RGB;
    state.scale_denom = 1U << test_halvings;
    jpeg_start_decompress(&state);
    how.width = (int)state.output_width;
    how.height = (int)state.output_height;
    uint8_t *row = malloc(4 * how.width);
    for (int y = 0, up = how.height - 1; y < how.height; y++, up--) {
        jpeg_read_scanlines(&state, &row, 1);
        for (int x = 0, back = how.width - 1; x < how.width; x++, back--) {
            const int places[][2] = {{y, x}, {y, x},  {y, back},  {up, back}, {up, x},
                                     {x, y}, {x, up}, {back, up}, {back, y}};
            const int *place = places[how.orientation];
            uint8_t *pixel = row + state.output_components * x;
            for (int i = 0; state.output_components == 4 && i < 3; i++)
                pixel[i] = (pixel[i] * pixel[3] + 127) / 255;
            if (memcmp(pixel_at(whole, place[0], place[1]), pixel, 3) != 0)
                fail_msg("%dx%d, sampling %s, scans %d: row %d, column %d is not libjpeg's",
                         how.width, how.height, how.sampling, how.scans, y, x);
        }
    }
    jpeg_destroy_decompress(&state);
    free(row);
    return errors.num_warnings;
}

#endif
