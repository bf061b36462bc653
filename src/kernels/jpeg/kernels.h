/* The kernels that decode a JPEG. */
#ifndef STOKER_KERNELS_JPEG_KERNELS_H
#define STOKER_KERNELS_JPEG_KERNELS_H

#include "kernels/jpeg/description.h"

struct jpeg_lanes;
struct jpeg_walker;

/* The kernels on rows may read and write this many pixels past the end of a row. */
enum { JPEG_SLACK_PIXELS = 128 };

/* Blocks that lie side by side in a picture. In memory, each odd one is `to_odd` values after the
 * one before it, and each even one `to_even` after the last even one. All are aligned to 64 bytes.
 */
typedef struct jpeg_blocks {
    int16_t *first;
    ptrdiff_t to_odd, to_even;
    int count;
} jpeg_blocks;

static inline int16_t *jpeg_block_at(const jpeg_blocks *blocks, int number)
{
    return blocks->first + number / 2 * blocks->to_even + number % 2 * blocks->to_odd;
}

/* A place in one of a progressive JPEG's scans of AC coefficients. */
typedef struct jpeg_band {
    const jpeg_scan *scan;
    const uint8_t *data;
    size_t bit, end_bit;
    unsigned end_run; /* The blocks to come that have no more symbols. */
} jpeg_band;

/* Reads `count` blocks of one restart interval, or with NULL steps over them. Either way it keeps
 * each one's `nonzero`, a bit for each place. False if the data is invalid or too short. */
typedef bool jpeg_band_kernel(jpeg_band *band, uint64_t *nonzero, int16_t *blocks, int count);

typedef struct jpeg_kernels {
    /* Copies a scan's data without its stuffed zeros, up to the first 0xff that has none after it.
     * Gives how many bytes it took. Reads nothing past `size`, and may write 64 bytes too many. */
    size_t (*unstuff)(const uint8_t *source, size_t size, uint8_t *target, size_t *written);
    /* These two run the first `count` lanes until one has ended or failed, and give its number. */
    int (*decode_lanes)(struct jpeg_lanes *lanes, int count);
    int (*walk_lanes)(struct jpeg_walker *walker, int count);
    jpeg_band_kernel *start_band, *refine_band;
    /* Leaves the blocks zeroed. May write the samples of one block too many. */
    void (*idct)(const jpeg_blocks *blocks, const uint16_t *quantisation, uint8_t *samples,
                 ptrdiff_t stride);
    /* Likewise, to 4, 2 or 1 samples along each side of a block. May write 8 samples too many. */
    void (*idct_reduced)(const jpeg_blocks *blocks, const uint16_t *quantisation, int size,
                         uint8_t *samples, ptrdiff_t stride);
    /* Two pixels for each of `count` samples, from the nearest row and the next nearest. Reads the
     * sample before each row, and the one after. */
    void (*upsample_row)(const uint8_t *near, const uint8_t *far, int64_t count, int even_bias,
                         int odd_bias, uint8_t *target);
    /* The same for a component that has a sample in every column. */
    void (*blend_rows)(const uint8_t *near, const uint8_t *far, int64_t count, int bias,
                       uint8_t *target);
    void (*ycbcr_to_rgb)(const uint8_t *const rows[3], int64_t count, uint8_t *target);
    /* Three rows to packed pixels. */
    void (*interleave)(const uint8_t *const rows[3], int64_t count, uint8_t *target);
} jpeg_kernels;

/* The reference, with which a faster kernel can finish. */
size_t jpeg_unstuff(const uint8_t *source, size_t size, uint8_t *target, size_t *written);
/* For a block that a vector kernel would get wrong. */
void jpeg_idct_exactly(const int16_t *block, const uint16_t *quantisation, uint8_t *samples,
                       ptrdiff_t stride);
/* The reference of `idct_reduced`. */
void jpeg_idct_reduced(const jpeg_blocks *blocks, const uint16_t *quantisation, int size,
                       uint8_t *samples, ptrdiff_t stride);

#endif
