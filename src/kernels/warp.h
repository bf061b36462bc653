/* Resampling a picture through a projective map, or at given points. */
#ifndef STOKER_KERNELS_WARP_H
#define STOKER_KERNELS_WARP_H

#include "kernels/picture.h"

/* Fills the packed `target`, which has the warp's size and the source's dtype and channels.
 * `first_channel` is the number of the source's channel 0 among the fill values. False without
 * memory. */
bool warp_picture(const picture *source, const stoker_warp *warp, int64_t first_channel,
                  const picture *target, const kernels *with, arena *scratch);

#endif
