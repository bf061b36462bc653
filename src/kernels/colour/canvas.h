/* One picture in the form that colour changes, filters and noise work on. */
#ifndef STOKER_KERNELS_COLOUR_CANVAS_H
#define STOKER_KERNELS_COLOUR_CANVAS_H

#include <stoker/operator.h>

#include "base/memory.h"
#include "kernels/kernels.h"

/* Contiguous HWC, and never empty. The last of two or four channels is alpha. */
typedef struct canvas {
    void *data;
    bool floats; /* float32, or else uint8. */
    float white; /* The value of full intensity. Above 1, values stand for integers. */
    int64_t height, width, channels;
} canvas;

/* What functions on canvases work with. Those that return bool return false without memory. */
typedef struct canvas_context {
    const kernels *kernels;
    arena *scratch;
} canvas_context;

void *context_array(const canvas_context *context, int64_t count, size_t element_bytes);

static inline int64_t canvas_pixels(const canvas *image)
{
    return image->height * image->width;
}

static inline int64_t canvas_values(const canvas *image)
{
    return canvas_pixels(image) * image->channels;
}

static inline size_t canvas_value_bytes(const canvas *image)
{
    return image->floats ? sizeof(float) : 1;
}

/* How many channels are not alpha. */
static inline int64_t colour_channels(int64_t channels)
{
    return channels - (channels == 2 || channels == 4);
}

/* NaN stays NaN. */
static inline float canvas_clip(const canvas *image, float value)
{
    return value < 0 ? 0 : value > image->white ? image->white : value;
}

/* Gives `image` memory for its size. */
bool canvas_allocate(const canvas_context *context, canvas *image);
/* Between canvases of one size and type. */
void canvas_copy(const canvas *source, const canvas *target);
/* Does nothing if they have no alpha. They may differ in their other channels. */
void canvas_copy_alpha(const canvas *source, const canvas *target);
/* Makes `levels` the colour channels of `source` as uint8, which may share its memory. */
bool canvas_to_levels(const canvas_context *context, const canvas *source, canvas *levels);
/* The way back, which leaves alpha unwritten. */
void canvas_from_levels(const canvas *levels, const canvas *target);

/* For uint8 of at most four channels: puts the pixels from `first` on into a tile, and returns how
 * many; and the way back. */
int canvas_take_tile(const canvas_context *context, const canvas *source, int64_t first,
                     tile *part);
void canvas_put_tile(const canvas_context *context, const tile *part, int64_t first, int count,
                     const canvas *target);

/* Between a canvas and contiguous memory of any dtype: HWC, or CHW if `planar`. Only uint8 goes
 * with a canvas of uint8. */
void canvas_load(const canvas_context *context, const void *source, stoker_dtype dtype, bool planar,
                 const canvas *target);
void canvas_store(const canvas_context *context, const canvas *source, void *target,
                  stoker_dtype dtype, bool planar);

#endif
