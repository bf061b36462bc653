/* The device kernels' bodies, run over their whole grids on the host, against the CPU's kernels. */
#include "base/checked.h"
#include "base/random.h"
#include "base/tensor.h"
#include "check.h"
#include "device/record.h"
#include "kernels/colour/filter.h"
#include "kernels/element.h"
#include "kernels/paint.h"
#include "kernels/parts.h"
#include "plain_device.h"

static const stoker_dtype dtypes[] = {STOKER_UINT8, STOKER_FLOAT16, STOKER_BFLOAT16, STOKER_FLOAT32,
                                      STOKER_INT16};
static const stoker_value_map unchanged = {.size = sizeof unchanged};
static arena memory;
static random_stream draws;
static device_pool *buffers;

static int64_t between(int64_t lowest, int64_t highest)
{
    return random_integer(&draws, lowest, highest + 1);
}

static void *noise(size_t bytes)
{
    uint8_t *data = arena_take(&memory, bytes);
    for (size_t i = 0; i < bytes; i++) {
        uint64_t bits = random_bits(&draws);
        data[i] = bits & 256 ? (uint8_t)bits : (bits & 1) * 255;
    }
    return data;
}

static void forget_all(void)
{
    free_arrays();
    arena_reset(&memory);
}

/* ---- A picture that goes both ways ---- */

typedef struct trial {
    stoker_tensor expected; /* Made step by step by the CPU's kernels. */
    const lazy_picture *lazy;
} trial;

static stoker_tensor picture_of(int64_t height, int64_t width, int64_t channels, stoker_dtype dtype)
{
    stoker_tensor made = {sizeof made, NULL, dtype, 3, {height, width, channels}, .layout = "HWC"};
    tensor_set_contiguous(&made, arena_take(&memory, tensor_bytes(&made)));
    return made;
}

static trial start(int64_t height, int64_t width, int64_t channels)
{
    trial self = {.expected = picture_of(height, width, channels, STOKER_UINT8)};
    self.expected.data = noise(tensor_bytes(&self.expected));
    self.lazy = lazy_of_tensor(&self.expected, &memory);
    return self;
}

static void cut(trial *self, const stoker_region *region)
{
    const int64_t *shape = self->expected.shape;
    stoker_tensor made =
        picture_of(region_height(region), region_width(region), shape[2], STOKER_UINT8);
    axis rows = {{region->top, region->height},
                 made.shape[0],
                 {0, made.shape[0]},
                 .flip = region->flip_vertical};
    axis columns = {{region->left, region->width},
                    made.shape[1],
                    {0, made.shape[1]},
                    .flip = region->flip_horizontal};
    if (!region_is_inside(region, shape[0], shape[1])) {
        self->lazy = lazy_border(self->lazy, region, &memory);
        rows.crop.start = columns.crop.start = 0;
    }
    self->lazy = lazy_resample(self->lazy, &rows, &columns, region->filter, &memory);
    assert_true(tensor_cut(&self->expected, region, &made, scalar_kernels(), &memory));
    self->expected = made;
}

static stoker_patch any_patch(int64_t height, int64_t width, int64_t least)
{
    stoker_patch patch = {between(0, height - least), between(0, width - least), 0, 0};
    patch.height = between(least, height - patch.top);
    patch.width = between(least, width - patch.left);
    return patch;
}

static void any_region(trial *self)
{
    int64_t margin = between(0, 3) ? 0 : 9;
    stoker_patch patch =
        any_patch(self->expected.shape[0] + 2 * margin, self->expected.shape[1] + 2 * margin, 1);
    stoker_region region = {sizeof region, patch.top - margin, patch.left - margin,
                            patch.height,  patch.width,        .fill = {7, 300, -1, 99.5}};
    region.resized_height = between(0, 1) ? between(1, 140) : 0;
    region.resized_width = between(0, 1) ? between(1, 70) : 0;
    region.filter = (stoker_filter)between(0, STOKER_FILTER_BICUBIC_ALIASED);
    region.border = (stoker_border)between(0, STOKER_BORDER_SYMMETRIC);
    region.flip_horizontal = between(0, 1);
    region.flip_vertical = between(0, 1);
    cut(self, &region);
}

