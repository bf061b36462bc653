/* What the user's code can ask for while it runs: inputs, outputs and random draws. */
#include "custom.h"

#include <math.h>

enum { SIGNIFICAND_BITS = 53 };

static void *fetch_input(call *run, int64_t number)
{
    const stoker_tensor *input = stoker_sample_input(run->sample, number);
    for (int axis = 0; axis < input->rank; axis++)
        run->shape[axis] = input->shape[axis];
    return input->data;
}

/* NULL on failure. */
static void *fetch_output(call *run, int64_t number)
{
    const stoker_tensor *output;
    run->status = stoker_sample_output(run->sample, number, run->shape, &output, run->error);
    return run->status == STOKER_OK ? output->data : NULL;
}

/* The trial's results are thrown away, so its draws need only be spread out: these are the
 * multiples of the golden ratio. */
static double draw_uniform(call *run)
{
    if (run->sample)
        return stoker_random_uniform(run->sample);
    run->stand_in += UINT64_C(0x9e3779b97f4a7c15);
    return ldexp((double)(run->stand_in >> (64 - SIGNIFICAND_BITS)), -SIGNIFICAND_BITS);
}

static double draw_normal(call *run)
{
    if (run->sample)
        return stoker_random_normal(run->sample);
    double radius = sqrt(-2 * log(1 - draw_uniform(run)));
    return radius * cos(2 * M_PI * draw_uniform(run));
}

static int64_t draw_integer(call *run, int64_t low, int64_t high)
{
    if (run->sample)
        return stoker_random_integer(run->sample, low, high);
    double span = (double)((uint64_t)high - (uint64_t)low);
    return (int64_t)((uint64_t)low + (uint64_t)(span * draw_uniform(run)));
}

/* The addresses of the functions above, for compiled code. */
PyObject *call_services(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused))
{
    return Py_BuildValue(
        "{sN sN sN sN sN}", "input", PyLong_FromVoidPtr(fetch_input), "output",
        PyLong_FromVoidPtr(fetch_output), "uniform", PyLong_FromVoidPtr(draw_uniform), "normal",
        PyLong_FromVoidPtr(draw_normal), "integer", PyLong_FromVoidPtr(draw_integer));
}

typedef struct draws_object {
    PyObject base;
    call run;
    bool expired;
} draws_object;

PyObject *draws_new(stoker_sample *sample)
{
    draws_object *self = (draws_object *)PyType_GenericAlloc(draws_type, 0);
    if (self)
        self->run.sample = sample;
    return (PyObject *)self;
}

PyObject *draws_stand_in(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused))
{
    return draws_new(NULL);
}

void draws_expire(PyObject *draws)
{
    EXCLUSIVELY(draws, ((draws_object *)draws)->expired = true);
}

static call *call_of(PyObject *object)
{
    draws_object *self = (draws_object *)object;
    if (!self->expired)
        return &self->run;
    PyErr_SetString(PyExc_RuntimeError, "this rng belongs to a call that has returned");
    return NULL;
}

static PyObject *get_uniform(PyObject *self, PyObject *Py_UNUSED(unused))
{
    call *run = call_of(self);
    return run ? PyFloat_FromDouble(draw_uniform(run)) : NULL;
}

static PyObject *get_normal(PyObject *self, PyObject *Py_UNUSED(unused))
{
    call *run = call_of(self);
    return run ? PyFloat_FromDouble(draw_normal(run)) : NULL;
}

static PyObject *get_integer(PyObject *self, PyObject *arguments)
{
    long long low, high;
    call *run = PyArg_ParseTuple(arguments, "LL", &low, &high) ? call_of(self) : NULL;
    return run ? PyLong_FromLongLong(draw_integer(run, low, high)) : NULL;
}

static PyObject *get_address(PyObject *self, PyObject *Py_UNUSED(unused))
{
    call *run = call_of(self);
    return run ? PyLong_FromVoidPtr(run) : NULL;
}

EXCLUSIVE_METHOD(get_uniform)
EXCLUSIVE_METHOD(get_normal)
EXCLUSIVE_METHOD(get_integer)
EXCLUSIVE_METHOD(get_address)

static PyMethodDef methods[] = {
    {"uniform", get_uniform_exclusively, METH_NOARGS, NULL},
    {"normal", get_normal_exclusively, METH_NOARGS, NULL},
    {"integer", get_integer_exclusively, METH_VARARGS, NULL},
    {"address", get_address_exclusively, METH_NOARGS, NULL},
    {0},
};

static PyType_Slot slots[] = {{Py_tp_dealloc, object_free}, {Py_tp_methods, methods}, {0}};

PyType_Spec draws_spec = {"stoker._native.Draws", sizeof(draws_object), 0, INTERNAL_TYPE_FLAGS,
                          slots};
