/* Checks the JPEG kernels. tests/codecs compares what they add up to with libjpeg. */
#include "harness.h"

#include "codecs/jpeg/parser.h"
#include "kernels/jpeg/entropy.h"
#include "kernels/jpeg/walker.h"

CHECK(jpeg_unstuff, 1000)
{
    size_t size = any_length(400, 4096), written = 0, *results = output(2 * sizeof *results);
    uint8_t *source = noise(size), *target = output_with_slack(size, 64);
    int64_t rarity = any_kind(60, 256) + 1;
    for (size_t i = 0; i < size; i++) {
        source[i] = below(rarity) ? below(UINT8_MAX) : UINT8_MAX;
        if (source[i] == UINT8_MAX && i + 1 < size && any_kind(20, 1))
            source[++i] = 0;
    }
    CALLING(jpeg.unstuff) results[0] = with->jpeg.unstuff(source, size, target, &written);
    results[1] = written;
    memset(target + written, 0, size - written);
}

/* Codes of every length, which leave few sequences of bits invalid. */
static void make_codes(jpeg_huffman *table, int most_run, int most_size)
{
    jpeg_table_definition codes = {{0, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 3}, {0}};
    for (int i = 1; i < 31; i++) {
        int run = (int)below(minimum(i, most_run) + 1),
            size = (int)below(minimum(i, most_size)) + 1;
        codes.symbols[i] = run << 4 | (run == JPEG_LONGEST_RUN ? 0 : size);
    }
    memcpy(codes.symbols, (uint8_t[]){1, most_size > 1 ? 2 : 1, 1, 0}, 4);
    jpeg_huffman_build(table, &codes);
}

static jpeg_lanes *make_lanes(jpeg_scan *scan, const uint8_t *data)
{
    *scan = (jpeg_scan){.component_count = 2,
                        .dc_table = {0, 1},
                        .ac_table = {2, 3},
                        .block_count = (int)any_length(JPEG_MAX_MCU_BLOCKS, 3)};
    scan->block_components[scan->block_count - 1] = 1;
    const jpeg_step *steps[4];
    for (int i = 0; i < 4; i++) {
        int bits = i < 2 ? JPEG_DC_LOOKUP_BITS : JPEG_AC_LOOKUP_BITS;
        jpeg_step *built = arena_take(scratch(), sizeof *built << bits);
        make_codes(&scan->tables[i], i < 2 ? 0 : JPEG_LONGEST_RUN, 15);
        jpeg_steps_build(built, bits, &scan->tables[i], i >= 2);
        steps[i] = built;
    }
    jpeg_lanes *lanes = arena_zeroed(scratch(), sizeof *lanes);
    jpeg_lanes_prepare(lanes, scan, steps, JPEG_AC_LOOKUP_BITS);
    lanes->data = data;
    lanes->scan = scan;
    return lanes;
}

static uint8_t *coded_data(size_t bytes)
{
    uint8_t *data = noise(bytes);
    for (size_t i = 0; i < bytes; i++)
        data[i] = below(256);
    return data;
}

static jpeg_lanes *at_their_starts(jpeg_lanes *lanes)
{
    for (size_t i = 0; i < JPEG_LANES; i++) {
        size_t first = JPEG_STATES + i * JPEG_LANE_VALUES;
        size_t last_mcu = first + JPEG_LANE_VALUES - lanes->mcu_values;
        lanes->lanes[i] = (jpeg_lane){101 * i, first - 1, .end_place = last_mcu + lanes->mcu_last};
    }
    return lanes;
}

enum { WALKED_BLOCKS = 40 };

static jpeg_walker *at_their_guesses(jpeg_walker *walker, uint32_t *ends)
{
    for (size_t i = 0; i < JPEG_LANES; i++, ends += WALKED_BLOCKS + JPEG_WALK_SLACK_BLOCKS)
        walker->lanes[i] = (jpeg_walk_lane){101 * i, 5000, &walker->states[walker->before_mcu],
                                            .block_end = ends, .end = ends + WALKED_BLOCKS};
    return walker;
}

CHECK(jpeg_lanes, 100)
{
    jpeg_scan scan;
    jpeg_lanes *lanes =
        make_lanes(&scan, coded_data((JPEG_LANE_BLOCKS + 1) * JPEG_BLOCK_MAX_BYTES));
    int count = (int)any_kind(JPEG_LANES, JPEG_LANES - 1) + 1, *stopped = output(2 * sizeof(int));
    CALLING(jpeg.decode_lanes) stopped[0] = with->jpeg.decode_lanes(at_their_starts(lanes), count);
    output_from(lanes->values, sizeof lanes->values);

    jpeg_walker *walker = arena_zeroed(scratch(), sizeof *walker);
    jpeg_walker_prepare(walker, &scan, JPEG_LEAP_LOOKUP_BITS);
    walker->data = lanes->data;
    walker->scan = &scan;
    uint32_t *ends = output(sizeof *ends * JPEG_LANES * (WALKED_BLOCKS + JPEG_WALK_SLACK_BLOCKS));
    CALLING(jpeg.walk_lanes)
    stopped[1] = with->jpeg.walk_lanes(at_their_guesses(walker, ends), count);
}

