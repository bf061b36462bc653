/* The loop of adjust_hsv, compiled for any processor. */
#include "kernels/colour/hsv_gains.h"

void fill_hsv(kernels *table)
{
    table->colour.scale_hsv = scale_hsv;
}
