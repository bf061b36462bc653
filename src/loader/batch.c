/* Reference-counted batches of dense and ragged fields. */
#include "loader/batch.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/tensor.h"
#include "device/batch.h"

static const plan_value loader_fields[LOADER_FIELDS] = {
    {.name = "index", .declared = {sizeof(stoker_tensor), .dtype = STOKER_INT64}},
    {.name = "valid", .declared = {sizeof(stoker_tensor), .dtype = STOKER_BOOL}},
};

const plan_value *batch_planned_field(const plan *built, size_t number)
{
    size_t own = built->fields.count;
    return number < own ? built->fields.items[number] : &loader_fields[number - own];
}

/* Without pinned memory the batch is still filled, and fails with the true cause when it is sent.
 */
static void *take_memory(stoker_batch *batch, const batch_field *field, size_t bytes,
                         block **memory)
{
    pool_give(batch->blocks, *memory);
    staging *own =
        field->staged ? device_batch_staging(batch->device, field - batch->fields) : NULL;
    void *pinned = own ? staging_take(own, bytes, NULL) : NULL;
    *memory = pinned ? NULL : pool_take(batch->blocks, bytes);
    return *memory ? block_data(*memory) : pinned;
}

static void *place_dense(stoker_batch *batch, batch_field *field, const stoker_tensor *all)
{
    field->dense = *all;
    tensor_set_contiguous(&field->dense,
                          take_memory(batch, field, tensor_bytes(all), &field->memory));
    field->row_bytes = field->dense.strides[0];
    return field->dense.data;
}

static void free_rows(stoker_batch *batch, batch_field *field)
{
    for (int64_t row = 0; field->ragged && row < batch->capacity; row++)
        pool_give(batch->blocks, field->ragged[row].memory);
    free(field->ragged);
    field->ragged = NULL;
}

static void field_close(stoker_batch *batch, batch_field *field)
{
    free_rows(batch, field);
    pool_give(batch->blocks, field->memory);
    if (field->staged)
        device_batch_close_field(batch->device, field - batch->fields);
    free(field->name);
}

static bool field_open(stoker_batch *batch, batch_field *field, const plan_value *value)
{
    /* Until the device has made such a field, each row holds its passes. */
    bool deferred = batch->device && value->on_device;
    field->name = strdup(value->name);
    field->staged = !deferred && !value_is_stacked(value) &&
                    field < batch->fields + batch->field_count &&
                    device_batch_stages(batch->device, value->name, value->declared.dtype);
    if (!value_is_dense(value) || (deferred && !value->per_batch)) {
        field->ragged = calloc(batch->capacity, sizeof *field->ragged);
        return field->name && field->ragged;
    }
    if (value->per_batch)
        return field->name;
    stoker_tensor all = tensor_of_rows(&value->declared, batch->capacity);
    return place_dense(batch, field, &all) && field->name;
}

static void drop_field_reference(stoker_batch *batch)
{
    if (--batch->field_references >= 0)
        return;
    device_batch_free(batch->device);
    pool_release(batch->blocks);
    free(batch);
}

/* Fields that have references of their own stay. */
static void batch_free(stoker_batch *batch)
{
    for (size_t i = 0; i < batch->field_count + batch->carried_count; i++) {
        if (--batch->fields[i].references < 0)
            field_close(batch, &batch->fields[i]);
    }
    for (size_t i = 0; i < batch->error_slots; i++)
        stoker_error_free(batch->errors[i]);
    free(batch->errors);
    drop_field_reference(batch);
}

stoker_batch *batch_new(const plan *built, pool *blocks, loader_device *device, int64_t rows)
{
    size_t count = built->fields.count + LOADER_FIELDS;
    stoker_batch *batch =
        calloc(1, sizeof *batch + (count + built->carried.count) * sizeof(batch_field));
    if (!batch)
        return NULL;
    batch->references = 1;
    batch->blocks = pool_retain(blocks);
    batch->rows = batch->capacity = rows;
    batch->field_count = count;
    batch->plan_number = built->number;
    batch->errors = calloc(rows, sizeof(stoker_error *));
    batch->error_slots = batch->errors ? rows : 0;
    batch->carried_count = built->carried.count;
    batch->device = device ? device_batch_new(device, count) : NULL;
    bool made = batch->errors && (batch->device || !device);
    for (size_t i = 0; made && i < count; i++)
        made = field_open(batch, &batch->fields[i], batch_planned_field(built, i));
    for (size_t i = 0; made && i < built->carried.count; i++)
        made = field_open(batch, &batch->fields[count + i], built->carried.items[i]);
    if (made)
        return batch;
    batch_free(batch);
    return NULL;
}

static void *dense_row(const batch_field *field, int64_t row)
{
    return (char *)field->dense.data + row * field->row_bytes;
}

