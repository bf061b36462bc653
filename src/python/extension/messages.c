/* Holds the library's log until Python collects it, so that logging never waits for the GIL. */
#include "extension.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_MESSAGES = 10000 };

typedef struct message {
    struct message *earlier;
    stoker_log_level level;
    pid_t process;
    unsigned long thread;
    char text[];
} message;

/* With no lock, a fork cannot leave one held. */
static _Atomic(message *) newest;
static atomic_int count;

void message_queue(void *Py_UNUSED(user), stoker_log_level level, const char *text)
{
    size_t bytes = strlen(text) + 1;
    message *added = count < MOST_MESSAGES ? malloc(sizeof *added + bytes) : NULL;
    if (!added)
        return;
    *added = (message){newest, level, getpid(), PyThread_get_thread_ident()};
    memcpy(added->text, text, bytes);
    count++;
    while (!atomic_compare_exchange_weak(&newest, &added->earlier, added))
        continue;
}

/* A list of (is a warning, thread, text), newest first. */
PyObject *messages_take(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused))
{
    PyObject *list = PyList_New(0);
    for (message *each = atomic_exchange(&newest, NULL), *earlier; each; each = earlier) {
        if (list && each->process == getpid()) {
            PyObject *warning = each->level == STOKER_LOG_WARNING ? Py_True : Py_False;
            list_extend(&list,
                        Py_BuildValue("OkN", warning, each->thread, text_object(each->text)));
        }
        earlier = each->earlier;
        free(each);
        count--;
    }
    return list;
}
