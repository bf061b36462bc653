/* Look-up tables that give one or two symbols of a sequential scan at a time. */
#ifndef STOKER_KERNELS_JPEG_STEPS_H
#define STOKER_KERNELS_JPEG_STEPS_H

#include "kernels/jpeg/description.h"

enum {
    /* A refill of 56 bits serves a round of steps. */
    JPEG_ROUND_STEPS = 3,
    JPEG_STEP_BITS = 56 / JPEG_ROUND_STEPS,
    JPEG_DC_LOOKUP_BITS = 8,
    JPEG_AC_LOOKUP_BITS = 11,   /* At most, since a short scan does not repay a large table. */
    JPEG_TO_THE_END = UINT8_MAX /* An advance, or a need, that is more than any room. */
};

/* A first symbol, which the look-up holds whole, and a last one, of which it holds the code and the
 * sign. In place of a first symbol there may be a zero that takes no bits and moves nothing. */
typedef struct jpeg_step {
    uint8_t bits, advance; /* Of both together. */
    uint8_t need;          /* The room in the block without which the last symbol is not of it. */
    uint8_t first_advance;
    int8_t first_value;
    uint8_t shift;   /* Leaves the step's bits alone in a window: 64 - `bits`. */
    uint16_t offset; /* Added to those bits, gives the last value. */
} jpeg_step;

/* Fills 2^`lookup_bits` steps. One that cannot be told, or is too long, needs JPEG_TO_THE_END. */
void jpeg_steps_build(jpeg_step *steps, int lookup_bits, const jpeg_huffman *table, bool is_ac);

#endif
