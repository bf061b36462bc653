/* Single values of any dtype. */
#include "kernels/element.h"

#include <math.h>
#include <string.h>

typedef union float_bits {
    float value;
    uint32_t bits;
} float_bits;

uint16_t float_to_float16(float value)
{
    uint32_t bits = (float_bits){value}.bits;
    uint32_t sign = bits >> 16 & 0x8000;
    if (isnan(value))
        return sign | 0x7E00;
    if (fabsf(value) >= 65520.0F)
        return sign | 0x7C00;
    if (fabsf(value) < 0x1p-14F)
        return sign | (uint32_t)lrintf(fabsf(value) * 0x1p24F);
    uint32_t rebased = (bits & 0x7FFFFFFF) - ((127 - 15) << 23);
    return sign | (rebased + 0xFFF + (rebased >> 13 & 1)) >> 13;
}

static double float16_to_double(uint16_t half)
{
    int exponent = half >> 10 & 31, fraction = half & 0x3FF;
    double magnitude = exponent == 31 ? (fraction ? NAN : INFINITY)
                       : exponent     ? ldexp(fraction + 0x400, exponent - 25)
                                      : fraction * 0x1p-24;
    return half & 0x8000 ? -magnitude : magnitude;
}

uint16_t float_to_bfloat16(float value)
{
    uint32_t bits = (float_bits){value}.bits;
    return isnan(value) ? 0x7FC0 : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
}

double element_load(const void *source, stoker_dtype dtype)
{
    switch (dtype) {
    case STOKER_INT8:
        return *(const int8_t *)source;
    case STOKER_UINT16:
        return *(const uint16_t *)source;
    case STOKER_INT16:
        return *(const int16_t *)source;
    case STOKER_UINT32:
        return *(const uint32_t *)source;
    case STOKER_INT32:
        return *(const int32_t *)source;
    case STOKER_UINT64:
        return (double)*(const uint64_t *)source;
    case STOKER_INT64:
        return (double)*(const int64_t *)source;
    case STOKER_FLOAT16:
        return float16_to_double(*(const uint16_t *)source);
    case STOKER_BFLOAT16:
        return (float_bits){.bits = (uint32_t)(*(const uint16_t *)source) << 16}.value;
    case STOKER_FLOAT32:
        return *(const float *)source;
    case STOKER_FLOAT64:
        return *(const double *)source;
    default:
        return *(const uint8_t *)source;
    }
}

static double rounded(double value, double lowest, double highest)
{
    return isnan(value) ? 0 : value < lowest ? lowest : value > highest ? highest : rint(value);
}

void element_store(void *target, stoker_dtype dtype, double value)
{
    switch (dtype) {
    case STOKER_BOOL:
        *(uint8_t *)target = value != 0;
        break;
    case STOKER_INT8:
        *(int8_t *)target = (int8_t)rounded(value, INT8_MIN, INT8_MAX);
        break;
    case STOKER_UINT16:
        *(uint16_t *)target = (uint16_t)rounded(value, 0, UINT16_MAX);
        break;
    case STOKER_INT16:
        *(int16_t *)target = (int16_t)rounded(value, INT16_MIN, INT16_MAX);
        break;
    case STOKER_UINT32:
        *(uint32_t *)target = (uint32_t)rounded(value, 0, UINT32_MAX);
        break;
    case STOKER_INT32:
        *(int32_t *)target = (int32_t)rounded(value, INT32_MIN, INT32_MAX);
        break;
    case STOKER_UINT64:
        *(uint64_t *)target = value >= 0x1p64 ? UINT64_MAX : (uint64_t)rounded(value, 0, 0x1p64);
        break;
    case STOKER_INT64:
        *(int64_t *)target = value >= 0x1p63 ? INT64_MAX : (int64_t)rounded(value, -0x1p63, 0x1p63);
        break;
    case STOKER_FLOAT16:
        *(uint16_t *)target = float_to_float16((float)value);
        break;
    case STOKER_BFLOAT16:
        *(uint16_t *)target = float_to_bfloat16((float)value);
        break;
    case STOKER_FLOAT32:
        *(float *)target = (float)value;
        break;
    case STOKER_FLOAT64:
        *(double *)target = value;
        break;
    default:
        *(uint8_t *)target = (uint8_t)rounded(value, 0, UINT8_MAX);
    }
}

void element_convert(void *target, stoker_dtype target_dtype, const void *source,
                     stoker_dtype source_dtype)
{
    bool both_wide = (source_dtype == STOKER_INT64 || source_dtype == STOKER_UINT64) &&
                     (target_dtype == STOKER_INT64 || target_dtype == STOKER_UINT64);
    if (target_dtype == source_dtype || (both_wide && *(const int64_t *)source >= 0))
        memcpy(target, source, stoker_dtype_size(target_dtype));
    else
        element_store(target, target_dtype, element_load(source, source_dtype));
}
