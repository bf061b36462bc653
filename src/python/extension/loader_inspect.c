/* The loader's methods that look at its data and its plan. */
#include "loader.h"

PyObject *loader_sizes(PyObject *self, PyObject *Py_UNUSED(unused))
{
    visit call;
    if (!visit_begin(&call, self, LEAVES_PLACE))
        return NULL;
    long long samples = stoker_loader_sample_count(call.loader);
    long long steps = stoker_loader_step_count(call.loader);
    int rank = stoker_loader_rank(call.loader), world_size = stoker_loader_world_size(call.loader);
    visit_end(&call);
    return Py_BuildValue("LLii", samples, steps, rank, world_size);
}

PyObject *loader_classes(PyObject *self, PyObject *Py_UNUSED(unused))
{
    visit call;
    if (!visit_begin(&call, self, LEAVES_PLACE))
        return NULL;
    /* The names are the loader's, so they are copied before the visit ends. */
    PyEval_RestoreThread(call.thread);
    PyObject *names = PyList_New(0);
    for (int64_t label = 0; names && label < stoker_loader_class_count(call.loader); label++)
        list_extend(&names, text_object(stoker_loader_class_name(call.loader, label)));
    call.thread = PyEval_SaveThread();
    visit_end(&call);
    return names;
}

static bool varies_between_batches(const stoker_loader *loader, const char *name)
{
    const stoker_tensor *row;
    bool dense;
    return stoker_loader_find_field(loader, name, &row, &dense, NULL) == STOKER_OK && dense &&
           stoker_tensor_count(row) < 0;
}

/* The names of the dense fields whose rows have another shape in each batch. */
PyObject *loader_varying_fields(PyObject *self, PyObject *Py_UNUSED(unused))
{
    visit call;
    if (!visit_begin(&call, self, LEAVES_PLACE))
        return NULL;
    PyEval_RestoreThread(call.thread);
    PyObject *names = PyList_New(0);
    for (size_t i = 0; names && i < stoker_loader_field_count(call.loader); i++) {
        const char *name = stoker_loader_field_name(call.loader, i);
        if (varies_between_batches(call.loader, name))
            list_extend(&names, text_object(name));
    }
    call.thread = PyEval_SaveThread();
    visit_end(&call);
    return names;
}

PyObject *loader_key(PyObject *self, PyObject *arguments)
{
    long long index;
    visit call;
    if (!PyArg_ParseTuple(arguments, "L", &index) || !visit_begin(&call, self, LEAVES_PLACE))
        return NULL;
    char *key = NULL;
    call.status = stoker_loader_key(call.loader, index, &key, &call.error);
    visit_end(&call);
    return result_text(call.status, key, call.error);
}

PyObject *loader_explain(PyObject *self, PyObject *Py_UNUSED(unused))
{
    visit call;
    if (!visit_begin(&call, self, LEAVES_PLACE))
        return NULL;
    char *text = NULL;
    call.status = stoker_loader_explain(call.loader, &text, &call.error);
    visit_end(&call);
    return result_text(call.status, text, call.error);
}

PyObject *loader_preview(PyObject *self, PyObject *arguments)
{
    batch_object *shown;
    const char *field;
    int columns;
    visit call;
    if (!PyArg_ParseTuple(arguments, "O!zi", batch_type, &shown, &field, &columns) ||
        !visit_begin(&call, self, LEAVES_PLACE))
        return NULL;
    void *png = NULL;
    size_t bytes = 0;
    call.status =
        stoker_loader_preview(call.loader, shown->batch, field, columns, &png, &bytes, &call.error);
    visit_end(&call);
    PyObject *result = call.status == STOKER_OK ? PyBytes_FromStringAndSize(png, (Py_ssize_t)bytes)
                                                : error_raise(call.error);
    stoker_free(png);
    return result;
}

static PyObject *trace_object(const stoker_trace *step)
{
    PyObject *fields = PyList_New(0);
    for (size_t i = 0; fields && i < step->field_count; i++) {
        list_extend(&fields,
                    Py_BuildValue("sN", step->field_names[i], tensor_copy(step->fields[i])));
    }
    return Py_BuildValue("NssN", text_object(step->name), step->operator_name, step->parameters,
                         fields);
}

/* Leaves NULL in place of the list if memory runs out. */
static void record_step(void *user, const stoker_trace *step)
{
    PyObject **steps = user;
    PyGILState_STATE state;
    if (!*steps || !python_enter(&state))
        return;
    list_extend(steps, trace_object(step));
    PyErr_Clear();
    python_leave(state);
}

/* The steps that succeeded, and the sample's error or None. */
PyObject *loader_replay(PyObject *self, PyObject *arguments)
{
    long long epoch, index;
    visit call;
    if (!PyArg_ParseTuple(arguments, "LL", &epoch, &index))
        return NULL;
    PyObject *steps = PyList_New(0);
    if (!steps || !visit_begin(&call, self, LEAVES_PLACE)) {
        Py_XDECREF(steps);
        return NULL;
    }
    int64_t position;
    call.status = stoker_loader_position(call.loader, epoch, index, &position, &call.error);
    if (call.status == STOKER_OK) {
        call.status =
            stoker_loader_replay(call.loader, epoch, position, record_step, &steps, &call.error);
    }
    visit_end(&call);
    if (!steps || (call.status != STOKER_OK && call.status != STOKER_BAD_SAMPLE)) {
        Py_XDECREF(steps);
        return error_raise(call.error);
    }
    PyObject *failure = call.error ? error_object(call.error) : Py_NewRef(Py_None);
    stoker_error_free(call.error);
    return Py_BuildValue("NN", steps, failure);
}
