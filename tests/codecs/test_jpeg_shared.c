/* The functions that a device shares, put together as it would, give libjpeg's pixels. */
#include "jpeg_files.h"

#include "codecs/jpeg/decoder.h"
#include "kernels/jpeg/entropy.h"
#include "kernels/jpeg/pixel.h"

enum { WIDTH = 131, HEIGHT = 99, PLANE_SIZE = 160 };

static uint8_t planes[3][PLANE_SIZE * PLANE_SIZE], pixels[HEIGHT][WIDTH][3];

static void decode_mcu_alone(const jpeg_decoder *decoder, int mcu)
{
    const jpeg_scan *scan = &decoder->scan;
    int16_t blocks[JPEG_MAX_MCU_BLOCKS * JPEG_BLOCK_VALUES] = {0}, *block = blocks;
    jpeg_point point;
    int start = jpeg_seek(decoder, mcu, &point);
    uint32_t end = decoder->interval_ends[mcu / scan->interval_mcus];
    assert_true(jpeg_read_mcus(scan, decoder->data, end, &point, mcu - start, NULL));
    assert_true(jpeg_read_mcus(scan, decoder->data, end, &point, 1, blocks));
    for (int i = 0; i < decoder->frame.component_count; i++) {
        const jpeg_component *each = &decoder->frame.components[i];
        for (int j = 0; j < each->h * each->v; j++, block += JPEG_BLOCK_VALUES) {
            int y = 8 * (mcu / scan->columns * each->v + j / each->h);
            int x = 8 * (mcu % scan->columns * each->h + j % each->h);
            jpeg_idct(block, each->quantisation, &planes[i][y * PLANE_SIZE + x], PLANE_SIZE);
        }
    }
}

static void make_pixel_alone(const jpeg_frame *frame, int y, int x)
{
    for (int i = 0; i < 3; i++)
        pixels[y][x][i] = jpeg_upsample(&frame->components[i], planes[i], 0, PLANE_SIZE, y, x);
    jpeg_convert_colour(frame->colour, pixels[y][x]);
}

static void each_mcu_and_each_pixel_can_be_made_alone(void **state)
{
    (void)state;
    for (size_t i = 0; i < 2 * COUNT_OF(samplings); i++) {
        recipe how = {WIDTH, HEIGHT, JCS_YCbCr, samplings[i / 2],
                      .restart_interval = (int)i % 2 * 7};
        if (is_rare(how))
            continue;
        file_bytes file = make_jpeg(how);
        decoded result = {.pixels = {(uint8_t *)pixels, sizeof *pixels, 3}};
        image_job job = {
            .data = file.data, .size = file.size, .user = &result, .allocate = test_allocate};
        jpeg_decoder *decoder;
        assert_int_equal(jpeg_decoder_open(&job, &decoder), JPEG_OK);
        assert_int_equal(jpeg_find_points(decoder), JPEG_OK);
        for (int mcu = 0; mcu < decoder->scan.columns * decoder->scan.rows; mcu++)
            decode_mcu_alone(decoder, mcu);
        for (int pixel = 0; pixel < WIDTH * HEIGHT; pixel++)
            make_pixel_alone(&decoder->frame, pixel / WIDTH, pixel % WIDTH);
        check_whole(file, how, &result);
        decoded_free(&result);
        free(file.data);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_mcu_and_each_pixel_can_be_made_alone)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
