/* What the planner gives decode_image beside its arguments. */
#ifndef STOKER_OPERATORS_DECODE_DECODE_IMAGE_H
#define STOKER_OPERATORS_DECODE_DECODE_IMAGE_H

#include <stoker/operator.h>

struct seek_index;

/* Has a step that has been set up use `index`, which must outlive it, if it is a decode_image. */
void decode_image_offer_index(const stoker_operator *op, void *state, struct seek_index *index);

#endif