static void any_warp(trial *self)
{
    stoker_warp warp = {sizeof warp,
                        between(1, 70),
                        between(1, 40),
                        {1, 0, 0, 0, 1, 0, 0, 0, 1},
                        .fill = {1, 2, 3, 4}};
    for (int i = 0, count = between(0, 2) ? 6 : 8; i < count; i++)
        warp.matrix[i] += random_normal(&draws) * (i > 5 ? 0.01 : i % 3 == 2 ? 10 : 0.4);
    warp.filter = (stoker_filter)between(0, STOKER_FILTER_BICUBIC);
    warp.border = (stoker_border)between(0, STOKER_BORDER_SYMMETRIC);
    if (between(0, 3) == 0) {
        float *points = arena_take(&memory, warp.height * warp.width * 2 * sizeof *points);
        for (int64_t i = 0; i < warp.height * warp.width * 2; i++)
            points[i] = i % 97 == 5   ? NAN
                        : i % 89 == 3 ? INFINITY
                                      : (float)(30 * random_normal(&draws));
        warp.points = points;
    }
    stoker_tensor made = picture_of(warp.height, warp.width, self->expected.shape[2], STOKER_UINT8);
    assert_true(tensor_warp(&self->expected, &warp, &made, scalar_kernels(), &memory));
    self->lazy = lazy_warp(self->lazy, &warp, &memory);
    self->expected = made;
}

static void any_lookup(trial *self)
{
    const int64_t *shape = self->expected.shape;
    const uint8_t *tables = noise(shape[2] * TABLE_VALUES), *before = self->expected.data;
    self->expected = picture_of(shape[0], shape[1], shape[2], STOKER_UINT8);
    for (int64_t i = 0; i < stoker_tensor_count(&self->expected); i++)
        ((uint8_t *)self->expected.data)[i] = tables[i % shape[2] * TABLE_VALUES + before[i]];
    self->lazy = lazy_map(self->lazy, tables, &unchanged, STOKER_UINT8, scalar_kernels(), &memory);
}

/* One kind past the last adjustment is a blur. */
static void edit(trial *self, int kind)
{
    const int64_t *shape = self->expected.shape;
    const stoker_tensor made = picture_of(shape[0], shape[1], shape[2], STOKER_UINT8);
    const canvas source = {self->expected.data, false, 255, shape[0], shape[1], shape[2]};
    const canvas target = {made.data, false, 255, shape[0], shape[1], shape[2]};
    const canvas_context context = {scalar_kernels(), &memory};
    const double amount = random_uniform(&draws);
    if (kind > ADJUST_HUE) {
        const int64_t size[2] = {2 * between(0, 27) + 1, 2 * between(0, 27) + 1};
        assert_true(filter_gaussian(&context, size, 0.1 + 12 * amount, &source, &target));
        self->lazy = lazy_blur(self->lazy, size, 0.1 + 12 * amount, &memory);
    } else {
        const adjustment change = {kind, kind == ADJUST_HUE ? amount - 0.5 : 2 * amount, 0.9, 0.1};
        assert_true(adjust(&context, &change, &source, &target));
        self->lazy = lazy_adjust(self->lazy, &change, scalar_kernels(), &memory);
    }
    self->expected = made;
}

/* Pillow's formula. */
static void grey(trial *self)
{
    const int64_t *shape = self->expected.shape;
    const stoker_tensor made = picture_of(shape[0], shape[1], shape[2] - 2, STOKER_UINT8);
    const uint8_t *pixel = self->expected.data;
    uint8_t *level = made.data;
    for (int64_t i = 0; i < shape[0] * shape[1]; i++, pixel += shape[2]) {
        *level++ = (pixel[0] * 19595 + pixel[1] * 38470 + pixel[2] * 7471 + 0x8000) >> 16;
        if (shape[2] == 4)
            *level++ = pixel[3];
    }
    self->lazy = lazy_grey(self->lazy, &memory);
    self->expected = made;
}

