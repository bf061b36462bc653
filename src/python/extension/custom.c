/* The operator behind a step that is a Python object, whose methods it calls. */
#include "custom.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* As in _steps.py. */
enum { READER = 1, STREAM = 2, PER_BATCH = 4, STATEFUL = 8, OPTIONAL = 16, RANDOM = 32 };

typedef struct custom_operator {
    stoker_operator op;
    stoker_reader reader;
    PyObject *step;  /* Weak. */
    PyObject *names; /* Owns the strings of `op`. */
} custom_operator;

/* One stay in Python, on behalf of a sample or of none. */
typedef struct stay {
    PyGILState_STATE gil;
    PyObject *step;
    int64_t index;
} stay;

static stoker_status refuse_while_exiting(stoker_error **error)
{
    return stoker_fail(error, STOKER_FATAL, "the Python interpreter is exiting");
}

static stoker_status stay_begin(stay *inside, const custom_state *state, int64_t index,
                                stoker_error **error)
{
    inside->index = index;
    if (!python_enter(&inside->gil)) {
        refuse_while_exiting(error);
        return STOKER_FATAL;
    }
    inside->step = PyObject_CallNoArgs(state->step);
    if (inside->step && inside->step != Py_None)
        return STOKER_OK;
    Py_XDECREF(inside->step);
    PyErr_Clear();
    python_leave(inside->gil);
    stoker_fail(error, STOKER_FATAL, "the step's Python object is gone");
    return STOKER_FATAL;
}

/* The step words the error, and keeps the exception to be its cause. */
static stoker_status report_exception(const stay *inside, stoker_error **error)
{
    PyObject *type, *exception, *traceback;
    PyErr_Fetch(&type, &exception, &traceback);
    PyErr_NormalizeException(&type, &exception, &traceback);
    if (traceback)
        PyException_SetTraceback(exception, traceback);
    PyObject *blame =
        PyObject_CallMethod(inside->step, "blame", "OL", exception, (long long)inside->index);
    int code;
    const char *text;
    stoker_status status =
        blame && PyArg_ParseTuple(blame, "iy", &code, &text)
            ? stoker_fail(error, code, "%s", text)
            : stoker_fail(error, STOKER_FATAL, "Python raised an exception that has no text");
    PyErr_Clear();
    Py_XDECREF(blame);
    Py_XDECREF(type);
    Py_XDECREF(exception);
    Py_XDECREF(traceback);
    return status;
}

/* An exception that is set takes the place of `status`. */
static stoker_status stay_end(const stay *inside, stoker_status status, stoker_error **error)
{
    if (PyErr_Occurred())
        status = report_exception(inside, error);
    Py_DECREF(inside->step);
    python_leave(inside->gil);
    return status;
}

static stoker_status prepare(custom_state *state, const char *method, stoker_setup *setup,
                             stoker_error **error)
{
    stay inside;
    stoker_status status = stay_begin(&inside, state, -1, error);
    if (status != STOKER_OK)
        return status;
    state->output_count = 0;
    state->has_label = false;
    Py_CLEAR(state->prepared);
    PyObject *handle = setup_new(setup, state);
    if (handle) {
        state->prepared = PyObject_CallMethod(inside.step, method, "O", handle);
        setup_expire(handle);
        Py_DECREF(handle);
    }
    return stay_end(&inside, STOKER_OK, error);
}

static stoker_status set_up(void *memory, stoker_setup *setup, stoker_error **error)
{
    custom_state *state = memory;
    state->step = ((custom_operator *)stoker_setup_user(setup))->step;
    return prepare(state, "set_up", setup, error);
}

static void release_state(void *memory)
{
    custom_state *state = memory;
    python_release(state->prepared);
    free(state->columns.items);
    free(state->output_dtypes);
}

