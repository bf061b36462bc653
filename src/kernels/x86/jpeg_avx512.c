/* The JPEG kernels in AVX-512. The inverse DCT takes two blocks at a time, one in each half. */
#include <immintrin.h>

#include "kernels/jpeg/band_loops.h"
#include "kernels/kernels.h"

typedef __m512i vector;
#define V(name) _mm512_##name
#define add_products _mm512_dpwssd_epi32

#include "kernels/x86/jpeg_vectors.h"

static struct {
    alignas(64) uint16_t from_zigzag[2][32]; /* To two of the paired inputs, a column to a lane. */
    uint16_t transposed[2][32];
    uint8_t sample_rows[2][64];
    uint8_t reduced_rows[2][64]; /* For blocks of 2 and of 4, with 8 bytes to a row. */
    uint8_t red_and_green[3][64], blue[3][64];
} orders;

static void make_orders(void)
{
    for (int half = 0; half < 2; half++) {
        for (int i = 0; i < 32; i++) {
            int row = paired_inputs[4 * half + i / 16 * 2 + i % 2];
            orders.from_zigzag[half][i] = jpeg_zigzag(row, i / 2 % 8);
            int column = paired_inputs[4 * half + i / 4 % 2 * 2 + i % 2];
            orders.transposed[half][i] =
                i / 8 % 2 * 32 + i / 16 * 16 + column / 4 * 8 + i / 2 % 2 * 4 + column % 4;
        }
        for (int i = 0, size = 2 << half; i < 32; i++)
            orders.reduced_rows[half][i] = i / size % 2 * 32 + i % size * 4 + i / 8;
        for (int i = 0; i < 64; i++)
            orders.sample_rows[half][i] =
                i / 4 % 2 * 64 + i / 8 % 2 * 32 + half * 16 + i % 4 * 4 + i / 16;
    }
    for (int i = 0; i < 3 * 64; i++) {
        orders.red_and_green[i / 64][i % 64] = i / 3 + i % 3 % 2 * 64;
        orders.blue[i / 64][i % 64] = i / 3;
    }
}

static size_t unstuff(const uint8_t *source, size_t size, uint8_t *target, size_t *written)
{
    size_t taken = 0, filled = 0;
    uint64_t first_is_stuffed = 0;
    for (; size - taken > sizeof(vector); taken += sizeof(vector)) {
        vector bytes = load(source + taken), after = load(source + taken + 1);
        __mmask64 prefixes = _mm512_cmpeq_epi8_mask(bytes, _mm512_set1_epi8(-1));
        if (_mm512_mask_test_epi8_mask(prefixes, after, after))
            break;
        uint64_t kept = ~(prefixes << 1 | first_is_stuffed);
        store(target + filled, _mm512_mask_compress_epi8(bytes, kept, bytes));
        filled += __builtin_popcountll(kept);
        first_is_stuffed = prefixes >> 63;
    }
    taken += first_is_stuffed;
    taken += jpeg_unstuff(source + taken, size - taken, target + filled, written);
    *written += filled;
    return taken;
}

VECTOR_FUNCTION void store_rows(uint8_t *samples, ptrdiff_t stride, vector rows)
{
    _mm_storeu_si128((__m128i *)samples, _mm512_castsi512_si128(rows));
    _mm_storeu_si128((__m128i *)(samples + stride), _mm512_extracti32x4_epi32(rows, 1));
    _mm_storeu_si128((__m128i *)(samples + 2 * stride), _mm512_extracti32x4_epi32(rows, 2));
    _mm_storeu_si128((__m128i *)(samples + 3 * stride), _mm512_extracti32x4_epi32(rows, 3));
}

