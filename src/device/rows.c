/* Notes down what a device is to make of a whole batch. */
#include "device/rows.h"

#include <string.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/tensor.h"

device_rows *rows_of_passes(device_work *work, const stoker_tensor *tensor, int field)
{
    device_rows *rows = arena_take(&work->memory, sizeof *rows);
    if (!rows)
        return NULL;
    *rows = (device_rows){.tensor = *tensor, .passes_field = field, .field = -1};
    tensor_set_contiguous(&rows->tensor, NULL);
    *(work->last ? &work->last->next : &work->first) = rows;
    work->last = rows;
    return rows;
}

device_rows *rows_mixed(device_work *work, const device_rows *source, const stoker_mix *mix,
                        const char *step)
{
    device_rows *rows = rows_of_passes(work, &source->tensor, -1);
    size_t bytes = size_of_array(source->tensor.shape[0], sizeof(int64_t));
    int64_t *partners = arena_zeroed(&work->memory, bytes);
    if (!rows || !partners)
        return NULL;
    if (mix->partners)
        memcpy(partners, mix->partners, bytes);
    rows->mixed = source;
    rows->step = step;
    rows->mix = *mix;
    rows->mix.partners = partners;
    return rows;
}

stoker_status rows_of_host(device_work *work, const stoker_tensor *tensor, device_rows **rows,
                           stoker_error **error)
{
    *rows = rows_of_passes(work, tensor, -1);
    if (!*rows)
        return FAIL_MEMORY(error);
    return staging_copy(&work->pinned, tensor->data, tensor_bytes(tensor), &(*rows)->offset, error);
}
