/* The three primitives that the module runs, alike under the C interfaces of oneDNN 2 and 3. */
#ifndef STOKER_MODULES_ONEDNN_PRIMITIVES_H
#define STOKER_MODULES_ONEDNN_PRIMITIVES_H

#include <oneapi/dnnl/dnnl.h>
#include <stdbool.h>

/* A float32 array. Strides count values. */
typedef struct array {
    int rank;
    dnnl_dims_t shape, strides;
    const float *data;
} array;

/* Each returns false if oneDNN fails, or has only its slow reference code for the job. */
bool run_reorder(dnnl_engine_t engine, const array *source, const array *target);
bool run_resampling(dnnl_engine_t engine, const array *source, const array *target);
/* A group for each channel. `spare` has room for the weights, and `gaps` is oneDNN's dilation. */
bool run_convolution(dnnl_engine_t engine, const array *source, const array *weights, float *spare,
                     const dnnl_dims_t gaps, const array *target);

#endif
