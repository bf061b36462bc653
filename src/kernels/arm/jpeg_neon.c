/* The JPEG kernels in NEON. The inverse DCT has a row of a block in each vector. */
#include <arm_neon.h>
#include <string.h>

#include "kernels/jpeg/pixel.h"
#include "kernels/kernels.h"

#define VECTOR_FUNCTION static inline __attribute__((always_inline))
#define EACH(i, count) _Pragma("GCC unroll 8") for (ptrdiff_t i = 0; i < (count); i++)

/* The bytes of each row, among those of the zigzag. */
static uint8_t from_zigzag[JPEG_BLOCK_SIZE][16];

/* jpeg_idct_line() for four lines, up to the rounding. */
VECTOR_FUNCTION void idct_half(const int16x4_t in[JPEG_BLOCK_SIZE], int32x4_t out[JPEG_BLOCK_SIZE])
{
    int32x4_t sum = vmull_n_s16(vadd_s16(in[0], in[4]), IDCT_ONE);
    int32x4_t difference = vmull_n_s16(vsub_s16(in[0], in[4]), IDCT_ONE);
    int32x4_t from2 = vmlal_n_s16(vmull_n_s16(in[2], IDCT_EVEN_2_2), in[6], IDCT_EVEN_2_6);
    int32x4_t from6 = vmlal_n_s16(vmull_n_s16(in[2], IDCT_EVEN_2_6), in[6], IDCT_EVEN_6_6);
    int16x4_t sum73 = vadd_s16(in[7], in[3]), sum15 = vadd_s16(in[1], in[5]);
    int32x4_t from73 = vmlal_n_s16(vmull_n_s16(sum73, IDCT_SUM_73_73), sum15, IDCT_SUM_73_15);
    int32x4_t from15 = vmlal_n_s16(vmull_n_s16(sum73, IDCT_SUM_73_15), sum15, IDCT_SUM_15_15);
    const int32x4_t even[4] = {vaddq_s32(sum, from2), vaddq_s32(difference, from6),
                               vsubq_s32(difference, from6), vsubq_s32(sum, from2)};
    const int32x4_t odd[4] = {
        vmlal_n_s16(vmlal_n_s16(from15, in[7], IDCT_ODD_7_1), in[1], IDCT_ODD_1_1),
        vmlal_n_s16(vmlal_n_s16(from73, in[5], IDCT_ODD_5_3), in[3], IDCT_ODD_3_3),
        vmlal_n_s16(vmlal_n_s16(from15, in[5], IDCT_ODD_5_5), in[3], IDCT_ODD_5_3),
        vmlal_n_s16(vmlal_n_s16(from73, in[7], IDCT_ODD_7_7), in[1], IDCT_ODD_7_1)};
    EACH(i, 4)
    {
        out[i] = vaddq_s32(even[i], odd[i]);
        out[7 - i] = vsubq_s32(even[i], odd[i]);
    }
}

/* After a row, the high half of a sum holds all that is kept. */
VECTOR_FUNCTION int16x4_t descale(int32x4_t sums, bool after_columns)
{
    return after_columns ? vqrshrn_n_s32(sums, IDCT_COLUMN_SHIFT)
                         : vrshr_n_s16(vshrn_n_s32(sums, 16), IDCT_ROW_SHIFT - 16);
}

VECTOR_FUNCTION void idct_lines(int16x8_t lines[JPEG_BLOCK_SIZE], bool are_columns)
{
    int16x4_t low[JPEG_BLOCK_SIZE], high[JPEG_BLOCK_SIZE];
    int32x4_t of_low[JPEG_BLOCK_SIZE], of_high[JPEG_BLOCK_SIZE];
    EACH(i, JPEG_BLOCK_SIZE)
    {
        low[i] = vget_low_s16(lines[i]);
        high[i] = vget_high_s16(lines[i]);
    }
    idct_half(low, of_low);
    idct_half(high, of_high);
    EACH(i, JPEG_BLOCK_SIZE)
    {
        lines[i] = vcombine_s16(descale(of_low[i], are_columns), descale(of_high[i], are_columns));
    }
}

