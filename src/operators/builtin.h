/* The operators that are part of the core. */
#ifndef STOKER_OPERATORS_BUILTIN_H
#define STOKER_OPERATORS_BUILTIN_H

#include <stoker/operator.h>

/* Ends with NULL. */
extern const stoker_operator *const builtin_operators[];

#endif
