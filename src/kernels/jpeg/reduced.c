/* The inverse DCT of a block to a half, a quarter or an eighth of its size, with libjpeg's bytes.
 * Each sample is the mean of those that it stands for, so the factors are means of cosines. */
#include <assert.h>
#include <string.h>

#include "kernels/jpeg/kernels.h"
#include "kernels/jpeg/pixel.h"

static inline void halve_line(int16_t *line, ptrdiff_t step, int shift)
{
    int in1 = line[step], in3 = line[3 * step], in5 = line[5 * step], in7 = line[7 * step];
    uint32_t mean = line[0] * 2 * IDCT_ONE, even = line[2 * step] * 15137 - line[6 * step] * 6270;
    uint32_t outer = in1 * 20995 + in3 * 7373 - in5 * 4926 - in7 * 4176;
    uint32_t inner = in1 * 8697 - in3 * 17799 + in5 * 11893 - in7 * 1730;
    line[0] = jpeg_descale(mean + even + outer, shift + 1);
    line[step] = jpeg_descale(mean - even + inner, shift + 1);
    line[2 * step] = jpeg_descale(mean - even - inner, shift + 1);
    line[3 * step] = jpeg_descale(mean + even - outer, shift + 1);
}

static inline void quarter_line(int16_t *line, ptrdiff_t step, int shift)
{
    uint32_t mean = line[0] * 4 * IDCT_ONE;
    uint32_t odd =
        line[step] * 29692 - line[3 * step] * 10426 + line[5 * step] * 6967 - line[7 * step] * 5906;
    line[0] = jpeg_descale(mean + odd, shift + 2);
    line[step] = jpeg_descale(mean - odd, shift + 2);
}

static inline __attribute__((always_inline)) void reduce_block(const int16_t *block,
                                                               const uint16_t *quantisation,
                                                               int size, uint8_t *samples,
                                                               ptrdiff_t stride)
{
    int16_t values[JPEG_BLOCK_VALUES];
    jpeg_dequantise(block, quantisation, values);
    for (int column = 0; column < JPEG_BLOCK_SIZE; column++)
        (size == 4 ? halve_line : quarter_line)(values + column, JPEG_BLOCK_SIZE,
                                                IDCT_COLUMN_SHIFT);
    for (ptrdiff_t row = 0; row < size; row++) {
        int16_t *line = values + row * JPEG_BLOCK_SIZE;
        (size == 4 ? halve_line : quarter_line)(line, 1, IDCT_ROW_SHIFT);
        for (int column = 0; column < size; column++)
            samples[row * stride + column] = jpeg_level_shift(line[column]);
    }
}

void jpeg_idct_reduced(const jpeg_blocks *blocks, const uint16_t *quantisation, int size,
                       uint8_t *samples, ptrdiff_t stride)
{
    assert(size == 1 || size == 2 || size == 4);
    for (int i = 0; i < blocks->count; i++, samples += size) {
        int16_t *block = jpeg_block_at(blocks, i);
        if (size == 4)
            reduce_block(block, quantisation, 4, samples, stride);
        else if (size == 2)
            reduce_block(block, quantisation, 2, samples, stride);
        else
            *samples = jpeg_level_shift((block[0] * (int16_t)quantisation[0] + 4) >> 3);
        memset(block, 0, JPEG_BLOCK_VALUES * sizeof *block);
    }
}
