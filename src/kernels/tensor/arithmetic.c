/* Operations on runs of values, with NumPy's results, in loops that the compiler vectorises. */
#include "kernels/tensor/arithmetic.h"

#include <tgmath.h>

/* These use the `number` type of the function that they stand in. */
#define A (((const number *)operands[0])[i])
#define B (((const number *)operands[1])[i])
#define EACH(NAME, type, expression)                                                               \
    case ARITHMETIC_##NAME:                                                                        \
        for (int64_t i = 0; i < count; i++)                                                        \
            ((type *)results)[i] = (type)(expression);                                             \
        break;

#define ORDER_CASES                                                                                \
    EACH(LESS, uint8_t, A < B)                                                                     \
    EACH(LESS_OR_EQUAL, uint8_t, A <= B)                                                           \
    EACH(EQUAL, uint8_t, A == B)                                                                   \
    EACH(UNEQUAL, uint8_t, A != B)                                                                 \
    case ARITHMETIC_WHERE:                                                                         \
        for (int64_t i = 0; i < count; i++) {                                                      \
            number one = A, other = B;                                                             \
            ((number *)results)[i] = ((const uint8_t *)operands[2])[i] ? one : other;              \
        }                                                                                          \
        break;

#define INTEGER_CASES                                                                              \
    ORDER_CASES                                                                                    \
    EACH(ADD, number, (wrapping)A + (wrapping)B)                                                   \
    EACH(SUBTRACT, number, (wrapping)A - (wrapping)B)                                              \
    EACH(MULTIPLY, number, ((wrapping)A) * ((wrapping)B))                                          \
    EACH(FLOOR_DIVIDE, number, integer_quotient(A, B))                                             \
    EACH(MODULO, number, integer_modulo(A, B))                                                     \
    EACH(MIN, number, A < B ? A : B)                                                               \
    EACH(MAX, number, A > B ? A : B)                                                               \
    EACH(NEGATE, number, -(wrapping)A)                                                             \
    EACH(ABS, number, A < 0 ? -(wrapping)A : (wrapping)A)                                          \
    EACH(AND, number, (A) & (B))                                                                   \
    EACH(OR, number, A | B)                                                                        \
    EACH(XOR, number, A ^ B)                                                                       \
    EACH(INVERT, number, ~A)

#define FUNCTION_CASE(NAME, name) EACH(NAME, number, name(A))
#define FLOAT_CASES                                                                                \
    ORDER_CASES                                                                                    \
    EACH(ADD, number, A + B)                                                                       \
    EACH(SUBTRACT, number, A - B)                                                                  \
    EACH(MULTIPLY, number, (A) * (B))                                                              \
    EACH(DIVIDE, number, A / B)                                                                    \
    EACH(FLOOR_DIVIDE, number, float_quotient(A, B))                                               \
    EACH(MODULO, number, float_modulo(A, B))                                                       \
    EACH(MIN, number, ((A < B) | (isnan(A) != 0)) ? A : B)                                         \
    EACH(MAX, number, ((A > B) | (isnan(A) != 0)) ? A : B)                                         \
    EACH(NEGATE, number, -A)                                                                       \
    EACH(ABS, number, fabs(A))                                                                     \
    EACH(POWER, number, B == 2 ? A * A : pow(A, B))                                                \
    EACH(ATAN2, number, atan2(A, B))                                                               \
    EACH(ROUND, number, rint(A))                                                                   \
    EACH_FLOAT_FUNCTION(FUNCTION_CASE)

static int64_t integer_modulo(int64_t dividend, int64_t divisor)
{
    int64_t rest = divisor == 0 || divisor == -1 ? 0 : dividend % divisor;
    return rest != 0 && (rest < 0) != (divisor < 0) ? rest + divisor : rest;
}

static int64_t integer_quotient(int64_t dividend, int64_t divisor)
{
    if (divisor == 0 || divisor == -1)
        return (int64_t)((uint64_t)dividend * (uint64_t)divisor);
    return dividend / divisor - (dividend % divisor != 0 && (dividend < 0) != (divisor < 0));
}

static double float_modulo(double dividend, double divisor)
{
    double rest = fmod(dividend, divisor);
    return rest != 0 && (rest < 0) != (divisor < 0) ? rest + divisor : rest;
}

/* From the remainder, so that 1 // 0.1 is 9 and agrees with 1 % 0.1. */
static double float_quotient(double dividend, double divisor)
{
    if (divisor == 0)
        return dividend / divisor;
    double rest = fmod(dividend, divisor);
    return rint((dividend - rest) / divisor) - (rest != 0 && (rest < 0) != (divisor < 0));
}

static void apply_bool(arithmetic operation, const void *const *restrict operands,
                       void *restrict results, int64_t count)
{
    typedef uint8_t number;
    switch (operation) {
        EACH(AND, number, (A != 0) & (B != 0))
        EACH(OR, number, (A | B) != 0)
        EACH(XOR, number, (A != 0) ^ (B != 0))
        EACH(INVERT, number, A == 0)
    default:
        break;
    }
}

static void apply_int32(arithmetic operation, const void *const *restrict operands,
                        void *restrict results, int64_t count)
{
    typedef int32_t number;
    typedef uint32_t wrapping;
    switch (operation) {
        INTEGER_CASES
    default:
        break;
    }
}

static void apply_int64(arithmetic operation, const void *const *restrict operands,
                        void *restrict results, int64_t count)
{
    typedef int64_t number;
    typedef uint64_t wrapping;
    switch (operation) {
        INTEGER_CASES
    default:
        break;
    }
}

static void apply_float32(arithmetic operation, const void *const *restrict operands,
                          void *restrict results, int64_t count)
{
    typedef float number;
    switch (operation) {
        FLOAT_CASES
    default:
        break;
    }
}

static void apply_float64(arithmetic operation, const void *const *restrict operands,
                          void *restrict results, int64_t count)
{
    typedef double number;
    switch (operation) {
        FLOAT_CASES
    default:
        break;
    }
}

void arithmetic_apply(arithmetic operation, stoker_dtype dtype, const void *const operands[3],
                      void *results, int64_t count)
{
    if (dtype == STOKER_FLOAT32)
        apply_float32(operation, operands, results, count);
    else if (dtype == STOKER_FLOAT64)
        apply_float64(operation, operands, results, count);
    else if (dtype == STOKER_INT32)
        apply_int32(operation, operands, results, count);
    else if (dtype == STOKER_INT64)
        apply_int64(operation, operands, results, count);
    else
        apply_bool(operation, operands, results, count);
}
