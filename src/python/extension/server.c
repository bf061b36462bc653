/* A server as a Python object, and the making of its keys. */
#include "extension.h"

typedef struct server_object {
    PyObject base;
    stoker_server *server; /* NULL once closed. Every use but closing keeps the GIL. */
} server_object;

static PyObject *server_close(PyObject *object, PyObject *Py_UNUSED(unused))
{
    server_object *self = (server_object *)object;
    stoker_server *server = self->server;
    self->server = NULL;
    if (server)
        WITHOUT_GIL(stoker_server_close(server));
    Py_RETURN_NONE;
}

static void server_free(PyObject *self)
{
    Py_DECREF(server_close(self, NULL));
    object_free(self);
}

static bool read_serving(PyObject *serving, stoker_server_options *options)
{
    const char *address, *secret_key, *allowed_keys;
    long long max_batch_size, memory_bytes;
    if (!PyArg_ParseTuple(serving, "yyyLL", &address, &secret_key, &allowed_keys, &max_batch_size,
                          &memory_bytes))
        return false;
    *options = (stoker_server_options){.size = sizeof *options,
                                       .address = address,
                                       .secret_key = *secret_key ? secret_key : NULL,
                                       .allowed_keys = *allowed_keys ? allowed_keys : NULL,
                                       .max_batch_size = max_batch_size,
                                       .memory_bytes = memory_bytes};
    return true;
}

/* Gives the server and its address. */
PyObject *server_open(PyObject *Py_UNUSED(module), PyObject *arguments, PyObject *keywords)
{
    PyObject *opening, *serving;
    stoker_pipeline *pipeline;
    stoker_loader_options loading;
    stoker_server_options options;
    if (!PyArg_ParseTuple(arguments, "O!O!", &PyTuple_Type, &opening, &PyTuple_Type, &serving) ||
        !loader_read_options(opening, keywords, &pipeline, &loading) ||
        !read_serving(serving, &options))
        return NULL;
    server_object *self = (server_object *)PyType_GenericAlloc(server_type, 0);
    if (!self)
        return NULL;
    stoker_error *error = NULL;
    stoker_status status;
    WITHOUT_GIL(status = stoker_server_open(pipeline, &loading, &options, &self->server, &error));
    if (status == STOKER_OK)
        return Py_BuildValue("NN", self, text_object(stoker_server_address(self->server)));
    Py_DECREF((PyObject *)self);
    return loader_raise(status, error);
}

static PyObject *get_profile(PyObject *object, PyObject *Py_UNUSED(unused))
{
    stoker_server *server = ((server_object *)object)->server;
    char *json = NULL;
    stoker_error *error = NULL;
    stoker_status status = server ? stoker_server_profile(server, &json, &error)
                                  : stoker_fail(&error, STOKER_INVALID, "the server is closed");
    return result_text(status, json, error);
}

PyObject *server_make_keys(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const char *name;
    if (!PyArg_ParseTuple(arguments, "y", &name))
        return NULL;
    stoker_error *error = NULL;
    stoker_status status;
    WITHOUT_GIL(status = stoker_make_keys(name, &error));
    return result_none(status, error);
}

EXCLUSIVE_METHOD(server_close)
EXCLUSIVE_METHOD(get_profile)

static PyMethodDef methods[] = {
    {"close", server_close_exclusively, METH_NOARGS, NULL},
    {"profile", get_profile_exclusively, METH_NOARGS, NULL},
    {0},
};

static PyType_Slot slots[] = {{Py_tp_dealloc, server_free}, {Py_tp_methods, methods}, {0}};

PyType_Spec server_spec = {"stoker._native.Server", sizeof(server_object), 0, INTERNAL_TYPE_FLAGS,
                           slots};