/* Three rounds of interleaving the first half with the second. */
VECTOR_FUNCTION void transpose(int16x8_t lines[JPEG_BLOCK_SIZE])
{
    EACH(round, 3)
    {
        int16x8_t zipped[JPEG_BLOCK_SIZE];
        EACH(i, 4)
        {
            zipped[2 * i] = vzip1q_s16(lines[i], lines[i + 4]);
            zipped[2 * i + 1] = vzip2q_s16(lines[i], lines[i + 4]);
        }
        EACH(i, JPEG_BLOCK_SIZE)
        {
            lines[i] = zipped[i];
        }
    }
}

VECTOR_FUNCTION void load_block(const int16_t *block, const uint16_t *quantisation,
                                int16x8_t lines[JPEG_BLOCK_SIZE])
{
    uint8x16x4_t halves[2];
    EACH(i, JPEG_BLOCK_SIZE)
    {
        halves[i / 4].val[i % 4] = vreinterpretq_u8_u16(vmulq_u16(
            vreinterpretq_u16_s16(vld1q_s16(block + 8 * i)), vld1q_u16(quantisation + 8 * i)));
    }
    EACH(row, JPEG_BLOCK_SIZE)
    {
        uint8x16_t order = vld1q_u8(from_zigzag[row]);
        lines[row] = vreinterpretq_s16_u8(
            vqtbx4q_u8(vqtbl4q_u8(halves[0], order), halves[1], vsubq_u8(order, vdupq_n_u8(64))));
    }
}

VECTOR_FUNCTION uint8x8_t level_shift(int16x8_t line)
{
    return vqmovun_s16(vqaddq_s16(line, vdupq_n_s16(JPEG_CENTRE)));
}

VECTOR_FUNCTION void idct_block(const int16_t *block, const uint16_t *quantisation,
                                uint8_t *samples, ptrdiff_t stride)
{
    /* With these in range, no sum comes near enough to 32 bits for its rounding to wrap. */
    enum { LARGEST_INPUT = IDCT_OVERFLOW - 1, LARGEST_AFTER_COLUMNS = INT16_MAX / 2 };
    int16x8_t lines[JPEG_BLOCK_SIZE], ac = vsetq_lane_s16(0, vld1q_s16(block), 0);
    EACH(i, JPEG_BLOCK_SIZE - 1)
    {
        ac = vorrq_s16(ac, vld1q_s16(block + 8 * (i + 1)));
    }
    if (vmaxvq_u32(vreinterpretq_u32_s16(ac)) == 0) {
        EACH(row, JPEG_BLOCK_SIZE)
        {
            vst1_u8(samples + row * stride, vdup_n_u8(jpeg_idct_flat(block[0], quantisation[0])));
        }
        return;
    }
    int16x8_t before = vdupq_n_s16(0), after = before;
    load_block(block, quantisation, lines);
    EACH(row, JPEG_BLOCK_SIZE)
    {
        before = vmaxq_s16(before, vqabsq_s16(lines[row]));
    }
    idct_lines(lines, true);
    EACH(row, JPEG_BLOCK_SIZE)
    {
        after = vmaxq_s16(after, vqabsq_s16(lines[row]));
    }
    if (vmaxvq_s16(before) > LARGEST_INPUT || vmaxvq_s16(after) > LARGEST_AFTER_COLUMNS) {
        jpeg_idct_exactly(block, quantisation, samples, stride);
        return;
    }
    transpose(lines);
    idct_lines(lines, false);
    transpose(lines);
    EACH(row, JPEG_BLOCK_SIZE)
    {
        vst1_u8(samples + row * stride, level_shift(lines[row]));
    }
}

static void idct(const jpeg_blocks *blocks, const uint16_t *quantisation, uint8_t *samples,
                 ptrdiff_t stride)
{
    for (int i = 0; i < blocks->count; i++, samples += JPEG_BLOCK_SIZE) {
        int16_t *block = jpeg_block_at(blocks, i);
        idct_block(block, quantisation, samples, stride);
        memset(block, 0, JPEG_BLOCK_VALUES * sizeof *block);
    }
}

VECTOR_FUNCTION int32x4_t odd_products(const int16x4_t *in, int16_t by1, int16_t by3, int16_t by5,
                                       int16_t by7)
{
    return vmlal_n_s16(vmlal_n_s16(vmlal_n_s16(vmull_n_s16(in[1], by1), in[3], by3), in[5], by5),
                       in[7], by7);
}

