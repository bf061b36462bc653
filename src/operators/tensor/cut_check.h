/* Stops a step on tensors from cutting a picture away from its annotations. */
#ifndef STOKER_OPERATORS_TENSOR_CUT_CHECK_H
#define STOKER_OPERATORS_TENSOR_CUT_CHECK_H

#include <stoker/operator.h>

/* For a step that chooses along an axis of input 0, once it has declared its output. */
stoker_status check_cut(const stoker_setup *setup, int axis, stoker_error **error);

#endif
