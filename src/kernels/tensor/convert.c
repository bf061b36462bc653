/* Runs of values from one dtype to another, in loops that the compiler vectorises. */
#include "kernels/tensor/convert.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "kernels/element.h"

#define PAIR(source, target) ((source)*16 + (target))

#define CONVERSION(SOURCE, source_type, TARGET, target_type, expression)                           \
    case PAIR(STOKER_##SOURCE, STOKER_##TARGET):                                                   \
        for (int64_t i = 0; i < count; i++) {                                                      \
            source_type value = ((const source_type *)source)[i];                                  \
            ((target_type *)target)[i] = (target_type)(expression);                                \
        }                                                                                          \
        return true;

#define FROM_NARROW(TARGET, type)                                                                  \
    CONVERSION(BOOL, uint8_t, TARGET, type, value)                                                 \
    CONVERSION(UINT8, uint8_t, TARGET, type, value)                                                \
    CONVERSION(INT8, int8_t, TARGET, type, (int)value)                                             \
    CONVERSION(UINT16, uint16_t, TARGET, type, value)                                              \
    CONVERSION(INT16, int16_t, TARGET, type, value)

#define TO_FLOAT(TARGET, type)                                                                     \
    FROM_NARROW(TARGET, type)                                                                      \
    CONVERSION(INT32, int32_t, TARGET, type, value)                                                \
    CONVERSION(UINT32, uint32_t, TARGET, type, value)                                              \
    CONVERSION(INT64, int64_t, TARGET, type, (double)value)                                        \
    CONVERSION(FLOAT16, uint16_t, TARGET, type, from_float16(value))                               \
    CONVERSION(BFLOAT16, uint16_t, TARGET, type, from_bits((uint32_t)value << 16))

#define TO_NARROW(SOURCE, type, fit)                                                               \
    CONVERSION(SOURCE, type, BOOL, uint8_t, value != 0)                                            \
    CONVERSION(SOURCE, type, UINT8, uint8_t, fit(value, 0, UINT8_MAX))                             \
    CONVERSION(SOURCE, type, INT8, int8_t, fit(value, INT8_MIN, INT8_MAX))                         \
    CONVERSION(SOURCE, type, UINT16, uint16_t, fit(value, 0, UINT16_MAX))                          \
    CONVERSION(SOURCE, type, INT16, int16_t, fit(value, INT16_MIN, INT16_MAX))

#define CLIPPED(value, lowest, highest)                                                            \
    ((value) < (lowest) ? (lowest) : (value) > (highest) ? (highest) : (value))

static inline float from_bits(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline float from_float16(uint32_t half)
{
    /* The product moves the exponent's bias, and normalises a subnormal number. */
    float magnitude = from_bits((half & 0x7FFF) << 13) * 0x1p112F;
    uint32_t bits;
    memcpy(&bits, &magnitude, sizeof bits);
    return from_bits(bits | ((half & 0x7C00) == 0x7C00 ? 0x7F800000 : 0) | (half & 0x8000) << 16);
}

/* Adding a number whose last bit is worth 1 rounds to nearest even, with no call of rint(). */
static inline int32_t rounded_float(float value, float lowest, float highest)
{
    value = isnan(value) ? 0 : value;
    value = value > lowest ? value : lowest;
    value = value < highest ? value : highest;
    return (int32_t)(FLT_EVAL_METHOD == 0 ? value + 0x1.8p23F - 0x1.8p23F : rintf(value));
}

static inline int32_t rounded_double(double value, double lowest, double highest)
{
    value = isnan(value) ? 0 : value;
    value = value > lowest ? value : lowest;
    value = value < highest ? value : highest;
    return (int32_t)(FLT_EVAL_METHOD == 0 ? value + 0x1.8p52 - 0x1.8p52 : rint(value));
}

static bool convert_typed(void *restrict target, const void *restrict source, int pair,
                          int64_t count)
{
    switch (pair) {
        TO_FLOAT(FLOAT32, float)
        TO_FLOAT(FLOAT64, double)
        FROM_NARROW(INT32, int32_t)
        FROM_NARROW(INT64, int64_t)
        TO_NARROW(FLOAT32, float, rounded_float)
        TO_NARROW(FLOAT64, double, rounded_double)
        TO_NARROW(INT32, int32_t, CLIPPED)
        TO_NARROW(INT64, int64_t, CLIPPED)
        CONVERSION(FLOAT32, float, FLOAT64, double, value)
        CONVERSION(FLOAT32, float, FLOAT16, uint16_t, float_to_float16(value))
        CONVERSION(FLOAT32, float, BFLOAT16, uint16_t, float_to_bfloat16(value))
        CONVERSION(FLOAT32, float, INT32, int32_t, rounded_double(value, INT32_MIN, INT32_MAX))
        CONVERSION(FLOAT64, double, INT32, int32_t, rounded_double(value, INT32_MIN, INT32_MAX))
        CONVERSION(FLOAT64, double, FLOAT32, float, value)
        CONVERSION(INT32, int32_t, INT64, int64_t, value)
        CONVERSION(UINT32, uint32_t, INT64, int64_t, value)
        CONVERSION(INT64, int64_t, INT32, int32_t, CLIPPED(value, INT32_MIN, INT32_MAX))
    default:
        return false;
    }
}

void values_convert(void *target, stoker_dtype target_dtype, const void *source,
                    stoker_dtype source_dtype, int64_t count)
{
    size_t target_bytes = stoker_dtype_size(target_dtype);
    size_t source_bytes = stoker_dtype_size(source_dtype);
    if (target_dtype == source_dtype) {
        memcpy(target, source, count * target_bytes);
    } else if (!convert_typed(target, source, PAIR(source_dtype, target_dtype), count)) {
        for (int64_t i = 0; i < count; i++)
            element_convert((char *)target + i * target_bytes, target_dtype,
                            (const char *)source + i * source_bytes, source_dtype);
    }
}

const void *values_as(stoker_dtype dtype, void *spare, const void *source,
                      stoker_dtype source_dtype, int64_t count)
{
    if (dtype == source_dtype)
        return source;
    values_convert(spare, dtype, source, source_dtype, count);
    return spare;
}
