/* The portable matrix product, and the choice between it and OpenBLAS. */
#include "kernels/matrix.h"

#include "base/host.h"
#include "kernels/matrix_tiles.h"

/* Below this many multiplications a product gains nothing from the library. */
#define LEAST_LIBRARY_WORK 32768.0
#define LONG_AXIS 1024.0

matrix_multiply *matrix_portable(instruction_set set)
{
#if defined(__x86_64__)
    if (set == INSTRUCTIONS_AVX2)
        return matrix_multiply_avx2;
#endif
    (void)set;
    return multiply_in_tiles;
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
    instruction_set own = cpu_instruction_set();
    return driver && (own != INSTRUCTIONS_AVX2 || driver->has_avx512) ? driver->multiply
                                                                      : matrix_portable(own);
}
