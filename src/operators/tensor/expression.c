/* Gives the nodes of an expression their dtypes, and puts conversions between them. */
#include "operators/tensor/expression.h"

#include <math.h>
#include <stdio.h>

#include "kernels/tensor/convert.h"

typedef enum category { BOOLEAN, INTEGER, REAL } category;

static category category_of(stoker_dtype dtype)
{
    return dtype == STOKER_BOOL ? BOOLEAN : dtype_is_float(dtype) ? REAL : INTEGER;
}

static bool is_signed(stoker_dtype dtype)
{
    return dtype == STOKER_INT8 || dtype == STOKER_INT16 || dtype == STOKER_INT32 ||
           dtype == STOKER_INT64;
}

/* The smallest dtype that holds both, which are of one category. */
static stoker_dtype holding_both(stoker_dtype one, stoker_dtype other)
{
    stoker_dtype wider = one > other ? one : other, narrower = one > other ? other : one;
    if (narrower == STOKER_FLOAT16 && wider == STOKER_BFLOAT16)
        return STOKER_FLOAT32;
    stoker_dtype without_sign = is_signed(one) ? other : one;
    if (is_signed(one) == is_signed(other) ||
        stoker_dtype_size(without_sign) < stoker_dtype_size(wider))
        return wider;
    return without_sign == STOKER_UINT8    ? STOKER_INT16
           : without_sign == STOKER_UINT16 ? STOKER_INT32
                                           : STOKER_INT64;
}

static stoker_dtype promoted(const node *one, const node *other)
{
    category first = category_of(one->dtype), second = category_of(other->dtype);
    if (first == second && one->precedence == other->precedence)
        return holding_both(one->dtype, other->dtype);
    if (first == second)
        return one->precedence > other->precedence ? one->dtype : other->dtype;
    const node *higher = first > second ? one : other, *lower = first > second ? other : one;
    bool yields = higher->precedence < lower->precedence && dtype_is_float(higher->dtype);
    return yields ? STOKER_FLOAT32 : higher->dtype;
}

static stoker_status add_node(expression *self, node added, stoker_error **error)
{
    if (self->count == MOST_NODES)
        return FAIL_INVALID(error, "the expression is too long; make several steps of it");
    self->nodes[self->count++] = added;
    return STOKER_OK;
}

stoker_status expression_add_integer(expression *self, stoker_dtype dtype, int64_t value,
                                     stoker_error **error)
{
    node literal = {NODE_LITERAL, .literal.integer = value, .storage = STOKER_INT64, .dtype = dtype,
                    .bound = (double)value};
    return add_node(self, literal, error);
}

stoker_status expression_add_real(expression *self, double value, stoker_error **error)
{
    node literal = {NODE_LITERAL, .literal.real = value, .storage = STOKER_FLOAT64,
                    .dtype = STOKER_FLOAT32};
    return add_node(self, literal, error);
}

stoker_status expression_add_field(expression *self, const char *name, stoker_setup *setup,
                                   stoker_error **error)
{
    int input = 0;
    while (input < self->field_count && strcmp(self->names[input], name) != 0)
        input++;
    if (input == MOST_OPERANDS)
        return FAIL_INVALID(error, "an expression can use %d fields at most", MOST_OPERANDS);
    if (input == self->field_count) {
        TRY(numeric_input(setup, name, &self->fields[input], error));
        snprintf(self->names[self->field_count++], sizeof *self->names, "%s", name);
    }
    const stoker_tensor *field = self->fields[input];
    return expression_add_input(self, input, field->dtype, field->rank ? OF_TENSOR : OF_SCALAR,
                                error);
}

stoker_status expression_add_input(expression *self, int input, stoker_dtype dtype, precedence rank,
                                   stoker_error **error)
{
    node added = {NODE_FIELD,     .operands = {input}, .storage = dtype,
                  .dtype = dtype, .precedence = rank,  .bound = dtype_full_scale(dtype) + 1};
    return add_node(self, added, error);
}

static stoker_status convert(expression *self, int *operand, stoker_dtype storage,
                             stoker_error **error)
{
    node converted = self->nodes[*operand];
    if (converted.storage == storage)
        return STOKER_OK;
    converted.kind = NODE_CONVERSION;
    converted.operand_count = 1;
    converted.operands[0] = *operand;
    converted.storage = storage;
    *operand = self->count;
    return add_node(self, converted, error);
}

static double bound_after(arithmetic operation, double one, double other)
{
    if (operation == ARITHMETIC_MULTIPLY)
        return fmax(one, 1) * fmax(other, 1);
    if (operation == ARITHMETIC_ADD || operation == ARITHMETIC_SUBTRACT)
        return one + other;
    return operation >= ARITHMETIC_AND ? 2 * fmax(one, other) + 1 : fmax(one, other);
}

