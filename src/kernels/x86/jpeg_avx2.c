/* The JPEG kernels in AVX2, and the lanes with BMI2's shifts. */
#include <immintrin.h>

#include "kernels/jpeg/band_loops.h"
#include "kernels/jpeg/lane_loops.h"
#include "kernels/kernels.h"

typedef __m256i vector;
#define V(name) _mm256_##name
#define add_products(sum, a, b) _mm256_add_epi32(sum, _mm256_madd_epi16(a, b))

#include "kernels/x86/jpeg_vectors.h"

static struct {
    /* What each eight coefficients of the zigzag give to each vector of paired inputs. */
    alignas(32) int8_t from_zigzag[4][8][32];
    int8_t paired[32];
    int8_t pixels[3][3][32]; /* What each channel gives to each 16 bytes of 16 pixels. */
} orders;

static void make_orders(void)
{
    memset(&orders, -1, sizeof orders);
    for (int i = 0; i < 32; i++) {
        for (int pair = 0; pair < 4; pair++) {
            int place = jpeg_zigzag(paired_inputs[2 * pair + i / 2 % 2], i / 4);
            orders.from_zigzag[pair][place / 8][i] = (int8_t)(place % 8 * 2 + i % 2);
        }
        orders.paired[i] = (int8_t)(paired_inputs[i / 2 % 8] * 2 + i % 2);
        for (int part = 0, byte = i % 16; part < 3; part++, byte += 16)
            orders.pixels[part][byte % 3][i] = (int8_t)(byte / 3);
    }
}

/* The compiler works this out, and leaves out the shuffles that would give nothing. */
VECTOR_FUNCTION bool gives_any(int pair, int eighth)
{
    bool any = false;
#pragma GCC unroll 16
    for (int i = 0; i < 16; i++)
        any |= jpeg_zigzag(paired_inputs[2 * pair + i % 2], i / 2) / 8 == eighth;
    return any;
}

VECTOR_FUNCTION vector load_twice(const void *source)
{
    return _mm256_broadcastsi128_si256(_mm_loadu_si128(source));
}

/* Adds 16 coefficients of the zigzag, dequantised, to the paired inputs. */
VECTOR_FUNCTION void load_quarter(const int16_t *block, const uint16_t *quantisation,
                                  ptrdiff_t quarter, vector in[4])
{
#pragma GCC unroll 2
    for (ptrdiff_t eighth = 2 * quarter; eighth < 2 * quarter + 2; eighth++) {
        vector both = _mm256_mullo_epi16(load_twice(block + 8 * eighth),
                                         load_twice(quantisation + 8 * eighth));
#pragma GCC unroll 4
        for (int pair = 0; pair < 4; pair++) {
            if (gives_any(pair, (int)eighth))
                in[pair] |= _mm256_shuffle_epi8(both, load(orders.from_zigzag[pair][eighth]));
        }
    }
}

VECTOR_FUNCTION void load_block(const int16_t *block, const uint16_t *quantisation, vector in[4])
{
    in[0] = in[1] = in[2] = in[3] = _mm256_setzero_si256();
    load_quarter(block, quantisation, 0, in);
    load_quarter(block, quantisation, 1, in);
    vector rest = load(block + 32) | load(block + 48);
    if (_mm256_testz_si256(rest, rest))
        return;
    load_quarter(block, quantisation, 2, in);
    load_quarter(block, quantisation, 3, in);
}

VECTOR_FUNCTION void transpose(const vector out[JPEG_BLOCK_SIZE], vector in[4])
{
    vector rows[4];
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++)
        rows[i] = _mm256_shuffle_epi8(
            _mm256_permute4x64_epi64(_mm256_packs_epi32(out[i], out[i + 4]), 0xd8),
            load(orders.paired));
    vector even01 = _mm256_unpacklo_epi32(rows[0], rows[1]);
    vector even23 = _mm256_unpacklo_epi32(rows[2], rows[3]);
    vector odd01 = _mm256_unpackhi_epi32(rows[0], rows[1]);
    vector odd23 = _mm256_unpackhi_epi32(rows[2], rows[3]);
    in[0] = _mm256_unpacklo_epi64(even01, even23);
    in[1] = _mm256_unpackhi_epi64(even01, even23);
    in[2] = _mm256_unpacklo_epi64(odd01, odd23);
    in[3] = _mm256_unpackhi_epi64(odd01, odd23);
}

VECTOR_FUNCTION void store_two_rows(uint8_t *samples, ptrdiff_t stride, __m128i rows)
{
    _mm_storel_epi64((__m128i *)samples, rows);
    _mm_storeh_pi((__m64 *)(samples + stride), _mm_castsi128_ps(rows));
}

VECTOR_FUNCTION void clear_block(int16_t *block)
{
    store(block, _mm256_setzero_si256());
    store(block + 16, _mm256_setzero_si256());
    store(block + 32, _mm256_setzero_si256());
    store(block + 48, _mm256_setzero_si256());
}

