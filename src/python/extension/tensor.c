/* Tensors on their way to and from Python's buffer protocol. */
#include "extension.h"

#include <stdlib.h>
#include <string.h>

static size_t tensor_bytes(const stoker_tensor *tensor)
{
    return (size_t)stoker_tensor_count(tensor) * stoker_dtype_size(tensor->dtype);
}

PyObject *tensor_view(stoker_batch *batch, size_t field, const stoker_tensor *tensor)
{
    tensor_object *self = PyObject_New(tensor_object, tensor_type);
    if (self) {
        stoker_batch_retain_field(batch, field);
        self->batch = batch;
        self->field = field;
        self->tensor = *tensor;
    }
    return (PyObject *)self;
}

PyObject *tensor_copy(const stoker_tensor *tensor)
{
    tensor_object *self = PyObject_New(tensor_object, tensor_type);
    if (!self)
        return NULL;
    self->batch = NULL;
    self->tensor = *tensor;
    if (!tensor->data)
        return (PyObject *)self;
    self->tensor.data = malloc(tensor_bytes(tensor) + 1);
    if (!self->tensor.data) {
        Py_DECREF((PyObject *)self);
        return PyErr_NoMemory();
    }
    tensor_gather(tensor, self->tensor.data);
    return (PyObject *)self;
}

bool tensor_describe(stoker_tensor *tensor, const char *dtype, const char *layout)
{
    *tensor = (stoker_tensor){sizeof *tensor, .dtype = STOKER_BOOL};
    while (stoker_dtype_name(tensor->dtype) && strcmp(stoker_dtype_name(tensor->dtype), dtype) != 0)
        tensor->dtype++;
    if (!stoker_dtype_name(tensor->dtype) || strlen(layout) > STOKER_MAX_RANK) {
        PyErr_Format(PyExc_ValueError, "no tensor has dtype %s and layout \"%s\"", dtype, layout);
        return false;
    }
    memcpy(tensor->layout, layout, strlen(layout));
    return true;
}

bool tensor_borrow(stoker_tensor *tensor, PyObject *array)
{
    Py_buffer view;
    if (PyObject_GetBuffer(array, &view, PyBUF_STRIDES) != 0)
        return false;
    bool fits =
        view.ndim <= STOKER_MAX_RANK && (size_t)view.itemsize == stoker_dtype_size(tensor->dtype);
    tensor->data = view.buf;
    tensor->rank = view.ndim;
    for (int axis = 0; fits && axis < view.ndim; axis++) {
        tensor->shape[axis] = view.shape[axis];
        tensor->strides[axis] = view.strides[axis];
    }
    PyBuffer_Release(&view);
    if (!fits)
        PyErr_SetString(PyExc_ValueError, "an array has too many axes, or the wrong dtype");
    return fits;
}

static void gather_runs(const stoker_tensor *source, int axes, size_t run_bytes, char *target)
{
    int64_t place[STOKER_MAX_RANK] = {0};
    const char *from = source->data;
    for (int axis = 0; axis >= 0; target += run_bytes) {
        memcpy(target, from, run_bytes);
        for (axis = axes - 1; axis >= 0 && ++place[axis] == source->shape[axis]; axis--) {
            from -= (source->shape[axis] - 1) * source->strides[axis];
            place[axis] = 0;
        }
        if (axis >= 0)
            from += source->strides[axis];
    }
}

void tensor_gather(const stoker_tensor *source, void *target)
{
    if (stoker_tensor_count(source) == 0)
        return;
    int axes = source->rank;
    int64_t run_bytes = (int64_t)stoker_dtype_size(source->dtype);
    while (axes > 0 && (source->strides[axes - 1] == run_bytes || source->shape[axes - 1] == 1))
        run_bytes *= source->shape[--axes];
    gather_runs(source, axes, run_bytes, target);
}

static void tensor_free(PyObject *object)
{
    tensor_object *self = (tensor_object *)object;
    if (self->batch)
        stoker_batch_release_field(self->batch, self->field);
    else
        free(self->tensor.data);
    object_free(object);
}

static const stoker_tensor *tensor_of(PyObject *self)
{
    return &((tensor_object *)self)->tensor;
}

