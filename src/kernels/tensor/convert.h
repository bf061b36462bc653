/* Runs of values from one dtype to another. */
#ifndef STOKER_KERNELS_TENSOR_CONVERT_H
#define STOKER_KERNELS_TENSOR_CONVERT_H

#include <stoker/stoker.h>

/* As element_convert() on each value. Fast to and from float32, float64, int32 and int64. */
void values_convert(void *target, stoker_dtype target_dtype, const void *source,
                    stoker_dtype source_dtype, int64_t count);
/* The source itself if it has that dtype, or else `spare` with the values converted. */
const void *values_as(stoker_dtype dtype, void *spare, const void *source,
                      stoker_dtype source_dtype, int64_t count);

#endif
