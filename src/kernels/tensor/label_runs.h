/* The foreground of a label volume as runs along its rows, and the objects that they form. */
#ifndef STOKER_KERNELS_TENSOR_LABEL_RUNS_H
#define STOKER_KERNELS_TENSOR_LABEL_RUNS_H

#include <stoker/stoker.h>

#include "base/memory.h"

typedef struct label_run {
    int64_t row; /* z * height + y */
    int32_t start, end, label;
    int32_t object; /* The number of its object's first run. */
} label_run;

/* In the order of memory. */
typedef struct label_runs {
    label_run *items;
    int32_t count;
} label_runs;

/* `labels` is contiguous, with a width under 2^31. Values count as rounded to int32. False without
 * memory. */
bool label_runs_find(label_runs *runs, const void *labels, stoker_dtype dtype, int64_t rows,
                     int64_t width, int32_t background, arena *scratch);
/* Sets `object`, whatever the labels, and counts the objects. Voxels are joined by their faces. */
int32_t label_runs_join(const label_runs *runs, int64_t height);

#endif
