/* Steps whose work is the user's: Python functions, compiled functions and arrays. */
#ifndef STOKER_PYTHON_CUSTOM_H
#define STOKER_PYTHON_CUSTOM_H

#include "extension.h"

/* ---- call.c ---- */

/* One run of the user's code. Compiled code sees it as a pointer to `shape`. */
typedef struct call {
    int64_t shape[STOKER_MAX_RANK]; /* Of the input just fetched, or the output asked for next. */
    stoker_sample *sample;          /* NULL for the trial run that finds a function's outputs. */
    uint64_t stand_in;              /* The state of that run's draws. */
    stoker_status status;
    stoker_error **error;
} call;

/* Returns 0 on failure, as a function compiled by Numba does when it raises. */
typedef int32_t (*compiled_step)(call *run);

PyObject *call_services(PyObject *module, PyObject *unused);
PyObject *draws_new(stoker_sample *sample);
/* The user may have kept the object, but the sample is about to go. */
void draws_expire(PyObject *draws);
PyObject *draws_stand_in(PyObject *module, PyObject *unused);

/* ---- columns.c ---- */

/* One field of every sample, in memory that Python keeps alive. */
typedef struct column {
    stoker_tensor rows;
    stoker_tensor table; /* If it has data, the field is ragged: each row's address and shape. */
} column;

typedef struct column_list {
    column *items;
    size_t count;
} column_list;

/* From a list of (dtype, array, whether the array is a table). */
bool columns_borrow(column_list *columns, PyObject *list);
/* These need no GIL. */
stoker_status columns_read(const column_list *columns, stoker_sample *sample, int64_t index,
                           stoker_error **error);
/* False unless the column has one integer a row. */
bool column_integer(const column *source, int64_t index, int64_t *value);
uint64_t columns_hash(const column_list *columns, int64_t index);

/* ---- custom.c and setup.c ---- */

typedef struct custom_state {
    /* A weak reference. The collector cannot see through the library, and a function often
     * refers to its own loader; the Python pipeline keeps the step alive. */
    PyObject *step;
    PyObject *prepared; /* What the step's set_up() or open() returned. */
    compiled_step code;
    column_list columns;
    int64_t samples;
    stoker_dtype *output_dtypes;
    size_t output_count;
    bool has_label;
    size_t label_output;
} custom_state;

/* From (step, kind, operator's name, default input, default output). */
stoker_step *custom_step_new(PyObject *description);
PyObject *setup_new(stoker_setup *setup, custom_state *state);
void setup_expire(PyObject *setup);

#endif
