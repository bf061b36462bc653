/* The matrix product for AVX2. */
#define TILE_LANES 8
#include "kernels/matrix_tiles.h"

void matrix_multiply_avx2(const matrix_product *product)
{
    multiply_in_tiles(product);
}
