/* The shape and dtype of a field that a step makes up. */
#ifndef STOKER_OPERATORS_SOURCES_NEW_FIELD_H
#define STOKER_OPERATORS_SOURCES_NEW_FIELD_H

#include "operators/tensor/common.h"

#define OUTPUT_PARAMETER STOKER_PARAMETER("output", STRING, "The field to write."), .required = true
#define LIKE_PARAMETER                                                                             \
    STOKER_PARAMETER("like", STRING, "In place of shape: a field whose shape and layout it has.")

/* Changes `field`, which arrives with the defaults, as "like", "shape", "dtype" and "layout" say,
 * and declares it. With `typed_like`, "like" also gives the default dtype. */
stoker_status new_field_declare(stoker_setup *setup, stoker_tensor *field, bool typed_like,
                                stoker_error **error);
stoker_status new_field_make(stoker_sample *sample, const stoker_tensor **output,
                             stoker_error **error);

#endif
