/* What the scalar and the vectorised warps share. */
#ifndef STOKER_KERNELS_WARP_ROWS_H
#define STOKER_KERNELS_WARP_ROWS_H

#include "kernels/picture.h"
#include "kernels/warp_pixel.h"

typedef struct warp_job {
    warp_source source;
    stoker_dtype dtype;
    stoker_filter filter;
    warp_map map;
    const float *points;
    const uint8_t *fill; /* One pixel. */
    const picture *target;
} warp_job;

/* The scalar reference: makes `count` pixels of one row of the target. */
void warp_run(const warp_job *job, int64_t row, int64_t first_column, int64_t count);
/* Makes the whole target, or returns false if the job is no quarter turn or transposition. */
bool warp_turn_avx2(const warp_job *job);

#endif