static void any_erasure(trial *self)
{
    const stoker_tensor before = self->expected;
    stoker_patch patches[3];
    for (size_t i = 0; i < COUNT_OF(patches); i++)
        patches[i] = any_patch(before.shape[0], before.shape[1], 0);
    stoker_erasure erasure = {sizeof erasure, between(0, 3), patches, .fill = {0.25, 200, -3, 17}};
    if (between(0, 1)) {
        size_t bytes = stoker_dtype_size(before.dtype), count = 3 * stoker_tensor_count(&before);
        uint8_t *pixels = arena_take(&memory, count * bytes);
        for (size_t i = 0; i < count; i++)
            element_store(pixels + i * bytes, before.dtype, (double)between(0, 2550) / 10);
        erasure.pixels = pixels;
    }
    self->expected = picture_of(before.shape[0], before.shape[1], before.shape[2], before.dtype);
    tensor_pack(&before, self->expected.data);
    paint_erasure(&self->expected, &erasure);
    self->lazy = lazy_erase(self->lazy, &erasure, &memory);
}

static void any_map(trial *self, stoker_dtype dtype)
{
    static const double scale[] = {0.0171, 0.93, -1.7, 3}, offset[] = {-2.1179, 0.4, 250, 0};
    const int64_t *shape = self->expected.shape;
    const stoker_value_map map = {sizeof map, between(0, 1) ? shape[2] : between(0, 1), scale,
                                  offset};
    stoker_tensor made = picture_of(shape[0], shape[1], shape[2], dtype);
    const picture from = part_of(&self->expected, 0, 1), to = part_of(&made, 0, 1);
    row_store store;
    assert_true(row_store_open(&store, scalar_kernels(), from.dtype, &to, &map, &memory));
    for (int64_t y = 0; y < from.height; y++)
        row_store_put(&store, y, from.data + y * from.row_stride);
    self->lazy = lazy_map(self->lazy, NULL, &map, dtype, scalar_kernels(), &memory);
    self->expected = made;
}

/* Runs the passes, compares the result, and gives the passes. */
static const pass_list *finish(const trial *self, bool planar)
{
    staging pinned;
    pass_list *list;
    batch_allowance checks = {0};
    for (int feature = 0; feature < DEVICE_FEATURES; feature++)
        checks.checks[feature] = 1;
    staging_open(&pinned, buffers, buffers->staging_bytes);
    assert_ok(lazy_record(self->lazy, planar, &pinned, &checks, chosen_kernels(), &memory, &list,
                          &failure));
    assert_true(list->is_checked);
    const pass_result *on_host = pass_results(list);
    device_pass *pass = list->passes;
    move_out(&pinned, &pass->source,
             (size_t)pass->source_height * pass->source_width *
                 (pass->channels + (pass->edit == EDIT_GREY ? GREY_DROPS_CHANNELS : 0)));
    for (size_t i = 0; i < list->count; i++) {
        pass = &list->passes[i];
        if (i > 0)
            pass->source = pass[-1].target;
        move_pass_out(&pinned, pass);
        launch(pass_kernel(pass),
               divide_up(pass->width, TILE_COLUMNS) * divide_up(pass->height, TILE_ROWS), pass, 1,
               sizeof *pass);
        assert_true(memcmp(array_at(pass->target), on_host->values, on_host->bytes) == 0);
        on_host = pass_result_next(on_host);
    }
    staging_close(&pinned, NULL, 0);
    stoker_tensor ordered = self->expected;
    for (int axis = 0; planar && axis < 3; axis++) {
        ordered.shape[axis] = self->expected.shape[(axis + 2) % 3];
        ordered.strides[axis] = self->expected.strides[(axis + 2) % 3];
    }
    void *expected = arena_take(&memory, tensor_bytes(&ordered));
    tensor_pack(&ordered, expected);
    assert_true(memcmp(array_at(pass->target), expected, tensor_bytes(&ordered)) == 0);
    return list;
}

