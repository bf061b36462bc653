/* compute: arithmetic between fields and numbers, a cached block at a time. */
#include <stdio.h>

#include "kernels/element.h"
#include "operators/tensor/expression.h"

enum { BLOCK = 1024 };

typedef struct compute {
    expression formula;
    int rank;
    int axes[MOST_OPERANDS][FIELD_AXES]; /* The result's axis for each of a field's. */
} compute;

/* By their letters if the result has them all in this order, and else from the last axis. */
static void align(const stoker_tensor *field, const stoker_tensor *result, int *axes)
{
    bool by_letter = field->layout[0];
    for (int axis = 0; by_letter && axis < field->rank; axis++) {
        axes[axis] = tensor_axis(result, field->layout[axis]);
        by_letter = axes[axis] > (axis ? axes[axis - 1] : -1);
    }
    for (int axis = 0; !by_letter && axis < field->rank; axis++)
        axes[axis] = result->rank - field->rank + axis;
}

static stoker_status broadcast(const compute *self, const stoker_tensor *const *fields,
                               stoker_tensor *result, stoker_status code, stoker_error **error)
{
    for (int axis = 0; axis < result->rank; axis++)
        result->shape[axis] = 1;
    int64_t largest = 0;
    for (int i = 0; i < self->formula.field_count; i++) {
        const stoker_tensor before = *result;
        for (int axis = 0; axis < fields[i]->rank; axis++) {
            int64_t own = fields[i]->shape[axis], *extent = &result->shape[self->axes[i][axis]];
            if (*extent == 1 || (*extent == STOKER_VARIES && own != 1))
                *extent = own;
            else if (own != 1 && own != STOKER_VARIES && own != *extent)
                return FAIL(error, code, "\"%s\" has shape %s, which does not broadcast with %s",
                            self->formula.names[i], shape_printed(fields[i]).text,
                            shape_printed(&before).text);
        }
        largest = maximum(largest, stoker_tensor_count(fields[i]));
    }
    return stoker_tensor_count(result) > largest ? check_enlarged(result, code, error) : STOKER_OK;
}

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    compute *self = state;
    expression *formula = &self->formula;
    stoker_dtype wanted = setup_dtype(setup, STOKER_FLOAT32);
    formula->precise = stoker_dtype_size(wanted) >= 4 && wanted != STOKER_FLOAT32;
    TRY(expression_parse(formula, stoker_setup_string(setup, "expression", 0), setup, error));
    const char *name = stoker_setup_string(setup, "output", 0);
    if (!name && !formula->field_count)
        return FAIL_INVALID(error, "the expression names no field, so give output");
    stoker_tensor result = {sizeof result,
                            .dtype = setup_dtype(setup, formula->nodes[formula->count - 1].dtype)};
    for (int i = 0; i < formula->field_count; i++)
        result.rank = self->rank = (int)maximum(result.rank, formula->fields[i]->rank);
    for (int i = 0; i < formula->field_count; i++) {
        const stoker_tensor *field = formula->fields[i];
        if (field->rank < result.rank || !field->layout[0])
            continue;
        if (result.layout[0] && strcmp(result.layout, field->layout) != 0)
            return FAIL_INVALID(error, "\"%s\" has the layout %s, but another field has %s",
                                formula->names[i], field->layout, result.layout);
        snprintf(result.layout, sizeof result.layout, "%s", field->layout);
    }
    for (int i = 0; i < formula->field_count; i++)
        align(formula->fields[i], &result, self->axes[i]);
    TRY(broadcast(self, formula->fields, &result, STOKER_INVALID, error));
    return stoker_setup_output(setup, name ? name : formula->names[0], &result, error);
}

/* A field's values for the block that starts at `first` lie at first % period. */
typedef struct operand {
    const char *values;
    int64_t period;
} operand;

