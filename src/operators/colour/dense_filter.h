/* What the operators with a 2-D kernel share. */
#ifndef STOKER_OPERATORS_COLOUR_DENSE_FILTER_H
#define STOKER_OPERATORS_COLOUR_DENSE_FILTER_H

#include "kernels/colour/filter.h"
#include "operators/colour/frames.h"

/* Declares an output like input 0, but of the parameter "dtype" if that is given. */
stoker_status dense_filter_setup(stoker_setup *setup, stoker_error **error);
stoker_status dense_filter_run(stoker_sample *sample, filter_kernel kernel, stoker_error **error);

#endif
