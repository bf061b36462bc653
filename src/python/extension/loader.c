/* A loader as a Python object, which any of Python's threads may use or close at any time. */
#include "loader.h"

#include <unistd.h>

enum { ERRORS_KEPT = 10000 };

/* Calls and the lock belong to threads that a fork leaves behind. */
static void adopt(loader_object *self)
{
    if (self->process == getpid())
        return;
    self->process = getpid();
    self->calls = 0;
    pthread_mutex_init(&self->place_lock, NULL);
}

static void close_if_idle(loader_object *self)
{
    stoker_loader *loader = self->loader;
    if (self->closing && self->calls == 0 && loader) {
        self->loader = NULL;
        WITHOUT_GIL(stoker_loader_close(loader));
    }
}

/* NULL if it is closed. Otherwise it stays open until the call is counted out. */
static stoker_loader *count_call_in(loader_object *self)
{
    if (self->closing)
        return NULL;
    adopt(self);
    self->calls++;
    return self->loader;
}

bool visit_begin(visit *call, PyObject *object, bool uses_place)
{
    loader_object *self = (loader_object *)object;
    stoker_loader *loader;
    EXCLUSIVELY(object, loader = count_call_in(self));
    if (!loader) {
        stoker_error *error = NULL;
        stoker_fail(&error, STOKER_INVALID, "the loader is closed");
        error_raise(error);
        return false;
    }
    *call = (visit){self, loader, uses_place, .status = STOKER_OK};
    call->thread = PyEval_SaveThread();
    if (uses_place)
        pthread_mutex_lock(&self->place_lock);
    return true;
}

void visit_end(visit *call)
{
    if (call->uses_place)
        pthread_mutex_unlock(&call->self->place_lock);
    PyEval_RestoreThread(call->thread);
    EXCLUSIVELY(&call->self->base, call->self->calls--; close_if_idle(call->self));
}

static PyObject *loader_close(PyObject *object, PyObject *Py_UNUSED(unused))
{
    loader_object *self = (loader_object *)object;
    adopt(self);
    self->closing = true;
    if (self->loader && self->calls)
        stoker_loader_interrupt(self->loader);
    close_if_idle(self);
    Py_RETURN_NONE;
}

static void loader_free(PyObject *self)
{
    Py_DECREF(loader_close(self, NULL));
    object_free(self);
}

static bool ask_to_go_on(void *callable, const char *Py_UNUSED(task), int64_t Py_UNUSED(done),
                         int64_t Py_UNUSED(total))
{
    PyGILState_STATE state;
    if (!python_enter(&state))
        return false;
    PyObject *answer = PyObject_CallNoArgs(callable);
    bool goes_on = answer == Py_True;
    Py_XDECREF(answer);
    PyErr_Clear();
    python_leave(state);
    return goes_on;
}

