/* A JPEG that is known to be sound, and whose pixels a device can decode. */
#ifndef STOKER_CODECS_CODED_IMAGE_H
#define STOKER_CODECS_CODED_IMAGE_H

#include "codecs/orientation.h"

typedef struct coded_image {
    image_job job; /* For image_decode(), at any later step of the same sample. */
    const struct jpeg_decoder *decoder; /* It has found its points. */
    orientation turn;
    int channels; /* Of the result: 3, or 1 from a grey file. */
} coded_image;

/* Gives NULL for any other file, and leaves it to image_decode() to decode or refuse. All memory is
 * the job's. */
const coded_image *image_open_coded(const image_job *job);

#endif
