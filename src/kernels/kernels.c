/* Fills the table once: the references, then each instruction set over the one below it. */
#include "kernels/kernels.h"

#include <assert.h>
#include <pthread.h>

/* In order, each after the set that it builds on. A list of files ends with NULL. */
static const struct level {
    instruction_set set, below;
    kernel_file *const *files;
} levels[] = {
    {INSTRUCTIONS_SCALAR, INSTRUCTIONS_SCALAR,
     (kernel_file *const[]){fill_rows, fill_png, fill_colour, fill_hsv, fill_filters, fill_noise,
                            fill_audio, fill_yuv, fill_matrix, fill_warp, fill_crc32c, fill_jpeg,
                            NULL}},
#if defined(__x86_64__)
    {INSTRUCTIONS_AVX2, INSTRUCTIONS_SCALAR,
     (kernel_file *const[]){fill_rows_avx2, fill_png_avx2, fill_colour_avx2, fill_hsv_avx2,
                            fill_spaces_avx2, fill_filters_avx2, fill_noise_avx2, fill_audio_avx2,
                            fill_yuv_avx2, fill_matrix_avx2, fill_warp_avx2, fill_crc32c_avx2,
                            fill_jpeg_avx2, NULL}},
    {INSTRUCTIONS_AVX512, INSTRUCTIONS_AVX2,
     (kernel_file *const[]){fill_rows_avx512, fill_hsv_avx512, fill_warp_avx512, fill_jpeg_avx512,
                            NULL}},
#elif defined(__AARCH64EL__)
    {INSTRUCTIONS_NEON, INSTRUCTIONS_SCALAR,
     (kernel_file *const[]){fill_rows_neon, fill_png_neon, fill_jpeg_neon, NULL}},
#endif
};

static kernels tables[INSTRUCTION_SETS];

static void fill_tables(void)
{
    /* Even the function that adds a file's kernels may use its instructions. */
    for (size_t i = 0; i < sizeof levels / sizeof *levels && cpu_supports(levels[i].set); i++) {
        tables[levels[i].set] = tables[levels[i].below];
        for (kernel_file *const *fill = levels[i].files; *fill; fill++)
            (*fill)(&tables[levels[i].set]);
    }
}

const kernels *kernels_for(instruction_set set)
{
    static pthread_once_t filled = PTHREAD_ONCE_INIT;
    pthread_once(&filled, fill_tables);
    assert(cpu_supports(set));
    return &tables[set];
}
