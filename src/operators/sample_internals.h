/* What built-in operators need of a sample in order to call the kernels. */
#ifndef STOKER_OPERATORS_SAMPLE_INTERNALS_H
#define STOKER_OPERATORS_SAMPLE_INTERNALS_H

#include "kernels/kernels.h"

/* The memory behind stoker_sample_scratch(). */
arena *sample_arena(stoker_sample *sample);
const kernels *sample_kernels(const stoker_sample *sample);
instruction_set sample_instructions(const stoker_sample *sample);

#endif
