/* The scalar reference of each JPEG kernel. */
#include "kernels/kernels.h"

#include "kernels/jpeg/band_loops.h"
#include "kernels/jpeg/lane_loops.h"
#include "kernels/jpeg/pixel.h"

size_t jpeg_unstuff(const uint8_t *source, size_t size, uint8_t *target, size_t *written)
{
    const uint8_t *next = source, *end = source + size;
    uint8_t *filled = target;
    for (;;) {
        const uint8_t *prefix = memchr(next, UINT8_MAX, end - next);
        if (!prefix || prefix + 1 == end || prefix[1] != 0) {
            const uint8_t *stop = prefix ? prefix : end;
            *written = (uint8_t *)mempcpy(filled, next, stop - next) - target;
            return stop - source;
        }
        filled = mempcpy(filled, next, prefix + 1 - next);
        next = prefix + 2;
    }
}

void jpeg_idct_exactly(const int16_t *block, const uint16_t *quantisation, uint8_t *samples,
                       ptrdiff_t stride)
{
    jpeg_idct(block, quantisation, samples, stride);
}

static void idct(const jpeg_blocks *blocks, const uint16_t *quantisation, uint8_t *samples,
                 ptrdiff_t stride)
{
    for (int i = 0; i < blocks->count; i++, samples += JPEG_BLOCK_SIZE) {
        int16_t *block = jpeg_block_at(blocks, i);
        jpeg_idct_exactly(block, quantisation, samples, stride);
        memset(block, 0, JPEG_BLOCK_VALUES * sizeof *block);
    }
}

static void upsample_row(const uint8_t *near, const uint8_t *far, int64_t count, int even_bias,
                         int odd_bias, uint8_t *target)
{
    for (int64_t x = 0; x < count; x++) {
        target[2 * x] = jpeg_interpolate(near[x], near[x - 1], far[x], far[x - 1], even_bias);
        target[2 * x + 1] = jpeg_interpolate(near[x], near[x + 1], far[x], far[x + 1], odd_bias);
    }
}

static void blend_rows(const uint8_t *restrict near, const uint8_t *restrict far, int64_t count,
                       int bias, uint8_t *restrict target)
{
    /* In runs of a fixed length, which compilers turn into vectors. */
    enum { RUN = 16 };
    for (; count > 0; count -= RUN, near += RUN, far += RUN, target += RUN) {
        for (int x = 0; x < RUN; x++)
            target[x] = jpeg_interpolate(near[x], near[x], far[x], far[x], bias);
    }
}

static void ycbcr_to_rgb(const uint8_t *const rows[3], int64_t count, uint8_t *target)
{
    const uint8_t *luma = rows[0], *cb = rows[1], *cr = rows[2];
    for (int64_t x = 0; x < count; x++)
        jpeg_ycbcr_to_rgb(luma[x], cb[x], cr[x], target + 3 * x);
}

static void interleave(const uint8_t *const rows[3], int64_t count, uint8_t *target)
{
    for (int channel = 0; channel < 3; channel++) {
        const uint8_t *row = rows[channel];
        for (int64_t x = 0; x < count; x++)
            target[3 * x + channel] = row[x];
    }
}

void fill_jpeg(kernels *table)
{
    table->jpeg = (jpeg_kernels){.unstuff = jpeg_unstuff,
                                 .decode_lanes = decode_lanes,
                                 .walk_lanes = walk_lanes,
                                 .start_band = start_band,
                                 .refine_band = refine_band,
                                 .idct = idct,
                                 .idct_reduced = jpeg_idct_reduced,
                                 .upsample_row = upsample_row,
                                 .blend_rows = blend_rows,
                                 .ycbcr_to_rgb = ycbcr_to_rgb,
                                 .interleave = interleave};
}
