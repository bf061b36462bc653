/* A picture that has been described but not computed, for the device to make later.
 *
 * Steps fold into one pass for as long as that gives the bytes of doing them one by one. Whatever
 * happens to single values, the CPU's own kernels do to a table of all 256, so even floating-point
 * results are the CPU's. A sketch is immutable, and lies in its sample's scratch memory. */
#ifndef STOKER_DEVICE_SKETCH_H
#define STOKER_DEVICE_SKETCH_H

#include "device/staging.h"
#include "kernels/picture.h"

typedef struct sketch_patch {
    stoker_patch place;
    const uint8_t *pixels; /* Packed, in the sketch's dtype. */
    bool flat;             /* There is one pixel for all. */
} sketch_patch;

typedef struct sketch {
    const struct sketch *earlier; /* Makes the source, unless that is on the host. */
    picture source;               /* Packed uint8. */
    bool warps;
    stoker_warp warp;
    axis rows, columns;
    stoker_filter filter;
    stoker_dtype dtype;
    const uint8_t *table; /* The packed pixel that 0, 1 and so on become, or NULL for no change. */
    const sketch_patch *patches;
    size_t patch_count;
} sketch;

static inline int64_t sketch_height(const sketch *self)
{
    return self->warps ? self->warp.height : self->rows.window.size;
}

static inline int64_t sketch_width(const sketch *self)
{
    return self->warps ? self->warp.width : self->columns.window.size;
}

/* These give NULL without memory, and when given NULL. Those that move pixels need uint8. */

const sketch *sketch_of_pixels(const picture *pixels, arena *scratch);
const sketch *sketch_resample(const sketch *self, const axis *rows, const axis *columns,
                              stoker_filter filter, arena *scratch);
const sketch *sketch_warp(const sketch *self, const stoker_warp *warp, arena *scratch);
/* The rectangle of a region that reaches outside the picture. */
const sketch *sketch_border(const sketch *self, const stoker_region *region, arena *scratch);
/* Looks values up in `tables`, unless that is NULL, and then maps them. */
const sketch *sketch_map(const sketch *self, const uint8_t *tables, const stoker_value_map *map,
                         stoker_dtype dtype, const kernels *with, arena *scratch);
const sketch *sketch_erase(const sketch *self, const stoker_erasure *erasure, arena *scratch);

/* One sample's passes, in order. Their offsets in scratch memory count from the sample's own part
 * of it, and the last has no target yet. */
typedef struct pass_list {
    size_t count, scratch_bytes;
    size_t moved_bytes; /* Of pixels, read and written. */
    device_pass passes[];
} pass_list;

/* Puts all that the passes read into `pinned`, and gives their list in scratch memory. */
stoker_status sketch_record(const sketch *self, bool planar, staging *pinned, const kernels *with,
                            arena *scratch, pass_list **list, stoker_error **error);

#endif
