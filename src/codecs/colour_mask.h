/* Reads classes from a mask that was saved in colours. */
#ifndef STOKER_CODECS_COLOUR_MASK_H
#define STOKER_CODECS_COLOUR_MASK_H

#include "codecs/raster.h"

/* Orders two mask_colour, for qsort(). */
int mask_colour_compare(const void *one, const void *other);

/* Replaces a whole picture with one channel: the class of each colour in the job's table, or with
 * no table the value that red, green and blue share. */
stoker_status colour_mask_classes(const image_job *job, raster *picture, stoker_error **error);

#endif
