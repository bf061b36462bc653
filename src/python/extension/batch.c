/* A batch as a Python object. */
#include "extension.h"

PyObject *result_batch(stoker_status status, stoker_batch *batch, stoker_error *error)
{
    if (status != STOKER_OK)
        return error_raise(error);
    batch_object *self = PyObject_New(batch_object, batch_type);
    if (self)
        self->batch = batch;
    else
        stoker_batch_release(batch);
    return (PyObject *)self;
}

static void batch_free(PyObject *self)
{
    stoker_batch_release(((batch_object *)self)->batch);
    object_free(self);
}

/* A tensor, or for a ragged field a list of them. */
static PyObject *field_object(stoker_batch *batch, size_t field)
{
    const char *name = stoker_batch_field_name(batch, field);
    const stoker_tensor *dense = stoker_batch_dense(batch, name);
    if (dense)
        return tensor_view(batch, field, dense);
    PyObject *rows = PyList_New(0);
    for (int64_t row = 0; rows && row < stoker_batch_row_count(batch); row++)
        list_extend(&rows, tensor_view(batch, field, stoker_batch_ragged(batch, name, row)));
    return rows;
}

static PyObject *get_fields(PyObject *self, PyObject *Py_UNUSED(unused))
{
    stoker_batch *batch = ((batch_object *)self)->batch;
    PyObject *fields = PyDict_New();
    for (size_t i = 0; fields && i < stoker_batch_field_count(batch); i++) {
        const char *name = stoker_batch_field_name(batch, i);
        PyObject *field = field_object(batch, i);
        if (!field || PyDict_SetItemString(fields, name, field) != 0)
            Py_CLEAR(fields);
        Py_XDECREF(field);
    }
    return fields;
}

static PyObject *get_errors(PyObject *self, PyObject *Py_UNUSED(unused))
{
    const stoker_batch *batch = ((batch_object *)self)->batch;
    PyObject *errors = PyList_New(0);
    for (size_t i = 0; errors && i < stoker_batch_error_count(batch); i++)
        list_extend(&errors, error_object(stoker_batch_error(batch, i)));
    return errors;
}

static PyMethodDef methods[] = {
    {"fields", get_fields, METH_NOARGS, NULL},
    {"errors", get_errors, METH_NOARGS, NULL},
    {0},
};

static PyType_Slot slots[] = {{Py_tp_dealloc, batch_free}, {Py_tp_methods, methods}, {0}};

PyType_Spec batch_spec = {"stoker._native.Batch", sizeof(batch_object), 0, INTERNAL_TYPE_FLAGS,
                          slots};
