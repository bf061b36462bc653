/* The lists of numbers in a COCO annotation. Each function reads the value just reached. */
#ifndef STOKER_DATASETS_ANNOTATIONS_COCO_SHAPES_H
#define STOKER_DATASETS_ANNOTATIONS_COCO_SHAPES_H

#include "datasets/annotations/coco_masks.h"
#include "datasets/tables/json_scanner.h"

/* Starts zeroed but for the first two. Free the data of the buffers. */
typedef struct coco_shapes {
    json_scanner *json;
    mask_store *masks;
    buffer numbers, counts;
} coco_shapes;

/* Gives the numbers of a list and of any lists directly inside it, as [[x, y], [x, y]] has, and
 * returns their count. They last until the next call. */
size_t coco_take_numbers(coco_shapes *shapes, const double **numbers);
/* Adds the parts of a mask to the store, and leaves the mask open. */
void coco_take_segmentation(coco_shapes *shapes);

#endif
