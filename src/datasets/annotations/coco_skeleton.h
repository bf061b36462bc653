/* Finds the left and right keypoints of a COCO file's categories by their names. */
#ifndef STOKER_DATASETS_ANNOTATIONS_COCO_SKELETON_H
#define STOKER_DATASETS_ANNOTATIONS_COCO_SKELETON_H

#include "datasets/tables/json_scanner.h"

/* Starts zeroed; its owner frees `pairs`. */
typedef struct coco_skeleton {
    buffer pairs; /* Two int64_t for each. */
    bool named;   /* Some category names keypoints. */
    bool differs; /* Two categories have different pairs. */
} coco_skeleton;

/* Takes in the value of one category's "keypoints", which the scanner has just reached. */
void coco_skeleton_take(coco_skeleton *skeleton, json_scanner *json);

#endif
