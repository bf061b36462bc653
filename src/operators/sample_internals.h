/* What built-in operators need of a sample in order to call the kernels. */
#ifndef STOKER_OPERATORS_SAMPLE_INTERNALS_H
#define STOKER_OPERATORS_SAMPLE_INTERNALS_H

#include <stoker/operator.h>

#include "kernels/kernels.h"

/* The memory behind stoker_sample_scratch(). */
arena *sample_arena(stoker_sample *sample);
const kernels *sample_kernels(const stoker_sample *sample);
instruction_set sample_instructions(const stoker_sample *sample);

/* Tells the argument 5 from the list [5]. */
bool setup_is_lone_number(const stoker_setup *setup, const char *name);
/* The field of an output that has been declared. */
const char *setup_output_name(const stoker_setup *setup, size_t output);

#endif