VECTOR_FUNCTION void transpose(const vector out[JPEG_BLOCK_SIZE], vector in[4])
{
    vector rows01 = _mm512_packs_epi32(out[0], out[1]), rows23 = _mm512_packs_epi32(out[2], out[3]);
    vector rows45 = _mm512_packs_epi32(out[4], out[5]), rows67 = _mm512_packs_epi32(out[6], out[7]);
#pragma GCC unroll 2
    for (ptrdiff_t half = 0; half < 2; half++) {
        vector upper = _mm512_permutex2var_epi16(rows01, load(orders.transposed[half]), rows45);
        vector lower = _mm512_permutex2var_epi16(rows23, load(orders.transposed[half]), rows67);
        in[2 * half] = _mm512_unpacklo_epi64(upper, lower);
        in[2 * half + 1] = _mm512_unpackhi_epi64(upper, lower);
    }
}

VECTOR_FUNCTION void load_pair(const int16_t *left, const int16_t *right, const vector factors[2],
                               vector in[4])
{
    vector values[4] = {_mm512_mullo_epi16(load(left), factors[0]),
                        _mm512_mullo_epi16(load(left + 32), factors[1]),
                        _mm512_mullo_epi16(load(right), factors[0]),
                        _mm512_mullo_epi16(load(right + 32), factors[1])};
#pragma GCC unroll 2
    for (ptrdiff_t half = 0; half < 2; half++) {
        vector order = load(orders.from_zigzag[half]);
        vector of_left = _mm512_permutex2var_epi16(values[0], order, values[1]);
        vector of_right = _mm512_permutex2var_epi16(values[2], order, values[3]);
        in[2 * half] = _mm512_shuffle_i64x2(of_left, of_right, 0x44);
        in[2 * half + 1] = _mm512_shuffle_i64x2(of_left, of_right, 0xee);
    }
}

VECTOR_FUNCTION bool are_flat(const int16_t *left, const int16_t *right)
{
    vector ac =
        _mm512_maskz_mov_epi16(~1U, load(left) | load(right)) | load(left + 32) | load(right + 32);
    return !_mm512_test_epi32_mask(ac, ac);
}

VECTOR_FUNCTION void clear_pair(int16_t *left, int16_t *right)
{
    store(left, _mm512_setzero_si512());
    store(left + 32, _mm512_setzero_si512());
    store(right, _mm512_setzero_si512());
    store(right + 32, _mm512_setzero_si512());
}

/* False, with nothing written, if the first row overflows. */
VECTOR_FUNCTION bool idct_pair(const int16_t *left, const int16_t *right, const vector factors[2],
                               uint8_t *samples, ptrdiff_t stride)
{
    vector in[4], out[JPEG_BLOCK_SIZE];
    load_pair(left, right, factors, in);
    if (_mm512_test_epi32_mask(_mm512_abs_epi16(in[0]), word_pairs(-IDCT_OVERFLOW, 0)))
        return false;
    idct_lines(in, IDCT_COLUMN_SHIFT, out);
    transpose(out, in);
    idct_lines(in, IDCT_ROW_SHIFT, out);
    vector first = pack_samples(out), last = pack_samples(out + 4);
    store_rows(samples, stride, _mm512_permutex2var_epi8(first, load(orders.sample_rows[0]), last));
    store_rows(samples + 4 * stride, stride,
               _mm512_permutex2var_epi8(first, load(orders.sample_rows[1]), last));
    return true;
}

static void idct(const jpeg_blocks *blocks, const uint16_t *quantisation, uint8_t *samples,
                 ptrdiff_t stride)
{
    const jpeg_blocks run = *blocks;
    const vector factors[2] = {load(quantisation), load(quantisation + 32)};
    for (int i = 0; i < run.count; i += 2, samples += sizeof(__m128i)) {
        int16_t *left = jpeg_block_at(&run, i), *right = left + (i + 1 < run.count) * run.to_odd;
        if (are_flat(left, right)) {
            __m128i row =
                _mm_unpacklo_epi64(_mm_set1_epi8((char)jpeg_idct_flat(*left, *quantisation)),
                                   _mm_set1_epi8((char)jpeg_idct_flat(*right, *quantisation)));
#pragma GCC unroll 8
            for (int y = 0; y < JPEG_BLOCK_SIZE; y++)
                _mm_storeu_si128((__m128i *)(samples + y * stride), row);
        } else if (__builtin_expect(!idct_pair(left, right, factors, samples, stride), 0)) {
            jpeg_idct_exactly(left, quantisation, samples, stride);
            jpeg_idct_exactly(right, quantisation, samples + JPEG_BLOCK_SIZE, stride);
        }
        clear_pair(left, right);
    }
}

