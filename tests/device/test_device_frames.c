/* Clips of YUV frames through the device kernels' bodies, against the formula and the CPU. */
#include <math.h>

#include "base/random.h"
#include "check.h"
#include "device/record.h"
#include "plain_device.h"

enum { FRAMES = 3 };

static arena memory;
static random_stream draws;
static device_pool *buffers;

static int64_t between(int64_t lowest, int64_t highest)
{
    return random_integer(&draws, lowest, highest + 1);
}

static image_rectangle any_area(int64_t height, int64_t width)
{
    image_rectangle area = {between(0, height - 1), between(0, width - 1), 0, 0};
    area.height = between(1, height - area.top);
    area.width = between(1, width - area.left);
    return area;
}

/* Each plane ends with its last sample. */
static video_frame any_frame(int64_t height, int64_t width, orientation turn)
{
    const int depth = 8 + 2 * (int)between(0, 2), bytes = depth > 8 ? 2 : 1;
    video_frame frame = {
        height, width, turn,
        .format = {depth, (int)between(0, 1), (int)between(0, 1), between(0, 1), 0.2126, 0.0722}};
    for (int plane = 0; plane < YUV_PLANES; plane++) {
        const int64_t rows = divide_up(height, 1 + (plane && frame.format.row_shift));
        const int64_t columns = divide_up(width, 1 + (plane && frame.format.column_shift));
        uint8_t *samples = array_at(new_array(NULL, rows * columns * bytes));
        for (int64_t i = 0; i < rows * columns; i++) {
            const uint16_t value = (uint16_t)between(0, (1 << depth) - 1);
            if (depth > 8)
                ((uint16_t *)samples)[i] = value;
            else
                samples[i] = (uint8_t)value;
        }
        frame.planes[plane] = samples;
        frame.strides[plane] = columns * bytes;
    }
    return frame;
}

static double sample_at(const video_frame *frame, int plane, int64_t row, int64_t column)
{
    const yuv_format *format = &frame->format;
    const double unit = 1 << (format->depth - 8), top = (1 << format->depth) - 1;
    row >>= plane ? format->row_shift : 0;
    column >>= plane ? format->column_shift : 0;
    const uint8_t *start = frame->planes[plane] + row * frame->strides[plane];
    const double value = format->depth > 8 ? ((const uint16_t *)start)[column] : start[column];
    if (plane)
        return (value - 128 * unit) / (format->full_range ? top : 224 * unit);
    return format->full_range ? value / top : (value - 16 * unit) / (219 * unit);
}

/* BT.709's formula, at a place of the upright frame. */
static void assert_pixel(const uint8_t *rgb, const video_frame *frame, int64_t y, int64_t x)
{
    int64_t row = frame->turn.transpose ? x : y, column = frame->turn.transpose ? y : x;
    row = frame->turn.reverse_rows ? frame->height - 1 - row : row;
    column = frame->turn.reverse_columns ? frame->width - 1 - column : column;
    const double luma = sample_at(frame, 0, row, column);
    const double blue = luma + 1.8556 * sample_at(frame, 1, row, column);
    const double red = luma + 1.5748 * sample_at(frame, 2, row, column);
    const double exact[] = {red, (luma - 0.2126 * red - 0.0722 * blue) / 0.7152, blue};
    for (int channel = 0; channel < 3; channel++)
        assert_true(fabs(rgb[channel] - 255 * fmin(fmax(exact[channel], 0), 1)) < 0.6);
}

static void convert(pass_list *list, const staging *pinned)
{
    device_frame *frame = &list->frame;
    const size_t samples = 2 * (size_t)frame->cr_start - frame->cb_start;
    const size_t pixels = (size_t)frame->area.height * frame->area.width;
    move_out(pinned, &frame->samples, samples * (frame->matrix.depth > 8 ? 2 : 1));
    frame->target = new_array(NULL, size_round_up(pixels, GROUP_PIXELS) * 3);
    launch(DEVICE_FRAME, COLOUR_PARTS, frame, 1, sizeof *frame);
    const pass_result *on_host = pass_results(list);
    assert_int_equal(on_host->bytes, pixels * 3);
    assert_memory_equal(array_at(frame->target), on_host->values, on_host->bytes);
    list->passes[0].source = frame->target;
}

/* Gives a frame's pixels once they have proved to be the CPU's. */
static const uint8_t *run_frame(pass_list *list, const staging *pinned)
{
    assert_true(list->is_checked && list->count == 1);
    device_pass *pass = list->passes;
    const pass_result *on_host = pass_results(list);
    if (list->source == SOURCE_YUV) {
        convert(list, pinned);
        on_host = pass_result_next(on_host);
    } else {
        move_out(pinned, &pass->source, (size_t)pass->source_height * pass->source_width * 3);
    }
    move_pass_out(pinned, pass);
    launch(DEVICE_RESAMPLE,
           divide_up(pass->width, TILE_COLUMNS) * divide_up(pass->height, TILE_ROWS), pass, 1,
           sizeof *pass);
    assert_memory_equal(array_at(pass->target), on_host->values, on_host->bytes);
    return array_at(pass->target);
}