static void *place_field(const sample_sink *sink, int number, const stoker_tensor *tensor)
{
    stoker_batch *batch = sink->target;
    const batch_field *field = &batch->fields[number];
    if (!field->ragged)
        return dense_row(field, sink->row);
    ragged_row *row = &field->ragged[sink->row];
    row->tensor = *tensor;
    tensor_set_contiguous(&row->tensor,
                          take_memory(batch, field, tensor_bytes(tensor), &row->memory));
    return row->tensor.data;
}

stoker_batch *batch_blank(pool *blocks, loader_device *device, int64_t rows, size_t field_count,
                          size_t error_slots)
{
    stoker_batch *batch = calloc(1, sizeof *batch + field_count * sizeof(batch_field));
    stoker_error **errors = calloc(error_slots + 1, sizeof(stoker_error *));
    device_batch *part = device ? device_batch_new(device, field_count) : NULL;
    if (!batch || !errors || (device && !part)) {
        device_batch_free(part);
        free(batch);
        free(errors);
        return NULL;
    }
    batch->references = 1;
    batch->blocks = pool_retain(blocks);
    batch->rows = batch->capacity = rows;
    batch->field_count = field_count;
    batch->errors = errors;
    batch->error_slots = error_slots;
    batch->device = part;
    return batch;
}

bool batch_shape_field(stoker_batch *batch, size_t number, const char *name, bool ragged,
                       const stoker_tensor *tensors)
{
    batch_field *field = &batch->fields[number];
    field->name = strdup(name);
    field->staged = device_batch_stages(batch->device, name, tensors->dtype);
    if (!ragged)
        return place_dense(batch, field, tensors) && field->name;
    field->ragged = calloc(batch->rows, sizeof *field->ragged);
    bool made = field->name && field->ragged;
    for (int64_t row = 0; made && row < batch->rows; row++)
        made = place_field(&(sample_sink){.target = batch, .row = row}, (int)number, &tensors[row]);
    return made;
}

stoker_status batch_fill(stoker_batch *batch, int64_t row, runner *with, const sample_place *place,
                         const stoker_tensor *const *sources, bool valid, stoker_error **error)
{
    *(int64_t *)dense_row(&batch->fields[batch->field_count - 2], row) = place->index;
    *(uint8_t *)dense_row(&batch->fields[batch->field_count - 1], row) = valid;
    with->device = batch->device ? &batch->device->work : NULL;
    return runner_run(with, place, sources, &(sample_sink){place_field, NULL, batch, row}, error);
}

void batch_move_row(stoker_batch *batch, int64_t from, int64_t to)
{
    for (size_t i = 0; from != to && i < batch->field_count + batch->carried_count; i++) {
        const batch_field *field = &batch->fields[i];
        if (field->ragged) {
            ragged_row displaced = field->ragged[to];
            field->ragged[to] = field->ragged[from];
            field->ragged[from] = displaced;
        } else if (field->dense.data) {
            memcpy(dense_row(field, to), dense_row(field, from), field->row_bytes);
        }
    }
}

void batch_close(stoker_batch *batch, int64_t rows)
{
    batch->rows = rows;
    for (size_t i = 0; i < batch->field_count + batch->carried_count; i++)
        batch->fields[i].dense.shape[0] = rows;
    for (int64_t row = 0; row < batch->capacity; row++) {
        stoker_error *error = batch->errors[row];
        batch->errors[row] = NULL;
        if (error)
            batch->errors[batch->error_count++] = error;
    }
}

static void *place_whole_field(const sample_sink *sink, int number, const stoker_tensor *tensor)
{
    stoker_batch *batch = sink->target;
    return place_dense(batch, &batch->fields[number], tensor);
}

static const stoker_tensor *find_ragged_row(const sample_sink *sink, int number, int64_t row)
{
    const stoker_batch *batch = sink->target;
    return &batch->fields[number].ragged[row].tensor;
}

stoker_status batch_send(stoker_batch *batch, stoker_error **error)
{
    if (!batch->device)
        return STOKER_OK;
    TRY(device_batch_send(batch->device, batch->fields, batch->field_count, batch->rows, error));
    for (batch_field *field = batch->fields; field < batch->fields + batch->field_count; field++) {
        if (field->dense.device != STOKER_DEVICE_CPU) {
            free_rows(batch, field);
            field->row_bytes = field->dense.strides[0];
        }
    }
    return STOKER_OK;
}

stoker_status stoker_batch_use_on_stream(stoker_batch *batch, void *stream, stoker_error **error)
{
    return device_batch_use_on_stream(batch->device, stream, error);
}

stoker_status stoker_batch_copy_to_host(const stoker_batch *batch, const stoker_tensor *tensor,
                                        void *target, stoker_error **error)
{
    return device_batch_copy_to_host(batch->device, tensor, target, error);
}

