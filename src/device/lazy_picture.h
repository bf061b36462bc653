/* A picture that has been described but not computed, for the device to make later.
 *
 * Steps fold into one pass for as long as that gives the bytes of doing them one by one. Whatever
 * happens to single values, the CPU's own kernels do to a table of all 256, so even floating-point
 * results are the CPU's. A clip is one lazy picture with a source for each frame.
 * A lazy picture is immutable, and lies in its sample's scratch memory. */
#ifndef STOKER_DEVICE_LAZY_PICTURE_H
#define STOKER_DEVICE_LAZY_PICTURE_H

#include "codecs/coded_image.h"
#include "codecs/frame_feed.h"
#include "device/staging.h"
#include "kernels/colour/adjust.h"
#include "kernels/picture.h"

typedef struct lazy_patch {
    stoker_patch place;
    const uint8_t *pixels; /* Packed, in the lazy picture's dtype. */
    bool flat;             /* There is one pixel for all. */
} lazy_patch;

/* The steps that a pass does, the latest first. */
typedef struct step_names {
    const struct step_names *earlier;
    const char *label;
} step_names;

typedef struct lazy_picture {
    const struct lazy_picture *earlier; /* Makes the source, unless that is on the host. */
    picture source;                     /* Packed uint8. */
    /* With one of these, the source has no data, and is its rectangle from `top` and `left`. */
    const coded_image *coded;
    const frame_part *yuv;
    const clip_frame *frames; /* Their pixels have the source's strides. */
    int64_t frame_count;
    int64_t top, left;
    const char *decoder;     /* The step that gave it. */
    const step_names *names; /* If NULL, those of the next pass. */
    bool warps;
    stoker_warp warp;
    device_edit edit;     /* If it has one, its axes are those of the whole source. */
    adjustment change;    /* Of an edit other than a blur. */
    int64_t blur_size[2]; /* Its kernel's height and width. */
    double sigma;
    axis rows, columns;
    stoker_filter filter;
    stoker_dtype dtype;
    const uint8_t *table; /* The packed pixel that 0, 1 and so on become, or NULL for no change. */
    const lazy_patch *patches;
    size_t patch_count;
} lazy_picture;

static inline int64_t lazy_height(const lazy_picture *self)
{
    return self->warps ? self->warp.height : self->rows.window.size;
}

static inline int64_t lazy_width(const lazy_picture *self)
{
    return self->warps ? self->warp.width : self->columns.window.size;
}

static inline int64_t lazy_channels(const lazy_picture *self)
{
    return self->source.channels - (self->edit == EDIT_GREY ? GREY_DROPS_CHANNELS : 0);
}

static inline image_rectangle lazy_source_area(const lazy_picture *self)
{
    return (image_rectangle){self->top, self->left, self->source.height, self->source.width};
}

/* Keeps only these rows and columns of a source that no earlier pass makes. */
void lazy_cut_source(lazy_picture *self, span rows, span columns);
/* Makes a clip's first pass that of one frame. */
void lazy_take_frame(lazy_picture *self, int64_t number);

/* These give NULL without memory, and when given NULL. Those that move pixels need uint8. */

/* A picture or a clip of packed uint8 pixels. */
const lazy_picture *lazy_of_tensor(const stoker_tensor *pixels, arena *scratch);
/* `each` has no data. */
const lazy_picture *lazy_of_frames(const clip_frame *frames, int64_t count, const picture *each,
                                   const char *decoder, arena *scratch);
const lazy_picture *lazy_of_coded(const coded_image *coded, image_rectangle area,
                                  const char *decoder, arena *scratch);
/* Adds a step to those that an error would blame for the last pass. */
const lazy_picture *lazy_name(const lazy_picture *self, const char *label, arena *scratch);
const lazy_picture *lazy_resample(const lazy_picture *self, const axis *rows, const axis *columns,
                                  stoker_filter filter, arena *scratch);
const lazy_picture *lazy_warp(const lazy_picture *self, const stoker_warp *warp, arena *scratch);
/* The rectangle of a region that reaches outside the picture. */
const lazy_picture *lazy_border(const lazy_picture *self, const stoker_region *region,
                                arena *scratch);
/* As adjust() and filter_gaussian(). They need uint8. */
const lazy_picture *lazy_adjust(const lazy_picture *self, const adjustment *change,
                                const kernels *with, arena *scratch);
const lazy_picture *lazy_blur(const lazy_picture *self, const int64_t size[2], double sigma,
                              arena *scratch);
/* From three colours to one. */
const lazy_picture *lazy_grey(const lazy_picture *self, arena *scratch);
/* Looks values up in `tables`, unless that is NULL, and then maps them. */
const lazy_picture *lazy_map(const lazy_picture *self, const uint8_t *tables,
                             const stoker_value_map *map, stoker_dtype dtype, const kernels *with,
                             arena *scratch);
const lazy_picture *lazy_erase(const lazy_picture *self, const stoker_erasure *erasure,
                               arena *scratch);

#endif
