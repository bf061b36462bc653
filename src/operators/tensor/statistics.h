/* Statistics over any set of a tensor's axes. */
#ifndef STOKER_OPERATORS_TENSOR_STATISTICS_H
#define STOKER_OPERATORS_TENSOR_STATISTICS_H

#include "kernels/tensor/reduction.h"
#include "operators/tensor/common.h"

#define DDOF_PARAMETER                                                                             \
    STOKER_PARAMETER("ddof", INT, "A variance is divided by the count less this."),                \
        .maximum = MOST_VALUES, .default_json = "0"

/* A tensor with the axes to reduce next to each other. The others keep their order. */
typedef struct grouping {
    reduction_source source;
    int64_t groups;
    bool reordered; /* It is a copy, whose axis i is the tensor's axis order[i]. */
    int order[STOKER_MAX_RANK];
} grouping;

/* The parameter "axes" as a bit for each, or all if it is absent. */
stoker_status statistics_axes(const stoker_setup *setup, int rank, unsigned *axes,
                              stoker_error **error);
/* The dtype of a mean or a deviation of such values. */
stoker_dtype statistics_dtype(stoker_dtype dtype);

/* The tensor is not empty. These return false or NULL without memory. */
bool grouping_make(grouping *made, stoker_sample *sample, const stoker_tensor *tensor,
                   unsigned axes);
/* For each group, its fold divided by `divisor`. */
double *grouping_average(const grouping *values, stoker_sample *sample, fold kind,
                         const double *centres, double divisor);

#endif
