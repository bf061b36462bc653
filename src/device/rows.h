/* What a device is to make of a whole batch: fields from passes, and mixes of their rows. */
#ifndef STOKER_DEVICE_ROWS_H
#define STOKER_DEVICE_ROWS_H

#include <stoker/operator.h>

#include "base/field.h"
#include "device/record.h"

/* All rows of a value. They come from the samples' passes, from a mix, or else from the host. */
typedef struct device_rows {
    struct device_rows *next; /* In the order in which they are made. */
    stoker_tensor tensor;
    int passes_field; /* The batch's field that has each row's pass lists, or -1. */
    const struct device_rows *mixed;
    stoker_mix mix;
    const char *step;     /* That mixes. */
    int field;            /* The field that the consumer gets them as, or -1. */
    device_offset offset; /* At first known only for those from the host. */
} device_rows;

/* What one batch needs of its device. Workers share the first two; the rest is the last one's. */
typedef struct device_work {
    staging pinned;
    batch_allowance allowance;
    arena memory;
    device_rows *first, *last;
} device_work;

/* A row's first list, or NULL if the rows do not come from passes. */
static inline pass_list *passes_of(const batch_field *fields, const device_rows *rows, int64_t row)
{
    return rows->passes_field < 0 ? NULL : fields[rows->passes_field].ragged[row].tensor.data;
}

static inline device_offset row_offset(const device_rows *rows, int64_t row)
{
    return rows->offset + row * rows->tensor.strides[0];
}

/* These give NULL without memory. */

/* Rows of the tensor's shape, which come from the pass lists in a field of the batch. */
device_rows *rows_of_passes(device_work *work, const stoker_tensor *tensor, int field);
/* Without partners, it is a copy. */
device_rows *rows_mixed(device_work *work, const device_rows *source, const stoker_mix *mix,
                        const char *step);
/* Puts a copy of the tensor into pinned memory. */
stoker_status rows_of_host(device_work *work, const stoker_tensor *tensor, device_rows **rows,
                           stoker_error **error);

#endif
