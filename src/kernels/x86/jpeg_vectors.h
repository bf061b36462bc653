/* The JPEG arithmetic that is the same in vectors of any width. The file that includes this defines
 * `vector`, V() to name an intrinsic for it, and add_products(). */
#ifndef STOKER_KERNELS_X86_JPEG_VECTORS_H
#define STOKER_KERNELS_X86_JPEG_VECTORS_H

#include <stdalign.h>

#include "kernels/jpeg/pixel.h"

#define VECTOR_FUNCTION static inline __attribute__((always_inline))

/* The inputs of a line's transform, as they are paired in the 32-bit lanes of four vectors. */
static const int paired_inputs[JPEG_BLOCK_SIZE] = {0, 4, 2, 6, 7, 1, 3, 5};

VECTOR_FUNCTION vector word_pairs(int low, int high)
{
    return V(set1_epi32)((int)((uint32_t)high << 16 | (uint16_t)low));
}

/* jpeg_idct_line() in each 32-bit lane, up to the saturation. */
VECTOR_FUNCTION void idct_lines(const vector in[4], int shift, vector out[JPEG_BLOCK_SIZE])
{
    vector half = V(set1_epi32)(1 << (shift - 1)), raised = V(slli_epi32)(in[0], 16);
    vector sum = add_products(half, V(add_epi16)(raised, in[0]), word_pairs(0, IDCT_ONE));
    vector difference = add_products(half, V(sub_epi16)(raised, in[0]), word_pairs(0, IDCT_ONE));
    vector from2 = V(madd_epi16)(in[1], word_pairs(IDCT_EVEN_2_2, IDCT_EVEN_2_6));
    vector from6 = V(madd_epi16)(in[1], word_pairs(IDCT_EVEN_2_6, IDCT_EVEN_6_6));
    vector sums = V(add_epi16)(in[2], in[3]);
    vector from73 = V(madd_epi16)(sums, word_pairs(IDCT_SUM_73_73, IDCT_SUM_73_15));
    vector from15 = V(madd_epi16)(sums, word_pairs(IDCT_SUM_73_15, IDCT_SUM_15_15));
    const vector even[4] = {V(add_epi32)(sum, from2), V(add_epi32)(difference, from6),
                            V(sub_epi32)(difference, from6), V(sub_epi32)(sum, from2)};
    const vector odd[4] = {add_products(from15, in[2], word_pairs(IDCT_ODD_7_1, IDCT_ODD_1_1)),
                           add_products(from73, in[3], word_pairs(IDCT_ODD_3_3, IDCT_ODD_5_3)),
                           add_products(from15, in[3], word_pairs(IDCT_ODD_5_3, IDCT_ODD_5_5)),
                           add_products(from73, in[2], word_pairs(IDCT_ODD_7_7, IDCT_ODD_7_1))};
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++) {
        out[i] = V(srai_epi32)(V(add_epi32)(even[i], odd[i]), shift);
        out[7 - i] = V(srai_epi32)(V(sub_epi32)(even[i], odd[i]), shift);
    }
}

VECTOR_FUNCTION vector odd_products(const vector in[4], int by1, int by3, int by5, int by7)
{
    return add_products(V(madd_epi16)(in[2], word_pairs(by7, by1)), in[3], word_pairs(by3, by5));
}

/* As idct_lines(), to `size` outputs, which is 4 or 2. The rest are zeros. */
VECTOR_FUNCTION void reduce_lines(const vector in[4], int size, int shift,
                                  vector out[JPEG_BLOCK_SIZE])
{
    int halvings = size == 4 ? 1 : 2;
    shift += halvings;
    vector mean = V(add_epi32)(V(srai_epi32)(V(slli_epi32)(in[0], 16), 3 - halvings),
                               V(set1_epi32)(1 << (shift - 1)));
    vector even[2] = {mean, mean}, odd[2];
    if (size == 4) {
        vector from2 = V(madd_epi16)(in[1], word_pairs(HALF_EVEN_2, HALF_EVEN_6));
        even[0] = V(add_epi32)(mean, from2);
        even[1] = V(sub_epi32)(mean, from2);
        odd[0] = odd_products(in, HALF_OUTER_1, HALF_OUTER_3, HALF_OUTER_5, HALF_OUTER_7);
        odd[1] = odd_products(in, HALF_INNER_1, HALF_INNER_3, HALF_INNER_5, HALF_INNER_7);
    } else {
        odd[0] = odd[1] = odd_products(in, QUARTER_1, QUARTER_3, QUARTER_5, QUARTER_7);
    }
    out[2] = out[3] = out[4] = out[5] = out[6] = out[7] = V(set1_epi32)(0);
#pragma GCC unroll 2
    for (int i = 0; i < size / 2; i++) {
        out[i] = V(srai_epi32)(V(add_epi32)(even[i], odd[i]), shift);
        out[size - 1 - i] = V(srai_epi32)(V(sub_epi32)(even[i], odd[i]), shift);
    }
}

