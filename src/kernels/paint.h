/* Erasing rectangles of a picture, and mixing the rows of a batch. Tensors are contiguous. */
#ifndef STOKER_KERNELS_PAINT_H
#define STOKER_KERNELS_PAINT_H

#include <stoker/operator.h>

/* In place. */
void paint_erasure(const stoker_tensor *target, const stoker_erasure *erasure);
/* The first axis of both counts the rows. */
void paint_mix(const stoker_tensor *source, const stoker_mix *mix, const stoker_tensor *target);

#endif
