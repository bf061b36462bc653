/* What a step that makes its own batches tells the loader, which cuts an epoch by it. */
#ifndef STOKER_PIPELINE_BATCHING_H
#define STOKER_PIPELINE_BATCHING_H

#include <stdint.h>

typedef struct keyed_place {
    double key;
    int64_t place;
} keyed_place;

typedef enum batching_kind {
    BATCHING_BY_SIZE, /* Rows times the largest row stay within a limit. */
    BATCHING_BY_KEY   /* The rows of a batch have one key. */
} batching_kind;

/* It lies in the step's state. */
typedef struct batching {
    batching_kind kind;
    const char *label;
    uint64_t fingerprint;
    const keyed_place *sorted; /* Every sample of an epoch, by rising key. */
    /* By size: a key is a length, unless these give each place a height and a width. An infinite
     * one is a batch by itself. */
    const double *heights, *widths;
    double limit, tolerance;
} batching;

/* A run of the sorted samples, any of which may share a batch. */
typedef struct bucket {
    int64_t first, count;
    double key;  /* Of its last sample. */
    double size; /* By size: what a row takes once it is padded. */
} bucket;

#endif
