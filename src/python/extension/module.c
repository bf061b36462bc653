/* The module stoker._native, and how the library's results become Python's. */
#include <string.h>

#include "custom.h"

PyTypeObject *tensor_type, *batch_type, *pipeline_type, *loader_type, *server_type, *setup_type,
    *draws_type;

void object_free(PyObject *self)
{
    PyObject *type = (PyObject *)Py_TYPE(self);
    PyObject_Free(self);
    Py_DECREF(type);
}

PyObject *text_object(const char *text)
{
    if (!text)
        Py_RETURN_NONE;
    return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "surrogateescape");
}

void list_extend(PyObject **list, PyObject *item)
{
    if (!item || PyList_Append(*list, item) != 0)
        Py_CLEAR(*list);
    Py_XDECREF(item);
}

PyObject *error_object(const stoker_error *error)
{
    PyObject *errors = PyImport_ImportModule("stoker._errors");
    if (!errors)
        return NULL;
    PyObject *made = PyObject_CallMethod(
        errors, "from_library", "iyLy", (int)stoker_error_code(error), stoker_error_message(error),
        (long long)stoker_error_index(error), stoker_error_key(error));
    Py_DECREF(errors);
    return made;
}

PyObject *error_raise(stoker_error *error)
{
    PyObject *exception = error ? error_object(error) : PyErr_NoMemory();
    if (exception)
        PyErr_SetObject((PyObject *)Py_TYPE(exception), exception);
    Py_XDECREF(exception);
    stoker_error_free(error);
    return NULL;
}

PyObject *result_none(stoker_status status, stoker_error *error)
{
    return status == STOKER_OK ? Py_NewRef(Py_None) : error_raise(error);
}

PyObject *result_text(stoker_status status, char *text, stoker_error *error)
{
    PyObject *result = status == STOKER_OK ? text_object(text) : error_raise(error);
    stoker_free(text);
    return result;
}

static PyObject *describe_library(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused))
{
    char *json = NULL;
    stoker_error *error = NULL;
    stoker_status status;
    WITHOUT_GIL(status = stoker_describe_library(&json, &error));
    return result_text(status, json, error);
}

static PyObject *describe_operators(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused))
{
    char *json = NULL;
    stoker_error *error = NULL;
    stoker_status status;
    WITHOUT_GIL(status = stoker_describe_operators(NULL, &json, &error));
    return result_text(status, json, error);
}

static PyObject *load_module(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const char *name;
    if (!PyArg_ParseTuple(arguments, "s", &name))
        return NULL;
    stoker_error *error = NULL;
    stoker_status status;
    WITHOUT_GIL(status = stoker_load_module(name, &error));
    return result_none(status, error);
}

static PyMethodDef functions[] = {
    {"load_module", load_module, METH_VARARGS, NULL},
    {"describe_library", describe_library, METH_NOARGS, NULL},
    {"describe_operators", describe_operators, METH_NOARGS, NULL},
    {"empty", pipeline_empty, METH_NOARGS, NULL},
    {"load", pipeline_load, METH_VARARGS, NULL},
    {"from_json", pipeline_from_json, METH_VARARGS, NULL},
    {"recipe", pipeline_recipe, METH_VARARGS, NULL},
    {"open", (PyCFunction)(void (*)(void))loader_open, METH_VARARGS | METH_KEYWORDS, NULL},
    {"serve", (PyCFunction)(void (*)(void))server_open, METH_VARARGS | METH_KEYWORDS, NULL},
    {"make_keys", server_make_keys, METH_VARARGS, NULL},
    {"pack", (PyCFunction)(void (*)(void))write_pack, METH_VARARGS | METH_KEYWORDS, NULL},
    {"write_seek_index", (PyCFunction)(void (*)(void))write_seek_index,
     METH_VARARGS | METH_KEYWORDS, NULL},
    {"take_messages", messages_take, METH_NOARGS, NULL},
    {"stand_in_draws", draws_stand_in, METH_NOARGS, NULL},
    {"services", call_services, METH_NOARGS, NULL},
    {"stop_callbacks", interpreter_close, METH_NOARGS, NULL},
    {0},
};

static bool add_type(PyObject *module, PyType_Spec *spec, PyTypeObject **type)
{
    *type = (PyTypeObject *)PyType_FromSpec(spec);
    return *type && PyModule_AddType(module, *type) == 0;
}

static bool fill_module(PyObject *module)
{
    stoker_error *error = NULL;
    if (stoker_set_log(message_queue, NULL, &error) != STOKER_OK || interpreter_open() != 0) {
        stoker_error_free(error);
        PyErr_NoMemory();
        return false;
    }
    return add_type(module, &tensor_spec, &tensor_type) &&
           add_type(module, &batch_spec, &batch_type) &&
           add_type(module, &pipeline_spec, &pipeline_type) &&
           add_type(module, &loader_spec, &loader_type) &&
           add_type(module, &server_spec, &server_type) &&
           add_type(module, &setup_spec, &setup_type) &&
           add_type(module, &draws_spec, &draws_type) &&
           PyModule_AddStringConstant(module, "version", stoker_version()) == 0;
}

PyMODINIT_FUNC PyInit__native(void);
PyMODINIT_FUNC PyInit__native(void)
{
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "stoker._native",
                                     .m_size = -1, .m_methods = functions};
    PyObject *module = PyModule_Create(&definition);
    if (module && !fill_module(module))
        Py_CLEAR(module);
#ifdef Py_GIL_DISABLED
    if (module && PyUnstable_Module_SetGIL(module, Py_MOD_GIL_NOT_USED) != 0)
        Py_CLEAR(module);
#endif
    return module;
}
