/* Warps for AVX2 that only exchange rows and columns, as quarter turns do. */
#include "base/checked.h"
#include "kernels/warp_rows.h"
#include "kernels/x86/pixel_words.h"

enum { BYTE_ROWS = 16, BYTE_COLUMNS = 32 };

/* The source's pixel for the target's first, and the bytes from there to the next row's and the
 * next column's. */
typedef struct turn {
    const uint8_t *corner;
    int64_t down, across;
} turn;

/* Makes four rows of eight pixels. `source` is the lowest address of their first column. */
SPECIALISED void turn_block(const uint8_t *source, int64_t across, uint8_t *target, int64_t stride,
                            int bytes)
{
    __m256i columns[4];
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++)
        columns[i] = load_quartets(source + i * across, source + (i + 4) * across, bytes);
    __m256i upper[2] = {_mm256_unpacklo_epi32(columns[0], columns[1]),
                        _mm256_unpacklo_epi32(columns[2], columns[3])};
    __m256i lower[2] = {_mm256_unpackhi_epi32(columns[0], columns[1]),
                        _mm256_unpackhi_epi32(columns[2], columns[3])};
    store_group(target, _mm256_unpacklo_epi64(upper[0], upper[1]), bytes);
    store_group(target + stride, _mm256_unpackhi_epi64(upper[0], upper[1]), bytes);
    store_group(target + 2 * stride, _mm256_unpacklo_epi64(lower[0], lower[1]), bytes);
    store_group(target + 3 * stride, _mm256_unpackhi_epi64(lower[0], lower[1]), bytes);
}

/* As turn_block(), for BYTE_ROWS rows of BYTE_COLUMNS pixels of one byte. Interleaving the two
 * halves of sixteen vectors four times transposes each lane. */
SPECIALISED void turn_byte_block(const uint8_t *source, int64_t across, uint8_t *target,
                                 int64_t stride)
{
    __m256i lines[2][BYTE_ROWS];
#pragma GCC unroll 16
    for (int64_t i = 0; i < BYTE_ROWS; i++)
        lines[0][i] = _mm256_loadu2_m128i((const void *)(source + (i + BYTE_ROWS) * across),
                                          (const void *)(source + i * across));
#pragma GCC unroll 4
    for (int pass = 0; pass < 4; pass++) {
        const __m256i *from = lines[pass % 2];
        __m256i *to = lines[1 - pass % 2];
#pragma GCC unroll 8
        for (int64_t i = 0; i < BYTE_ROWS / 2; i++) {
            to[2 * i] = _mm256_unpacklo_epi8(from[i], from[i + BYTE_ROWS / 2]);
            to[2 * i + 1] = _mm256_unpackhi_epi8(from[i], from[i + BYTE_ROWS / 2]);
        }
    }
#pragma GCC unroll 16
    for (int64_t i = 0; i < BYTE_ROWS; i++)
        _mm256_storeu_si256((void *)(target + i * stride), lines[0][i]);
}

/* The last block of each axis overlaps the one before it. */
SPECIALISED void turn_blocks(turn from, picture target, int bytes, bool large)
{
    const int64_t stride = from.down < 0 ? -target.row_stride : target.row_stride;
    const int64_t rows = large ? BYTE_ROWS : 4, columns = large ? BYTE_COLUMNS : GROUP;
    for (int64_t top = 0; top < target.height; top += rows) {
        const int64_t row = minimum(top, target.height - rows) + (from.down < 0 ? rows - 1 : 0);
        for (int64_t left = 0; left < target.width; left += columns) {
            const int64_t column = minimum(left, target.width - columns);
            const uint8_t *source = from.corner + row * from.down + column * from.across;
            uint8_t *block = target.data + row * target.row_stride + column * bytes;
            if (large)
                turn_byte_block(source, from.across, block, stride);
            else
                turn_block(source, from.across, block, stride, bytes);
        }
    }
}

static bool find_turn(const warp_job *job, turn *found)
{
    const double *matrix = job->map.matrix;
    if (job->points || job->map.divides || job->filter != STOKER_FILTER_NEAREST || matrix[0] != 0 ||
        matrix[4] != 0 || fabs(matrix[1]) != WARP_PLACES || fabs(matrix[3]) != WARP_PLACES ||
        matrix[2] != floor(matrix[2]) || matrix[5] != floor(matrix[5]))
        return false;
    const warp_source *source = &job->source;
    double first[2], last[2];
    warp_point(&job->map, 0, 0, first);
    warp_point(&job->map, job->target->width - 1, job->target->height - 1, last);
    const int64_t x = warp_place(first[0]), y = warp_place(first[1]);
    if (warp_is_filled(STOKER_BORDER_CONSTANT, x, y, source->height, source->width) ||
        warp_is_filled(STOKER_BORDER_CONSTANT, warp_place(last[0]), warp_place(last[1]),
                       source->height, source->width))
        return false;
    *found = (turn){source->data + warp_nearest_offset(source, x, y),
                    matrix[1] < 0 ? -source->pixel_stride : source->pixel_stride,
                    matrix[3] < 0 ? -source->row_stride : source->row_stride};
    return true;
}

bool warp_turn_avx2(const warp_job *job)
{
    turn from;
    const int64_t bytes = job->source.pixel_stride;
    if (bytes < 1 || bytes > 4 || job->target->height < 4 || job->target->width < GROUP ||
        !find_turn(job, &from))
        return false;
    if (bytes == 1 && job->target->height >= BYTE_ROWS && job->target->width >= BYTE_COLUMNS)
        turn_blocks(from, *job->target, 1, true);
    else if (bytes == 1)
        turn_blocks(from, *job->target, 1, false);
    else if (bytes == 2)
        turn_blocks(from, *job->target, 2, false);
    else if (bytes == 3)
        turn_blocks(from, *job->target, 3, false);
    else
        turn_blocks(from, *job->target, 4, false);
    return true;
}
