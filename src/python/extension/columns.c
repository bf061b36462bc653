/* Reads samples out of arrays in memory, with no GIL. */
#include "custom.h"

#include <stdlib.h>
#include <string.h>

#define FNV_START UINT64_C(0xcbf29ce484222325)
#define FNV_PRIME UINT64_C(0x100000001b3)

static bool borrow(column *added, PyObject *description)
{
    const char *dtype;
    PyObject *array;
    int ragged;
    if (!PyArg_ParseTuple(description, "sOp", &dtype, &array, &ragged) ||
        !tensor_describe(&added->rows, dtype, ""))
        return false;
    added->table.dtype = STOKER_UINT64;
    return tensor_borrow(ragged ? &added->table : &added->rows, array);
}

bool columns_borrow(column_list *columns, PyObject *list)
{
    Py_ssize_t count = PyList_Size(list);
    if (count < 0)
        return false;
    free(columns->items);
    *columns = (column_list){calloc(count + 1, sizeof(column)), 0};
    if (!columns->items)
        return PyErr_NoMemory();
    for (Py_ssize_t i = 0; i < count; i++) {
        if (!borrow(&columns->items[i], PyList_GetItem(list, i)))
            return false;
    }
    columns->count = count;
    return true;
}

static stoker_tensor ragged_row(const column *source, int64_t index)
{
    const stoker_tensor *table = &source->table;
    const uint64_t *entry = (const uint64_t *)table->data + index * table->shape[1];
    stoker_tensor row = source->rows;
    uintptr_t address = entry[0];
    memcpy(&row.data, &address, sizeof row.data);
    row.rank = (int32_t)table->shape[1] - 1;
    int64_t stride = (int64_t)stoker_dtype_size(row.dtype);
    for (int axis = row.rank - 1; axis >= 0; axis--) {
        row.shape[axis] = (int64_t)entry[axis + 1];
        row.strides[axis] = stride;
        stride *= row.shape[axis];
    }
    return row;
}

static stoker_tensor row_of(const column *source, int64_t index)
{
    if (source->table.data)
        return ragged_row(source, index);
    stoker_tensor row = source->rows;
    row.data = (char *)row.data + index * row.strides[0];
    row.rank--;
    memmove(row.shape, row.shape + 1, row.rank * sizeof *row.shape);
    memmove(row.strides, row.strides + 1, row.rank * sizeof *row.strides);
    return row;
}

stoker_status columns_read(const column_list *columns, stoker_sample *sample, int64_t index,
                           stoker_error **error)
{
    for (size_t i = 0; i < columns->count; i++) {
        stoker_tensor row = row_of(&columns->items[i], index);
        const stoker_tensor *output;
        stoker_status status = stoker_sample_output(sample, i, row.shape, &output, error);
        if (status != STOKER_OK)
            return status;
        tensor_gather(&row, output->data);
    }
    return STOKER_OK;
}

bool column_integer(const column *source, int64_t index, int64_t *value)
{
    stoker_tensor row = row_of(source, index);
    union {
        uint8_t u8;
        int8_t i8;
        uint16_t u16;
        int16_t i16;
        uint32_t u32;
        int32_t i32;
        int64_t i64;
    } found = {.i64 = 0};
    if (row.rank != 0 || row.dtype < STOKER_UINT8 || row.dtype > STOKER_INT64 ||
        row.dtype == STOKER_UINT64)
        return false;
    memcpy(&found, row.data, stoker_dtype_size(row.dtype));
    const int64_t by_dtype[] = {
        [STOKER_UINT8] = found.u8,  [STOKER_INT8] = found.i8,    [STOKER_UINT16] = found.u16,
        [STOKER_INT16] = found.i16, [STOKER_UINT32] = found.u32, [STOKER_INT32] = found.i32,
        [STOKER_INT64] = found.i64};
    *value = by_dtype[row.dtype];
    return true;
}

uint64_t columns_hash(const column_list *columns, int64_t index)
{
    uint64_t hash = FNV_START;
    for (size_t i = 0; i < columns->count; i++) {
        stoker_tensor row = row_of(&columns->items[i], index);
        size_t bytes = (size_t)stoker_tensor_count(&row) * stoker_dtype_size(row.dtype);
        uint8_t *packed = calloc(bytes + 1, 1);
        if (packed)
            tensor_gather(&row, packed);
        for (size_t at = 0; packed && at < bytes; at++)
            hash = (hash ^ packed[at]) * FNV_PRIME;
        free(packed);
    }
    return hash;
}