bool loader_read_options(PyObject *arguments, PyObject *keywords, stoker_pipeline **pipeline,
                         stoker_loader_options *options)
{
    static char *names[] = {"pipeline",
                            "wanted",
                            "batch_size",
                            "seed",
                            "shuffle",
                            "fuse",
                            "last",
                            "on_error",
                            "threads",
                            "prefetch",
                            "rank",
                            "world_size",
                            "max_consecutive_errors",
                            "seek_index",
                            "seek_index_bytes",
                            "remote",
                            "secret_key",
                            "server_key",
                            "remote_timeout_ms",
                            "device",
                            "device_index",
                            "pin_memory",
                            "disk_cache_bytes",
                            NULL};
    PyObject *steps, *wanted;
    long long batch_size = 1, most_errors = 0, index_bytes = 0, timeout_ms = 0, cache_bytes = 0;
    const char *remote = "", *secret_key = "", *server_key = "";
    unsigned long long seed = 0;
    int device = 0, device_index = 0, pin_memory = 0, fuse = 1, seek_index = 1;
    int shuffle = 0, last = 0, on_error = 0, threads = 0, prefetch = 0, rank = 0, world_size = 0;
    if (!PyArg_ParseTupleAndKeywords(
            arguments, keywords, "O!O|$LKppiiiiiiLpLyyyLiipL", names, pipeline_type, &steps,
            &wanted, &batch_size, &seed, &shuffle, &fuse, &last, &on_error, &threads, &prefetch,
            &rank, &world_size, &most_errors, &seek_index, &index_bytes, &remote, &secret_key,
            &server_key, &timeout_ms, &device, &device_index, &pin_memory, &cache_bytes))
        return false;
    *pipeline = ((pipeline_object *)steps)->pipeline;
    *options = (stoker_loader_options){.size = sizeof *options,
                                       .batch_size = batch_size,
                                       .seed = seed,
                                       .shuffle = shuffle,
                                       .no_fuse = !fuse,
                                       .last = last,
                                       .on_error = on_error,
                                       .threads = threads,
                                       .prefetch = prefetch,
                                       .rank = rank,
                                       .world_size = world_size,
                                       .max_consecutive_errors = most_errors,
                                       .progress = ask_to_go_on,
                                       .progress_user = wanted,
                                       .no_seek_index = !seek_index,
                                       .seek_index_bytes = index_bytes,
                                       .remote = *remote ? remote : NULL,
                                       .secret_key = *secret_key ? secret_key : NULL,
                                       .server_key = *server_key ? server_key : NULL,
                                       .remote_timeout_ms = timeout_ms,
                                       .device = device,
                                       .device_index = device_index,
                                       .pin_memory = pin_memory,
                                       .disk_cache_bytes = cache_bytes};
    return true;
}

PyObject *loader_raise(stoker_status status, stoker_error *error)
{
    if (status == STOKER_INTERRUPTED && !error)
        stoker_fail(&error, STOKER_FATAL, "the work was interrupted");
    return error_raise(error);
}

PyObject *loader_open(PyObject *Py_UNUSED(module), PyObject *arguments, PyObject *keywords)
{
    stoker_pipeline *pipeline;
    stoker_loader_options options;
    if (!loader_read_options(arguments, keywords, &pipeline, &options))
        return NULL;
    loader_object *self = (loader_object *)PyType_GenericAlloc(loader_type, 0);
    if (!self)
        return NULL;
    stoker_error *error = NULL;
    stoker_status status;
    WITHOUT_GIL(status = stoker_loader_open(pipeline, &options, &self->loader, &error));
    if (status == STOKER_OK)
        return (PyObject *)self;
    Py_DECREF((PyObject *)self);
    return loader_raise(status, error);
}

/* A batch, None if there is none yet, or StopIteration. */
static PyObject *awaited(visit *call, stoker_batch *batch)
{
    visit_end(call);
    if (call->status == STOKER_TIMEOUT || call->status == STOKER_INTERRUPTED)
        Py_RETURN_NONE;
    if (call->status != STOKER_END)
        return result_batch(call->status, batch, call->error);
    PyErr_SetNone(PyExc_StopIteration);
    return NULL;
}

static void note_move(const visit *call, long long iteration)
{
    if (call->status == STOKER_OK) {
        call->self->iteration = iteration;
        call->self->offered = NULL;
    }
}

static PyObject *next_batch(PyObject *self, PyObject *arguments)
{
    long long timeout_ms;
    visit call;
    if (!PyArg_ParseTuple(arguments, "L", &timeout_ms) || !visit_begin(&call, self, USES_PLACE))
        return NULL;
    stoker_batch *batch = NULL;
    call.status = stoker_loader_next(call.loader, timeout_ms, &batch, &call.error);
    note_move(&call, 0);
    return awaited(&call, batch);
}

