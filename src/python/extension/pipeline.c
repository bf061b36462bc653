/* A pipeline as a Python object. */
#include "custom.h"

#include <stdlib.h>

static PyObject *result_pipeline(stoker_status status, stoker_pipeline *pipeline,
                                 stoker_error *error)
{
    pipeline_object *self = status == STOKER_OK ? PyObject_New(pipeline_object, pipeline_type)
                                                : (pipeline_object *)error_raise(error);
    if (self)
        self->pipeline = pipeline;
    else
        WITHOUT_GIL(stoker_pipeline_release(pipeline));
    return (PyObject *)self;
}

static stoker_pipeline *pipeline_of(PyObject *self)
{
    return ((pipeline_object *)self)->pipeline;
}

static void pipeline_free(PyObject *self)
{
    WITHOUT_GIL(stoker_pipeline_release(pipeline_of(self)));
    object_free(self);
}

PyObject *pipeline_empty(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused))
{
    return result_pipeline(STOKER_OK, NULL, NULL);
}

static PyObject *read_pipeline(PyObject *arguments,
                               stoker_status (*read)(const char *, stoker_pipeline **,
                                                     stoker_error **))
{
    const char *source;
    if (!PyArg_ParseTuple(arguments, "y", &source))
        return NULL;
    stoker_pipeline *pipeline = NULL;
    stoker_error *error = NULL;
    stoker_status status;
    WITHOUT_GIL(status = read(source, &pipeline, &error));
    return result_pipeline(status, pipeline, error);
}

PyObject *pipeline_load(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    return read_pipeline(arguments, stoker_pipeline_load);
}

PyObject *pipeline_from_json(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    return read_pipeline(arguments, stoker_pipeline_from_json);
}

PyObject *pipeline_recipe(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const char *name, *source;
    if (!PyArg_ParseTuple(arguments, "sy", &name, &source))
        return NULL;
    stoker_pipeline *pipeline = NULL;
    stoker_error *error = NULL;
    stoker_status status;
    WITHOUT_GIL(status = stoker_pipeline_recipe(name, source, &pipeline, &error));
    return result_pipeline(status, pipeline, error);
}

static bool set_strings(stoker_step *step, const char *name, PyObject *list)
{
    Py_ssize_t count = PyList_Size(list);
    const char **values = calloc(count + 1, sizeof *values);
    bool sound = values || PyErr_NoMemory();
    for (Py_ssize_t i = 0; values && sound && i < count; i++)
        sound = PyArg_Parse(PyList_GetItem(list, i), "y", &values[i]);
    if (sound)
        stoker_step_set_strings(step, name, values, count);
    free(values);
    return sound;
}

static bool set_pipelines(stoker_step *step, const char *name, PyObject *tuple)
{
    Py_ssize_t count = PyTuple_Size(tuple);
    stoker_pipeline **values = calloc(count + 1, sizeof(stoker_pipeline *));
    bool sound = values || PyErr_NoMemory();
    for (Py_ssize_t i = 0; values && sound && i < count; i++) {
        pipeline_object *item;
        sound = PyArg_Parse(PyTuple_GetItem(tuple, i), "O!", pipeline_type, &item);
        values[i] = sound ? item->pipeline : NULL;
    }
    if (sound)
        stoker_step_set_pipelines(step, name, values, count);
    free(values);
    return sound;
}

/* A value is JSON text; bytes or a list of them, since JSON cannot hold every path; or a tuple of
 * pipelines. */
static bool set_argument(stoker_step *step, PyObject *key, PyObject *value)
{
    const char *name, *text;
    if (!PyArg_Parse(key, "s", &name))
        return false;
    if (PyList_Check(value))
        return set_strings(step, name, value);
    if (PyTuple_Check(value))
        return set_pipelines(step, name, value);
    if (!PyArg_Parse(value, PyBytes_Check(value) ? "y" : "s", &text))
        return false;
    (PyBytes_Check(value) ? stoker_step_set_string : stoker_step_set_json)(step, name, text);
    return true;
}

