/* The loop of adjust_hsv, compiled for AVX2. */
#include "kernels/colour/hsv_gains.h"

void fill_hsv_avx2(kernels *table)
{
    table->colour.scale_hsv = scale_hsv;
}
