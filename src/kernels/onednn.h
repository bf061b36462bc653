/* What the oneDNN module does for the core: the table of HOST_ONEDNN. */
#ifndef STOKER_KERNELS_ONEDNN_H
#define STOKER_KERNELS_ONEDNN_H

#include "kernels/tensor/volume.h"

enum { CORRELATION_BANDS = 16 };

/* A correlation without borders, in as many bands of rows as fill a vector. */
typedef struct band_correlation {
    int64_t band_rows;  /* The result has CORRELATION_BANDS times as many rows, */
    int64_t row_values; /* of this many values each. */
    int64_t pixel_values;
    int64_t kernel_height, kernel_width;
    const float *weights;
    /* Both contiguous. The source has kernel_height - 1 more rows, of kernel_width - 1 more pixels.
     */
    const float *source;
    float *target;
    void *user;
    void *(*take)(void *user, size_t bytes); /* Gives aligned working memory, or NULL. */
} band_correlation;

/* Each works on the calling thread. On false the caller does the work itself. */
typedef struct onednn_driver {
    bool (*correlate)(const band_correlation *job); /* NULL if it would be no faster. */
    /* Without antialiasing, and with channels first or last but not both. */
    bool (*resample)(const volume_resampling *job, const float *source, float *target);
} onednn_driver;

#endif
