/* Between sRGB and CIE Lab under D65. Lab is held as L / 100, (a + 128) / 255, (b + 128) / 255. */
#ifndef STOKER_KERNELS_COLOUR_LAB_H
#define STOKER_KERNELS_COLOUR_LAB_H

#include "kernels/colour/rows.h"

enum { LAB_STEPS = 1 << 13 };

/* The curves, for uint8. Linear light is counted in LAB_STEPS. */
typedef struct lab_tables {
    uint64_t shares[3][LEVELS]; /* What a channel's level adds to X, Y and Z, side by side. */
    int32_t roots[LAB_STEPS + 1];
    uint8_t levels[LAB_STEPS + 1];
} lab_tables;

static inline float dot(const float a[3], const float b[3])
{
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

void lab_of_rgb(const float rgb[3], float lab[3]);
void rgb_of_lab(const float lab[3], float rgb[3]);

void lab_tables_make(lab_tables *tables);
void tile_to_lab(const lab_tables *tables, tile *pixels, int count);
void tile_from_lab(const lab_tables *tables, tile *pixels, int count);

#endif