/* The narrowest dtype in which the operation loses nothing that its result could show. */
static stoker_dtype working_dtype(const expression *self, const node *made, const node *one,
                                  const node *other)
{
    if (made->dtype == STOKER_BOOL && made->operation >= ARITHMETIC_AND)
        return STOKER_BOOL;
    if (!dtype_is_float(made->dtype))
        return made->bound <= INT32_MAX ? STOKER_INT32 : STOKER_INT64;
    bool wide = self->precise || made->dtype == STOKER_FLOAT64 || made->precedence != OF_TENSOR;
    wide |= !dtype_is_float(one->dtype) && one->precedence == OF_TENSOR && one->bound > 0x1p24;
    wide |=
        !dtype_is_float(other->dtype) && other->precedence == OF_TENSOR && other->bound > 0x1p24;
    return wide ? STOKER_FLOAT64 : STOKER_FLOAT32;
}

stoker_status expression_add_operation(expression *self, arithmetic operation, int count,
                                       const int *operands, stoker_error **error)
{
    const node *one = &self->nodes[operands[0]], *other = &self->nodes[operands[count > 1]];
    if (operation == ARITHMETIC_INVERT && category_of(one->dtype) == INTEGER &&
        !is_signed(one->dtype) && one->dtype != STOKER_UINT64) {
        /* Only the dtype's own bits turn, or the result would be negative. */
        TRY(expression_add_integer(self, one->dtype, (int64_t)dtype_full_scale(one->dtype), error));
        return expression_add_operation(self, ARITHMETIC_XOR, 2,
                                        (int[]){operands[0], self->count - 1}, error);
    }
    node made = {NODE_OPERATION, operation, count, .dtype = promoted(one, other),
                 .bound = bound_after(operation, one->bound, other->bound)};
    for (int i = 0; i < count; i++) {
        made.operands[i] = operands[i];
        made.precedence = maximum(made.precedence, self->nodes[operands[i]].precedence);
    }
    if (operation >= ARITHMETIC_AND && operation <= ARITHMETIC_INVERT && dtype_is_float(made.dtype))
        return FAIL_INVALID(error, "&, |, ^ and ~ take bools and integers, not floats; a "
                                   "comparison beside them needs parentheses");
    if (operation >= ARITHMETIC_DIVIDE && !dtype_is_float(made.dtype))
        made.dtype = STOKER_FLOAT32;
    if (made.dtype == STOKER_BOOL && operation < ARITHMETIC_WHERE && operation != ARITHMETIC_MIN &&
        operation != ARITHMETIC_MAX)
        made.dtype = STOKER_INT64;
    made.storage = working_dtype(self, &made, one, other);
    /* A float32 is compared with a number as a float32, so that it can equal 0.1. */
    bool compares = operation >= ARITHMETIC_LESS && operation <= ARITHMETIC_UNEQUAL;
    if (compares && made.dtype == STOKER_FLOAT32 &&
        ((one->storage == STOKER_FLOAT32 && other->precedence == OF_LITERAL) ||
         (other->storage == STOKER_FLOAT32 && one->precedence == OF_LITERAL)))
        made.storage = STOKER_FLOAT32;
    for (int i = 0; i < count; i++)
        TRY(convert(self, &made.operands[i], i == 2 ? STOKER_BOOL : made.storage, error));
    if (compares) {
        made.storage = made.dtype = STOKER_BOOL;
        made.bound = 1;
    }
    return add_node(self, made, error);
}

stoker_status expression_add_truth(expression *self, int operand, stoker_error **error)
{
    node truth = {NODE_CONVERSION,
                  .operand_count = 1,
                  .operands = {operand},
                  .storage = STOKER_BOOL,
                  .dtype = STOKER_BOOL,
                  .precedence = self->nodes[operand].precedence,
                  .bound = 1};
    return add_node(self, truth, error);
}

void expression_run_node(const expression *formula, const node *each, const void *const *values,
                         int64_t *results, int64_t count)
{
    const void *operands[3] = {NULL};
    for (int i = 0; i < each->operand_count; i++)
        operands[i] = values[each->operands[i]];
    stoker_dtype working = formula->nodes[each->operands[0]].storage;
    if (each->kind == NODE_OPERATION)
        arithmetic_apply(each->operation, working, operands, results, count);
    else if (each->kind == NODE_CONVERSION)
        values_convert(results, each->storage, operands[0], working, count);
    for (int64_t i = 0; each->kind == NODE_LITERAL && i < count; i++)
        memcpy(results + i, &each->literal, sizeof *results);
}
