/* What the steps that go by length or shape share: measuring, sorting, and making batches. */
#ifndef STOKER_OPERATORS_SAMPLING_LENGTHS_H
#define STOKER_OPERATORS_SAMPLING_LENGTHS_H

#include "engine/measuring.h"
#include "operators/sampling/common.h"
#include "pipeline/batching.h"

/* Gives each place with its key, which is no NaN, by rising key. Equal keys are scattered, or data
 * that is stored class by class would fill a bucket with one class. */
stoker_status places_sort(const double *keys, int64_t count, arena *memory,
                          const keyed_place **sorted, stoker_error **error);
/* Fails if all lengths are NaN, and warns if some are, which then `count_as` something. */
stoker_status lengths_check_known(const double *lengths, int64_t count, const char *count_as,
                                  stoker_error **error);
/* Fails unless the step being set up can be the one that makes the batches. */
stoker_status batching_check_place(const stoker_setup *setup, stoker_error **error);
/* Makes it that step. */
void batching_declare(batching *groups, stoker_setup *setup);

#endif
