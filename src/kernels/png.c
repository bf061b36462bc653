/* The reference for undoing PNG's filters. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/kernels.h"

typedef uint8_t byte_run __attribute__((vector_size(16), aligned(1), may_alias));

static inline int paeth(int left, int up, int corner)
{
    int to_left = abs(up - corner), to_up = abs(left - corner);
    int to_corner = abs(left + up - 2 * corner);
    int nearer = to_up < to_left ? up : left, distance = to_up < to_left ? to_up : to_left;
    return to_corner < distance ? corner : nearer;
}

static void unfilter_row(png_filter filter, const uint8_t *row, const uint8_t *above, int64_t bytes,
                         int step, uint8_t *target)
{
    assert(filter < PNG_FILTERS);
    if (filter == PNG_UNFILTERED)
        memcpy(target, row, bytes);
    for (int64_t i = 0; filter == PNG_UP && i < bytes; i += sizeof(byte_run))
        *(byte_run *)(target + i) = *(const byte_run *)(row + i) + *(const byte_run *)(above + i);
    for (int first = 0; first < step; first++) {
        uint8_t left = 0, corner = 0;
        for (int64_t i = first; filter == PNG_SUB && i < bytes; i += step)
            target[i] = left += row[i];
        for (int64_t i = first; filter == PNG_AVERAGE && i < bytes; i += step)
            target[i] = left = row[i] + (left + above[i]) / 2;
        for (int64_t i = first; filter == PNG_PAETH && i < bytes; corner = above[i], i += step)
            target[i] = left = row[i] + paeth(left, above[i], corner);
    }
}

static void unfilter_png(const png_band *band)
{
    for (int64_t y = 0; y < band->rows; y++) {
        const uint8_t *row = band->filtered + y * band->filtered_stride;
        uint8_t *target = band->target + y * band->target_stride;
        unfilter_row(row[0], row + 1, target - band->target_stride, band->bytes, band->pixel_bytes,
                     target);
    }
}

void fill_png(kernels *table)
{
    table->unfilter_png = unfilter_png;
}
