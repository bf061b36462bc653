/* Lets a step that is written in Python declare its fields. */
#include "custom.h"

#include <stdlib.h>
#include <string.h>

typedef struct setup_object {
    PyObject base;
    stoker_setup *setup; /* NULL after the callback, which a traceback may outlive. */
    custom_state *state;
} setup_object;

PyObject *setup_new(stoker_setup *setup, custom_state *state)
{
    setup_object *self = PyObject_New(setup_object, setup_type);
    if (self) {
        self->setup = setup;
        self->state = state;
    }
    return (PyObject *)self;
}

void setup_expire(PyObject *setup)
{
    ((setup_object *)setup)->setup = NULL;
}

static setup_object *if_live(PyObject *object)
{
    if (((setup_object *)object)->setup)
        return (setup_object *)object;
    PyErr_SetString(PyExc_RuntimeError, "the step has already been set up");
    return NULL;
}

static PyObject *field_names(PyObject *object, PyObject *Py_UNUSED(unused))
{
    setup_object *self = if_live(object);
    PyObject *names = self ? PyList_New(0) : NULL;
    for (size_t i = 0; names && stoker_setup_field_name(self->setup, i); i++)
        list_extend(&names, text_object(stoker_setup_field_name(self->setup, i)));
    return names;
}

static PyObject *view(PyObject *object, PyObject *arguments)
{
    setup_object *self = if_live(object);
    const char *name;
    if (!self || !PyArg_ParseTuple(arguments, "z", &name))
        return NULL;
    return Py_BuildValue("z", stoker_setup_view(self->setup, name));
}

static PyObject *first_companion(PyObject *object, PyObject *Py_UNUSED(unused))
{
    setup_object *self = if_live(object);
    if (!self)
        return NULL;
    const stoker_binding *binding = stoker_setup_companion(self->setup, 0);
    return Py_BuildValue("z", binding ? binding->field : NULL);
}

static PyObject *declare_input(PyObject *object, PyObject *arguments)
{
    setup_object *self = if_live(object);
    const char *name;
    if (!self || !PyArg_ParseTuple(arguments, "z", &name))
        return NULL;
    const stoker_tensor *field;
    stoker_error *error = NULL;
    stoker_status status = stoker_setup_input(self->setup, name, &field, &error);
    return status == STOKER_OK ? tensor_copy(field) : error_raise(error);
}

static bool read_shape(stoker_tensor *field, PyObject *shape)
{
    /* Too high a rank is left for the library to refuse. */
    field->rank = (int32_t)PyTuple_Size(shape);
    for (int axis = 0; axis < field->rank && axis < STOKER_MAX_RANK; axis++)
        field->shape[axis] = PyLong_AsLongLong(PyTuple_GetItem(shape, axis));
    return !PyErr_Occurred();
}

static PyObject *declare_output(PyObject *object, PyObject *arguments)
{
    setup_object *self = if_live(object);
    const char *name, *dtype, *layout;
    PyObject *shape;
    stoker_tensor field;
    if (!self ||
        !PyArg_ParseTuple(arguments, "ssO!s", &name, &dtype, &PyTuple_Type, &shape, &layout) ||
        !tensor_describe(&field, dtype, layout) || !read_shape(&field, shape))
        return NULL;
    custom_state *state = self->state;
    stoker_dtype *dtypes =
        realloc(state->output_dtypes, (state->output_count + 1) * sizeof *dtypes);
    if (!dtypes)
        return PyErr_NoMemory();
    state->output_dtypes = dtypes;
    if (strcmp(name, "label") == 0) {
        state->has_label = true;
        state->label_output = state->output_count;
    }
    dtypes[state->output_count++] = field.dtype;
    stoker_error *error = NULL;
    stoker_status status = stoker_setup_output(self->setup, name, &field, &error);
    return result_none(status, error);
}

static PyObject *defer(PyObject *object, PyObject *Py_UNUSED(unused))
{
    setup_object *self = if_live(object);
    return self ? PyBool_FromLong(stoker_setup_defer(self->setup)) : NULL;
}

static PyObject *example(PyObject *object, PyObject *Py_UNUSED(unused))
{
    setup_object *self = if_live(object);
    if (!self)
        return NULL;
    stoker_batch *batch = NULL;
    stoker_error *error = NULL;
    stoker_status status;
    WITHOUT_GIL(status = stoker_setup_example(self->setup, &batch, &error));
    return status == STOKER_END ? Py_NewRef(Py_None) : result_batch(status, batch, error);
}

static PyObject *use_code(PyObject *object, PyObject *address)
{
    setup_object *self = if_live(object);
    if (self)
        self->state->code = (compiled_step)PyLong_AsVoidPtr(address);
    return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
}

static PyObject *use_columns(PyObject *object, PyObject *list)
{
    setup_object *self = if_live(object);
    return self && columns_borrow(&self->state->columns, list) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *set_samples(PyObject *object, PyObject *count)
{
    setup_object *self = if_live(object);
    if (self)
        self->state->samples = PyLong_AsLongLong(count);
    return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
}

static PyMethodDef methods[] = {
    {"field_names", field_names, METH_NOARGS, NULL},
    {"view", view, METH_VARARGS, NULL},
    {"first_companion", first_companion, METH_NOARGS, NULL},
    {"input", declare_input, METH_VARARGS, NULL},
    {"output", declare_output, METH_VARARGS, NULL},
    {"defer", defer, METH_NOARGS, NULL},
    {"example", example, METH_NOARGS, NULL},
    {"use_code", use_code, METH_O, NULL},
    {"use_columns", use_columns, METH_O, NULL},
    {"set_samples", set_samples, METH_O, NULL},
    {0},
};

static PyType_Slot slots[] = {{Py_tp_dealloc, object_free}, {Py_tp_methods, methods}, {0}};

PyType_Spec setup_spec = {"stoker._native.Setup", sizeof(setup_object), 0, INTERNAL_TYPE_FLAGS,
                          slots};
