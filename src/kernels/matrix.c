/* The portable matrix product, and the choice between it and OpenBLAS. */
#include "kernels/matrix.h"

#include "base/host.h"
#include "kernels/matrix_tiles.h"

/* Below this many multiplications a product gains nothing from the library. */
#define LEAST_LIBRARY_WORK 32768.0
#define LONG_AXIS 1024.0

void fill_matrix(kernels *table)
{
    table->multiply_matrices = multiply_in_tiles;
}

static double length(int64_t extent)
{
    return extent == STOKER_VARIES ? LONG_AXIS : (double)extent;
}

matrix_multiply *matrix_choose(int64_t rows, int64_t depth, int64_t columns)
{
    const matrix_driver *driver =
        length(rows) * length(depth) * length(columns) >= LEAST_LIBRARY_WORK
            ? host_find_accelerator(HOST_MATRIX)
            : NULL;
    /* OpenBLAS's AVX2 kernels are no faster than Stoker's, and on a processor that it does not know
     * it falls back to much slower ones. */
    bool has_avx2 = cpu_supports(INSTRUCTIONS_AVX2) && chosen_kernels() != scalar_kernels();
    return driver && (!has_avx2 || driver->has_avx512) ? driver->multiply
                                                       : chosen_kernels()->multiply_matrices;
}