/* Plain bytes, as the protocol has no format for bfloat16. */
static int get_buffer(PyObject *self, Py_buffer *view, int flags)
{
    static char nothing;
    const stoker_tensor *tensor = tensor_of(self);
    if (tensor->device != STOKER_DEVICE_CPU) {
        view->obj = NULL;
        PyErr_SetString(PyExc_BufferError, "the tensor is on a GPU");
        return -1;
    }
    return PyBuffer_FillInfo(view, self, tensor->data ? tensor->data : &nothing,
                             tensor->data ? (Py_ssize_t)tensor_bytes(tensor) : 0, false, flags);
}

static PyObject *get_dtype(PyObject *self, void *Py_UNUSED(closure))
{
    return text_object(stoker_dtype_name(tensor_of(self)->dtype));
}

static PyObject *get_layout(PyObject *self, void *Py_UNUSED(closure))
{
    return text_object(tensor_of(self)->layout);
}

static PyObject *get_shape(PyObject *self, void *Py_UNUSED(closure))
{
    const stoker_tensor *tensor = tensor_of(self);
    PyObject *shape = PyTuple_New(tensor->rank);
    for (int axis = 0; shape && axis < tensor->rank; axis++) {
        PyObject *extent = PyLong_FromLongLong(tensor->shape[axis]);
        if (!extent || PyTuple_SetItem(shape, axis, extent) != 0)
            Py_CLEAR(shape);
    }
    return shape;
}

static PyObject *get_on_cpu(PyObject *self, void *Py_UNUSED(closure))
{
    return PyBool_FromLong(tensor_of(self)->device == STOKER_DEVICE_CPU);
}

static PyObject *read_to_cpu(PyObject *object, PyObject *Py_UNUSED(unused))
{
    const tensor_object *self = (tensor_object *)object;
    if (self->tensor.device == STOKER_DEVICE_CPU)
        return tensor_copy(&self->tensor);
    stoker_tensor described = self->tensor;
    described.data = described.stream = NULL;
    described.device = STOKER_DEVICE_CPU;
    described.device_index = 0;
    PyObject *copy = tensor_copy(&described);
    if (!copy)
        return NULL;
    void *data = ((tensor_object *)copy)->tensor.data = malloc(tensor_bytes(&described) + 1);
    stoker_error *error = NULL;
    stoker_status status = STOKER_NO_MEMORY;
    if (data)
        WITHOUT_GIL(status = stoker_batch_copy_to_host(self->batch, &self->tensor, data, &error));
    if (status == STOKER_OK)
        return copy;
    Py_DECREF(copy);
    return data ? error_raise(error) : PyErr_NoMemory();
}

static PyObject *tensor_use(PyObject *self, PyObject *stream)
{
    stoker_batch *batch = ((tensor_object *)self)->batch;
    void *handle = PyLong_AsVoidPtr(stream);
    if (PyErr_Occurred())
        return NULL;
    stoker_error *error = NULL;
    stoker_status status = STOKER_OK;
    if (batch)
        WITHOUT_GIL(status = stoker_batch_use_on_stream(batch, handle, &error));
    return result_none(status, error);
}

static PyGetSetDef attributes[] = {
    {.name = "dtype", .get = get_dtype},
    {.name = "layout", .get = get_layout},
    {.name = "shape", .get = get_shape},
    {.name = "on_cpu", .get = get_on_cpu},
    {0},
};

static PyMethodDef methods[] = {
    {"__dlpack__", (PyCFunction)(void (*)(void))dlpack_export, METH_VARARGS | METH_KEYWORDS, NULL},
    {"__dlpack_device__", dlpack_device, METH_NOARGS, NULL},
    {"read", read_to_cpu, METH_NOARGS, NULL},
    {"use", tensor_use, METH_O, NULL},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_dealloc, tensor_free},
    {Py_bf_getbuffer, get_buffer},
    {Py_tp_getset, attributes},
    {Py_tp_methods, methods},
    {0},
};

PyType_Spec tensor_spec = {"stoker._native.Tensor", sizeof(tensor_object), 0, INTERNAL_TYPE_FLAGS,
                           slots};