/* Four of the lines, to `size` outputs, which is 4 or 2. */
VECTOR_FUNCTION void reduce_half(const int16x8_t *lines, bool high, int size, int shift,
                                 int16x4_t out[4])
{
    int16x4_t in[JPEG_BLOCK_SIZE];
    EACH(i, JPEG_BLOCK_SIZE)
    {
        in[i] = high ? vget_high_s16(lines[i]) : vget_low_s16(lines[i]);
    }
    shift += size == 4 ? 1 : 2;
    int32x4_t mean = vmlaq_n_s32(vdupq_n_s32(1 << (shift - 1)), vmovl_s16(in[0]),
                                 IDCT_ONE * JPEG_BLOCK_SIZE / size);
    int32x4_t even[2] = {mean, mean}, odd[2];
    if (size == 4) {
        int32x4_t from2 = vmlal_n_s16(vmull_n_s16(in[2], HALF_EVEN_2), in[6], HALF_EVEN_6);
        even[0] = vaddq_s32(mean, from2);
        even[1] = vsubq_s32(mean, from2);
        odd[0] = odd_products(in, HALF_OUTER_1, HALF_OUTER_3, HALF_OUTER_5, HALF_OUTER_7);
        odd[1] = odd_products(in, HALF_INNER_1, HALF_INNER_3, HALF_INNER_5, HALF_INNER_7);
    } else {
        odd[0] = odd[1] = odd_products(in, QUARTER_1, QUARTER_3, QUARTER_5, QUARTER_7);
    }
    out[2] = out[3] = vdup_n_s16(0);
    EACH(i, size / 2)
    {
        out[i] = vqmovn_s32(vshlq_s32(vaddq_s32(even[i], odd[i]), vdupq_n_s32(-shift)));
        out[size - 1 - i] = vqmovn_s32(vshlq_s32(vsubq_s32(even[i], odd[i]), vdupq_n_s32(-shift)));
    }
}

/* Gives the result transposed. Only the first pass has more than four lines. */
VECTOR_FUNCTION void reduce_lines(int16x8_t lines[JPEG_BLOCK_SIZE], int size, int shift)
{
    int16x4_t low[4], high[4] = {0};
    reduce_half(lines, false, size, shift, low);
    if (shift == IDCT_COLUMN_SHIFT)
        reduce_half(lines, true, size, shift, high);
    EACH(i, 4)
    {
        lines[i] = vcombine_s16(low[i], high[i]);
        lines[i + 4] = vdupq_n_s16(0);
    }
    transpose(lines);
}

VECTOR_FUNCTION void reduce_blocks(const jpeg_blocks run, const uint16_t *quantisation, int size,
                                   uint8_t *samples, ptrdiff_t stride)
{
    for (int i = 0; i < run.count; i++, samples += size) {
        int16x8_t lines[JPEG_BLOCK_SIZE];
        load_block(jpeg_block_at(&run, i), quantisation, lines);
        memset(jpeg_block_at(&run, i), 0, sizeof lines);
        reduce_lines(lines, size, IDCT_COLUMN_SHIFT);
        reduce_lines(lines, size, IDCT_ROW_SHIFT);
        EACH(row, size)
        {
            vst1_u8(samples + row * stride, level_shift(lines[row]));
        }
    }
}

static void idct_reduced(const jpeg_blocks *blocks, const uint16_t *quantisation, int size,
                         uint8_t *samples, ptrdiff_t stride)
{
    if (size == 4)
        reduce_blocks(*blocks, quantisation, 4, samples, stride);
    else if (size == 2)
        reduce_blocks(*blocks, quantisation, 2, samples, stride);
    else
        jpeg_idct_reduced(blocks, quantisation, size, samples, stride);
}

VECTOR_FUNCTION uint16x8_t blend(const uint8_t *near, const uint8_t *far)
{
    return vmlal_u8(vmovl_u8(vld1_u8(far)), vld1_u8(near), vdup_n_u8(3));
}

