/* Bilinear warps that only scale and shift uint8, so that all rows take the same columns. */
#ifndef STOKER_KERNELS_X86_WARP_AXES_H
#define STOKER_KERNELS_X86_WARP_AXES_H

#include "base/checked.h"
#include "kernels/warp_rows.h"

enum { WARP_ROWS_AHEAD = 3 }; /* Of the result, whose sources are prefetched. */

static inline bool warp_keeps_axes(const warp_job *job)
{
    const int64_t bytes = job->source.pixel_stride;
    return job->dtype == STOKER_UINT8 && job->filter == STOKER_FILTER_BILINEAR && !job->points &&
           !job->map.divides && job->map.matrix[1] == 0 && job->map.matrix[3] == 0 &&
           (bytes == 1 || bytes == 3 || bytes == 4) &&
           minimum(job->source.height, job->source.width) > 0;
}

/* The two columns that one of the result is made of, as bytes from the start of a row. Returns the
 * phase, or -1 if it is filled. */
static inline int32_t warp_find_columns(const warp_job *job, int64_t column, int64_t offsets[2])
{
    const warp_source *source = &job->source;
    double point[2];
    warp_point(&job->map, column, 0, point);
    const int64_t x = warp_place(point[0]);
    const int32_t phase =
        warp_taps(x, 2, source->width, source->pixel_stride, source->border, offsets);
    return warp_is_filled(source->border, x, 0, 1, source->width) ? -1 : phase;
}

/* The same for a row. */
static inline int32_t warp_find_rows(const warp_job *job, int64_t row, const uint8_t *rows[2])
{
    const warp_source *source = &job->source;
    double point[2];
    int64_t offsets[2];
    warp_point(&job->map, 0, row, point);
    const int64_t y = warp_place(point[1]);
    const int32_t phase =
        warp_taps(y, 2, source->height, source->row_stride, source->border, offsets);
    rows[0] = source->data + offsets[0];
    rows[1] = source->data + offsets[1];
    return warp_is_filled(source->border, 0, y, source->height, 1) ? -1 : phase;
}

/* False if the job is of another kind, or shrinks too much. */
bool warp_axes_avx2(const warp_job *job);

#endif
