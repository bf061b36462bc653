/* Linear filters over each channel of a picture. */
#ifndef STOKER_KERNELS_COLOUR_FILTER_H
#define STOKER_KERNELS_COLOUR_FILTER_H

#include "kernels/colour/canvas.h"

enum { WIDEST_KERNEL = 1023 };

typedef struct filter_kernel {
    const float *weights;  /* By rows. Number height / 2, width / 2 lies on the pixel. */
    int64_t height, width; /* From 1 to WIDEST_KERNEL. */
    stoker_border border;
    float fill; /* For a constant border. */
} filter_kernel;

/* For all, the canvases are of one size and do not overlap. */

/* Correlates in float32. Either canvas may be of either type. */
bool filter_dense(const canvas_context *context, const filter_kernel *kernel, const canvas *source,
                  const canvas *target);
/* The same to a canvas of floats, but for rounding. Returns false, for filter_dense() to do the
 * work, unless the oneDNN module is installed and is faster for this job. */
bool filter_dense_in_onednn(const canvas_context *context, const filter_kernel *kernel,
                            const canvas *source, const canvas *target);
/* `size` is the kernel's height and width, which are odd. The border is reflected. */
bool filter_gaussian(const canvas_context *context, const int64_t size[2], double sigma,
                     const canvas *source, const canvas *target);

/* Half of a symmetric filter of uint8, from its middle outward. The middle counts twice. */
typedef struct fold {
    int radius;
    int16_t weights[LONGEST_FOLD_RADIUS + 1];
} fold;

/* The weights with which filter_gaussian() blurs uint8. False if it would use floats. */
bool filter_gaussian_folds(const int64_t size[2], double sigma, fold *down, fold *across);

#endif
