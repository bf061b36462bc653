/* What the files of the Python extension share. Functions need the GIL unless they say not. */
#ifndef STOKER_PYTHON_EXTENSION_H
#define STOKER_PYTHON_EXTENSION_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <stoker/operator.h>

/* Runs a statement that may wait, or call back into Python from another thread. */
#define WITHOUT_GIL(...)                                                                           \
    do {                                                                                           \
        PyThreadState *saved_thread = PyEval_SaveThread();                                         \
        __VA_ARGS__;                                                                               \
        PyEval_RestoreThread(saved_thread);                                                        \
    } while (0)

/* Runs a statement that uses an object's changing fields. In a free-threaded Python this does for
 * that object what the GIL does for all, and like the GIL it lets go inside WITHOUT_GIL. */
#ifdef Py_GIL_DISABLED
#define EXCLUSIVELY(object, ...)                                                                   \
    do {                                                                                           \
        Py_BEGIN_CRITICAL_SECTION(object);                                                         \
        __VA_ARGS__;                                                                               \
        Py_END_CRITICAL_SECTION();                                                                 \
    } while (0)
#else
#define EXCLUSIVELY(object, ...)                                                                   \
    do {                                                                                           \
        __VA_ARGS__;                                                                               \
    } while (0)
#endif

/* Defines NAME_exclusively, which is the method NAME run in that way. */
#define EXCLUSIVE_METHOD(name)                                                                     \
    static PyObject *name##_exclusively(PyObject *self, PyObject *arguments)                       \
    {                                                                                              \
        PyObject *result;                                                                          \
        EXCLUSIVELY(self, result = name(self, arguments));                                         \
        return result;                                                                             \
    }

#define INTERNAL_TYPE_FLAGS (Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION)

/* ---- module.c ---- */

extern PyTypeObject *tensor_type, *batch_type, *pipeline_type, *loader_type, *server_type,
    *setup_type, *draws_type;
extern PyType_Spec tensor_spec, batch_spec, pipeline_spec, loader_spec, server_spec, setup_spec,
    draws_spec;

/* The last line of a deallocator. */
void object_free(PyObject *self);
/* Bytes that are not UTF-8, as in a file's name, survive as surrogates. NULL gives None. */
PyObject *text_object(const char *text);
/* Takes the reference to `item`, which may be NULL, and clears `*list` on failure. */
void list_extend(PyObject **list, PyObject *item);
PyObject *error_object(const stoker_error *error);
/* Raises and frees the error, and returns NULL. */
PyObject *error_raise(stoker_error *error);
/* The result of a call that gives nothing, or a string to be freed. */
PyObject *result_none(stoker_status status, stoker_error *error);
PyObject *result_text(stoker_status status, char *text, stoker_error *error);

/* ---- interpreter.c: these need no GIL ---- */

int interpreter_open(void);
/* Brackets the user's code. False once the interpreter is exiting. */
bool user_code_enter(void);
void user_code_leave(void);
/* Likewise, and takes the GIL on any thread. */
bool python_enter(PyGILState_STATE *state);
void python_leave(PyGILState_STATE state);
void python_release(PyObject *object);
PyObject *interpreter_close(PyObject *module, PyObject *unused);

/* ---- messages.c ---- */

void message_queue(void *user, stoker_log_level level, const char *text);
PyObject *messages_take(PyObject *module, PyObject *unused);

/* ---- tensor.c and dlpack.c ---- */

typedef struct tensor_object {
    PyObject base;
    stoker_batch *batch; /* NULL if the data is the object's own, or there is none. */
    size_t field;        /* All that it keeps of the batch. */
    stoker_tensor tensor;
} tensor_object;

PyObject *tensor_view(stoker_batch *batch, size_t field, const stoker_tensor *tensor);
/* Of a contiguous tensor, or of a description with no data. */
PyObject *tensor_copy(const stoker_tensor *tensor);
/* Sets dtype and layout from their names. */
bool tensor_describe(stoker_tensor *tensor, const char *dtype, const char *layout);
/* Points at an array's memory, which must stay alive. The dtype must be set. */
bool tensor_borrow(stoker_tensor *tensor, PyObject *array);
/* Makes a contiguous copy. Needs no GIL. */
void tensor_gather(const stoker_tensor *source, void *target);
PyObject *dlpack_export(PyObject *self, PyObject *arguments, PyObject *keywords);
PyObject *dlpack_device(PyObject *self, PyObject *unused);

/* ---- batch.c, pipeline.c and loader.c ---- */

typedef struct batch_object {
    PyObject base;
    stoker_batch *batch;
} batch_object;

typedef struct pipeline_object {
    PyObject base;
    stoker_pipeline *pipeline;
} pipeline_object;

/* Takes the reference to the batch, or the error. */
PyObject *result_batch(stoker_status status, stoker_batch *batch, stoker_error *error);
PyObject *pipeline_empty(PyObject *module, PyObject *unused);
PyObject *pipeline_load(PyObject *module, PyObject *arguments);
PyObject *pipeline_from_json(PyObject *module, PyObject *arguments);
PyObject *pipeline_recipe(PyObject *module, PyObject *arguments);
/* `arguments` are a pipeline and a function that says whether the work is still wanted. The results
 * borrow from them and from `keywords`. */
bool loader_read_options(PyObject *arguments, PyObject *keywords, stoker_pipeline **pipeline,
                         stoker_loader_options *options);
/* As error_raise(), for work that such a function may have stopped. */
PyObject *loader_raise(stoker_status status, stoker_error *error);
PyObject *loader_open(PyObject *module, PyObject *arguments, PyObject *keywords);

/* ---- server.c and writing.c ---- */

PyObject *server_open(PyObject *module, PyObject *arguments, PyObject *keywords);
PyObject *server_make_keys(PyObject *module, PyObject *arguments);
PyObject *write_pack(PyObject *module, PyObject *arguments, PyObject *keywords);
PyObject *write_seek_index(PyObject *module, PyObject *arguments, PyObject *keywords);

#endif