static void resize(trial *self, int64_t height, int64_t width, stoker_filter filter)
{
    const int64_t *shape = self->expected.shape;
    cut(self, &(stoker_region){sizeof(stoker_region), 0, 0, shape[0], shape[1], height, width,
                               .filter = filter});
}

/* ---- Tests ---- */

TEST(resizing_gives_the_bytes_of_the_cpu_at_the_edges_of_tiles)
{
    const int64_t heights[] = {1, 7, 63, 64, 65, 129}, widths[] = {1, 31, 32, 33, 65};
    const size_t filters = STOKER_FILTER_BICUBIC_ALIASED + 1;
    for (size_t i = 0; i < COUNT_OF(heights) * COUNT_OF(widths) * filters; i++, forget_all()) {
        trial self = start(between(1, 200), between(1, 100), between(1, DEVICE_CHANNELS));
        resize(&self, heights[i % 6], widths[i / 6 % 5], (stoker_filter)(i / 30));
        any_map(&self, dtypes[between(0, COUNT_OF(dtypes) - 1)]);
        assert_int_equal(finish(&self, between(0, 1))->count, 1);
    }
}

TEST(every_height_of_band_is_right_down_to_a_filter_too_tall_for_shared_memory)
{
    int32_t bands = 0;
    bool unshared = false;
    for (int64_t height = 70; height < 6000; height += height / 3, forget_all()) {
        trial self = start(height, 9, 3);
        resize(&self, 70, 35, STOKER_FILTER_BICUBIC);
        cut(&self,
            &(stoker_region){sizeof(stoker_region), 0, 0, 70, 35, .flip_vertical = between(0, 1)});
        int32_t band = finish(&self, true)->passes[0].band;
        bands |= band;
        unshared |= band == 0;
    }
    assert_int_equal(bands, 2 * TILE_ROWS - 1);
    assert_true(unshared);
}

TEST(any_chain_of_steps_gives_the_bytes_of_the_cpu)
{
    void (*const steps[])(trial *) = {any_region, any_region, any_warp, any_lookup, any_erasure};
    size_t most_passes = 0;
    for (int round = 0; round < 600; round++, forget_all()) {
        trial self = start(between(1, 90), between(1, 60), between(1, DEVICE_CHANNELS));
        for (int64_t left = between(0, 5); left > 0; left--)
            steps[between(0, COUNT_OF(steps) - 1)](&self);
        for (int64_t left = between(0, 2); left > 0; left--) {
            any_map(&self, dtypes[between(0, COUNT_OF(dtypes) - 1)]);
            if (between(0, 1))
                any_erasure(&self);
        }
        most_passes = maximum(most_passes, finish(&self, between(0, 1))->count);
    }
    assert_true(most_passes >= 4);
}

TEST(every_change_of_colour_and_every_blur_gives_the_bytes_of_the_cpu)
{
    for (int i = 0; i < 560; i++, forget_all()) {
        trial self = start(between(1, i % 3 ? 90 : 4), between(1, i % 5 ? 70 : 4), between(1, 4));
        if (between(0, 1))
            any_region(&self);
        /* Noise has every level, which leaves nothing to stretch. */
        if (between(0, 1))
            edit(&self, ADJUST_LINEAR);
        if (self.expected.shape[2] >= 3 && between(0, 3) == 0)
            grey(&self);
        edit(&self, (int)minimum(i % 14 + i / 280 * 7, ADJUST_HUE + 1));
        if (between(0, 2) == 0)
            edit(&self, (int)between(0, ADJUST_HUE + 1));
        if (between(0, 2) == 0)
            any_region(&self);
        any_map(&self, dtypes[between(0, COUNT_OF(dtypes) - 1)]);
        finish(&self, between(0, 1));
    }
}

