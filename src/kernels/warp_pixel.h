/* The arithmetic of one warped pixel, in C that CUDA C can include too. Every way of warping uint8,
 * and of warping anything with the nearest filter, must give the bytes that these functions give.
 *
 * As in Pillow, a constant border has a sharp edge: a point outside the picture is the fill, and
 * one inside is made of the picture's pixels alone. */
#ifndef STOKER_KERNELS_WARP_PIXEL_H
#define STOKER_KERNELS_WARP_PIXEL_H

#include <math.h>
#include <stoker/operator.h>

#ifdef __CUDACC__
#define WARP_FUNCTION static inline __host__ __device__
#else
#define WARP_FUNCTION static inline
#endif
/* A device compiler would otherwise fuse the product with the sum that follows. */
#ifdef __CUDA_ARCH__
#define WARP_PRODUCT(a, b) __dmul_rn(a, b)
#else
#define WARP_PRODUCT(a, b) ((a) * (b))
#endif

enum {
    WARP_PLACE_BITS = 9,   /* A place is a coordinate in 512ths of a pixel, rounded down. */
    WARP_PHASE_BITS = 8,   /* A phase is the way from one pixel's centre to the next. */
    WARP_LINEAR_BITS = 14, /* Of the four weights of a bilinear pixel. */
    WARP_CUBIC_BITS = 11,  /* Of bicubic weights, along each axis. */
    WARP_PLACES = 1 << WARP_PLACE_BITS,
    WARP_PHASES = 1 << WARP_PHASE_BITS
};

/* A warp's matrix, made ready: it takes the column and row of a result's pixel to places. */
typedef struct warp_map {
    double matrix[9];
    bool divides;
} warp_map;

/* Pillow steps through a turned or sheared picture in 16.16 fixed point, if that can hold it. */
WARP_FUNCTION bool warp_has_pillow_steps(const stoker_warp *warp)
{
    const double *matrix = warp->matrix;
    bool fits = warp->filter == STOKER_FILTER_NEAREST && (matrix[1] != 0 || matrix[3] != 0);
    for (int corner = 0; corner < 8; corner++) {
        const double *row = corner < 4 ? matrix : matrix + 3;
        double x = corner & 1 ? (double)warp->width : 0, y = corner & 2 ? (double)warp->height : 0;
        fits = fits && fabs(WARP_PRODUCT(x, row[0]) + WARP_PRODUCT(y, row[1]) + row[2]) < 32768;
    }
    return fits;
}

WARP_FUNCTION warp_map warp_map_of(const stoker_warp *warp)
{
    warp_map map;
    map.divides = warp->matrix[6] != 0 || warp->matrix[7] != 0 || warp->matrix[8] != 1;
    for (int i = 0; i < 9; i++)
        map.matrix[i] = warp->matrix[i];
    for (int i = 0; i < 9; i += 3)
        map.matrix[i + 2] = map.matrix[i + 2] + map.matrix[i] / 2 + map.matrix[i + 1] / 2;
    bool stepped = !map.divides && warp_has_pillow_steps(warp);
    for (int i = 0; i < 6; i++) {
        if (stepped)
            map.matrix[i] = floor(map.matrix[i] * 65536 + 0.5) / 65536;
        map.matrix[i] *= WARP_PLACES;
    }
    return map;
}

/* Where a pixel of the result comes from: x and y in places, not yet rounded. */
WARP_FUNCTION void warp_point(const warp_map *map, int64_t column, int64_t row, double point[2])
{
    const double *matrix = map->matrix;
    double x = (double)column, y = (double)row;
    point[0] = WARP_PRODUCT(matrix[0], x) + (WARP_PRODUCT(matrix[1], y) + matrix[2]);
    point[1] = WARP_PRODUCT(matrix[3], x) + (WARP_PRODUCT(matrix[4], y) + matrix[5]);
    if (map->divides) {
        double depth = WARP_PRODUCT(matrix[6], x) + (WARP_PRODUCT(matrix[7], y) + matrix[8]);
        point[0] /= depth;
        point[1] /= depth;
    }
}

/* The same for one of a warp's `points`. */
WARP_FUNCTION void warp_given_point(const float given[2], double point[2])
{
    point[0] = (double)given[0] * WARP_PLACES;
    point[1] = (double)given[1] * WARP_PLACES;
}

/* NaN lies far to the left. */
WARP_FUNCTION int64_t warp_place(double unrounded)
{
    const double far = 1e15;
    double bounded = unrounded > -far ? (unrounded < far ? unrounded : far) : -far;
    int64_t place = (int64_t)bounded;
    return place - ((double)place > bounded);
}

WARP_FUNCTION bool warp_is_filled(stoker_border border, int64_t x, int64_t y, int64_t height,
                                  int64_t width)
{
    return border == STOKER_BORDER_CONSTANT &&
           (x < 0 || y < 0 || x >> WARP_PLACE_BITS >= width || y >> WARP_PLACE_BITS >= height);
}

