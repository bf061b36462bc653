/* Single values of any dtype. */
#ifndef STOKER_KERNELS_ELEMENT_H
#define STOKER_KERNELS_ELEMENT_H

#include <stoker/stoker.h>

/* These round to nearest, ties to even. */
uint16_t float_to_float16(float value);
uint16_t float_to_bfloat16(float value);

double element_load(const void *source, stoker_dtype dtype);
/* For an integer dtype: rounds to nearest, ties to even; saturates; and stores NaN as 0. */
void element_store(void *target, stoker_dtype dtype, double value);
/* The same for a weighted sum of values, which makes a bool true only from a half on. */
static inline void element_store_blend(void *target, stoker_dtype dtype, double sum)
{
    element_store(target, dtype, dtype == STOKER_BOOL ? sum >= 0.5 : sum);
}

/* A load and a store that loses no bit between 64-bit integers. */
void element_convert(void *target, stoker_dtype target_dtype, const void *source,
                     stoker_dtype source_dtype);

/* Element `number` of a contiguous tensor. */
static inline void *tensor_element(const stoker_tensor *tensor, int64_t number)
{
    return (char *)tensor->data + number * stoker_dtype_size(tensor->dtype);
}

static inline double tensor_number(const stoker_tensor *tensor, int64_t number)
{
    return element_load(tensor_element(tensor, number), tensor->dtype);
}

static inline void tensor_set_number(const stoker_tensor *tensor, int64_t number, double value)
{
    element_store(tensor_element(tensor, number), tensor->dtype, value);
}

#endif
