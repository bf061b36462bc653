/* Parameters that operators of several families have, and reading their arguments. */
#ifndef STOKER_OPERATORS_PARAMETERS_H
#define STOKER_OPERATORS_PARAMETERS_H

#include <stoker/operator.h>

/* In the order of stoker_border. */
extern const char *const padding_mode_names[];
extern const char *const number_dtype_names[];

#define PER_SAMPLE(name, type, doc, lowest, highest)                                               \
    STOKER_PARAMETER(name, type, doc), .per_sample = true, .minimum = (lowest), .maximum = (highest)
#define DTYPE_PARAMETER(doc) STOKER_PARAMETER("dtype", CHOICE, doc), .choices = number_dtype_names
#define FILL_PARAMETER(doc)                                                                        \
    STOKER_PARAMETER("fill", FLOAT, doc), .min_count = 1, .max_count = 4, .default_json = "0"

/* The parameter "dtype", or `otherwise`. */
stoker_dtype setup_dtype(const stoker_setup *setup, stoker_dtype otherwise);
/* Of a FILL_PARAMETER, whose last value serves the further channels. */
void setup_fill(const stoker_setup *setup, double fill[4]);
/* Two numbers, which must not fall. */
stoker_status setup_range(const stoker_setup *setup, const char *name, double range[2],
                          stoker_error **error);

#endif
