/* What built-in operators need of a sample in order to call the kernels. */
#ifndef STOKER_OPERATORS_SAMPLE_INTERNALS_H
#define STOKER_OPERATORS_SAMPLE_INTERNALS_H

#include <stoker/operator.h>

#include "kernels/kernels.h"

/* The memory behind stoker_sample_scratch(). */
arena *sample_arena(stoker_sample *sample);
const kernels *sample_kernels(const stoker_sample *sample);
instruction_set sample_instructions(const stoker_sample *sample);
stoker_dtype sample_output_dtype(const stoker_sample *sample, size_t output);

/* Tells the argument 5 from the list [5]. */
bool setup_is_lone_number(const stoker_setup *setup, const char *name);
/* The field of an output that has been declared. */
const char *setup_output_name(const stoker_setup *setup, size_t output);

/* If a list of numbers was given as a list of rows, their length; or else 0. */
size_t setup_row_length(const stoker_setup *setup, const char *name);
bool setup_has_reader(const stoker_setup *setup);
/* Also true of what a per-batch step wrote, whose extents may vary from batch to batch. */
bool setup_input_is_dense(const stoker_setup *setup, size_t input);
/* These are of input 0 and output 0. */
stoker_role setup_input_role(const stoker_setup *setup);
bool setup_works_in_place(const stoker_setup *setup);
/* The sample's name, to free(); NULL without memory or without a reader. */
char *sample_key(const stoker_sample *sample);

#endif