/* Takes the step. */
static PyObject *extended(PyObject *self, stoker_step *step, PyObject *given)
{
    PyObject *key, *value;
    for (Py_ssize_t place = 0; PyDict_Next(given, &place, &key, &value);) {
        if (!set_argument(step, key, value)) {
            stoker_step_free(step);
            return NULL;
        }
    }
    stoker_pipeline *pipeline = stoker_pipeline_retain(pipeline_of(self));
    stoker_error *error = NULL;
    stoker_status status;
    WITHOUT_GIL(status = stoker_pipeline_append(&pipeline, step, &error));
    return result_pipeline(status, pipeline, error);
}

static PyObject *append(PyObject *self, PyObject *arguments)
{
    const char *name;
    PyObject *given;
    if (!PyArg_ParseTuple(arguments, "sO!", &name, &PyDict_Type, &given))
        return NULL;
    return extended(self, stoker_step_new(name), given);
}

static PyObject *append_custom(PyObject *self, PyObject *arguments)
{
    PyObject *given, *description;
    if (!PyArg_ParseTuple(arguments, "O!O!", &PyTuple_Type, &description, &PyDict_Type, &given))
        return NULL;
    stoker_step *step = custom_step_new(description);
    return step ? extended(self, step, given) : NULL;
}

static PyObject *to_json(PyObject *self, PyObject *Py_UNUSED(unused))
{
    char *json = NULL;
    stoker_error *error = NULL;
    stoker_status status = stoker_pipeline_to_json(pipeline_of(self), &json, &error);
    return result_text(status, json, error);
}

static PyObject *save(PyObject *self, PyObject *arguments)
{
    const char *path;
    if (!PyArg_ParseTuple(arguments, "y", &path))
        return NULL;
    stoker_error *error = NULL;
    stoker_status status;
    WITHOUT_GIL(status = stoker_pipeline_save(pipeline_of(self), path, &error));
    return result_none(status, error);
}

/* From (name, dtype, layout, array). */
static bool read_field(PyObject *field, const char **name, stoker_tensor *tensor)
{
    const char *dtype, *layout;
    PyObject *array;
    return PyArg_ParseTuple(field, "sssO", name, &dtype, &layout, &array) &&
           tensor_describe(tensor, dtype, layout) && tensor_borrow(tensor, array);
}

static PyObject *apply(PyObject *self, PyObject *arguments)
{
    PyObject *fields, *result = NULL;
    unsigned long long seed;
    long long epoch, position;
    if (!PyArg_ParseTuple(arguments, "O!KLL", &PyList_Type, &fields, &seed, &epoch, &position))
        return NULL;
    Py_ssize_t count = PyList_Size(fields);
    const char **names = calloc(count + 1, sizeof *names);
    stoker_tensor *tensors = calloc(count + 1, sizeof *tensors);
    const stoker_tensor **pointers = calloc(count + 1, sizeof(stoker_tensor *));
    if (!names || !tensors || !pointers) {
        PyErr_NoMemory();
        goto done;
    }
    for (Py_ssize_t i = 0; i < count; i++) {
        pointers[i] = &tensors[i];
        if (!read_field(PyList_GetItem(fields, i), &names[i], &tensors[i]))
            goto done;
    }
    stoker_input input = {sizeof input, count, names, pointers, seed, epoch, position};
    stoker_batch *batch = NULL;
    stoker_error *error = NULL;
    stoker_status status;
    WITHOUT_GIL(status = stoker_pipeline_apply(pipeline_of(self), &input, &batch, &error));
    result = result_batch(status, batch, error);
done:
    free(names);
    free(tensors);
    free(pointers);
    return result;
}

static PyMethodDef methods[] = {
    {"append", append, METH_VARARGS, NULL},  {"append_custom", append_custom, METH_VARARGS, NULL},
    {"to_json", to_json, METH_NOARGS, NULL}, {"save", save, METH_VARARGS, NULL},
    {"apply", apply, METH_VARARGS, NULL},    {0},
};

static PyType_Slot slots[] = {{Py_tp_dealloc, pipeline_free}, {Py_tp_methods, methods}, {0}};

PyType_Spec pipeline_spec = {"stoker._native.Pipeline", sizeof(pipeline_object), 0,
                             INTERNAL_TYPE_FLAGS, slots};
