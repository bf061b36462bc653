/* COCO's polygons and run lengths, packed small, and drawn exactly as pycocotools draws them. */
#ifndef STOKER_DATASETS_ANNOTATIONS_COCO_MASKS_H
#define STOKER_DATASETS_ANNOTATIONS_COCO_MASKS_H

#include "base/text.h"

/* Starts zeroed. A mask is known by the `length` before it was added. It is any number of parts,
 * then mask_store_end(). Free `bytes.data`; `bytes.failed` tells of a lack of memory. */
typedef struct mask_store {
    buffer bytes;
    int64_t length; /* In groups of six bits. */
} mask_store;

/* `count` numbers: x, y, x, y and so on, in pixels. */
void mask_store_add_polygon(mask_store *masks, const double *numbers, size_t count);
/* The lengths of runs of 0 and 1 in turn, down the columns of a picture of this `size`. */
void mask_store_add_runs(mask_store *masks, const double size[2], const double *runs, size_t count);
/* The same in pycocotools' compressed text. */
void mask_store_add_text(mask_store *masks, const double size[2], const char *text);
/* A part that could not be understood, and that fails when it is drawn. */
void mask_store_add_fault(mask_store *masks);
void mask_store_end(mask_store *masks);

/* Sets the pixels of a mask to 1, in rows that are all 0. A damaged mask is STOKER_BAD_SAMPLE. */
stoker_status mask_store_draw(const mask_store *masks, int64_t mask, int64_t height, int64_t width,
                              uint8_t *pixels, stoker_error **error);

#endif