/* Copies, since the user may write to them or keep them. */
static PyObject *copy_input(stoker_sample *sample, size_t number)
{
    const stoker_tensor *input = stoker_sample_input(sample, number);
    if (input->data || !stoker_sample_input_row(sample, number, 0))
        return tensor_copy(input);
    PyObject *rows = PyList_New(0);
    for (int64_t row = 0; rows && row < stoker_sample_row_count(sample); row++)
        list_extend(&rows, tensor_copy(stoker_sample_input_row(sample, number, row)));
    return rows;
}

/* From a list of arrays, or None at the end of a stream. */
static stoker_status store_outputs(const custom_state *state, stoker_sample *sample,
                                   PyObject *arrays, stoker_error **error)
{
    if (arrays == Py_None)
        return STOKER_END;
    for (size_t i = 0; i < state->output_count; i++) {
        stoker_tensor result = {sizeof result, .dtype = state->output_dtypes[i]};
        PyObject *array = PyList_GetItem(arrays, (Py_ssize_t)i);
        if (!array || !tensor_borrow(&result, array))
            return STOKER_FATAL;
        const stoker_tensor *output;
        stoker_status status = stoker_sample_output(sample, i, result.shape, &output, error);
        if (status != STOKER_OK)
            return status;
        if (output->rank != result.rank)
            return stoker_fail(error, STOKER_BAD_SAMPLE, "output %zu has the wrong rank", i + 1);
        tensor_gather(&result, output->data);
    }
    return STOKER_OK;
}

static stoker_status run_python(const custom_state *state, stoker_sample *sample, int64_t index,
                                stoker_error **error)
{
    stay inside;
    stoker_status status = stay_begin(&inside, state, index, error);
    if (status != STOKER_OK)
        return status;
    PyObject *inputs = PyList_New(0);
    for (size_t i = 0; inputs && stoker_sample_input(sample, i); i++)
        list_extend(&inputs, copy_input(sample, i));
    PyObject *draws = inputs ? draws_new(sample) : NULL, *arrays = NULL;
    if (draws) {
        arrays = PyObject_CallMethod(inside.step, "run", "OLLOO", state->prepared, (long long)index,
                                     (long long)stoker_sample_epoch(sample), inputs, draws);
        draws_expire(draws);
    }
    if (arrays)
        status = store_outputs(state, sample, arrays, error);
    Py_XDECREF(arrays);
    Py_XDECREF(draws);
    Py_XDECREF(inputs);
    return stay_end(&inside, status, error);
}

static stoker_status run(const void *memory, stoker_sample *sample, stoker_error **error)
{
    const custom_state *state = memory;
    if (state->code) {
        if (!user_code_enter())
            return refuse_while_exiting(error);
        call attempt = {.sample = sample, .error = error};
        bool succeeded = state->code(&attempt);
        user_code_leave();
        if (succeeded || attempt.status != STOKER_OK)
            return attempt.status;
        /* It raised, but only a call from Python gives the exception. */
        stoker_random_rewind(sample);
    }
    return run_python(state, sample, stoker_sample_index(sample), error);
}

static stoker_status open_data(void *memory, stoker_setup *setup, stoker_data_set *data_set,
                               stoker_error **error)
{
    custom_state *state = memory;
    stoker_status status = prepare(state, "open", setup, error);
    data_set->sample_count = state->samples;
    return status;
}

static stoker_status read_sample(const void *memory, stoker_sample *sample, int64_t index,
                                 stoker_error **error)
{
    const custom_state *state = memory;
    if (!state->columns.count)
        return run_python(state, sample, index, error);
    if (!user_code_enter())
        return refuse_while_exiting(error);
    stoker_status status = columns_read(&state->columns, sample, index, error);
    user_code_leave();
    return status;
}

static size_t name_sample(const void *Py_UNUSED(state), int64_t index, char *buffer,
                          size_t capacity)
{
    return snprintf(buffer, capacity, "sample %" PRId64, index);
}

