/* OpenCV for C. Each function works on the calling thread, and turns an exception into an error. */
#ifndef STOKER_MODULES_OPENCV_SHIM_H
#define STOKER_MODULES_OPENCV_SHIM_H

#include <stoker/operator.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Contiguous, with its channels last. */
typedef struct packed_picture {
    void *data;
    int height, width, channels;
    stoker_dtype dtype;
} packed_picture;

typedef enum morphology_operation {
    MORPHOLOGY_ERODE,
    MORPHOLOGY_DILATE,
    MORPHOLOGY_OPEN,
    MORPHOLOGY_CLOSE,
    MORPHOLOGY_GRADIENT,
    MORPHOLOGY_TOP_HAT,
    MORPHOLOGY_BLACK_HAT
} morphology_operation;

typedef enum footprint { FOOTPRINT_SQUARE, FOOTPRINT_DISK, FOOTPRINT_CROSS } footprint;
typedef enum bayer_pattern { BAYER_RGGB, BAYER_GRBG, BAYER_GBRG, BAYER_BGGR } bayer_pattern;

/* Calls `work` as the body of a parallel loop of one item, unless memory runs out first. */
void opencv_in_loop(void (*work)(void));

/* `target` has the size and dtype of `source`, and its channels too except for opencv_debayer. */

/* One channel, or uint8 RGB, of which it equalises the lightness in Lab. */
stoker_status opencv_clahe(const packed_picture *source, const packed_picture *target,
                           double clip_limit, int tile_rows, int tile_columns,
                           stoker_error **error);
stoker_status opencv_median(const packed_picture *source, const packed_picture *target, int size,
                            stoker_error **error);
stoker_status opencv_morphology(const packed_picture *source, const packed_picture *target,
                                morphology_operation operation, footprint shape, int size,
                                int iterations, stoker_error **error);
stoker_status opencv_debayer(const packed_picture *source, const packed_picture *target,
                             bayer_pattern pattern, bool edge_aware, stoker_error **error);

#ifdef __cplusplus
}
#endif
#endif
