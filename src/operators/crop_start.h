/* Where a crop starts along an axis that is `spare` longer than it, which may be negative. */
#ifndef STOKER_OPERATORS_CROP_START_H
#define STOKER_OPERATORS_CROP_START_H

#include <stoker/operator.h>

#include "base/checked.h"

/* As in torchvision, half of an odd margin rounds to even, and half of an odd padding down. */
static inline int64_t crop_start_centred(int64_t spare)
{
    return spare / 2 + (spare % 4 == 3);
}

/* What is missing is added on both sides, so a short axis may land anywhere in the crop. */
static inline int64_t crop_start_random(stoker_sample *sample, int64_t spare)
{
    return stoker_random_integer(sample, minimum(spare, 0), maximum(spare, 0) + 1);
}

#endif
