/* The kernels that resize, mirror and convert rows of pixels. */
#include <math.h>
#include <stdlib.h>

#include "harness.h"
#include "kernels/taps.h"

enum { WIDEST = 150, MOST_CHANNELS = 5, MOST_ROWS = 13, USUAL = 224 };

static const uint8_t *source_row(int64_t bytes)
{
    return noise(bytes + MEMORY_ALIGNMENT);
}

static taps taps_for(const axis *along, stoker_filter filter, taps_use use)
{
    taps table;
    if (!taps_make(&table, along, filter, use, scratch()))
        abort();
    return table;
}

CHECK(filter_row, 200 * WIDEST)
{
    const int64_t sizes[] = {1, 2, 7, 40, 67, 101, 150, 333, 1200, 1 + below(700)};
    const int64_t width = any_length(WIDEST, USUAL), size = sizes[any_kind(COUNT_OF(sizes), 7)];
    const int channels = 1 + (int)any_kind(MOST_CHANNELS, 2);
    const axis along = {{0, size}, width, {0, width}, .flip = below(3) == 0};
    taps table = taps_for(&along, any_kind(STOKER_FILTER_BICUBIC_TORCH + 1, STOKER_FILTER_BILINEAR),
                          TAPS_ACROSS);
    const uint8_t *source = source_row(size * channels);
    uint8_t *target = output_with_slack(width * channels, ROW_SLACK_BYTES);
    CALL(rows.prepare_row, &table, channels, scratch());
    CALL(rows.filter_row, source, &table, channels, target);
}

CHECK(blend_rows, 30 * WIDEST)
{
    const int64_t count = any_length(WIDEST, 3 * USUAL);
    const axis along = {{0, 1 + any_kind(MOST_ROWS, 4)}, 3, {below(3), 1}, .flip = false};
    const taps table = taps_for(
        &along, any_kind(2, 0) ? STOKER_FILTER_LANCZOS : STOKER_FILTER_BILINEAR, TAPS_DOWN);
    const uint8_t *rows[MOST_ROWS];
    for (int row = 0; row < table.width; row++)
        rows[row] = source_row(count);
    uint8_t *target = output(count);
    CALL(rows.blend_rows, rows, table.weights, table.width, table.shift, count, target);
}

CHECK(split_and_mirror_row, 5 * WIDEST)
{
    const int64_t pixels = any_length(WIDEST, USUAL);
    const int channels = 1 + (int)(turn / WIDEST + 2) % MOST_CHANNELS;
    const uint8_t *source = source_row(pixels * channels);
    uint8_t *planes = output((pixels + 3) * channels), *mirrored = output(pixels * channels);
    CALL(rows.split_row, source, pixels, channels, planes, pixels + 3);
    CALL(rows.mirror_row, source, pixels, channels, mirrored);
}

/* Also where float16 overflows or underflows. */
CHECK(convert_row, 3 * 47 * WIDEST)
{
    const stoker_dtype dtypes[] = {STOKER_FLOAT32, STOKER_FLOAT16, STOKER_BFLOAT16};
    pattern map = {.dtype = dtypes[turn / WIDEST % 3], .streams = any_kind(5, 1) == 0};
    const int64_t count = map.streams ? 32 * (1 + below(7)) : any_length(WIDEST, USUAL);
    const int exponent = 12 - (int)(turn / WIDEST / 3);
    for (int i = 0; i < PATTERN_LENGTH; i++) {
        map.scale[i] = ldexpf(i % 2 ? 1 : (float)within(3), exponent);
        map.offset[i] = ldexpf((float)(below(8193) - 4096), exponent);
    }
    const uint8_t *source = source_row(count);
    void *target = output(count * stoker_dtype_size(map.dtype));
    CALL(rows.convert_row, source, count, &map, target);
}
