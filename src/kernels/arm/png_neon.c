/* Undoes PNG's filters with NEON, four rows at a time. */
#include <arm_neon.h>
#include <string.h>

#include "kernels/specialised.h"

enum { WAVE_ROWS = 4 };
typedef uint8x16_t wave;

#define lesser vminq_u8
#define greater vmaxq_u8
#define excess vqsubq_u8
#define choose vbslq_u8

SPECIALISED wave shift_in(wave lanes, const void *first)
{
    uint32_t word;
    memcpy(&word, first, sizeof word);
    return vextq_u8((wave)vdupq_n_u32(word), lanes, 12);
}

SPECIALISED void transpose(wave words[4])
{
    const uint32x4x2_t even = vzipq_u32((uint32x4_t)words[0], (uint32x4_t)words[2]);
    const uint32x4x2_t odd = vzipq_u32((uint32x4_t)words[1], (uint32x4_t)words[3]);
    words[0] = (wave)vzip1q_u32(even.val[0], odd.val[0]);
    words[1] = (wave)vzip2q_u32(even.val[0], odd.val[0]);
    words[2] = (wave)vzip1q_u32(even.val[1], odd.val[1]);
    words[3] = (wave)vzip2q_u32(even.val[1], odd.val[1]);
}

static const wave places = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

SPECIALISED void load_waves(const uint8_t *source, int64_t stride, uint8_t bytes, wave pixels[4])
{
#pragma GCC unroll 4
    for (int row = 0; row < 4; row++)
        pixels[row] = vqtbl1q_u8(vld1q_u8(source + row * stride), places / 4 * bytes + places % 4);
    transpose(pixels);
}

SPECIALISED void store_waves(uint8_t *target, int64_t stride, uint8_t bytes, wave pixels[4])
{
    transpose(pixels);
#pragma GCC unroll 4
    for (int row = 0; row < 4; row++)
        vst1q_u8(target + row * stride,
                 vqtbl1q_u8(pixels[row], places / bytes * 4 + places % bytes));
}

#include "kernels/png_wavefront.h"

void fill_png_neon(kernels *table)
{
    table->unfilter_png = unfilter_png;
}