/* Four outputs of idct_lines() as samples: in each 128 bits, four of each in turn. */
VECTOR_FUNCTION vector pack_samples(const vector out[4])
{
    vector bytes = V(packs_epi16)(V(packs_epi32)(out[0], out[1]), V(packs_epi32)(out[2], out[3]));
    return V(add_epi8)(bytes, V(set1_epi8)(INT8_MIN));
}

VECTOR_FUNCTION vector load(const void *source)
{
    vector loaded;
    __builtin_memcpy(&loaded, source, sizeof loaded);
    return loaded;
}

VECTOR_FUNCTION void store(void *target, vector value)
{
    __builtin_memcpy(target, &value, sizeof value);
}

/* For each pair of samples, the pixel between them that is nearer the first, or the second. */
VECTOR_FUNCTION vector interpolate(const uint8_t *near, const uint8_t *far, bool first, int bias)
{
    vector from_near = V(maddubs_epi16)(load(near), V(set1_epi16)(first ? 0x0309 : 0x0903));
    vector from_far = V(maddubs_epi16)(load(far), V(set1_epi16)(first ? 0x0103 : 0x0301));
    return V(srli_epi16)(
        V(add_epi16)(V(add_epi16)(from_near, from_far), V(set1_epi16)((short)bias)), 4);
}

/* The pixels of a vector of samples: of each 128 bits, the first half in pixels[0]. */
VECTOR_FUNCTION void upsample_vector(const uint8_t *near, const uint8_t *far, int even_bias,
                                     int odd_bias, vector pixels[2])
{
    vector of_even = V(add_epi16)(interpolate(near - 1, far - 1, false, even_bias),
                                  V(slli_epi16)(interpolate(near, far, true, odd_bias), 8));
    vector of_odd = V(add_epi16)(interpolate(near, far, false, even_bias),
                                 V(slli_epi16)(interpolate(near + 1, far + 1, true, odd_bias), 8));
    pixels[0] = V(unpacklo_epi16)(of_even, of_odd);
    pixels[1] = V(unpackhi_epi16)(of_even, of_odd);
}

/* Whole multiples are split off the factors, so that what remains fits in 16 bits. Halving red's
 * odd factor changes the result for no value of Cr. */
VECTOR_FUNCTION void convert_words(vector luma, vector cb, vector cr, vector rgb[3])
{
    enum { ONE = 1 << 16 };
    vector half = V(set1_epi32)(ONE / 4), green = word_pairs(GREEN_CB / 2, GREEN_CR / 2);
    cb = V(sub_epi16)(cb, V(set1_epi16)(JPEG_CENTRE));
    cr = V(sub_epi16)(cr, V(set1_epi16)(JPEG_CENTRE));
    vector low = V(srai_epi32)(add_products(half, V(unpacklo_epi16)(cb, cr), green), 15);
    vector high = V(srai_epi32)(add_products(half, V(unpackhi_epi16)(cb, cr), green), 15);
    rgb[0] = V(add_epi16)(V(add_epi16)(luma, cr),
                          V(mulhrs_epi16)(cr, V(set1_epi16)((RED_CR - ONE) / 2)));
    rgb[1] = V(add_epi16)(luma, V(packs_epi32)(low, high));
    rgb[2] = V(add_epi16)(V(add_epi16)(luma, V(add_epi16)(cb, cb)),
                          V(mulhrs_epi16)(cb, V(set1_epi16)((BLUE_CB - 2 * ONE) / 2)));
}

VECTOR_FUNCTION void convert_vector(vector luma, vector cb, vector cr, vector rgb[3])
{
    vector zero = V(set1_epi8)(0), low[3], high[3];
    convert_words(V(unpacklo_epi8)(luma, zero), V(unpacklo_epi8)(cb, zero),
                  V(unpacklo_epi8)(cr, zero), low);
    convert_words(V(unpackhi_epi8)(luma, zero), V(unpackhi_epi8)(cb, zero),
                  V(unpackhi_epi8)(cr, zero), high);
#pragma GCC unroll 3
    for (int channel = 0; channel < 3; channel++)
        rgb[channel] = V(packus_epi16)(low[channel], high[channel]);
}

#endif
