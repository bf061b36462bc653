/* Notes down the steps whose pixels a device is to move. */
#include "device/steps.h"

#include <string.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/tensor.h"
#include "kernels/parts.h"

static void point_to_note(stoker_tensor *tensor, const void *note)
{
    tensor_set_contiguous(tensor, NULL);
    tensor->stream = (void *)note;
}

/* ---- One sample ---- */

const sketch *runner_sketch(runner *self, const stoker_tensor *tensor)
{
    if (tensor->stream)
        return tensor->stream;
    const picture pixels = part_of(tensor, 0, 1);
    return sketch_of_pixels(&pixels, self->scratch);
}

stoker_status tensor_defer(stoker_tensor *tensor, const sketch *drawn, stoker_error **error)
{
    point_to_note(tensor, drawn);
    return drawn ? STOKER_OK : FAIL_MEMORY(error);
}

/* The passes lie in the batch as a ragged row, and so move with their sample's other fields. */
static stoker_status record(runner *self, const plan_value *value, const sketch *drawn,
                            stoker_error **error)
{
    pass_list *list;
    TRY(sketch_record(drawn, planes_of(&value->declared) > 1, &self->device->pinned,
                      self->plan->kernels, self->scratch, &list, error));
    size_t bytes = sizeof *list + list->count * sizeof(device_pass);
    const stoker_tensor row = {sizeof row, .dtype = STOKER_UINT8, .rank = 1,
                               .shape = {(int64_t)bytes}};
    void *place = self->sink->place(self->sink, value->field, &row);
    if (!place)
        return FAIL_MEMORY(error);
    memcpy(place, list, bytes);
    return STOKER_OK;
}

stoker_status device_keep(runner *self, const plan_value *value, const int64_t *shape,
                          const sketch *drawn, stoker_error **error)
{
    stoker_tensor made;
    TRY(runner_shape_value(self, value, shape, &made, error));
    TRY(tensor_defer(&made, drawn, error));
    self->values[value->number] = made;
    return value->field >= 0 ? record(self, value, drawn, error) : STOKER_OK;
}

/* ---- A whole batch ---- */

static device_rows *add_rows(device_work *work, const stoker_tensor *tensor)
{
    device_rows *rows = arena_take(&work->memory, sizeof *rows);
    if (!rows)
        return NULL;
    *rows = (device_rows){.tensor = *tensor, .passes_field = -1, .field = -1};
    point_to_note(&rows->tensor, rows);
    *(work->last ? &work->last->next : &work->first) = rows;
    work->last = rows;
    return rows;
}

static bool is_delivered(const runner *self, const plan_value *value)
{
    return value->field >= 0 && (size_t)value->field < self->plan->fields.count;
}

static void keep_rows(runner *self, const plan_value *value, device_rows *rows)
{
    self->values[value->number] = rows->tensor;
    if (is_delivered(self, value))
        rows->field = value->field;
}

stoker_status device_gather(runner *self, const plan_value *value, int64_t rows,
                            stoker_error **error)
{
    const stoker_tensor all = tensor_of_rows(&value->declared, rows);
    device_rows *gathered = add_rows(self->device, &all);
    if (!gathered)
        return FAIL_MEMORY(error);
    gathered->passes_field = value->field;
    keep_rows(self, value, gathered);
    return STOKER_OK;
}

static stoker_status find_rows(device_work *work, const stoker_tensor *tensor, device_rows **rows,
                               stoker_error **error)
{
    *rows = tensor->stream ? tensor->stream : add_rows(work, tensor);
    if (!*rows)
        return FAIL_MEMORY(error);
    return tensor->stream ? STOKER_OK
                          : staging_copy(&work->pinned, tensor->data, tensor_bytes(tensor),
                                         &(*rows)->offset, error);
}

/* Without partners, it is a copy. */
static stoker_status keep_mixed(runner *self, const plan_value *value, const device_rows *source,
                                const stoker_mix *mix, stoker_error **error)
{
    device_rows *rows = add_rows(self->device, &source->tensor);
    size_t bytes = size_of_array(source->tensor.shape[0], sizeof(int64_t));
    int64_t *partners = arena_zeroed(&self->device->memory, bytes);
    if (!rows || !partners)
        return FAIL_MEMORY(error);
    if (mix->partners)
        memcpy(partners, mix->partners, bytes);
    rows->mixed = source;
    rows->mix = *mix;
    rows->mix.partners = partners;
    keep_rows(self, value, rows);
    return STOKER_OK;
}

static stoker_status pass_rows_on(runner *self, const plan_value *value,
                                  const stoker_tensor *source, const stoker_mix *mix,
                                  stoker_error **error)
{
    stoker_tensor checked;
    device_rows *rows;
    TRY(runner_shape_value(self, value, source->shape, &checked, error));
    TRY(find_rows(self->device, source, &rows, error));
    /* Two fields must not share their memory, as the consumer may write to either. */
    if (mix->partners || (rows->field >= 0 && is_delivered(self, value)))
        return keep_mixed(self, value, rows, mix, error);
    keep_rows(self, value, rows);
    return STOKER_OK;
}

/* ---- Either ---- */

stoker_status device_pass_on(runner *self, const plan_value *value, const stoker_tensor *source,
                             stoker_error **error)
{
    if (value->per_batch)
        return pass_rows_on(self, value, source, &(stoker_mix){.weight = 1}, error);
    return device_keep(self, value, source->shape, runner_sketch(self, source), error);
}

stoker_status device_described_step(runner *self, stoker_error **error)
{
    const stoker_operator *op = &self->step->known->op;
    const plan_value *output = self->step->outputs.items[0];
    const stoker_tensor *input = stoker_sample_input(self, 0);
    if (op->mix) {
        stoker_mix mix;
        TRY(describe_mix(self, &mix, error));
        return pass_rows_on(self, output, input, &mix, error);
    }
    if (op->erase) {
        stoker_erasure erasure;
        TRY(describe_erasure(self, &erasure, error));
        return device_keep(self, output, input->shape,
                           sketch_erase(runner_sketch(self, input), &erasure, self->scratch),
                           error);
    }
    stoker_warp warp;
    stoker_tensor warped = *input;
    TRY(describe_warp(self, &warp, error));
    warped.shape[tensor_axis(input, 'H')] = warp.height;
    warped.shape[tensor_axis(input, 'W')] = warp.width;
    return device_keep(self, output, warped.shape,
                       sketch_warp(runner_sketch(self, input), &warp, self->scratch), error);
}
