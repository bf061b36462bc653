/* The one table of kernels: pure functions on memory, of which every instruction set gives the
 * bytes of the scalar reference. tests/kernels/harness.h checks and times each entry. */
#ifndef STOKER_KERNELS_KERNELS_H
#define STOKER_KERNELS_KERNELS_H

#include "base/cpu.h"
#include "kernels/audio/kernels.h"
#include "kernels/colour/rows.h"
#include "kernels/jpeg/kernels.h"
#include "kernels/matrix.h"
#include "kernels/png.h"
#include "kernels/rows.h"
#include "kernels/specialised.h"
#include "kernels/video/yuv.h"

struct warp_job;

/* Holds nothing but pointers to functions. */
typedef struct kernels {
    row_kernels rows;
    colour_kernels colour;
    audio_kernels audio;
    void (*unfilter_png)(const png_band *band);
    jpeg_kernels jpeg;
    yuv_kernel yuv_to_rgb8;
    matrix_multiply *multiply_matrices; /* Adds the terms in order. */
    void (*warp)(const struct warp_job *job);
    uint32_t (*update_crc32c)(uint32_t crc, const uint8_t *data, size_t size);
} kernels;

/* For a set that the processor supports. A table lasts as long as the process. */
const kernels *kernels_for(instruction_set set);

static inline const kernels *scalar_kernels(void)
{
    return kernels_for(INSTRUCTIONS_SCALAR);
}

/* Reads the environment, so ask once and not for each row. */
static inline const kernels *chosen_kernels(void)
{
    return kernels_for(cpu_instruction_set());
}

/* Each file of kernels has one of these, which puts its own into the table. */
typedef void kernel_file(kernels *table);
kernel_file fill_rows, fill_colour, fill_filters, fill_noise, fill_audio, fill_yuv, fill_matrix,
    fill_warp, fill_crc32c;
kernel_file fill_rows_avx2, fill_colour_avx2, fill_spaces_avx2, fill_filters_avx2, fill_noise_avx2,
    fill_audio_avx2, fill_yuv_avx2, fill_matrix_avx2, fill_warp_avx2, fill_crc32c_avx2;
kernel_file fill_rows_avx512, fill_warp_avx512, fill_rows_neon;
kernel_file fill_jpeg, fill_jpeg_avx2, fill_jpeg_avx512, fill_jpeg_neon;
kernel_file fill_hsv, fill_hsv_avx2, fill_hsv_avx512;
kernel_file fill_png, fill_png_avx2, fill_png_neon;

#endif
