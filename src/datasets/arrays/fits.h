/* Finds an uncompressed image in a FITS file. */
#ifndef STOKER_DATASETS_ARRAYS_FITS_H
#define STOKER_DATASETS_ARRAYS_FITS_H

#include "datasets/arrays/npy.h"

enum { FITS_FIRST_IMAGE = -1 };

typedef struct fits_image {
    npy_array array;    /* For npy_read(). */
    double scale, zero; /* A stored value stands for value * scale + zero. */
} fits_image;

/* `unit` counts from 0, or is FITS_FIRST_IMAGE. Also makes sure that the file holds the whole
 * image. Errors are as source_read()'s. */
stoker_status fits_find_image(const source *input, int64_t unit, fits_image *image,
                              stoker_error **error);

#endif