TEST(crop_resize_flip_colour_normalize_and_erase_are_one_pass)
{
    trial self = start(90, 120, 3);
    cut(&self, &(stoker_region){sizeof(stoker_region), 5, 9, 70, 100, .flip_vertical = false});
    resize(&self, 48, 48, STOKER_FILTER_BILINEAR);
    any_lookup(&self);
    cut(&self, &(stoker_region){sizeof(stoker_region), 3, 4, 40, 40, .flip_horizontal = true});
    any_erasure(&self);
    any_map(&self, STOKER_FLOAT16);
    any_erasure(&self);
    assert_int_equal(finish(&self, true)->count, 1);
    forget_all();
}

TEST(a_photo_far_larger_than_the_result_is_shrunk_before_it_is_sent)
{
    void (*const steps[])(trial *) = {any_lookup, any_erasure, any_warp};
    for (int round = 0; round < 12; round++, forget_all()) {
        trial self = start(300, 400, 3);
        for (int i = 0; i < round % 4; i++)
            steps[i](&self);
        resize(&self, 20, 30, STOKER_FILTER_BILINEAR);
        any_map(&self, STOKER_FLOAT32);
        const device_pass *first = finish(&self, true)->passes;
        assert_true(first->source_height * first->source_width <= 70 * 40);
    }
}

TEST(mixing_gives_the_bytes_of_the_cpu)
{
    enum { ROWS = 3, CHANNELS = 3 };
    for (int round = 0; round < 64; round++, forget_all()) {
        uint32_t height = between(1, 45), width = between(1, 45), planar = round / 4 % 2;
        stoker_tensor source = {
            sizeof source,   NULL, dtypes[round % 4], 4, {ROWS, height, width, CHANNELS},
            .layout = "NHWC"};
        if (planar)
            source = (stoker_tensor){
                sizeof source,   NULL, source.dtype, 4, {ROWS, CHANNELS, height, width},
                .layout = "NCHW"};
        tensor_set_contiguous(&source, arena_take(&memory, tensor_bytes(&source)));
        for (int64_t i = 0; i < stoker_tensor_count(&source); i++)
            element_store((char *)source.data + i * source.strides[3], source.dtype,
                          (double)between(-99, 2600) / 10);
        stoker_tensor expected = source;
        expected.data = arena_take(&memory, tensor_bytes(&source));
        const double weights[] = {1, 0.5, 0, random_uniform(&draws)};
        const stoker_patch patch = any_patch(height, width, 0);
        const stoker_mix mix = {sizeof mix, (int64_t[ROWS]){2, 1, 0}, weights[round / 8 % 4],
                                patch};
        paint_mix(&source, &mix, &expected);

        size_t bytes = source.strides[0];
        device_mix records[ROWS];
        for (int row = 0; row < ROWS; row++) {
            records[row] =
                (device_mix){new_array((char *)source.data + row * bytes, bytes),
                             new_array((char *)source.data + mix.partners[row] * bytes, bytes),
                             new_array(NULL, bytes),
                             height * width * CHANNELS,
                             planar ? 1 : CHANNELS,
                             width,
                             height,
                             patch.top,
                             patch.left,
                             patch.height,
                             patch.width,
                             (float)mix.weight,
                             (float)(1 - mix.weight),
                             source.dtype,
                             mix.weight != 1};
        }
        launch(DEVICE_MIX, divide_up(records[0].values, MIX_BLOCK_VALUES), records, ROWS,
               sizeof *records);
        for (int row = 0; row < ROWS; row++)
            assert_true(memcmp(array_at(records[row].target), (char *)expected.data + row * bytes,
                               bytes) == 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(resizing_gives_the_bytes_of_the_cpu_at_the_edges_of_tiles),
        cmocka_unit_test(every_height_of_band_is_right_down_to_a_filter_too_tall_for_shared_memory),
        cmocka_unit_test(any_chain_of_steps_gives_the_bytes_of_the_cpu),
        cmocka_unit_test(every_change_of_colour_and_every_blur_gives_the_bytes_of_the_cpu),
        cmocka_unit_test(crop_resize_flip_colour_normalize_and_erase_are_one_pass),
        cmocka_unit_test(a_photo_far_larger_than_the_result_is_shrunk_before_it_is_sent),
        cmocka_unit_test(mixing_gives_the_bytes_of_the_cpu),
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
