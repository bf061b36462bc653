/* Lends a batch's tensors to other frameworks through DLPack, in both its kinds of capsule. */
#include "extension.h"

#include <stdlib.h>

/* The protocol's binary layout, declared here as Debian 12's header lacks the versioned kind. */
enum { KIND_INT = 0, KIND_UINT = 1, KIND_FLOAT = 2, KIND_BFLOAT = 4, KIND_BOOL = 6 };
enum { DEVICE_CPU = 1, DEVICE_CUDA = 2, PROTOCOL_MAJOR = 1, BITS_PER_BYTE = 8 };

/* Streams that the protocol gives numbers to. */
enum { NO_STREAM = -1, LEGACY_STREAM = 1 };

typedef struct lent_tensor {
    void *data;
    int32_t device, device_index;
    int32_t rank;
    uint8_t kind, bits;
    uint16_t lanes;
    int64_t *shape, *strides; /* In elements. */
    uint64_t byte_offset;
} lent_tensor;

typedef struct plain_loan {
    lent_tensor tensor;
    void *owner;
    void (*end)(struct plain_loan *self);
} plain_loan;

typedef struct versioned_loan {
    uint32_t major, minor;
    void *owner;
    void (*end)(struct versioned_loan *self);
    uint64_t flags;
    lent_tensor tensor;
} versioned_loan;

typedef struct loan {
    plain_loan plain;
    versioned_loan versioned;
    stoker_batch *batch;
    size_t field;
    int64_t shape[STOKER_MAX_RANK], strides[STOKER_MAX_RANK];
} loan;

static const char plain_name[] = "dltensor", versioned_name[] = "dltensor_versioned";

/* The borrower may call this on any thread, with no GIL, and after the interpreter has gone. */
static void end_loan(loan *lent)
{
    stoker_batch_release_field(lent->batch, lent->field);
    free(lent);
}

static void end_plain(plain_loan *self)
{
    end_loan(self->owner);
}

static void end_versioned(versioned_loan *self)
{
    end_loan(self->owner);
}

/* A borrower renames the capsule, and then ends the loan itself. */
static void drop_capsule(PyObject *capsule)
{
    if (PyCapsule_IsValid(capsule, plain_name))
        end_plain(PyCapsule_GetPointer(capsule, plain_name));
    else if (PyCapsule_IsValid(capsule, versioned_name))
        end_versioned(PyCapsule_GetPointer(capsule, versioned_name));
}

static uint8_t kind_of(stoker_dtype dtype)
{
    switch (dtype) {
    case STOKER_BOOL:
        return KIND_BOOL;
    case STOKER_INT8:
    case STOKER_INT16:
    case STOKER_INT32:
    case STOKER_INT64:
        return KIND_INT;
    case STOKER_FLOAT16:
    case STOKER_FLOAT32:
    case STOKER_FLOAT64:
        return KIND_FLOAT;
    case STOKER_BFLOAT16:
        return KIND_BFLOAT;
    default:
        return KIND_UINT;
    }
}

static int32_t device_of(const stoker_tensor *tensor)
{
    return tensor->device == STOKER_DEVICE_CUDA ? DEVICE_CUDA : DEVICE_CPU;
}

/* Makes the borrower's stream wait for the batch, and the batch's memory wait for that stream. */
static bool order_stream(const tensor_object *self, PyObject *stream)
{
    long long handle = stream == Py_None ? LEGACY_STREAM : PyLong_AsLongLong(stream);
    if (handle == NO_STREAM)
        return !PyErr_Occurred();
    if (handle < 0) {
        PyErr_Format(PyExc_ValueError, "%lld is not a CUDA stream", handle);
        return false;
    }
    stoker_error *error = NULL;
    stoker_status status;
    WITHOUT_GIL(status =
                    stoker_batch_use_on_stream(self->batch, (void *)(uintptr_t)handle, &error));
    if (status != STOKER_OK)
        error_raise(error);
    return status == STOKER_OK;
}

static PyObject *lend(const tensor_object *self, bool versioned)
{
    loan *lent = calloc(1, sizeof *lent);
    if (!lent)
        return PyErr_NoMemory();
    const stoker_tensor *tensor = &self->tensor;
    int64_t element_bytes = (int64_t)stoker_dtype_size(tensor->dtype);
    for (int axis = 0; axis < tensor->rank; axis++) {
        lent->shape[axis] = tensor->shape[axis];
        lent->strides[axis] = tensor->strides[axis] / element_bytes;
    }
    lent_tensor described = {.data = tensor->data,
                             .device = device_of(tensor),
                             .device_index = tensor->device_index,
                             .rank = tensor->rank,
                             .kind = kind_of(tensor->dtype),
                             .bits = element_bytes * BITS_PER_BYTE,
                             .lanes = 1,
                             .shape = lent->shape,
                             .strides = lent->strides};
    lent->plain = (plain_loan){described, lent, end_plain};
    lent->versioned = (versioned_loan){PROTOCOL_MAJOR, 0, lent, end_versioned, 0, described};
    stoker_batch_retain_field(self->batch, self->field);
    lent->batch = self->batch;
    lent->field = self->field;
    PyObject *capsule = versioned ? PyCapsule_New(&lent->versioned, versioned_name, drop_capsule)
                                  : PyCapsule_New(&lent->plain, plain_name, drop_capsule);
    if (!capsule)
        end_loan(lent);
    return capsule;
}

PyObject *dlpack_export(PyObject *self, PyObject *arguments, PyObject *keywords)
{
    static char *names[] = {"stream", "max_version", "dl_device", "copy", NULL};
    PyObject *stream = Py_None, *newest = Py_None, *wanted_device = Py_None;
    const stoker_tensor *tensor = &((tensor_object *)self)->tensor;
    int major = 0, minor, copy = false;
    int device = device_of(tensor), device_index = tensor->device_index;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "|$OOOp", names, &stream, &newest,
                                     &wanted_device, &copy) ||
        (newest != Py_None && !PyArg_Parse(newest, "(ii)", &major, &minor)) ||
        (wanted_device != Py_None && !PyArg_Parse(wanted_device, "(ii)", &device, &device_index)))
        return NULL;
    bool elsewhere = device != device_of(tensor) ||
                     (device == DEVICE_CUDA && device_index != tensor->device_index);
    if (copy || elsewhere || !((tensor_object *)self)->batch) {
        PyErr_SetString(PyExc_BufferError, "only a batch can be lent, and only where it lies");
        return NULL;
    }
    if (device == DEVICE_CUDA && !order_stream((tensor_object *)self, stream))
        return NULL;
    return lend((tensor_object *)self, major >= PROTOCOL_MAJOR);
}

PyObject *dlpack_device(PyObject *self, PyObject *Py_UNUSED(unused))
{
    const stoker_tensor *tensor = &((tensor_object *)self)->tensor;
    return Py_BuildValue("ii", device_of(tensor), tensor->device_index);
}