static PyObject *any_batch(PyObject *self, PyObject *arguments)
{
    long long epoch, place;
    int by_position;
    visit call;
    if (!PyArg_ParseTuple(arguments, "LLp", &epoch, &place, &by_position) ||
        !visit_begin(&call, self, LEAVES_PLACE))
        return NULL;
    stoker_batch *batch = NULL;
    call.status = (by_position ? stoker_loader_batch_at : stoker_loader_batch)(
        call.loader, epoch, place, &batch, &call.error);
    return awaited(&call, batch);
}

static PyObject *interrupt(PyObject *object, PyObject *Py_UNUSED(unused))
{
    loader_object *self = (loader_object *)object;
    if (self->loader)
        stoker_loader_interrupt(self->loader);
    Py_RETURN_NONE;
}

/* Takes an iterator's number. Its threads may all call this, and again after Ctrl-C. */
static PyObject *begin(PyObject *self, PyObject *arguments)
{
    long long iteration;
    visit call;
    if (!PyArg_ParseTuple(arguments, "L", &iteration) || !visit_begin(&call, self, USES_PLACE))
        return NULL;
    if (call.self->iteration != iteration) {
        call.status = stoker_loader_begin(call.loader, &call.error);
        note_move(&call, iteration);
    }
    visit_end(&call);
    return result_none(call.status, call.error);
}

static PyObject *peek(PyObject *self, PyObject *arguments)
{
    long long iteration, timeout_ms;
    visit call;
    if (!PyArg_ParseTuple(arguments, "LL", &iteration, &timeout_ms) ||
        !visit_begin(&call, self, USES_PLACE))
        return NULL;
    stoker_batch *batch = NULL;
    if (call.self->iteration == iteration) {
        call.status = stoker_loader_peek(call.loader, timeout_ms, &batch, &call.error);
        call.self->offered = batch;
    } else {
        call.status = stoker_fail(&call.error, STOKER_INVALID,
                                  "this iterator was ended by a newer one, set_epoch() or "
                                  "load_state_dict(); a loader has one place in its data");
    }
    return awaited(&call, batch);
}

/* Takes (value, batch, its errors, the loader's errors), and counts the batch from peek() as
 * delivered. False if another thread has been quicker. It keeps the GIL, as it need not wait. */
static PyObject *take(PyObject *object, PyObject *offer)
{
    loader_object *self = (loader_object *)object;
    PyObject *value, *batch, *errors, *log;
    if (!PyArg_ParseTuple(offer, "OO!OO!", &value, batch_type, &batch, &errors, &PyList_Type, &log))
        return NULL;
    adopt(self);
    if (pthread_mutex_trylock(&self->place_lock) != 0)
        WITHOUT_GIL(pthread_mutex_lock(&self->place_lock));
    stoker_batch *taken = NULL;
    if (!self->closing && self->offered == ((batch_object *)batch)->batch) {
        stoker_loader_next(self->loader, 0, &taken, NULL);
        self->offered = NULL;
    }
    pthread_mutex_unlock(&self->place_lock);
    if (!taken)
        Py_RETURN_FALSE;
    stoker_batch_release(taken);
    if (PyList_SetSlice(log, PY_SSIZE_T_MAX, PY_SSIZE_T_MAX, errors) != 0 ||
        PyList_SetSlice(log, 0, PyList_Size(log) - ERRORS_KEPT, NULL) != 0)
        return NULL;
    Py_RETURN_TRUE;
}

static PyObject *set_epoch(PyObject *self, PyObject *arguments)
{
    long long epoch;
    visit call;
    if (!PyArg_ParseTuple(arguments, "L", &epoch) || !visit_begin(&call, self, USES_PLACE))
        return NULL;
    call.status = stoker_loader_set_epoch(call.loader, epoch, &call.error);
    note_move(&call, 0);
    visit_end(&call);
    return result_none(call.status, call.error);
}

static PyObject *set_step(PyObject *self, PyObject *arguments)
{
    long long epoch, step;
    visit call;
    if (!PyArg_ParseTuple(arguments, "LL", &epoch, &step) || !visit_begin(&call, self, USES_PLACE))
        return NULL;
    call.status = stoker_loader_set_step(call.loader, epoch, step, &call.error);
    note_move(&call, 0);
    visit_end(&call);
    return result_none(call.status, call.error);
}