CHECK(jpeg_bands, 300)
{
    size_t count = any_length(12, 40), bytes = count * JPEG_BLOCK_MAX_BYTES;
    jpeg_scan scan = {.first = (int)any_kind(8, 0) + 1,
                      .last = JPEG_LAST - (int)any_kind(2, 0) * (int)below(50),
                      .low_bit = 1};
    const jpeg_band start = {&scan, coded_data(bytes + JPEG_BLOCK_MAX_BYTES), 0, 8 * bytes, 0};
    uint64_t *nonzero = memset(output(count * sizeof *nonzero), 0, count * sizeof *nonzero);
    size_t value_bytes = count * JPEG_BLOCK_VALUES * sizeof(int16_t),
           *ends = output(2 * sizeof *ends);
    int16_t *blocks = any_kind(3, 1) ? memset(output(value_bytes), 0, value_bytes) : NULL;
    jpeg_band band;
    make_codes(&scan.tables[0], 1, 10);
    CALLING(jpeg.start_band)
    {
        band = start;
        ends[0] = with->jpeg.start_band(&band, nonzero, blocks, (int)count) ? band.bit : 0;
    }
    if (!ends[0])
        return;
    scan.low_bit = 0;
    make_codes(&scan.tables[0], 6, 1);
    CALLING(jpeg.refine_band)
    {
        band = start;
        ends[1] = with->jpeg.refine_band(&band, nonzero, blocks, (int)count) ? band.bit : 0;
    }
}

CHECK(jpeg_idct, 2000)
{
    int count = (int)any_length(7, 8), bits = (int)any_kind(16, 4),
        factors = any_kind(4, 1) ? 20 : 65536;
    size_t values = (size_t)count * JPEG_BLOCK_VALUES;
    int16_t *coefficients = noise(values * sizeof(int16_t)),
            *blocks = output(values * sizeof(int16_t));
    uint16_t quantisation[JPEG_BLOCK_VALUES];
    for (size_t i = 0; i < JPEG_BLOCK_VALUES; i++)
        quantisation[i] = below(factors);
    for (size_t i = 0, used = 0; i < values; i++) {
        if (i % JPEG_BLOCK_VALUES == 0)
            used = (size_t)1 << any_kind(7, 6);
        coefficients[i] =
            (int16_t)(i % JPEG_BLOCK_VALUES < used ? below(2 << bits) - (1 << bits) : 0);
    }
    const jpeg_blocks run = {blocks, JPEG_BLOCK_VALUES, (ptrdiff_t)2 * JPEG_BLOCK_VALUES, count};
    const int sizes[2] = {JPEG_BLOCK_SIZE, 1 << any_kind(3, 2)};
    for (int i = 0; i < 2; i++) {
        ptrdiff_t width = (ptrdiff_t)count * sizes[i], stride = width + JPEG_BLOCK_SIZE;
        uint8_t *samples = output(sizes[i] * stride);
        size_t bytes = values * sizeof *blocks;
        if (i == 0) {
            CALLING(jpeg.idct)
            {
                memcpy(blocks, coefficients, bytes);
                with->jpeg.idct(&run, quantisation, samples, stride);
            }
        } else {
            CALLING(jpeg.idct_reduced)
            {
                memcpy(blocks, coefficients, bytes);
                with->jpeg.idct_reduced(&run, quantisation, sizes[i], samples, stride);
            }
        }
        output_from(blocks, bytes);
        for (ptrdiff_t row = 0; row < sizes[i]; row++)
            memset(samples + row * stride + width, 0, JPEG_BLOCK_SIZE);
    }
}

static const uint8_t *padded_row(int64_t count)
{
    return (uint8_t *)noise(1 + count + JPEG_SLACK_PIXELS) + 1;
}

CHECK(jpeg_upsampling, 300)
{
    int64_t count = any_length(150, 250);
    const uint8_t *near = padded_row(count), *far = padded_row(count);
    uint8_t *target = output_with_slack(2 * count, JPEG_SLACK_PIXELS);
    CALL(jpeg.upsample_row, near, far, count, turn % 2 ? 8 : 4, turn % 2 ? 7 : 8, target);
    target = output_with_slack(count, JPEG_SLACK_PIXELS);
    CALL(jpeg.blend_rows, near, far, count, turn % 2 ? 8 : 4, target);
}

/* Its rounds have every pair of Cb and Cr. */
CHECK(jpeg_colour, 256)
{
    int64_t count = 255 + any_length(130, 245);
    uint8_t *cb = noise(count + JPEG_SLACK_PIXELS), *cr = noise(count + JPEG_SLACK_PIXELS);
    for (int i = 0; i < 256; i++) {
        cb[i] = i;
        cr[i] = turn;
    }
    const uint8_t *rows[3] = {padded_row(count), cb, cr};
    uint8_t *target = output_with_slack(3 * count, (size_t)3 * JPEG_SLACK_PIXELS);
    CALL(jpeg.ycbcr_to_rgb, rows, count, target);
    target = output_with_slack(3 * count, (size_t)3 * JPEG_SLACK_PIXELS);
    CALL(jpeg.interleave, rows, count, target);
}
