/* Statistics over any set of a tensor's axes. */
#include "operators/tensor/statistics.h"

/* Blocks with fewer values than this are faster reduced side by side. */
enum { SHORT_BLOCK = 64 };

stoker_status statistics_axes(const stoker_setup *setup, int rank, unsigned *axes,
                              stoker_error **error)
{
    TRY(setup_axes(setup, "axes", rank, axes, error));
    *axes = *axes ? *axes : (1U << rank) - 1;
    return STOKER_OK;
}

stoker_dtype statistics_dtype(stoker_dtype dtype)
{
    return dtype == STOKER_FLOAT64 ? dtype : STOKER_FLOAT32;
}

bool grouping_make(grouping *made, stoker_sample *sample, const stoker_tensor *tensor,
                   unsigned axes)
{
    int count = __builtin_popcount(axes), first = axes ? __builtin_ctz(axes) : 0;
    axis_split split = tensor_split(tensor, first, first + count - 1);
    *made = (grouping){.source = {tensor->data, tensor->dtype, split}};
    made->reordered = axes >> first != (1U << count) - 1 ||
                      (split.length * split.inner < SHORT_BLOCK && split.outer > 1);
    if (made->reordered) {
        for (int axis = 0, reduced = 0, kept = count; axis < tensor->rank; axis++)
            made->order[axes >> axis & 1 ? reduced++ : kept++] = axis;
        stoker_tensor view = tensor_transposed(tensor, made->order), copy = view;
        tensor_set_contiguous(&copy, stoker_sample_scratch(sample, tensor_bytes(tensor)));
        if (!copy.data)
            return false;
        tensor_copy(&view, &copy);
        made->source = (reduction_source){copy.data, copy.dtype, tensor_split(&copy, 0, count - 1)};
    }
    made->groups = made->source.split.outer * made->source.split.inner;
    return true;
}

double *grouping_average(const grouping *values, stoker_sample *sample, fold kind,
                         const double *centres, double divisor)
{
    double *results = stoker_sample_scratch(sample, size_of_array(values->groups, sizeof *results));
    if (!results)
        return NULL;
    reduction_fold(&values->source, kind, centres, STOKER_FLOAT64, results);
    for (int64_t i = 0; i < values->groups; i++)
        results[i] /= divisor;
    return results;
}
