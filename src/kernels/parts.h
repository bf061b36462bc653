/* Whole tensors as the kernels take them: in parts whose pixels are packed, which is frame by
 * frame, and for CHW also channel by channel. A tensor that is no picture is one part of one row.
 */
#ifndef STOKER_KERNELS_PARTS_H
#define STOKER_KERNELS_PARTS_H

#include "kernels/picture.h"

int64_t channels_of(const stoker_tensor *tensor);
/* How many parts a frame has. */
int64_t planes_of(const stoker_tensor *source);
int64_t parts_of(const stoker_tensor *source);
/* `planes` is that of the source, also where `tensor` is its target and has another layout. */
picture part_of(const stoker_tensor *tensor, int64_t part, int64_t planes);

/* These fill a contiguous `target` of the source's dtype and layout. False without memory. */
bool tensor_cut(const stoker_tensor *source, const stoker_region *region,
                const stoker_tensor *target, const kernels *with, arena *scratch);
bool tensor_warp(const stoker_tensor *source, const stoker_warp *warp, const stoker_tensor *target,
                 const kernels *with, arena *scratch);

#endif
