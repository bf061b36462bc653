/* Which source pixels, with which weights, make each output pixel along one axis. */
#ifndef STOKER_KERNELS_TAPS_H
#define STOKER_KERNELS_TAPS_H

#include <stoker/operator.h>

#include "base/memory.h"

typedef struct span {
    int64_t start, size;
} span;

/* Cut `crop` out of the source, resize it to `resized`, keep `window` of that, and flip it. */
typedef struct axis {
    span crop;
    int64_t resized;
    span window;
    bool flip;
    double inset_start, inset_end; /* The parts of its first and last pixel that `crop` lacks. */
} axis;

static inline bool filter_antialiases(stoker_filter filter)
{
    return filter >= STOKER_FILTER_BILINEAR && filter <= STOKER_FILTER_BICUBIC_TORCH;
}

/* A filter of torch's differs from this one only in how its weights are rounded. */
static inline stoker_filter filter_as_in_pillow(stoker_filter filter)
{
    return filter == STOKER_FILTER_BILINEAR_TORCH  ? STOKER_FILTER_BILINEAR
           : filter == STOKER_FILTER_BICUBIC_TORCH ? STOKER_FILTER_BICUBIC
                                                   : filter;
}

static inline axis axis_whole(int64_t size)
{
    return (axis){{0, size}, size, {0, size}, .flip = false};
}

static inline bool axis_resizes(const axis *along)
{
    return along->resized != along->crop.size || along->inset_start > 0 || along->inset_end > 0;
}

/* Narrows the window to a part of what it shows. */
static inline void axis_cut(axis *along, int64_t start, int64_t size)
{
    along->window.start += along->flip ? along->window.size - start - size : start;
    along->window.size = size;
}

/* Moves the axis, which must shrink by `factor` or more, to a source with one pixel for every
 * `factor`. The first of those starts `overhang` pixels before the present source. */
void axis_reduce(axis *along, int64_t factor, int64_t overhang);

/* The source pixels that the window depends on. */
span axis_source(const axis *along, stoker_filter filter);

enum { FINE_BITS = 8 };

typedef enum taps_use {
    TAPS_ACROSS, /* The first pass over uint8. */
    TAPS_DOWN,   /* The second. */
    TAPS_PRECISE /* Either pass over another dtype. */
} taps_use;

/* Output i is the sum of `width` pixels from first[i], all of them within axis_source(). An
 * output's weights do not depend on the window, so a part of a resize equals that part of the
 * whole. */
typedef struct taps {
    int64_t count;
    int width;
    int shift;        /* A weight of 1 is 1 << shift. */
    int32_t *first;   /* Falls if the axis flips. */
    int16_t *weights; /* For uint8: `width` an output. */
    /* NULL, or the next FINE_BITS of each weight. Their products are summed apart, shifted down by
     * as many bits and added. Never in TAPS_DOWN or with a width of 1. */
    int16_t *fine;
    double *precise; /* For other dtypes, in place of `weights`. */
    void *prepared;  /* A kernel's own arrangement of the weights. */
    enum { TAPS_BY_PIXEL, TAPS_NARROW, TAPS_PERMUTED } arrangement; /* Which that is. */
} taps;

/* How many arrays the weights for uint8 are in, and one of them. */
static inline int taps_parts(const taps *table)
{
    return table->fine ? 2 : 1;
}

static inline const int16_t *taps_part(const taps *table, int part)
{
    return part ? table->fine : table->weights;
}

/* False without memory. */
bool taps_make(taps *table, const axis *along, stoker_filter filter, taps_use use, arena *scratch);

#endif
