/* Notes down the steps whose pixels a device is to move. */
#include "engine/deferred.h"

#include <assert.h>
#include <string.h>

#include "base/error.h"
#include "base/tensor.h"
#include "engine/sample.h"
#include "kernels/parts.h"

/* ---- One sample ---- */

bool sample_defer_image(stoker_sample *sample, const image_job *job)
{
    if (sample->coded)
        *sample->coded = image_open_coded(job);
    return sample->coded && *sample->coded;
}

/* Of a deferred value, or of one that has packed uint8 pixels. NULL without memory. */
static const lazy_picture *value_lazy(runner *self, const plan_value *value)
{
    if (runner_defers(self, value))
        return self->stand_ins[value->number].picture;
    return lazy_of_tensor(&self->values[value->number], self->scratch);
}

/* The passes lie in the batch as a ragged row, and so move with their sample's other fields. */
static stoker_status record(runner *self, const plan_value *value, const lazy_picture *lazy,
                            stoker_error **error)
{
    pass_list *list;
    TRY(lazy_record(lazy, planes_of(&value->declared) > 1, &self->device->pinned,
                    &self->device->allowance, self->plan->kernels, self->scratch, &list, error));
    const stoker_tensor row = {sizeof row, .dtype = STOKER_UINT8, .rank = 1,
                               .shape = {(int64_t)pass_lists_bytes(list)}};
    void *place = self->sink->place(self->sink, value->field, &row);
    if (!place)
        return FAIL_MEMORY(error);
    memcpy(place, list, row.shape[0]);
    return STOKER_OK;
}

stoker_status deferred_keep(runner *self, const plan_value *value, const int64_t *shape,
                            const lazy_picture *lazy, stoker_error **error)
{
    assert(runner_defers(self, value) && !value->per_batch);
    if (!lazy)
        return FAIL_MEMORY(error);
    stoker_tensor made;
    TRY(runner_shape_value(self, value, shape, &made, error));
    tensor_set_contiguous(&made, NULL);
    self->values[value->number] = made;
    self->stand_ins[value->number].picture = lazy;
    return value->field >= 0 ? record(self, value, lazy, error) : STOKER_OK;
}

bool sample_defers_pixels(const stoker_sample *sample)
{
    return runner_defers(sample, sample->step->outputs.items[0]);
}

const lazy_picture *sample_lazy_input(stoker_sample *sample)
{
    return value_lazy(sample, sample->step->inputs.items[0]);
}

stoker_status sample_give_lazy(stoker_sample *sample, const lazy_picture *lazy,
                               stoker_error **error)
{
    stoker_tensor made = *stoker_sample_input(sample, 0);
    if (lazy && tensor_axis(&made, 'C') >= 0)
        made.shape[tensor_axis(&made, 'C')] = lazy_channels(lazy);
    return deferred_keep(sample, sample->step->outputs.items[0], made.shape,
                         lazy_name(lazy, sample->step->label, sample->scratch), error);
}

/* ---- A whole batch ---- */

static bool is_delivered(const runner *self, const plan_value *value)
{
    return value->field >= 0 && (size_t)value->field < self->plan->fields.count;
}

static stoker_status keep_rows(runner *self, const plan_value *value, device_rows *rows,
                               stoker_error **error)
{
    if (!rows)
        return FAIL_MEMORY(error);
    self->values[value->number] = rows->tensor;
    self->stand_ins[value->number].rows = rows;
    if (is_delivered(self, value))
        rows->field = value->field;
    return STOKER_OK;
}

stoker_status deferred_gather(runner *self, stoker_error **error)
{
    for (size_t i = 0; i < self->plan->values.count; i++) {
        const plan_value *value = self->plan->values.items[i];
        if (value->field < 0 || value->per_batch || !runner_defers(self, value))
            continue;
        const stoker_tensor all = tensor_of_rows(&value->declared, self->sink->row);
        TRY(keep_rows(self, value, rows_of_passes(self->device, &all, value->field), error));
    }
    return STOKER_OK;
}

static stoker_status hand_rows_on(runner *self, const plan_value *value, const plan_value *source,
                                  const stoker_mix *mix, stoker_error **error)
{
    const stoker_tensor *tensor = &self->values[source->number];
    stoker_tensor checked;
    TRY(runner_shape_value(self, value, tensor->shape, &checked, error));
    device_rows *rows = self->stand_ins[source->number].rows;
    if (!rows)
        TRY(rows_of_host(self->device, tensor, &rows, error));
    /* Two fields must not share their memory, as the consumer may write to either. */
    bool copies = mix->partners || (rows->field >= 0 && is_delivered(self, value));
    if (copies)
        rows = rows_mixed(self->device, rows, mix, self->step->label);
    return keep_rows(self, value, rows, error);
}

/* ---- Either ---- */

stoker_status deferred_hand_on(runner *self, const plan_value *value, const plan_value *source,
                               stoker_error **error)
{
    if (value->per_batch)
        return hand_rows_on(self, value, source, &(stoker_mix){.weight = 1}, error);
    return deferred_keep(self, value, self->values[source->number].shape, value_lazy(self, source),
                         error);
}

stoker_status deferred_described_step(runner *self, stoker_error **error)
{
    const stoker_operator *op = &self->step->known->op;
    const plan_value *source = self->step->inputs.items[0], *output = self->step->outputs.items[0];
    const stoker_tensor *input = stoker_sample_input(self, 0);
    if (op->mix) {
        stoker_mix mix;
        TRY(describe_mix(self, &mix, error));
        return hand_rows_on(self, output, source, &mix, error);
    }
    if (op->erase) {
        stoker_erasure erasure;
        TRY(describe_erasure(self, &erasure, error));
        return sample_give_lazy(self, lazy_erase(value_lazy(self, source), &erasure, self->scratch),
                                error);
    }
    stoker_warp warp;
    stoker_tensor warped = *input;
    TRY(describe_warp(self, &warp, error));
    warped.shape[tensor_axis(input, 'H')] = warp.height;
    warped.shape[tensor_axis(input, 'W')] = warp.width;
    const lazy_picture *lazy = lazy_warp(value_lazy(self, source), &warp, self->scratch);
    return deferred_keep(self, output, warped.shape,
                         lazy_name(lazy, self->step->label, self->scratch), error);
}
