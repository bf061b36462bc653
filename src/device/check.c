/* Compares what a device has made with what the CPU makes, until each kernel has proved right.
 *
 * The CPU works from the same notes as the device, so no step and no user's function runs twice. */
#include "device/check.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/tensor.h"
#include "kernels/element.h"
#include "kernels/paint.h"

enum { CHECKED_SAMPLES = 4 };

typedef struct checking {
    const device_batch *batch;
    const uint8_t *scratch;
    arena memory;
    unsigned proved; /* A bit for each feature. */
} checking;

void check_allow(const loader_device *device, batch_allowance *allowance)
{
    for (int feature = 0; feature < DEVICE_FEATURES; feature++)
        allowance->checks[feature] = device->proved >> feature & 1 ? 0 : CHECKED_SAMPLES;
}

static stoker_status fetch(const checking *self, device_offset offset, void *target, size_t bytes,
                           stoker_error **error)
{
    const device_pool *buffers = self->batch->buffers;
    const uint8_t *base = offset & IN_SCRATCH ? self->scratch : self->batch->memory->address;
    TRY(buffers->driver->wait(buffers->context, self->batch->ready, error));
    return buffers->driver->download(buffers->context, target, base + (offset & ~IN_SCRATCH), bytes,
                                     error);
}

static stoker_status fail_at(const checking *self, const char *steps, size_t place, size_t bytes,
                             stoker_error **error)
{
    loader_device *device = self->batch->owner;
    stoker_error *found = NULL, *none = NULL;
    stoker_fail(&found, STOKER_FATAL,
                "%s: cuda:%d does not give the CPU's result (byte %zu of a sample's %zu differs); "
                "use device \"cpu\", and report this with the GPU's and the driver's names",
                steps, device->buffers->index, place, bytes);
    if (!atomic_compare_exchange_strong(&device->fault, &none, found))
        stoker_error_free(found);
    return error_copy(device->fault, error);
}

static stoker_status check_passes(checking *self, const pass_list *list, stoker_error **error)
{
    const pass_result *expected = pass_results(list);
    for (size_t i = list->source == SOURCE_HOST; i <= list->count;
         i++, expected = pass_result_next(expected)) {
        uint8_t *found = arena_take(&self->memory, expected->bytes);
        if (!found)
            return FAIL_MEMORY(error);
        TRY(fetch(self, i ? list->passes[i - 1].target : list->passes[0].source, found,
                  expected->bytes, error));
        for (size_t place = 0; place < expected->bytes; place++) {
            if (found[place] != expected->values[place])
                return fail_at(self, expected->steps, place, expected->bytes, error);
        }
    }
    self->proved |= list->features;
    return STOKER_OK;
}

static stoker_status check_mix(checking *self, const device_rows *rows, int64_t row,
                               stoker_error **error)
{
    const size_t bytes = rows->tensor.strides[0], step = stoker_dtype_size(rows->tensor.dtype);
    stoker_tensor pair = rows->tensor;
    pair.shape[0] = 2;
    stoker_tensor mixed = pair;
    uint8_t *sources = pair.data = arena_take(&self->memory, tensor_bytes(&pair));
    const uint8_t *expected = mixed.data = arena_take(&self->memory, tensor_bytes(&pair));
    uint8_t *found = arena_take(&self->memory, bytes);
    if (!sources || !expected || !found)
        return FAIL_MEMORY(error);
    TRY(fetch(self, row_offset(rows->mixed, row), sources, bytes, error));
    TRY(fetch(self, row_offset(rows->mixed, rows->mix.partners[row]), sources + bytes, bytes,
              error));
    TRY(fetch(self, row_offset(rows, row), found, bytes, error));
    stoker_mix mix = rows->mix;
    mix.partners = (int64_t[]){1, 0};
    paint_mix(&pair, &mix, &mixed);
    for (size_t place = 0; place < bytes; place += step) {
        if (memcmp(found + place, expected + place, step) != 0 &&
            !(isnan(element_load(found + place, pair.dtype)) &&
              isnan(element_load(expected + place, pair.dtype))))
            return fail_at(self, rows->step, place, bytes, error);
    }
    /* A copy proves nothing of a mix. */
    if (mix.weight != 1 || (mix.patch.height && mix.patch.width))
        self->proved |= 1U << DEVICE_MIX;
    return STOKER_OK;
}

static stoker_status check_rows(checking *self, const device_rows *rows, const batch_field *fields,
                                stoker_error **error)
{
    for (int64_t row = 0; row < rows->tensor.shape[0]; row++) {
        for (const pass_list *list = passes_of(fields, rows, row); list;
             list = pass_list_next(list)) {
            if (list->is_checked)
                TRY(check_passes(self, list, error));
        }
        if (rows->mixed && row < self->batch->work.allowance.checks[DEVICE_MIX])
            TRY(check_mix(self, rows, row, error));
    }
    return STOKER_OK;
}

stoker_status check_batch(const device_batch *batch, const batch_field *fields,
                          const uint8_t *scratch, stoker_error **error)
{
    checking self = {batch, scratch, .proved = 0};
    stoker_status status = STOKER_OK;
    for (const device_rows *rows = batch->work.first; status == STOKER_OK && rows;
         rows = rows->next)
        status = check_rows(&self, rows, fields, error);
    arena_free(&self.memory);
    TRY(status);
    batch->owner->proved |= self.proved;
    return batch->owner->fault ? error_copy(batch->owner->fault, error) : STOKER_OK;
}