/* Repeats a field as broadcasting does. Repeats along the first axes are left to the period. */
static bool expand(operand *made, stoker_sample *sample, const stoker_tensor *field,
                   const int *axes, const stoker_tensor *result)
{
    stoker_tensor source = {.data = field->data}, target = *result;
    for (int axis = 0; axis < field->rank; axis++)
        source.strides[axes[axis]] = field->shape[axis] > 1 ? field->strides[axis] : 0;
    for (int axis = 0; axis < target.rank && !source.strides[axis]; axis++)
        target.shape[axis] = 1;
    *made = (operand){field->data, stoker_tensor_count(&target)};
    if (stoker_tensor_count(field) == stoker_tensor_count(result))
        return true;
    target.dtype = field->dtype;
    size_t bytes = tensor_bytes(&target), wanted = size_add(bytes, BLOCK * sizeof(int64_t));
    char *values = stoker_sample_scratch(sample, wanted);
    if (!values)
        return false;
    tensor_set_contiguous(&target, values);
    tensor_copy(&source, &target);
    for (; bytes < wanted; bytes *= 2)
        memcpy(values + bytes, values, bytes < wanted - bytes ? bytes : wanted - bytes);
    made->values = values;
    return true;
}

static void run_blocks(const expression *formula, const operand *fields, int64_t *buffers,
                       const stoker_tensor *output)
{
    const void *values[MOST_NODES] = {NULL};
    int64_t total = stoker_tensor_count(output), stride = minimum(total, BLOCK);
    int last = formula->count - 1;
    for (int64_t first = 0; first < total; first += BLOCK) {
        int64_t count = minimum(BLOCK, total - first);
        for (int i = 0; i <= last; i++) {
            const node *each = &formula->nodes[i];
            if (each->kind == NODE_FIELD) {
                const operand *field = &fields[each->operands[0]];
                values[i] =
                    field->values + first % field->period * stoker_dtype_size(each->storage);
            } else if (first == 0 || each->precedence == OF_TENSOR) {
                expression_run_node(formula, each, values, buffers + i * stride, count);
                values[i] = buffers + i * stride;
            }
        }
        values_convert(tensor_element(output, first), output->dtype, values[last],
                       formula->nodes[last].storage, count);
    }
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    const compute *self = state;
    const expression *formula = &self->formula;
    const stoker_tensor *fields[MOST_OPERANDS] = {NULL}, *output;
    for (int i = 0; i < formula->field_count; i++)
        fields[i] = stoker_sample_input(sample, i);
    stoker_tensor result = {.rank = self->rank};
    TRY(broadcast(self, fields, &result, STOKER_BAD_SAMPLE, error));
    TRY(stoker_sample_output(sample, 0, result.shape, &output, error));
    int64_t total = stoker_tensor_count(output);
    if (total == 0)
        return STOKER_OK;
    operand operands[MOST_OPERANDS];
    for (int i = 0; i < formula->field_count; i++) {
        if (!expand(&operands[i], sample, fields[i], self->axes[i], output))
            return FAIL_MEMORY(error);
    }
    int64_t *buffers =
        stoker_sample_scratch(sample, formula->count * minimum(total, BLOCK) * sizeof *buffers);
    if (!buffers)
        return FAIL_MEMORY(error);
    run_blocks(formula, operands, buffers, output);
    return STOKER_OK;
}

static const stoker_parameter parameters[] = {
    {STOKER_PARAMETER("expression", STRING, "Such as \"where(mask > 0, image * gain, 0)\"."),
     .required = true},
    {STOKER_PARAMETER("output", STRING, "The field to write; by default the first that is named.")},
    {DTYPE_PARAMETER("The type of the result; by default it follows from the fields, as in "
                     "PyTorch.")},
    {0},
};

const stoker_operator compute_operator = {
    .size = sizeof(stoker_operator),
    .name = "compute",
    .doc =
        "Evaluates an arithmetic expression over fields and numbers, element by element.\n\n"
        "It has Python's operators (`+ - * / // % ** & | ^ ~`, comparisons, `in` a list, `and`, "
        "`or`, `not`), "
        "and `where`, `clip`, `min`, `max`, `abs`, `round`, `floor`, `ceil`, `isnan`, `sqrt`, "
        "`cbrt`, `exp`, the logarithms, and the circular and hyperbolic functions. Fields of any "
        "dtype and rank broadcast as in NumPy, or by the letters of their layouts. Integers are "
        "exact within 64 bits, and the result saturates; floats equal NumPy's to a relative "
        "1e-6 for each operation.",
    .parameters = parameters,
    .state_size = sizeof(compute),
    .setup = setup,
    .run = run,
};
