/* What mixup and cutmix share: their parameters, partners and labels. */
#ifndef STOKER_OPERATORS_BATCH_MIXING_H
#define STOKER_OPERATORS_BATCH_MIXING_H

#include "operators/tensor/common.h"

typedef struct mixing {
    int64_t classes; /* 0 if it is not given. */
    size_t label_count;
} mixing;

extern const stoker_parameter mixing_parameters[];

stoker_status mixing_setup(void *state, stoker_setup *setup, stoker_error **error);
/* The share of its own that each row is to keep. */
double mixing_draw(stoker_sample *sample);
/* Makes the row before each its partner, and writes labels that are `weight` its own. */
stoker_status mixing_finish(const mixing *self, stoker_sample *sample, stoker_mix *mix,
                            double weight, stoker_error **error);

#endif
