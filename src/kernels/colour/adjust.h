/* Changes of tone and colour. For uint8 each gives the bytes of Pillow, as torchvision calls it. */
#ifndef STOKER_KERNELS_COLOUR_ADJUST_H
#define STOKER_KERNELS_COLOUR_ADJUST_H

#include "kernels/colour/canvas.h"

/* No factor may be larger. */
#define LARGEST_FACTOR 1e6

typedef enum adjustment_kind {
    /* Of each value alone. */
    ADJUST_BRIGHTNESS,
    ADJUST_GAMMA,
    ADJUST_POSTERIZE,
    ADJUST_SOLARIZE,
    ADJUST_SOLARIZE_ADD, /* Adds to the darker half. */
    ADJUST_LINEAR,
    ADJUST_INVERT,
    /* Of each channel alone. */
    ADJUST_AUTOCONTRAST,
    ADJUST_EQUALIZE,
    ADJUST_SHARPNESS,
    /* Of grey or RGB, so with at most four channels. */
    ADJUST_CONTRAST,
    ADJUST_SATURATION,
    ADJUST_HUE
} adjustment_kind;

static inline bool adjustment_needs_colours(adjustment_kind kind)
{
    return kind >= ADJUST_CONTRAST;
}

typedef struct adjustment {
    adjustment_kind kind;
    double amount; /* The factor, exponent, number of bits, threshold or part of a turn. */
    double gain;   /* For gamma, and for a linear change. */
    double offset; /* What the kinds that add do add, as a part of white. */
} adjustment;

/* What a change of hue adds to Pillow's, modulo 256. */
static inline uint8_t adjustment_hue(const adjustment *change)
{
    return (uint8_t)(int)(change->amount * 255);
}

/* The canvases are of one size and type, and do not overlap. Alpha is kept. */
bool adjust(const canvas_context *context, const adjustment *change, const canvas *source,
            const canvas *target);
/* The part of that for floats, which does not equalise and leaves alpha unwritten. */
void adjust_floats(const adjustment *change, const canvas *source, const canvas *target);

/* The table of LEVELS entries that makes a change of each value alone. */
void adjustment_table(const adjustment *change, uint8_t *table);

#endif