VECTOR_FUNCTION void reduce_blocks(const jpeg_blocks run, const uint16_t *quantisation, int size,
                                   uint8_t *samples, ptrdiff_t stride)
{
    const vector factors[2] = {load(quantisation), load(quantisation + 32)};
    for (int i = 0; i < run.count; i += 2, samples += (ptrdiff_t)2 * size) {
        int16_t *left = jpeg_block_at(&run, i), *right = left + (i + 1 < run.count) * run.to_odd;
        vector in[4], out[JPEG_BLOCK_SIZE];
        load_pair(left, right, factors, in);
        clear_pair(left, right);
        reduce_lines(in, size, IDCT_COLUMN_SHIFT, out);
        transpose(out, in);
        reduce_lines(in, size, IDCT_ROW_SHIFT, out);
        uint64_t rows[4];
        vector ordered =
            _mm512_permutexvar_epi8(load(orders.reduced_rows[size / 4]), pack_samples(out));
        _mm256_storeu_si256((__m256i *)rows, _mm512_castsi512_si256(ordered));
#pragma GCC unroll 4
        for (int row = 0; row < size; row++)
            memcpy(samples + row * stride, &rows[row], sizeof *rows);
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

static void upsample_row(const uint8_t *near, const uint8_t *far, int64_t count, int even_bias,
                         int odd_bias, uint8_t *target)
{
    const vector first = _mm512_setr_epi64(0, 1, 8, 9, 2, 3, 10, 11);
    const vector second = _mm512_setr_epi64(4, 5, 12, 13, 6, 7, 14, 15);
    for (int64_t x = 0; x < count; x += sizeof(vector)) {
        vector pixels[2];
        upsample_vector(near + x, far + x, even_bias, odd_bias, pixels);
        store(target + 2 * x, _mm512_permutex2var_epi64(pixels[0], first, pixels[1]));
        store(target + 2 * x + 64, _mm512_permutex2var_epi64(pixels[0], second, pixels[1]));
    }
}

VECTOR_FUNCTION void store_pixels(uint8_t *target, const vector rgb[3])
{
    const uint64_t every_third = UINT64_C(0x9249249249249249);
    const uint64_t blues[3] = {every_third << 2, every_third << 1, every_third};
#pragma GCC unroll 3
    for (size_t i = 0; i < 3; i++) {
        vector two = _mm512_permutex2var_epi8(rgb[0], load(orders.red_and_green[i]), rgb[1]);
        store(target + i * sizeof(vector),
              _mm512_mask_permutexvar_epi8(two, blues[i], load(orders.blue[i]), rgb[2]));
    }
}

static void ycbcr_to_rgb(const uint8_t *const rows[3], int64_t count, uint8_t *target)
{
    const uint8_t *luma = rows[0], *cb = rows[1], *cr = rows[2];
    for (int64_t x = 0; x < count; x += sizeof(vector)) {
        vector rgb[3];
        convert_vector(load(luma + x), load(cb + x), load(cr + x), rgb);
        store_pixels(target + 3 * x, rgb);
    }
}

static void interleave(const uint8_t *const rows[3], int64_t count, uint8_t *target)
{
    for (int64_t x = 0; x < count; x += sizeof(vector))
        store_pixels(target + 3 * x,
                     (vector[]){load(rows[0] + x), load(rows[1] + x), load(rows[2] + x)});
}

void fill_jpeg_avx512(kernels *table)
{
    make_orders();
    table->jpeg.unstuff = unstuff;
    table->jpeg.start_band = start_band;
    table->jpeg.refine_band = refine_band;
    table->jpeg.idct = idct;
    table->jpeg.idct_reduced = idct_reduced;
    table->jpeg.upsample_row = upsample_row;
    table->jpeg.ycbcr_to_rgb = ycbcr_to_rgb;
    table->jpeg.interleave = interleave;
}
