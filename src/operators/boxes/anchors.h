/* The anchor boxes of a detector, given or generated, and matching boxes to them. */
#ifndef STOKER_OPERATORS_BOXES_ANCHORS_H
#define STOKER_OPERATORS_BOXES_ANCHORS_H

#include <stoker/operator.h>

enum { MOST_ANCHORS = 1 << 22, ANCHOR_BLOCK = 32 };

/* A run of anchors, by coordinate. Places past the last anchor overlap nothing. */
typedef struct anchor_block {
    float corners[4][ANCHOR_BLOCK]; /* In pixels. */
    float bounds[4];                /* Around them all. */
} anchor_block;

/* Starts zeroed; its owner frees `blocks`. */
typedef struct anchor_set {
    int64_t count;
    anchor_block *blocks;
} anchor_set;

/* From the parameters anchors, or grids, scales, max_ratios and steps. */
stoker_status anchors_make(anchor_set *set, const stoker_setup *setup, int64_t height,
                           int64_t width, stoker_error **error);
void anchors_get(const anchor_set *set, int64_t number, double box[4]);

/* Where `box` overlaps an anchor more than `overlaps` says, notes that there, and `row` in `rows`.
 * Both have room for whole blocks. Returns the first anchor that it overlaps most, or -1. */
int64_t anchors_match(const anchor_set *set, const float box[4], int32_t row, float *overlaps,
                      int32_t *rows);

#endif
