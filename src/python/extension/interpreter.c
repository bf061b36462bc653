/* Lets the library's threads into Python, and keeps them out once it is exiting. */
#include "extension.h"

#include <pthread.h>
#include <stdatomic.h>
#include <time.h>

enum { NAP_NS = 1000000, NAPS_FOR_USER_CODE = 200 };

static atomic_bool closed;
static pthread_t closer;
static atomic_int running;  /* Threads in the user's code. */
static atomic_int crossing; /* Threads making or deleting a thread state, which exit must await. */
static pthread_key_t kept_state;

static bool pass_gate(atomic_int *count)
{
    ++*count;
    if (!closed || pthread_equal(closer, pthread_self()))
        return true;
    --*count;
    return false;
}

bool user_code_enter(void)
{
    return pass_gate(&running);
}

void user_code_leave(void)
{
    running--;
}

/* Runs as a worker ends. By now the system may have wiped Python's own record of the thread. */
static void drop_thread_state(void *kept)
{
    if (!pass_gate(&crossing))
        return;
    PyGILState_STATE state = PyGILState_Ensure();
    if (PyThreadState_Get() == kept) {
        PyGILState_Release(PyGILState_LOCKED);
        PyGILState_Release(state);
    } else {
        PyThreadState_Clear(kept);
        PyGILState_Release(state);
        PyThreadState_Delete(kept);
    }
    crossing--;
}

bool python_enter(PyGILState_STATE *state)
{
    if (!pass_gate(&crossing))
        return false;
    bool first_visit = !PyGILState_GetThisThreadState();
    *state = PyGILState_Ensure();
    /* A second hold keeps the state between samples, and with it the user's threading.local. */
    if (first_visit && pthread_setspecific(kept_state, PyThreadState_Get()) == 0)
        (void)PyGILState_Ensure();
    running++;
    crossing--;
    return true;
}

void python_leave(PyGILState_STATE state)
{
    PyGILState_Release(state);
    running--;
}

void python_release(PyObject *object)
{
    PyGILState_STATE state;
    if (object && python_enter(&state)) {
        Py_DECREF(object);
        python_leave(state);
    }
}

/* A callback that outlasts the wait ends as a daemon thread does. */
static void await_callbacks(void)
{
    for (int naps = 0; crossing > 0 || (running > 0 && naps < NAPS_FOR_USER_CODE); naps++)
        nanosleep(&(struct timespec){.tv_nsec = NAP_NS}, NULL);
}

PyObject *interpreter_close(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused))
{
    closer = pthread_self();
    closed = true;
    WITHOUT_GIL(await_callbacks());
    Py_RETURN_NONE;
}

static void forget_other_threads(void)
{
    running = 0;
    crossing = 0;
}

int interpreter_open(void)
{
    int problem = pthread_key_create(&kept_state, drop_thread_state);
    return problem ? problem : pthread_atfork(NULL, NULL, forget_other_threads);
}
