/* Between sRGB and CIE Lab. */
#include "kernels/colour/lab.h"

#include <math.h>

/* Between linear sRGB and XYZ over the white. */
static const float xyz_of_rgb[3][3] = {{0.433953F, 0.376219F, 0.189828F},
                                       {0.212671F, 0.715160F, 0.072169F},
                                       {0.017758F, 0.109477F, 0.872765F}};
static const float rgb_of_xyz[3][3] = {{3.079935F, -1.537152F, -0.542783F},
                                       {-0.921234F, 1.875990F, 0.045244F},
                                       {0.052890F, -0.204041F, 1.151151F}};
/* Where the cube root gives way to a straight line. */
#define KNEE (6.0F / 29)
#define SLOPE (3 * KNEE * KNEE)

enum { FIXED_BITS = 16, FIXED_ONE = 1 << FIXED_BITS, FIXED_HALF = FIXED_ONE / 2, BLOCK = 16 };
/* A share has room for LAB_STEPS, and for a fraction of one. */
enum { SHARE_BITS = 21, SHARE_FRACTION_BITS = 7 };

static float linear_of(float value)
{
    return value > 0.04045F ? powf((value + 0.055F) / 1.055F, 2.4F) : value / 12.92F;
}

static float value_of(float linear)
{
    if (linear > 1)
        return 1;
    return linear > 0.0031308F ? 1.055F * powf(linear, 1 / 2.4F) - 0.055F
           : linear < 0        ? 0
                               : 12.92F * linear;
}

static float root_of(float part)
{
    return part > SLOPE * KNEE / 3 ? cbrtf(part) : part / SLOPE + 4.0F / 29;
}

/* The line is the cube's tangent at the knee, so this needs no branch. */
static float cube_of(float root)
{
    float above = (root + KNEE + fabsf(root - KNEE)) / 2;
    return above * above * above + (root - above) * SLOPE;
}

static inline void xyz_of_lab(float lightness, float a, float b, float xyz[3])
{
    float middle = lightness * (100.0F / 116) + 16.0F / 116;
    xyz[0] = cube_of(middle + (a * (255.0F / 500) - 128.0F / 500));
    xyz[1] = cube_of(middle);
    xyz[2] = cube_of(middle - (b * (255.0F / 200) - 128.0F / 200));
}

void lab_of_rgb(const float rgb[3], float lab[3])
{
    float linear[3] = {linear_of(rgb[0]), linear_of(rgb[1]), linear_of(rgb[2])}, roots[3];
    for (int i = 0; i < 3; i++)
        roots[i] = root_of(dot(xyz_of_rgb[i], linear));
    lab[0] = (116 * roots[1] - 16) / 100;
    lab[1] = (500 * (roots[0] - roots[1]) + 128) / 255;
    lab[2] = (200 * (roots[1] - roots[2]) + 128) / 255;
}

void rgb_of_lab(const float lab[3], float rgb[3])
{
    float xyz[3];
    xyz_of_lab(lab[0], lab[1], lab[2], xyz);
    for (int i = 0; i < 3; i++)
        rgb[i] = value_of(dot(rgb_of_xyz[i], xyz));
}

void lab_tables_make(lab_tables *tables)
{
    for (int i = 0; i < 3 * LEVELS; i++) {
        int channel = i / LEVELS, level = i % LEVELS;
        float linear = linear_of((float)level / 255) * (LAB_STEPS << SHARE_FRACTION_BITS);
        uint64_t shares = 0;
        for (int axis = 0; axis < 3; axis++) {
            uint64_t share = lrintf(xyz_of_rgb[axis][channel] * linear);
            shares |= (share + (channel ? 0 : 1 << (SHARE_FRACTION_BITS - 1))) << axis * SHARE_BITS;
        }
        tables->shares[channel][level] = shares;
    }
    for (int step = 0; step <= LAB_STEPS; step++) {
        tables->roots[step] = (int32_t)lrintf(root_of((float)step / LAB_STEPS) * FIXED_ONE);
        tables->levels[step] = (uint8_t)lrintf(value_of((float)step / LAB_STEPS) * 255);
    }
}

/* Each row of the matrix sums to 1, and no colour has an a or b outside a byte. */
void tile_to_lab(const lab_tables *tables, tile *pixels, int count)
{
    for (int x = 0; x < count; x++) {
        uint64_t sums = tables->shares[0][pixels->planes[0][x]] +
                        tables->shares[1][pixels->planes[1][x]] +
                        tables->shares[2][pixels->planes[2][x]];
        int32_t roots[3];
#pragma GCC unroll 3
        for (int axis = 0; axis < 3; axis++)
            roots[axis] = tables->roots[sums >> (axis * SHARE_BITS + SHARE_FRACTION_BITS) &
                                        (2 * LAB_STEPS - 1)];
        pixels->planes[0][x] =
            ((116 * roots[1] - 16 * FIXED_ONE) * 51 / 20 + FIXED_HALF) >> FIXED_BITS;
        pixels->planes[1][x] = (500 * (roots[0] - roots[1]) + 257 * FIXED_HALF) >> FIXED_BITS;
        pixels->planes[2][x] = (200 * (roots[1] - roots[2]) + 257 * FIXED_HALF) >> FIXED_BITS;
    }
}

void tile_from_lab(const lab_tables *tables, tile *pixels, int count)
{
    for (int first = 0; first < count; first += BLOCK) {
        int32_t steps[3][BLOCK];
        /* Compilers vectorise a loop of a fixed length that looks nothing up. */
        for (int x = 0; x < BLOCK; x++) {
            float xyz[3];
            xyz_of_lab((float)pixels->planes[0][first + x] * (1.0F / 255),
                       (float)pixels->planes[1][first + x] * (1.0F / 255),
                       (float)pixels->planes[2][first + x] * (1.0F / 255), xyz);
#pragma GCC unroll 3
            for (int i = 0; i < 3; i++) {
                int32_t step = (int32_t)(dot(rgb_of_xyz[i], xyz) * LAB_STEPS + 0.5F);
                steps[i][x] = step < 0 ? 0 : step > LAB_STEPS ? LAB_STEPS : step;
            }
        }
        for (int i = 0; i < 3; i++) {
            for (int x = 0; x < BLOCK; x++)
                pixels->planes[i][first + x] = tables->levels[steps[i][x]];
        }
    }
}