static stoker_status stack_field(stoker_batch *batch, batch_field *field, stoker_error **error)
{
    const stoker_tensor *first = &field->ragged[0].tensor;
    stoker_tensor all = tensor_of_rows(first, batch->rows);
    field->staged = device_batch_stages(batch->device, field->name, all.dtype);
    if (!place_dense(batch, field, &all))
        return FAIL_MEMORY(error);
    for (int64_t row = 0; row < batch->rows; row++) {
        const stoker_tensor *each = &field->ragged[row].tensor;
        if (memcmp(each->shape, first->shape, first->rank * sizeof *first->shape) != 0)
            return FAIL(error, STOKER_FATAL,
                        "a step after bucket_by_aspect gives the rows of \"%s\" different sizes; "
                        "put it before bucket_by_aspect, or add pad",
                        field->name);
        tensor_pack(each, dense_row(field, row));
    }
    free_rows(batch, field);
    return STOKER_OK;
}

static stoker_status stack_fields(stoker_batch *batch, const plan *built, const sample_place *place,
                                  stoker_error **error)
{
    for (size_t i = 0; place->bucket && i < built->fields.count; i++) {
        if (value_is_stacked(built->fields.items[i]))
            TRY(stack_field(batch, &batch->fields[i], error));
    }
    return STOKER_OK;
}

stoker_status batch_run_steps(stoker_batch *batch, runner *with, const sample_place *place,
                              stoker_error **error)
{
    const plan *built = with->plan;
    with->device = batch->device ? &batch->device->work : NULL;
    if (built->sample_stages == built->stage_count && !with->device)
        return stack_fields(batch, built, place, error);
    for (size_t i = 0; i < built->values.count; i++) {
        const plan_value *value = built->values.items[i];
        if (value->field < 0)
            continue;
        const batch_field *field = &batch->fields[value->field];
        with->values[i] =
            field->ragged ? tensor_of_rows(&value->declared, batch->rows) : field->dense;
    }
    TRY(runner_run_batch(with, place,
                         &(sample_sink){place_whole_field, find_ragged_row, batch, batch->rows},
                         error));
    TRY(stack_fields(batch, built, place, error));
    TRY(batch_send(batch, error));
    for (; batch->carried_count; batch->carried_count--)
        field_close(batch, &batch->fields[batch->field_count + batch->carried_count - 1]);
    return STOKER_OK;
}

bool batch_take_errors(stoker_batch *batch, stoker_batch *earlier)
{
    size_t count = earlier->error_count + batch->error_count;
    stoker_error **errors = calloc(count + 1, sizeof(stoker_error *));
    if (!errors)
        return false;
    memcpy(errors, earlier->errors, earlier->error_count * sizeof(stoker_error *));
    memcpy(errors + earlier->error_count, batch->errors,
           batch->error_count * sizeof(stoker_error *));
    free(batch->errors);
    batch->errors = errors;
    batch->error_count = batch->error_slots = count;
    earlier->error_count = earlier->error_slots = 0;
    return true;
}

size_t batch_bytes(const stoker_batch *batch)
{
    size_t bytes = 0;
    for (size_t i = 0; i < batch->field_count; i++) {
        const batch_field *field = &batch->fields[i];
        bytes += field->row_bytes * batch->capacity;
        for (int64_t row = 0; field->ragged && row < batch->rows; row++)
            bytes += tensor_bytes(&field->ragged[row].tensor);
    }
    return bytes;
}

stoker_batch *stoker_batch_retain(stoker_batch *batch)
{
    batch->references++;
    return batch;
}

void stoker_batch_release(stoker_batch *batch)
{
    if (batch && --batch->references == 0)
        batch_free(batch);
}

void stoker_batch_retain_field(stoker_batch *batch, size_t field)
{
    assert(field < batch->field_count && batch->fields[field].references >= 0);
    batch->field_references++;
    batch->fields[field].references++;
}

void stoker_batch_release_field(stoker_batch *batch, size_t field)
{
    if (--batch->fields[field].references < 0)
        field_close(batch, &batch->fields[field]);
    drop_field_reference(batch);
}

int64_t stoker_batch_row_count(const stoker_batch *batch)
{
    return batch->rows;
}

size_t stoker_batch_field_count(const stoker_batch *batch)
{
    return batch->field_count;
}

const char *stoker_batch_field_name(const stoker_batch *batch, size_t field)
{
    return field < batch->field_count ? batch->fields[field].name : NULL;
}

static const batch_field *field_named(const stoker_batch *batch, const char *name)
{
    for (size_t i = 0; i < batch->field_count; i++) {
        if (strcmp(batch->fields[i].name, name) == 0)
            return &batch->fields[i];
    }
    return NULL;
}

const stoker_tensor *stoker_batch_dense(const stoker_batch *batch, const char *name)
{
    const batch_field *field = field_named(batch, name);
    return field && !field->ragged ? &field->dense : NULL;
}

const stoker_tensor *stoker_batch_ragged(const stoker_batch *batch, const char *name, int64_t row)
{
    const batch_field *field = field_named(batch, name);
    return field && field->ragged && row >= 0 && row < batch->rows ? &field->ragged[row].tensor
                                                                   : NULL;
}

size_t stoker_batch_error_count(const stoker_batch *batch)
{
    return batch->error_count;
}

const stoker_error *stoker_batch_error(const stoker_batch *batch, size_t number)
{
    return number < batch->error_count ? batch->errors[number] : NULL;
}