static void upsample_row(const uint8_t *near, const uint8_t *far, int64_t count, int even_bias,
                         int odd_bias, uint8_t *target)
{
    for (int64_t x = 0; x < count; x += 8) {
        uint16x8_t own = blend(near + x, far + x);
        uint16x8_t left = vaddq_u16(blend(near + x - 1, far + x - 1), vdupq_n_u16(even_bias));
        uint16x8_t right = vaddq_u16(blend(near + x + 1, far + x + 1), vdupq_n_u16(odd_bias));
        uint8x8x2_t pixels = {{vshrn_n_u16(vmlaq_n_u16(left, own, 3), 4),
                               vshrn_n_u16(vmlaq_n_u16(right, own, 3), 4)}};
        vst2_u8(target + 2 * x, pixels);
    }
}

/* Whole multiples are split off the factors, so that what remains fits in 16 bits. Halving red's
 * odd factor changes the result for no value of Cr. */
VECTOR_FUNCTION uint8x8x3_t convert(uint8x8_t luma_bytes, uint8x8_t cb_bytes, uint8x8_t cr_bytes)
{
    enum { ONE = 1 << 16 };
    int16x8_t luma = vreinterpretq_s16_u16(vmovl_u8(luma_bytes));
    int16x8_t cb = vreinterpretq_s16_u16(vsubl_u8(cb_bytes, vdup_n_u8(JPEG_CENTRE)));
    int16x8_t cr = vreinterpretq_s16_u16(vsubl_u8(cr_bytes, vdup_n_u8(JPEG_CENTRE)));
    int32x4_t low =
        vmlal_n_s16(vmull_n_s16(vget_low_s16(cb), GREEN_CB / 2), vget_low_s16(cr), GREEN_CR / 2);
    int32x4_t high = vmlal_high_n_s16(vmull_high_n_s16(cb, GREEN_CB / 2), cr, GREEN_CR / 2);
    int16x8_t red = vaddq_s16(cr, vqrdmulhq_n_s16(cr, (RED_CR - ONE) / 2));
    int16x8_t green = vcombine_s16(vrshrn_n_s32(low, 15), vrshrn_n_s32(high, 15));
    int16x8_t blue = vaddq_s16(vaddq_s16(cb, cb), vqrdmulhq_n_s16(cb, (BLUE_CB - 2 * ONE) / 2));
    return (uint8x8x3_t){{vqmovun_s16(vaddq_s16(luma, red)), vqmovun_s16(vaddq_s16(luma, green)),
                          vqmovun_s16(vaddq_s16(luma, blue))}};
}

static void ycbcr_to_rgb(const uint8_t *const rows[3], int64_t count, uint8_t *target)
{
    const uint8_t *luma_row = rows[0], *cb_row = rows[1], *cr_row = rows[2];
    for (int64_t x = 0; x < count; x += 16) {
        uint8x16_t luma = vld1q_u8(luma_row + x), cb = vld1q_u8(cb_row + x);
        uint8x16_t cr = vld1q_u8(cr_row + x);
        uint8x8x3_t low = convert(vget_low_u8(luma), vget_low_u8(cb), vget_low_u8(cr));
        uint8x8x3_t high = convert(vget_high_u8(luma), vget_high_u8(cb), vget_high_u8(cr));
        uint8x16x3_t pixels = {{vcombine_u8(low.val[0], high.val[0]),
                                vcombine_u8(low.val[1], high.val[1]),
                                vcombine_u8(low.val[2], high.val[2])}};
        vst3q_u8(target + 3 * x, pixels);
    }
}

static void interleave(const uint8_t *const rows[3], int64_t count, uint8_t *target)
{
    for (int64_t x = 0; x < count; x += 16) {
        uint8x16x3_t pixels = {
            {vld1q_u8(rows[0] + x), vld1q_u8(rows[1] + x), vld1q_u8(rows[2] + x)}};
        vst3q_u8(target + 3 * x, pixels);
    }
}

void fill_jpeg_neon(kernels *table)
{
    for (int row = 0; row < JPEG_BLOCK_SIZE; row++) {
        for (int i = 0; i < 16; i++)
            from_zigzag[row][i] = 2 * jpeg_zigzag(row, i / 2) + i % 2;
    }
    table->jpeg.idct = idct;
    table->jpeg.idct_reduced = idct_reduced;
    table->jpeg.upsample_row = upsample_row;
    table->jpeg.ycbcr_to_rgb = ycbcr_to_rgb;
    table->jpeg.interleave = interleave;
}
