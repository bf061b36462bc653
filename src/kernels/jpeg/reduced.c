/* The inverse DCT of a block to a half, a quarter or an eighth of its size, with libjpeg's bytes.
 */
#include <assert.h>
#include <string.h>

#include "kernels/jpeg/kernels.h"
#include "kernels/jpeg/pixel.h"

static inline void halve_line(int16_t *line, ptrdiff_t step, int shift)
{
    int in1 = line[step], in3 = line[3 * step], in5 = line[5 * step], in7 = line[7 * step];
    uint32_t mean = line[0] * 2 * IDCT_ONE,
             even = line[2 * step] * HALF_EVEN_2 + line[6 * step] * HALF_EVEN_6;
    uint32_t outer =
        in1 * HALF_OUTER_1 + in3 * HALF_OUTER_3 + in5 * HALF_OUTER_5 + in7 * HALF_OUTER_7;
    uint32_t inner =
        in1 * HALF_INNER_1 + in3 * HALF_INNER_3 + in5 * HALF_INNER_5 + in7 * HALF_INNER_7;
    line[0] = jpeg_descale(mean + even + outer, shift + 1);
    line[step] = jpeg_descale(mean - even + inner, shift + 1);
    line[2 * step] = jpeg_descale(mean - even - inner, shift + 1);
    line[3 * step] = jpeg_descale(mean + even - outer, shift + 1);
}

static inline void quarter_line(int16_t *line, ptrdiff_t step, int shift)
{
    uint32_t mean = line[0] * 4 * IDCT_ONE;
    uint32_t odd = line[step] * QUARTER_1 + line[3 * step] * QUARTER_3 +
                   line[5 * step] * QUARTER_5 + line[7 * step] * QUARTER_7;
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
        /* In pieces, which a compiler does not turn into a slow string instruction. */
        JPEG_UNROLLED
        for (ptrdiff_t row = 0; row < JPEG_BLOCK_SIZE; row++)
            memset(block + row * JPEG_BLOCK_SIZE, 0, JPEG_BLOCK_SIZE * sizeof *block);
    }
}