static PyObject *deal_consecutively(PyObject *self, PyObject *arguments)
{
    int consecutive;
    visit call;
    if (!PyArg_ParseTuple(arguments, "p", &consecutive) || !visit_begin(&call, self, USES_PLACE))
        return NULL;
    call.status = stoker_loader_deal_consecutively(call.loader, consecutive, &call.error);
    visit_end(&call);
    return result_none(call.status, call.error);
}

static PyObject *get_epoch(PyObject *self, PyObject *Py_UNUSED(unused))
{
    visit call;
    if (!visit_begin(&call, self, USES_PLACE))
        return NULL;
    int64_t epoch = stoker_loader_epoch(call.loader);
    visit_end(&call);
    return PyLong_FromLongLong(epoch);
}

static PyObject *get_text(PyObject *self, bool uses_place,
                          stoker_status (*get)(stoker_loader *, char **, stoker_error **))
{
    visit call;
    if (!visit_begin(&call, self, uses_place))
        return NULL;
    char *text = NULL;
    call.status = get(call.loader, &text, &call.error);
    visit_end(&call);
    return result_text(call.status, text, call.error);
}

static PyObject *get_state(PyObject *self, PyObject *Py_UNUSED(unused))
{
    return get_text(self, USES_PLACE, stoker_loader_state);
}

static PyObject *get_profile(PyObject *self, PyObject *Py_UNUSED(unused))
{
    return get_text(self, LEAVES_PLACE, stoker_loader_profile);
}

static PyObject *load_state(PyObject *self, PyObject *arguments)
{
    const char *json;
    visit call;
    if (!PyArg_ParseTuple(arguments, "s", &json) || !visit_begin(&call, self, USES_PLACE))
        return NULL;
    call.status = stoker_loader_load_state(call.loader, json, &call.error);
    note_move(&call, 0);
    visit_end(&call);
    return result_none(call.status, call.error);
}

EXCLUSIVE_METHOD(loader_close)
EXCLUSIVE_METHOD(interrupt)
EXCLUSIVE_METHOD(take)

static PyMethodDef methods[] = {
    {"close", loader_close_exclusively, METH_NOARGS, NULL},
    {"next", next_batch, METH_VARARGS, NULL},
    {"batch", any_batch, METH_VARARGS, NULL},
    {"interrupt", interrupt_exclusively, METH_NOARGS, NULL},
    {"begin", begin, METH_VARARGS, NULL},
    {"peek", peek, METH_VARARGS, NULL},
    {"take", take_exclusively, METH_O, NULL},
    {"set_epoch", set_epoch, METH_VARARGS, NULL},
    {"set_step", set_step, METH_VARARGS, NULL},
    {"deal_consecutively", deal_consecutively, METH_VARARGS, NULL},
    {"epoch", get_epoch, METH_NOARGS, NULL},
    {"state", get_state, METH_NOARGS, NULL},
    {"load_state", load_state, METH_VARARGS, NULL},
    {"profile", get_profile, METH_NOARGS, NULL},
    {"sizes", loader_sizes, METH_NOARGS, NULL},
    {"classes", loader_classes, METH_NOARGS, NULL},
    {"varying_fields", loader_varying_fields, METH_NOARGS, NULL},
    {"key", loader_key, METH_VARARGS, NULL},
    {"explain", loader_explain, METH_NOARGS, NULL},
    {"preview", loader_preview, METH_VARARGS, NULL},
    {"replay", loader_replay, METH_VARARGS, NULL},
    {0},
};

static PyType_Slot slots[] = {{Py_tp_dealloc, loader_free}, {Py_tp_methods, methods}, {0}};

PyType_Spec loader_spec = {"stoker._native.Loader", sizeof(loader_object), 0, INTERNAL_TYPE_FLAGS,
                           slots};