/* Four samples of each row in turn. */
VECTOR_FUNCTION vector pack_rows(const vector out[4])
{
    const __m128i by_rows = _mm_setr_epi8(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
    return _mm256_shuffle_epi8(pack_samples(out), _mm256_broadcastsi128_si256(by_rows));
}

VECTOR_FUNCTION void store_block(const vector out[JPEG_BLOCK_SIZE], uint8_t *samples,
                                 ptrdiff_t stride)
{
    vector left = pack_rows(out), right = pack_rows(out + 4);
    vector rows0145 = _mm256_unpacklo_epi32(left, right);
    vector rows2367 = _mm256_unpackhi_epi32(left, right);
    store_two_rows(samples, stride, _mm256_castsi256_si128(rows0145));
    store_two_rows(samples + 2 * stride, stride, _mm256_castsi256_si128(rows2367));
    store_two_rows(samples + 4 * stride, stride, _mm256_extracti128_si256(rows0145, 1));
    store_two_rows(samples + 6 * stride, stride, _mm256_extracti128_si256(rows2367, 1));
}

VECTOR_FUNCTION void idct_block(const int16_t *block, const uint16_t *quantisation,
                                uint8_t *samples, ptrdiff_t stride)
{
    vector in[4], out[JPEG_BLOCK_SIZE];
    vector ac = _mm256_andnot_si256(_mm256_setr_epi64x(UINT16_MAX, 0, 0, 0), load(block)) |
                load(block + 16) | load(block + 32) | load(block + 48);
    if (_mm256_testz_si256(ac, ac)) {
        uint8_t sample = jpeg_idct_flat(block[0], quantisation[0]);
#pragma GCC unroll 8
        for (int row = 0; row < JPEG_BLOCK_SIZE; row++)
            memset(samples + row * stride, sample, JPEG_BLOCK_SIZE);
        return;
    }
    load_block(block, quantisation, in);
    if (__builtin_expect(
            !_mm256_testz_si256(_mm256_abs_epi16(in[0]), word_pairs(-IDCT_OVERFLOW, 0)), 0)) {
        jpeg_idct_exactly(block, quantisation, samples, stride);
        return;
    }
    idct_lines(in, IDCT_COLUMN_SHIFT, out);
    transpose(out, in);
    idct_lines(in, IDCT_ROW_SHIFT, out);
    store_block(out, samples, stride);
}

static void idct(const jpeg_blocks *blocks, const uint16_t *quantisation, uint8_t *samples,
                 ptrdiff_t stride)
{
    const jpeg_blocks run = *blocks;
    for (int i = 0; i < run.count; i++, samples += JPEG_BLOCK_SIZE) {
        int16_t *block = jpeg_block_at(&run, i);
        idct_block(block, quantisation, samples, stride);
        clear_block(block);
    }
}

VECTOR_FUNCTION void reduce_blocks(const jpeg_blocks run, const uint16_t *quantisation, int size,
                                   uint8_t *samples, ptrdiff_t stride)
{
    for (int i = 0; i < run.count; i++, samples += size) {
        vector in[4], out[JPEG_BLOCK_SIZE];
        load_block(jpeg_block_at(&run, i), quantisation, in);
        clear_block(jpeg_block_at(&run, i));
        reduce_lines(in, size, IDCT_COLUMN_SHIFT, out);
        transpose(out, in);
        reduce_lines(in, size, IDCT_ROW_SHIFT, out);
        uint32_t rows[4];
        _mm_storeu_si128((__m128i *)rows, _mm256_castsi256_si128(pack_rows(out)));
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
    for (int64_t x = 0; x < count; x += sizeof(vector)) {
        vector pixels[2];
        upsample_vector(near + x, far + x, even_bias, odd_bias, pixels);
        store(target + 2 * x, _mm256_permute2x128_si256(pixels[0], pixels[1], 0x20));
        store(target + 2 * x + 32, _mm256_permute2x128_si256(pixels[0], pixels[1], 0x31));
    }
}

VECTOR_FUNCTION void store_pixels(uint8_t *target, const vector rgb[3])
{
#pragma GCC unroll 3
    for (ptrdiff_t part = 0; part < 3; part++) {
        vector bytes = _mm256_shuffle_epi8(rgb[0], load(orders.pixels[part][0])) |
                       _mm256_shuffle_epi8(rgb[1], load(orders.pixels[part][1])) |
                       _mm256_shuffle_epi8(rgb[2], load(orders.pixels[part][2]));
        _mm_storeu_si128((__m128i *)target + part, _mm256_castsi256_si128(bytes));
        _mm_storeu_si128((__m128i *)target + 3 + part, _mm256_extracti128_si256(bytes, 1));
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

void fill_jpeg_avx2(kernels *table)
{
    make_orders();
    table->jpeg.decode_lanes = decode_lanes;
    table->jpeg.walk_lanes = walk_lanes;
    table->jpeg.start_band = start_band;
    table->jpeg.refine_band = refine_band;
    table->jpeg.idct = idct;
    table->jpeg.idct_reduced = idct_reduced;
    table->jpeg.upsample_row = upsample_row;
    table->jpeg.ycbcr_to_rgb = ycbcr_to_rgb;
    table->jpeg.interleave = interleave;
}
