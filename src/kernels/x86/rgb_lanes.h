/* Tables for moving between packed pixels of three channels and planes, in lanes of 16 bytes.
 *
 * In three runs of 16 bytes a channel's bytes all have different places, as 16 % 3 is 1. So two
 * blends by `thirds` collect them, and a shuffle by `sorting` sorts them. The way back is a shuffle
 * by `scattering`, and two blends for each run. */
#ifndef STOKER_KERNELS_X86_RGB_LANES_H
#define STOKER_KERNELS_X86_RGB_LANES_H

#include <stdint.h>

static const int8_t thirds[18] = {-1, 0, 0, -1, 0, 0, -1, 0, 0, -1, 0, 0, -1, 0, 0, -1, 0, 0};
static const int8_t sorting[3][16] = {{0, 3, 6, 9, 12, 15, 2, 5, 8, 11, 14, 1, 4, 7, 10, 13},
                                      {1, 4, 7, 10, 13, 0, 3, 6, 9, 12, 15, 2, 5, 8, 11, 14},
                                      {2, 5, 8, 11, 14, 1, 4, 7, 10, 13, 0, 3, 6, 9, 12, 15}};
static const int8_t scattering[3][16] = {{0, 11, 6, 1, 12, 7, 2, 13, 8, 3, 14, 9, 4, 15, 10, 5},
                                         {5, 0, 11, 6, 1, 12, 7, 2, 13, 8, 3, 14, 9, 4, 15, 10},
                                         {10, 5, 0, 11, 6, 1, 12, 7, 2, 13, 8, 3, 14, 9, 4, 15}};

#endif
