/* What the operators on tensors of any rank share. */
#ifndef STOKER_OPERATORS_TENSOR_COMMON_H
#define STOKER_OPERATORS_TENSOR_COMMON_H

#include <inttypes.h>
#include <string.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/tensor.h"
#include "engine/sample.h"
#include "kernels/tensor/convert.h"
#include "kernels/tensor/copy.h"
#include "operators/parameters.h"
#include "pipeline/setup_facts.h"

enum { FIELD_AXES = STOKER_MAX_RANK - 1, MOST_INPUTS = 64 };
/* The most values that a step may enlarge a sample's field to. */
#define MOST_VALUES (INT64_C(1) << 30)

#define AXIS_PARAMETER(name, doc)                                                                  \
    STOKER_PARAMETER(name, INT, doc), .minimum = -FIELD_AXES, .maximum = FIELD_AXES - 1
#define AXES_PARAMETER(name, doc) AXIS_PARAMETER(name, doc), .min_count = 1, .max_count = FIELD_AXES
#define SHAPE_PARAMETER(doc, lowest)                                                               \
    STOKER_PARAMETER("shape", INT, doc), .minimum = (lowest), .maximum = 0x1p40,                   \
                                         .max_count = FIELD_AXES
#define LAYOUT_PARAMETER(doc) STOKER_PARAMETER("layout", STRING, doc)
#define FIELDS_PARAMETER(name, doc)                                                                \
    STOKER_PARAMETER(name, STRING, doc), .min_count = 1, .max_count = MOST_INPUTS

/* As stoker_setup_input(), and refuses text. */
stoker_status numeric_input(stoker_setup *setup, const char *name, const stoker_tensor **field,
                            stoker_error **error);
/* Item `item` of a parameter that counts axes as NumPy does, from the end if it is negative. */
stoker_status setup_axis(const stoker_setup *setup, const char *name, size_t item, int rank,
                         int *axis, stoker_error **error);
/* All its items, which must differ, as bit `axis` for each. 0 if it is absent. */
stoker_status setup_axes(const stoker_setup *setup, const char *name, int rank, unsigned *axes,
                         stoker_error **error);
/* Gives the field the parameter "layout", if there is one. */
stoker_status setup_layout(const stoker_setup *setup, stoker_tensor *field, stoker_error **error);

/* These keep the layout in step. Without a `letter`, the field loses its layout. */
void field_drop_axis(stoker_tensor *field, int axis);
stoker_status field_insert_axis(stoker_tensor *field, int axis, int64_t extent, char letter,
                                stoker_error **error);

/* Fails with `code` if the extents that are known multiply to more than MOST_VALUES. */
stoker_status check_enlarged(const stoker_tensor *field, stoker_status code, stoker_error **error);
/* For messages: text such as "[3, ?]". */
typedef struct shape_text {
    char text[FIELD_AXES * 24 + 32];
} shape_text;
shape_text shape_printed(const stoker_tensor *tensor);

/* A tensor's values in a dtype: its own memory, or scratch memory. NULL without memory. */
const void *sample_values(stoker_sample *sample, const stoker_tensor *tensor, stoker_dtype dtype);
/* Memory to compute a tensor's values in that dtype, likewise; then the store of them. */
void *sample_workspace(stoker_sample *sample, const stoker_tensor *tensor, stoker_dtype dtype);
void workspace_store(const stoker_tensor *tensor, const void *values, stoker_dtype dtype);

#endif
