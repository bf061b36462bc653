/* How the loader's methods reach the library. */
#ifndef STOKER_PYTHON_LOADER_H
#define STOKER_PYTHON_LOADER_H

#include "extension.h"

#include <pthread.h>

typedef struct loader_object {
    PyObject base;
    stoker_loader *loader;
    bool closing;
    int calls; /* In progress; the last to return after close() does the closing. */
    pid_t process;
    pthread_mutex_t place_lock;  /* Waited for without the GIL. It guards the next two as well. */
    long long iteration;         /* The number of the iterator that has the place, or 0. */
    const stoker_batch *offered; /* What peek() has given, while that is still the next batch. */
} loader_object;

/* One call into the library, made without the GIL. */
typedef struct visit {
    loader_object *self;
    stoker_loader *loader;
    bool uses_place;
    PyThreadState *thread;
    stoker_status status;
    stoker_error *error;
} visit;

enum { LEAVES_PLACE = false, USES_PLACE = true };

/* Releases the GIL until visit_end(), or raises if the loader is closed. */
bool visit_begin(visit *call, PyObject *object, bool uses_place);
void visit_end(visit *call);

PyObject *loader_sizes(PyObject *self, PyObject *unused);
PyObject *loader_classes(PyObject *self, PyObject *unused);
PyObject *loader_varying_fields(PyObject *self, PyObject *unused);
PyObject *loader_key(PyObject *self, PyObject *arguments);
PyObject *loader_explain(PyObject *self, PyObject *unused);
PyObject *loader_preview(PyObject *self, PyObject *arguments);
PyObject *loader_replay(PyObject *self, PyObject *arguments);

#endif
