/* Changes of tone for values that have no black and no white. */
#ifndef STOKER_OPERATORS_COLOUR_STANDARDIZED_H
#define STOKER_OPERATORS_COLOUR_STANDARDIZED_H

#include "operators/colour/edits.h"

/* Whether input 0 is standardized, and each edit has a meaning for such values. */
bool standardized_takes(const stoker_sample *sample, const edit *edits, size_t count);
/* Writes output 0 from input 0, and clips nothing. */
stoker_status standardized_run(stoker_sample *sample, const edit *edits, size_t count,
                               stoker_error **error);

#endif