/* A step that lends no columns gives the sample as columns of one row. */
static uint64_t probe(const void *memory, int64_t index)
{
    const custom_state *state = memory;
    stay inside;
    if (state->columns.count || stay_begin(&inside, state, index, NULL) != STOKER_OK)
        return columns_hash(&state->columns, index);
    column_list row = {0};
    PyObject *list =
        PyObject_CallMethod(inside.step, "probe", "OL", state->prepared, (long long)index);
    uint64_t hash = list && columns_borrow(&row, list) ? columns_hash(&row, 0) : 0;
    PyErr_Clear(); /* Reading the sample reports it. */
    free(row.items);
    Py_XDECREF(list);
    stay_end(&inside, STOKER_OK, NULL);
    return hash;
}

static bool find_label(const void *memory, int64_t index, int64_t *label)
{
    const custom_state *state = memory;
    return state->has_label && state->label_output < state->columns.count &&
           column_integer(&state->columns.items[state->label_output], index, label);
}

static uint64_t hash_labels(const void *memory, int64_t first, int64_t count)
{
    const custom_state *state = memory;
    stay inside;
    if (stay_begin(&inside, state, first, NULL) != STOKER_OK)
        return 0;
    PyObject *number = PyObject_CallMethod(inside.step, "hash_labels", "OLL", state->prepared,
                                           (long long)first, (long long)count);
    uint64_t hash = number ? PyLong_AsUnsignedLongLongMask(number) : 0;
    PyErr_Clear(); /* Reading the sample reports it. */
    Py_XDECREF(number);
    stay_end(&inside, STOKER_OK, NULL);
    return hash;
}

static stoker_status restart(void *memory, int64_t epoch, stoker_error **error)
{
    const custom_state *state = memory;
    stay inside;
    stoker_status status = stay_begin(&inside, state, -1, error);
    if (status != STOKER_OK)
        return status;
    Py_XDECREF(
        PyObject_CallMethod(inside.step, "restart", "OL", state->prepared, (long long)epoch));
    return stay_end(&inside, STOKER_OK, error);
}

static void release_operator(void *user)
{
    custom_operator *custom = user;
    python_release(custom->step);
    python_release(custom->names);
    free(custom);
}

static void set_callbacks(custom_operator *custom, int kind)
{
    custom->reader = (stoker_reader){.size = sizeof custom->reader,
                                     .open = open_data,
                                     .read = read_sample,
                                     .key = name_sample,
                                     .label = find_label,
                                     .hash_labels = hash_labels,
                                     .probe = kind & STREAM ? NULL : probe,
                                     .restart = kind & STREAM ? restart : NULL};
    stoker_operator *op = &custom->op;
    op->size = sizeof *op;
    op->doc = "A step from Python.";
    op->optional = kind & OPTIONAL;
    op->per_batch = kind & PER_BATCH;
    op->stateful = kind & STATEFUL;
    op->random = kind & RANDOM;
    op->state_size = sizeof(custom_state);
    op->setup = set_up;
    op->release = release_state;
    op->reader = kind & READER ? &custom->reader : NULL;
    op->run = kind & READER ? NULL : run;
}

stoker_step *custom_step_new(PyObject *description)
{
    custom_operator *custom = calloc(1, sizeof *custom);
    if (!custom)
        return (void *)PyErr_NoMemory();
    PyObject *step;
    int kind;
    if (PyArg_ParseTuple(description, "Oiszz", &step, &kind, &custom->op.name, &custom->op.input,
                         &custom->op.output) &&
        (custom->step = PyWeakref_NewRef(step, NULL)) &&
        (custom->names = PyTuple_GetSlice(description, 1, PyTuple_Size(description)))) {
        set_callbacks(custom, kind);
        stoker_step *made = stoker_step_new_custom(&custom->op, custom, release_operator);
        return made ? made : (void *)PyErr_NoMemory();
    }
    Py_XDECREF(custom->step);
    free(custom);
    return NULL;
}