/* The decoder keeps `kept` of each upright frame, and a later step cuts `cut` out of that. */
static void check_clip(const video_frame frames[FRAMES], image_rectangle kept, image_rectangle cut)
{
    frame_part parts[FRAMES];
    clip_frame clip[FRAMES];
    for (int i = 0; i < FRAMES; i++) {
        const frame_part part = frame_part_of(&frames[i], kept);
        parts[i] =
            frame_part_pack(&part, array_at(new_array(NULL, frame_part_packed_bytes(&part))));
        clip[i] = (clip_frame){.yuv = &parts[i]};
    }
    const picture each = {NULL, STOKER_UINT8, kept.height, kept.width, 3, 3 * kept.width, 3, 1};
    axis rows = axis_whole(kept.height), columns = axis_whole(kept.width);
    axis_cut(&rows, cut.top, cut.height);
    axis_cut(&columns, cut.left, cut.width);
    const lazy_picture *lazy = lazy_resample(lazy_of_frames(clip, FRAMES, &each, "", &memory),
                                             &rows, &columns, STOKER_FILTER_NEAREST, &memory);
    staging pinned;
    pass_list *list;
    batch_allowance checks = {0};
    checks.checks[DEVICE_FRAME] = FRAMES;
    staging_open(&pinned, buffers, buffers->staging_bytes);
    assert_ok(
        lazy_record(lazy, false, &pinned, &checks, chosen_kernels(), &memory, &list, &failure));
    for (int i = 0; i < FRAMES; i++, list = pass_list_next(list)) {
        assert_int_equal(list->source, SOURCE_YUV);
        const uint8_t *rgb = run_frame(list, &pinned);
        for (int64_t at = 0; at < cut.height * cut.width; at++)
            assert_pixel(rgb + 3 * at, &frames[i], kept.top + cut.top + at / cut.width,
                         kept.left + cut.left + at % cut.width);
    }
    assert_null(list);
    staging_close(&pinned, NULL, 0);
    free_arrays();
    arena_reset(&memory);
}

TEST(any_part_of_frames_of_any_format_and_turn_is_converted_as_on_the_cpu)
{
    for (int round = 0; round < 160; round++) {
        const orientation turn = {round & 1, round & 2, round & 4};
        const int64_t height = between(1, round % 3 ? 60 : 3), width = between(1, 90);
        video_frame frames[FRAMES];
        for (int i = 0; i < FRAMES; i++)
            frames[i] =
                any_frame(turn.transpose ? width : height, turn.transpose ? height : width, turn);
        const image_rectangle kept = any_area(height, width);
        check_clip(frames, kept, any_area(kept.height, kept.width));
    }
}

TEST(a_frame_with_more_groups_than_threads_is_converted_whole)
{
    const image_rectangle whole = {0, 0, 181, 203};
    video_frame frames[FRAMES];
    for (int i = 0; i < FRAMES; i++)
        frames[i] = any_frame(whole.height, whole.width, (orientation){0});
    check_clip(frames, whole, whole);
}

TEST(the_worker_shrinks_large_frames_once_they_have_filled_the_batch)
{
    enum { SIDE = 300, SMALL = 8 };
    const video_frame frame = any_frame(SIDE, SIDE, (orientation){.transpose = true});
    const frame_part part = frame_part_of(&frame, (image_rectangle){0, 0, SIDE, SIDE});
    const clip_frame clip[FRAMES] = {{.yuv = &part}, {.yuv = &part}, {.yuv = &part}};
    const picture each = {NULL, STOKER_UINT8, SIDE, SIDE, 3, (int64_t)3 * SIDE, 3, 1};
    const axis shrinking = {{0, SIDE}, SMALL, {0, SMALL}, .flip = true};
    const lazy_picture *lazy =
        lazy_resample(lazy_of_frames(clip, FRAMES, &each, "", &memory), &shrinking, &shrinking,
                      STOKER_FILTER_BICUBIC, &memory);
    staging pinned;
    pass_list *list;
    batch_allowance allowance = {.large_pixels = (int64_t)SIDE * SIDE};
    allowance.checks[DEVICE_RESAMPLE] = FRAMES;
    staging_open(&pinned, buffers, buffers->staging_bytes);
    assert_ok(
        lazy_record(lazy, false, &pinned, &allowance, chosen_kernels(), &memory, &list, &failure));
    assert_int_equal(list->source, SOURCE_YUV);
    const uint8_t *first = run_frame(list, &pinned);
    for (int i = 1; i < FRAMES; i++) {
        list = pass_list_next(list);
        assert_true(list->source == SOURCE_HOST && list->passes[0].source_width == SMALL);
        assert_memory_equal(run_frame(list, &pinned), first, (size_t)SMALL * SMALL * 3);
    }
    staging_close(&pinned, NULL, 0);
    free_arrays();
    arena_reset(&memory);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_part_of_frames_of_any_format_and_turn_is_converted_as_on_the_cpu),
        cmocka_unit_test(a_frame_with_more_groups_than_threads_is_converted_whole),
        cmocka_unit_test(the_worker_shrinks_large_frames_once_they_have_filled_the_batch),
    };
    buffers = plain_device_open();
    if (!buffers)
        return 1;
    draws = random_open(0, 0, 0, 0);
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    device_pool_release(buffers);
    arena_free(&memory);
    return failed;
}
