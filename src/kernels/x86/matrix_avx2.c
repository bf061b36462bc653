/* The matrix product for AVX2. */
#define TILE_LANES 8
#include "kernels/matrix_tiles.h"

void fill_matrix_avx2(kernels *table)
{
    table->multiply_matrices = multiply_in_tiles;
}