/* The pixel that stands for number `index` of an axis. */
WARP_FUNCTION int64_t warp_index(int64_t index, int64_t size, stoker_border border)
{
    if (index >= 0 && index < size)
        return index;
    if (border == STOKER_BORDER_CONSTANT || border == STOKER_BORDER_EDGE || size <= 1)
        return index < 0 ? 0 : size - 1;
    int64_t repeats_edge = border == STOKER_BORDER_SYMMETRIC;
    int64_t period = 2 * (size - 1 + repeats_edge);
    /* Most lie within one period, and a division would cost more than all the rest. */
    if (index < -period || index >= period)
        index %= period;
    index += index < 0 ? period : 0;
    return index < size ? index : period - repeats_edge - index;
}

/* A place as phases from the centre of pixel 0, rounded to nearest. */
WARP_FUNCTION int64_t warp_phases(int64_t place)
{
    return (place - (WARP_PLACES / 2 - 1)) >> 1;
}

/* Upper left, upper right, lower left, lower right. Their sum is exact. */
WARP_FUNCTION void warp_linear_weights(int32_t phase_x, int32_t phase_y, int32_t weights[4])
{
    const int32_t unit = 1 << (WARP_LINEAR_BITS - WARP_PHASE_BITS);
    weights[3] = (phase_x * phase_y + 2) >> (2 * WARP_PHASE_BITS - WARP_LINEAR_BITS);
    weights[2] = phase_y * unit - weights[3];
    weights[1] = phase_x * unit - weights[3];
    weights[0] = (1 << WARP_LINEAR_BITS) - weights[1] - weights[2] - weights[3];
}

/* Keys's cubic with a = -1, which Pillow's Image.transform has. */
WARP_FUNCTION void warp_cubic_weights(int32_t phase, int32_t weights[4])
{
    const int32_t shift = 3 * WARP_PHASE_BITS - WARP_CUBIC_BITS, rest = WARP_PHASES - phase;
    const int32_t unit = 1 << (WARP_CUBIC_BITS - WARP_PHASE_BITS);
    weights[0] = -((phase * rest * rest + (1 << (shift - 1))) >> shift);
    weights[3] = -((phase * rest * phase + (1 << (shift - 1))) >> shift);
    weights[1] = rest * unit - weights[0];
    weights[2] = phase * unit - weights[3];
}

/* A uint8 picture. Strides are in bytes. */
typedef struct warp_source {
    const uint8_t *data;
    int64_t height, width, channels;
    int64_t row_stride, pixel_stride, channel_stride;
    stoker_border border;
} warp_source;

/* The offset in bytes of the pixel that has the place x, y. For any dtype. */
WARP_FUNCTION int64_t warp_nearest_offset(const warp_source *source, int64_t x, int64_t y)
{
    return warp_index(y >> WARP_PLACE_BITS, source->height, source->border) * source->row_stride +
           warp_index(x >> WARP_PLACE_BITS, source->width, source->border) * source->pixel_stride;
}

/* Gives the offsets of `count` pixels around a place of one axis, and returns the phase. */
WARP_FUNCTION int32_t warp_taps(int64_t place, int count, int64_t size, int64_t stride,
                                stoker_border border, int64_t *offsets)
{
    int64_t phases = warp_phases(place), first = (phases >> WARP_PHASE_BITS) - (count / 2 - 1);
    for (int tap = 0; tap < count; tap++)
        offsets[tap] = warp_index(first + tap, size, border) * stride;
    return (int32_t)(phases & (WARP_PHASES - 1));
}

/* These two write the packed channels of the pixel at the place x, y, which is not filled. */
WARP_FUNCTION void warp_bilinear_pixel(const warp_source *source, int64_t x, int64_t y,
                                       uint8_t *pixel)
{
    int64_t columns[2], rows[2];
    int32_t weights[4];
    warp_linear_weights(
        warp_taps(x, 2, source->width, source->pixel_stride, source->border, columns),
        warp_taps(y, 2, source->height, source->row_stride, source->border, rows), weights);
    for (int64_t channel = 0; channel < source->channels; channel++) {
        const uint8_t *plane = source->data + channel * source->channel_stride;
        int32_t sum = 1 << (WARP_LINEAR_BITS - 1);
        for (int tap = 0; tap < 4; tap++)
            sum += weights[tap] * plane[rows[tap / 2] + columns[tap % 2]];
        pixel[channel] = (uint8_t)(sum >> WARP_LINEAR_BITS);
    }
}

WARP_FUNCTION void warp_bicubic_pixel(const warp_source *source, int64_t x, int64_t y,
                                      uint8_t *pixel)
{
    int64_t columns[4], rows[4];
    int32_t across[4], down[4];
    warp_cubic_weights(
        warp_taps(x, 4, source->width, source->pixel_stride, source->border, columns), across);
    warp_cubic_weights(warp_taps(y, 4, source->height, source->row_stride, source->border, rows),
                       down);
    for (int64_t channel = 0; channel < source->channels; channel++) {
        int32_t sum = 1 << (2 * WARP_CUBIC_BITS - 1);
        for (int row = 0; row < 4; row++) {
            const uint8_t *line = source->data + channel * source->channel_stride + rows[row];
            sum += down[row] * (across[0] * line[columns[0]] + across[1] * line[columns[1]] +
                                across[2] * line[columns[2]] + across[3] * line[columns[3]]);
        }
        sum >>= 2 * WARP_CUBIC_BITS;
        pixel[channel] = (uint8_t)(sum < 0 ? 0 : sum > UINT8_MAX ? UINT8_MAX : sum);
    }
}

#endif
