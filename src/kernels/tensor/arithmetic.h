/* Operations on runs of values, element by element. */
#ifndef STOKER_KERNELS_TENSOR_ARITHMETIC_H
#define STOKER_KERNELS_TENSOR_ARITHMETIC_H

#include <stoker/stoker.h>

/* The functions of one float that C has under the same name. */
/* clang-format off */
#define EACH_FLOAT_FUNCTION(DO) \
    DO(SQRT, sqrt) DO(CBRT, cbrt) DO(EXP, exp) DO(LOG, log) DO(LOG2, log2) \
    DO(LOG10, log10) DO(LOG1P, log1p) DO(SIN, sin) DO(COS, cos) DO(TAN, tan) \
    DO(ASIN, asin) DO(ACOS, acos) DO(ATAN, atan) DO(SINH, sinh) DO(COSH, cosh) \
    DO(TANH, tanh) DO(ASINH, asinh) DO(ACOSH, acosh) DO(ATANH, atanh) DO(FLOOR, floor) \
    DO(CEIL, ceil)
/* clang-format on */

typedef enum arithmetic {
    /* On int32, int64, float32 and float64. Integers wrap, and give 0 when divided by 0. */
    ARITHMETIC_ADD,
    ARITHMETIC_SUBTRACT,
    ARITHMETIC_MULTIPLY,
    ARITHMETIC_FLOOR_DIVIDE,
    ARITHMETIC_MODULO,
    ARITHMETIC_MIN,
    ARITHMETIC_MAX,
    ARITHMETIC_NEGATE,
    ARITHMETIC_ABS,
    ARITHMETIC_WHERE, /* Its third operand, a bool, chooses the first or else the second. */
    /* On those too, giving bool. */
    ARITHMETIC_LESS,
    ARITHMETIC_LESS_OR_EQUAL,
    ARITHMETIC_EQUAL,
    ARITHMETIC_UNEQUAL,
    /* On bool, int32 and int64. */
    ARITHMETIC_AND,
    ARITHMETIC_OR,
    ARITHMETIC_XOR,
    ARITHMETIC_INVERT,
    /* On float32 and float64. */
    ARITHMETIC_DIVIDE,
    ARITHMETIC_POWER,
    ARITHMETIC_ATAN2,
    ARITHMETIC_ROUND,
#define LIST(NAME, name) ARITHMETIC_##NAME,
    EACH_FLOAT_FUNCTION(LIST)
#undef LIST
} arithmetic;

/* The results overlap no operand. Operands that an operation lacks may be NULL. */
void arithmetic_apply(arithmetic operation, stoker_dtype dtype, const void *const operands[3],
                      void *results, int64_t count);

#endif
