/* What a device is to make of a whole batch: fields from passes, and mixes of their rows. */
#ifndef STOKER_DEVICE_ROWS_H
#define STOKER_DEVICE_ROWS_H

#include <stoker/operator.h>

#include "device/lazy_picture.h"

/* All rows of a value. They come from the samples' passes, from a mix, or else from the host. */
typedef struct device_rows {
    struct device_rows *next; /* In the order in which they are made. */
    stoker_tensor tensor;
    int passes_field; /* The batch's field that has a pass_list for each row, or -1. */
    const struct device_rows *mixed;
    stoker_mix mix;
    int field;            /* The field that the consumer gets them as, or -1. */
    device_offset offset; /* At first known only for those from the host. */
} device_rows;

/* What one batch needs of its device. Workers share `pinned`; the rest is the last one's. */
typedef struct device_work {
    staging pinned;
    arena memory;
    device_rows *first, *last;
} device_work;

/* These give NULL without memory. */

/* Rows of the tensor's shape, which come from the pass lists in a field of the batch. */
device_rows *rows_of_passes(device_work *work, const stoker_tensor *tensor, int field);
/* Without partners, it is a copy. */
device_rows *rows_mixed(device_work *work, const device_rows *source, const stoker_mix *mix);
/* Puts a copy of the tensor into pinned memory. */
stoker_status rows_of_host(device_work *work, const stoker_tensor *tensor, device_rows **rows,
                           stoker_error **error);

#endif
