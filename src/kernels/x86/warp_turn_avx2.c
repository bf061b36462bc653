/* Warps for AVX2 that only exchange rows and columns, as quarter turns do. */
#include "base/checked.h"
#include "kernels/warp_rows.h"
#include "kernels/x86/pixel_words.h"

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

/* The last block of each axis overlaps the one before it. */
SPECIALISED void turn_blocks(turn from, picture target, int bytes)
{
    const int64_t stride = from.down < 0 ? -target.row_stride : target.row_stride;
    for (int64_t top = 0; top < target.height; top += 4) {
        const int64_t row = minimum(top, target.height - 4) + (from.down < 0 ? 3 : 0);
        for (int64_t left = 0; left < target.width; left += GROUP) {
            const int64_t column = minimum(left, target.width - GROUP);
            turn_block(from.corner + row * from.down + column * from.across, from.across,
                       target.data + row * target.row_stride + column * bytes, stride, bytes);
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
    if (bytes == 1)
        turn_blocks(from, *job->target, 1);
    else if (bytes == 2)
        turn_blocks(from, *job->target, 2);
    else if (bytes == 3)
        turn_blocks(from, *job->target, 3);
    else
        turn_blocks(from, *job->target, 4);
    return true;
}
