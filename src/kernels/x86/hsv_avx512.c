/* The loop of adjust_hsv, compiled for AVX-512. */
#include "kernels/colour/hsv_gains.h"

void fill_hsv_avx512(kernels *table)
{
    table->colour.scale_hsv = scale_hsv;
}
